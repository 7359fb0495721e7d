import threading

import numpy as np
import pytest
from PIL import Image

from gpucontour.backends.switch import get_backend
from gpucontour.batches import device, tasks
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.data.order import canonical_order
from gpucontour.data.pictures import read_picture
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.encode.vectors import VectorJob, fit_encoder
from gpucontour.errors import UnreadablePictureError
from gpucontour.settings import Settings, settings_for
from tests.batches.jobs import HungryJob, MarkJob, NumberJob, attempts, gather, numbered
from tests.gpu_host import gpu_on_host

GPU = Execution("gpu", 2)


@pytest.fixture
def counts():
    with gpu_on_host() as counted:
        yield counted


@pytest.fixture
def room(counts, monkeypatch):
    """Sets the device's free memory, of which a picture then needs one byte for each pixel."""
    backend = get_backend("gpu")
    monkeypatch.setattr(backend, "bytes_needed", lambda pixels, size: pixels)
    return lambda free: monkeypatch.setattr(backend, "free_bytes", lambda: free)


def sizes(sources, execution=GPU):
    return [batch.stop - batch.start for batch in run_batches(NumberJob(), sources, execution)]


def test_batches_are_sized_from_free_memory_and_not_by_the_cores(files, room):
    room(64 * 200)
    assert sizes(files) == sizes(files, Execution("gpu", 1)) == [128, 128, 128, 128, 88]
    room(64 * 210)
    assert sizes(files)[0] == 128
    assert sizes([numbered(0, side) for side in (8, 80, 8, 80, 200, 8)]) == [3, 1, 1, 1]
    room(1 << 40)
    assert sizes(files * 2) == [1024, 176]


def test_batches_stay_halved_once_memory_ran_out(files, room):
    room(64 * 200)
    attempts.clear()
    arrays, errors = gather(HungryJob(most=100), [*files, "missing.jpg"], GPU)
    assert arrays["numbers"].tolist() == list(range(600)) and list(errors) == [600]
    assert attempts[0] == 128 and max(attempts[1:]) == 64


def test_threads_decode_a_bounded_way_ahead_of_the_device(files, room, monkeypatch):
    def counted(source, **limits):
        readers.append(threading.current_thread())
        if len(readers) > 200:
            ran_ahead.set()
        return read(source, **limits)

    readers, read, ran_ahead = [], tasks.read_picture, threading.Event()
    monkeypatch.setattr(tasks, "read_picture", counted)
    monkeypatch.setattr(device, "DEVICE_PICTURES", 128)
    room(1 << 40)
    for batch in run_batches(NumberJob(), files, GPU):
        assert ran_ahead.wait(30) and len(readers) <= batch.stop + 2 * 128 + 4 * tasks.TASK_PICTURES
    assert len(readers) == 600 and threading.current_thread() not in readers


def test_packing_driving_and_formatting_overlap_and_outputs_keep_their_bytes(files, room, monkeypatch):
    """Each part waits here for another to get on, which it never would if they took turns."""
    from gpucontour.backends.gpu import upload

    size, count = 128, 5
    packed, begun, formatted = ([threading.Event() for _ in range(count)] for _ in range(3))
    numbers, buffers, threads, pack = set(), [], {"pack": set(), "drive": set()}, upload.pack

    def watched_pack(pictures, room):
        moved = pack(pictures, room)
        threads["pack"].add(threading.current_thread())
        numbers.update(int(pixels[0, 0, 0]) + 256 * int(pixels[0, 0, 1]) for pixels in moved)
        for turn in range(count):
            if numbers.issuperset(range(len(files))[turn * size : (turn + 1) * size]):
                packed[turn].set()
        return moved

    class BlockingJob(NumberJob):
        def __call__(self, backend, pictures):
            turn = len(buffers)
            buffers.append(pictures[0].pixels.base)
            threads["drive"].add(threading.current_thread())
            begun[turn].set()
            assert turn == 0 or formatted[turn - 1].wait(30)
            assert turn == count - 1 or packed[turn + 1].wait(30)
            (on_device,) = backend.upload([picture.pixels for picture in pictures]).owners
            return {"pixels": backend.to_host(on_device), "a view": pictures[0].pixels}

    room(64 * 200)
    pinned, empty_pinned = [], upload._empty_pinned
    monkeypatch.setattr(upload, "_empty_pinned", lambda size: pinned.append(empty_pinned(size)) or pinned[-1])
    monkeypatch.setattr(upload, "pack", watched_pack)
    batches = []
    for turn, batch in enumerate(run_batches(BlockingJob(), files, GPU)):
        assert turn == count - 1 or begun[turn + 1].wait(30)
        batches.append(batch)
        formatted[turn].set()
    expected = np.array([numbered(number) for number in range(len(files))])
    assert b"".join(batch.arrays["pixels"].tobytes() for batch in batches) == expected.tobytes()
    assert np.array_equal([batch.arrays["a view"] for batch in batches], expected[::size])
    assert len(pinned) == 2 and all(buffer is pinned[turn % 2] for turn, buffer in enumerate(buffers))
    assert len(threads["drive"]) == 1 and not threads["pack"] & threads["drive"]
    assert threading.current_thread() not in threads["pack"] | threads["drive"]


def test_vectors_have_the_bytes_that_the_job_gives_by_itself(counts):
    leaves = [draw_leaf(species, 0, 96) for species in SPECIES[:3]]
    settings = settings_for("paper", {"plant_size": 96, "scene_size": 96})
    job = VectorJob(settings, fit_encoder(settings, leaves, GPU), fingerprints=True)
    alone, piped = job(get_backend("gpu"), [read_picture(leaf) for leaf in leaves]), gather(job, leaves, GPU)[0]
    assert all(piped[name].tobytes() == array.tobytes() for name, array in alone.items())


def test_the_run_goes_on_where_no_buffer_can_be_pinned(files, counts, monkeypatch):
    def refuse(size):
        raise MemoryError

    monkeypatch.setattr("gpucontour.backends.gpu.upload._empty_pinned", refuse)
    assert gather(NumberJob(), files, GPU)[0]["numbers"].tolist() == list(range(600))


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_a_failure_reaches_the_caller_and_ends_the_threads(files, room, error):
    class FailingJob(NumberJob):
        def __call__(self, backend, pictures):
            raise error

    room(64 * 200)
    with pytest.raises(error):
        gather(FailingJob(), files, GPU)
    abandoned = run_batches(NumberJob(), files, GPU)
    next(abandoned)
    abandoned.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith((device.DECODERS, device.DRIVER))]


def test_a_picture_that_the_job_refuses_is_named_and_shrinks_no_later_batch(files, room):
    class ChoosyJob(NumberJob):
        def __call__(self, backend, pictures):
            if 5 in (arrays := super().__call__(backend, pictures))["numbers"]:
                raise UnreadablePictureError("too many leaves")
            return arrays

    room(64 * 200)
    batches = list(run_batches(ChoosyJob(), files, GPU))
    assert [batch.errors for batch in batches if batch.errors] == [{5: f"{files[5]}: too many leaves"}]
    assert [batch.stop - batch.start for batch in batches[-4:]] == [128, 128, 128, 88]


def test_pictures_on_the_device_are_hashed_with_one_wait_for_all(counts):
    leaves = [draw_leaf(species, 0, 96) for species in SPECIES]
    on_device = [get_backend("gpu").xp.asarray(leaf) for leaf in leaves]
    counts.clear()
    found = gather(MarkJob(), on_device, GPU)[0]["fingerprints"]
    assert (counts["syncs"], counts["uploads"]) == (1, 0)
    assert canonical_order(on_device) == canonical_order(leaves) and counts["syncs"] == 2
    assert found.tobytes() == gather(MarkJob(), leaves, Execution("cpu", 1))[0]["fingerprints"].tobytes()


def test_both_decoders_give_the_same_fingerprints(counts, tmp_path):
    """The host halves this picture as it decodes it, and the device does not."""
    Image.fromarray(draw_leaf(SPECIES[0], 0, 160)).save(file := tmp_path / "leaf.jpg")
    job = MarkJob(settings=Settings(decode_size=64))
    by_host, by_device = (gather(job, [file], Execution("gpu", 2, decoder=name))[0] for name in ("host", "device"))
    assert (by_host["heights"].tolist(), by_device["heights"].tolist()) == ([80], [160])
    assert by_host["fingerprints"].tobytes() == by_device["fingerprints"].tobytes()


def test_the_device_decodes_jpegs_and_refuses_what_the_host_refuses(files, counts, tmp_path):
    whole, cut = tmp_path / "whole.jpg", tmp_path / "cut.jpg"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(whole)
    cut.write_bytes(whole.read_bytes()[:-900])
    sources = [whole, cut, files[5], numbered(6), get_backend("gpu").xp.asarray(numbered(7))]
    expected, refused = gather(NumberJob(), sources, GPU)
    assert counts["device decodes"] == 0
    arrays, errors = gather(NumberJob(), sources, Execution("gpu", 2, decoder="device"))
    assert counts["device decodes"] > 0 and errors == refused and list(errors) == [1]
    assert arrays["numbers"].tolist() == [expected["numbers"][0], 5, 6, 7]


def test_shards_hold_batches_of_any_size(files, room, tmp_path):
    room(64 * 500)
    execution = Execution("gpu", 2, workspace=tmp_path)
    first, second = (gather(NumberJob(), files * 2, execution)[0] for _ in range(2))
    assert second["numbers"].tolist() == list(range(600)) * 2 and (first["ended"] == second["ended"]).all()
