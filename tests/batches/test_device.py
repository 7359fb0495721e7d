import threading

import numpy as np
import pytest
from PIL import Image

from gpucontour.backends.switch import get_backend
from gpucontour.batches import device, tasks
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from tests.batches.jobs import HungryJob, NumberJob, attempts, gather, numbered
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
        assert ran_ahead.wait(30) and len(readers) <= batch.stop + 128 + 4 * tasks.TASK_PICTURES
    assert len(readers) == 600 and threading.current_thread() not in readers


def test_the_device_decodes_jpegs_and_refuses_what_the_host_refuses(files, counts, tmp_path):
    whole, cut = tmp_path / "whole.jpg", tmp_path / "cut.jpg"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(whole)
    cut.write_bytes(whole.read_bytes()[:-900])
    sources = [whole, cut, files[5], numbered(6), get_backend("gpu").xp.asarray(numbered(7))]
    expected, refused = gather(NumberJob(), sources, GPU)
    assert counts["device decodes"] == 0
    arrays, errors = gather(NumberJob(), sources, Execution("gpu", 2, decoder="device"))
    assert counts["device decodes"] == 1 and errors == refused and list(errors) == [1]
    assert arrays["numbers"].tolist() == [expected["numbers"][0], 5, 6, 7]


def test_shards_hold_batches_of_any_size(files, room, tmp_path):
    room(64 * 500)
    execution = Execution("gpu", 2, workspace=tmp_path)
    first, second = (gather(NumberJob(), files * 2, execution)[0] for _ in range(2))
    assert second["numbers"].tolist() == list(range(600)) * 2 and (first["ended"] == second["ended"]).all()
