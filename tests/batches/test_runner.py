import os
import pickle
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

from gpucontour.batches import processes, tasks, workers
from gpucontour.batches.cores import core_count, within_cores
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.encode.vectors import VectorJob, fit_encoder
from gpucontour.errors import BackendError, SettingsError
from gpucontour.settings import PRESETS
from tests.batches.jobs import DeadlyJob, HungryJob, NumberJob, gather, numbered

ONE, TWO = Execution("cpu", 1), Execution("cpu", 2)
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "options", [{"jobs": 0}, {"jobs": -1}, {"jobs": 1.5}, {"jobs": True}, {"max_pixels": 0}, {"decoder": "gpu"}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        Execution(**options)


def test_the_device_decoder_needs_the_gpu(files):
    with pytest.raises(SettingsError, match="needs the GPU backend"):
        gather(NumberJob(), files[:1], Execution("cpu", decoder="device"))


def test_no_sources_give_no_batches():
    assert list(run_batches(NumberJob(), [], TWO)) == []


def test_progress_counts_every_picture(files):
    steps = []

    @contextmanager
    def progress(title, total):
        steps.append((title, total))
        yield steps.append

    gather(NumberJob(), files[:40], Execution("cpu", 1, progress=progress))
    assert steps[0] == ("Counting", 40) and sum(steps[1:]) == 40


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_follows_the_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert core_count(Execution()) == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_blas_is_held_and_then_let_go(files):
    def most():
        return max((library["num_threads"] for library in threadpool_info()), default=2)

    with within_cores(ONE), threadpool_limits(2):
        assert set(gather(NumberJob(), files[:20], ONE)[0]["threads"]) == {1} and most() == 2
    with threadpool_limits(1), within_cores(TWO):
        assert all(library["num_threads"] == 1 for library in threadpool_info())


def test_fitting_gives_the_cores_to_one_blas():
    with within_cores(ONE), threadpool_limits(2), within_cores(TWO):
        threads = {Path(library["filepath"]).parent.name: library["num_threads"] for library in threadpool_info()}
    if "scipy.libs" not in threads:
        pytest.skip("SciPy has no BLAS of its own here")
    assert (threads["numpy.libs"], threads["scipy.libs"]) == (2, 1)


def test_workers_share_the_work_keep_the_order_and_get_each_runs_job(files, worker_is_ready):
    first, _ = gather(NumberJob(pause=0.01), files, TWO)
    second, _ = gather(NumberJob(1000, pause=0.01), files, TWO)
    assert first["numbers"].tolist() == list(range(600)) and second["numbers"].tolist() == list(range(1000, 1600))
    assert len(set(first["pid"])) == 2 and set(first["pid"]) == set(second["pid"])
    assert set(first["threads"]) == {1}


def test_workers_wait_until_this_process_has_compiled_the_job(files, monkeypatch, worker_is_ready):
    monkeypatch.setattr(processes, "_compiled", set())
    arrays, _ = gather(NumberJob(pause=0.05), files[:128], TWO)
    assert arrays["began"][arrays["pid"] != os.getpid()].min() >= arrays["ended"][0]


def test_interleaved_runs_keep_their_own_jobs(files, worker_is_ready):
    runs = [run_batches(NumberJob(offset, pause=0.005), files[:320], TWO) for offset in (0, 1000)]
    for one, other in zip(*runs, strict=True):
        assert one.arrays["numbers"][0] == one.start == other.arrays["numbers"][0] - 1000


def test_every_kind_of_source_reaches_a_worker(files, tmp_path, monkeypatch, worker_is_ready):
    monkeypatch.chdir(tmp_path)
    Path("empty.jpg").touch()
    Image.fromarray(numbered(7)).save("relative.png")
    sources = ["relative.png", "empty.jpg", numbered(8), Image.fromarray(numbered(9)), None, files[10]] * 50
    arrays, errors = gather(NumberJob(pause=0.02), sources, TWO)
    assert arrays["numbers"].tolist() == [7, 8, 9, 10] * 50 and len(set(arrays["pid"])) == 2
    assert errors == gather(NumberJob(), sources, ONE)[1] and errors[295] == "empty.jpg: the file is empty"


def test_large_arrays_are_shared_with_a_thread_rather_than_copied(worker_is_ready):
    pictures = [np.broadcast_to(numbered(number, 1), (1500, 1500, 3)) for number in range(42)]
    arrays, _ = gather(NumberJob(pause=0.1), pictures, TWO)
    assert arrays["numbers"].tolist() == list(range(42)) and set(arrays["pid"]) == {os.getpid()}
    assert len(set(arrays["thread"])) == 2


def test_vectors_have_the_same_bytes_on_one_core_and_two(worker_is_ready):
    leaves = [draw_leaf(species, 0, 128) for species in SPECIES] * 12
    job = VectorJob(PRESETS["paper"], fit_encoder(PRESETS["paper"], leaves, ONE))
    assert gather(job, leaves, ONE)[0]["vectors"].tobytes() == gather(job, leaves, TWO)[0]["vectors"].tobytes()


def test_the_look_ahead_is_bounded(worker_is_ready):
    class Endless:
        furthest = 0

        def __len__(self):
            return 10**9

        def __getitem__(self, index):
            self.furthest = max(self.furthest, index)
            return numbered(index)

    sources = Endless()
    for batch in run_batches(NumberJob(), sources, TWO):
        assert sources.furthest - batch.start < 25 * tasks.TASK_PICTURES
        if batch.start > 2000:
            break


def test_large_pictures_are_neither_batched_nor_decoded_together(monkeypatch, worker_is_ready):
    monkeypatch.setattr(tasks, "TASK_PIXELS", 1000)
    monkeypatch.setattr(processes, "pixels_in_flight", lambda cores: 2000)
    arrays, _ = gather(NumberJob(pause=0.02), [numbered(number, 40) for number in range(20)], TWO)
    order = np.argsort(arrays["began"])
    assert arrays["numbers"].tolist() == list(range(20))
    assert (arrays["began"][order][1:] >= arrays["ended"][order][:-1]).all()


def test_a_batch_is_halved_until_it_fits(files):
    arrays, errors = gather(HungryJob(most=3), [*files[:9], "missing.png", *files[9:20]], ONE)
    assert arrays["numbers"].tolist() == list(range(20)) and list(errors) == [9]
    with pytest.raises(BackendError, match="not enough memory for one picture of 8 x 8"):
        gather(HungryJob(most=0), files[:5], ONE)


def test_a_dead_workers_tasks_are_done_again(files, tmp_path, worker_is_ready):
    job = DeadlyJob(pause=0.01, spared=os.getpid(), first=100, token=tmp_path / "died")
    assert gather(job, files, TWO)[0]["numbers"].tolist() == list(range(600)) and job.token.exists()


def test_a_task_that_kills_twice_is_an_error(files, worker_is_ready):
    with pytest.raises(BackendError, match=r"died twice on the 32 picture\(s\) from .*\.bmp"):
        gather(DeadlyJob(pause=0.01, spared=os.getpid()), files, TWO)


def test_the_run_goes_on_where_no_process_can_start(files, monkeypatch, caplog):
    def refuse(pickled_work):
        raise OSError("Too many open files")

    monkeypatch.setattr(workers, "take_worker", refuse)
    assert gather(NumberJob(), files, TWO)[0]["numbers"].tolist() == list(range(600))
    assert "Too many open files" in caplog.text


def test_a_script_needs_no_main_guard_and_a_short_run_no_pool(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("""
import sys
from gpucontour.batches import workers
from gpucontour.batches.records import Execution
from tests.batches.jobs import NumberJob, gather, numbered
pictures = [numbered(number) for number in range(300)]
gather(NumberJob(), pictures[:50], Execution("cpu"))
gather(NumberJob(), pictures, Execution("cpu", 1))
print("joblib" in sys.modules)
gather(NumberJob(), pictures, Execution("cpu", 2))
workers.idle[0].adoption.result()
print(len(set(gather(NumberJob(pause=0.02), pictures, Execution("cpu", 2))[0]["pid"])))
""")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment, check=True)
    assert (done.stdout.split(), done.stderr) == (["False", "2"], "")


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_a_forked_worker_gets_tasks_at_once_and_is_replaced_if_it_dies(files, tmp_path):
    script = f"""
import os, sys
from pathlib import Path
from gpucontour.batches.records import Execution
from gpucontour.batches.threads import safe_to_fork
from tests.batches.jobs import DeadlyJob, NumberJob, gather
safe_to_fork.set()
files, two = sorted(Path({str(files[0].parent)!r}).iterdir()), Execution("cpu", 2)
print("once", end=" ")
found = gather(NumberJob(), files[:160], two)[0]
print((found["pid"][::32] != os.getpid()).tolist()[:3], set(found["threads"].tolist()), "joblib" in sys.modules)
job = DeadlyJob(pause=0.01, spared=os.getpid(), first=100, token=Path({str(tmp_path / "died")!r}))
print(gather(job, files, two)[0]["numbers"].tolist() == list(range(600)), job.token.exists())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT, check=True)
    assert done.stdout.splitlines() == ["once [False, False, True] {1} False", "True True"]


def test_files_that_prove_larger_than_expected_are_not_held_together(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "TASK_PIXELS", 1000)
    monkeypatch.setattr(tasks, "SMALL_JPEG_PIXELS", 10)
    paths = [tmp_path / f"{number}.jpg" for number in range(5)]
    for number, path in enumerate(paths):
        Image.fromarray(numbered(number, 30)).save(path, "PNG")
    batches = list(run_batches(NumberJob(), paths, ONE))
    assert [(batch.start, batch.arrays["numbers"].tolist()) for batch in batches] == [
        (0, [0, 1]),
        (2, [2, 3]),
        (4, [4]),
    ]


def test_photographs_are_batched_by_their_decoded_size(tmp_path):
    work = tasks.Work(NumberJob(), 10**8)
    for suffix, expected in (("jpg", [5, 15]), ("png", [1] * 20)):
        Image.new("L", (4000, 3000)).save(path := tmp_path / f"large.{suffix}")
        path.write_bytes(path.read_bytes() + bytes(1 << 17))  # Smaller files are not opened to learn their size.
        assert [len(task.sources) for task in work.tasks([path] * 20, [range(20)])] == expected


def test_a_worker_that_loads_a_large_library_is_not_replaced():
    pytest.importorskip("psutil")  # Loky watches memory only with it.
    worker = workers.Worker()
    worker.adopt(pickle.dumps(None))
    run = worker._executor.submit
    first = run(os.getpid).result()
    run(exec, "import sys, time; sys.held = b'x' * 320_000_000; time.sleep(1.1)", {}).result()
    assert run(os.getpid).result() == first
    worker._executor.shutdown()
