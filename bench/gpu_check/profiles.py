"""Where the time goes: in one batch by stage, and from files by thread and by kernel."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, repeat
from pathlib import Path
from types import FrameType

from bench.gpu_check.measures import (
    GPU,
    DeviceCopy,
    Row,
    SkippedError,
    Workload,
    gpu_figure,
    gpu_milliseconds,
    seconds,
    wait_for_device,
)
from bench.gpu_check.replay import PRIMITIVES
from bench.gpu_check.stopwatch import Stage, Stopwatch, stages_called_by
from gpucontour.backends.protocol import Backend
from gpucontour.backends.switch import get_backend
from gpucontour.classify.tree import Tree
from gpucontour.descriptors import steps
from gpucontour.encode import vectors
from gpucontour.encode.encoder import Encoder
from gpucontour.prediction import predict

HEADLINES, LISTED_PLACES, LISTED_KERNELS = 4, 8, 25
SAMPLING_SECONDS = 0.002


def _stages(gpu: Backend) -> list[Stage]:
    methods = ((vectors.VectorJob, "__call__"), (Encoder, "encode"), (Tree, "project"), (Tree, "decide"))
    stages = [*stages_called_by(vectors), *stages_called_by(steps)]
    stages += [Stage(owner, name, f"{owner.__name__}.{name}") for owner, name in methods]
    stages += [Stage(gpu, name, f"primitive {name}") for name in ("upload", *PRIMITIVES)]
    # A stretch ends before each call that waits for the device, so that the wait is seen as one.
    stages += [Stage(gpu, "to_host", None)]
    names = {"total": None, "canny": "cuCIM's canny"}
    modules = [module for name, module in sys.modules.items() if name.startswith("gpucontour.backends.gpu.")]
    return stages + [Stage(module, key, names[key]) for module in modules for key in names if key in vars(module)]


class _HostAndWaits(Stopwatch):
    """After each stretch, the host waits for whatever the device has left to do."""

    def __init__(self) -> None:
        super().__init__()
        self.waits: Counter[str] = Counter()

    def end(self, name: str) -> None:
        super().end(name)
        start = time.perf_counter()
        wait_for_device()
        self.waits[name] += time.perf_counter() - start


class _DeviceTimes(Stopwatch):
    """Before each stretch, the device is given copies for longer than the host will need to queue its work.

    So it never waits for the host between the two events, unless a library waits for it within the stretch.
    """

    def __init__(self, gpu: Backend, copy: DeviceCopy, host: Stopwatch) -> None:
        super().__init__()
        self._cuda, self._copy, self.seconds = gpu.xp.cuda, copy, Counter()
        self._expected = {name: chain(times, repeat(0)) for name, times in host.stretches.items()}

    def begin(self, name: str) -> None:
        # No more than fit in the device's queue beside the stretch's own launches.
        for _ in range(min(1 + int(1.5 * next(self._expected.get(name, repeat(0))) / self._copy.seconds), 400)):
            self._copy()
        self._thread.event = self._cuda.Event()
        self._thread.event.record()

    def end(self, name: str) -> None:
        event = self._cuda.Event()
        event.record()
        event.synchronize()
        self.seconds[name] += self._cuda.get_elapsed_time(self._thread.event, event) / 1000


def batch(work: Workload) -> Iterator[Row]:
    """One batch of the ``default`` preset from host pixels, the costliest stage first."""
    gpu, model = get_backend("gpu"), work.model("default")
    run = partial(predict, model, work.pixels(work.batch), GPU, fingerprints=False)
    whole, host = seconds(run, wait_for_device, work.repeats), _HostAndWaits()
    with host.timing(_stages(gpu)):
        run()
    device = _DeviceTimes(gpu, DeviceCopy(gpu, work.copy_bytes), host)
    with device.timing(_stages(gpu)):
        run()

    def row(name: str, stages: list[str], headline: bool) -> Row:
        cells = {"Stage": name}
        cells["Host, for the GPU, ms"] = gpu_milliseconds(sum(sum(host.stretches[stage]) for stage in stages))
        cells["Waits for the GPU, ms"] = gpu_milliseconds(sum(host.waits[stage] for stage in stages))
        cells["GPU ms"] = gpu_milliseconds(sum(device.seconds[stage] for stage in stages))
        return Row(cells, headline=headline)

    names = sorted(host.stretches, key=lambda name: -sum(host.stretches[name]) - host.waits[name])
    yield row(f"all, for {work.batch} pictures that take {gpu_milliseconds(whole)} ms unwatched", names, True)
    for rank, name in enumerate(names):
        yield row(name, [name], rank < HEADLINES)


def _place(frame: FrameType | None) -> str:
    """The innermost line of the project's own."""
    while frame and not frame.f_globals.get("__name__", "").startswith("gpucontour."):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno} {frame.f_code.co_name}" if frame else "idle"


def threads(work: Workload) -> Iterator[Row]:
    """Where each kind of thread is found while files are predicted. The one that is never idle sets the pace."""
    run = partial(predict, work.model("default"), work.repeated(work.timed_pictures), GPU, fingerprints=False)
    run()
    places: dict[str, Counter[str]] = {}
    with ThreadPoolExecutor(1, "caller") as caller:
        running = caller.submit(run)
        while not wait([running], SAMPLING_SECONDS).done:
            frames = sys._current_frames()
            for thread in threading.enumerate():
                if thread.name.startswith(("caller", "gpucontour")):
                    places.setdefault(thread.name.rsplit("_")[0], Counter())[_place(frames.get(thread.ident))] += 1
        running.result()
    for kind, counts in places.items():
        for rank, (place, count) in enumerate(counts.most_common(LISTED_PLACES)):
            share = gpu_figure(count, counts.total(), "{:.0%}")
            yield Row({"Thread": kind, "At": place, "Share of a GPU run": share}, headline=rank == 0)


def timeline(work: Workload) -> Iterator[Row]:
    """Every kernel and copy while files are predicted, the libraries' too. PyTorch's profiler sees CuPy's."""
    if find_spec("torch") is None or not (torch := import_module("torch")).cuda.is_available():
        raise SkippedError("PyTorch for CUDA is not installed")
    run = partial(predict, work.model("default"), work.repeated(work.timed_pictures), GPU, fingerprints=False)
    whole = seconds(run, wait_for_device, 1)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        run()
        wait_for_device()
    found = [(own.self_device_time_total / 1e6, own.count, own.key) for own in profile.key_averages()]
    found = sorted((entry for entry in found if entry[0] > 0), reverse=True)
    busy = (sum(taken for taken, _, _ in found), sum(count for _, count, _ in found), "all: the device is busy")
    for taken, count, name in (busy, *found[:LISTED_KERNELS]):
        cells = {"Kernel or copy": name[:60], "Launches": str(count), "GPU ms": gpu_milliseconds(taken)}
        yield Row(cells | {"Share of a GPU run": gpu_figure(taken, whole, "{:.1%}")}, bool(found), name is busy[-1])
