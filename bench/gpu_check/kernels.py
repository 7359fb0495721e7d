"""The kernels' speed: each by itself against the memory's limit, and each primitive against plain CuPy."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

from bench.gpu_check import plain
from bench.gpu_check.comparison import Differences
from bench.gpu_check.measures import (
    GPU,
    DeviceCopy,
    Row,
    Workload,
    gpu_figure,
    gpu_milliseconds,
    seconds,
    wait_for_device,
)
from bench.gpu_check.replay import Call, copied, outcome, watched
from gpucontour.backends.switch import get_backend
from gpucontour.prediction import predict

# The twins round otherwise, so they may break a few ties otherwise.
MOST_DIFFERING_FROM_PLAIN = 0.01
HEADLINES = 3


@dataclass
class _Race:
    """One primitive's calls, by its kernels and by its twin."""

    ours: float = 0
    theirs: float = 0
    differences: Differences = field(default_factory=Differences)
    fault: str = ""

    @property
    def speed_up(self) -> float:
        return self.theirs / self.ours if self.ours else 0

    def compare(self, call: Call, primitive: Callable[..., Any]) -> None:
        gpu = get_backend("gpu")
        found = outcome(gpu, copied(gpu, call), primitive)
        with self._twin(call) as (theirs, twin):
            self.differences.add(found, outcome(gpu, theirs, twin))

    def time(self, call: Call, primitive: Callable[..., Any], repeats: int) -> None:
        self.ours += seconds(partial(copied(get_backend("gpu"), call).on, primitive), wait_for_device, repeats)
        with self._twin(call) as (theirs, twin):
            self.theirs += seconds(partial(theirs.on, twin), wait_for_device, repeats)

    @contextmanager
    def _twin(self, call: Call) -> Iterator[tuple[Call, Callable[..., Any]]]:
        """A yardstick that is missing or breaks must not cost the other figures."""
        gpu = get_backend("gpu")
        theirs = copied(gpu, call).uploaded_by(lambda pictures: gpu.xp.asarray(np.stack(pictures)))
        try:
            yield theirs, lambda *arguments, **options: getattr(plain, call.name)(gpu.xp, *arguments, **options)
        except Exception as error:
            self.fault = repr(error)


def _races(work: Workload, preset: str, left_out: Collection[str]) -> dict[str, _Race]:
    """The results are compared on a few pictures, because they come to the host for that."""
    model, races = work.model(preset), defaultdict(_Race)

    def watcher(job: Callable[..., None], call: Call, primitive: Callable[..., Any]) -> None:
        if call.name not in left_out:
            job(races[call.name], call, primitive)

    timing = partial(_Race.time, repeats=work.repeats)
    for job, count in ((_Race.compare, work.compared_pictures), (timing, work.plain_batch)):
        with watched(get_backend("gpu"), partial(watcher, job)):
            predict(model, work.pixels(count), GPU)
    return races


def primitives(work: Workload) -> Iterator[Row]:
    """On the calls of one batch, the least speed-up first.

    Some twins need canvases of one size, as the ``paper`` preset's are. ``default`` adds the primitives that it lacks.
    """
    races = _races(work, "paper", ())
    races |= _races(work, "default", set(races))
    for rank, (name, race) in enumerate(sorted(races.items(), key=lambda item: item[1].speed_up)):
        cells = {"Primitive": name, "Kernels, GPU ms": gpu_milliseconds(race.ours)}
        cells["Plain CuPy, GPU ms"] = gpu_milliseconds(race.theirs)
        cells["GPU speed-up, target 10x"] = gpu_figure(race.theirs, race.ours, "{:.1f}x")
        cells["Values that differ"] = (race.fault or str(race.differences)) if hasattr(plain, name) else "no twin"
        agrees = not race.fault and race.differences.share <= MOST_DIFFERING_FROM_PLAIN
        yield Row(cells, agrees or not hasattr(plain, name), rank < HEADLINES)


def _for_counting(value: Any) -> Any:
    """A kernel's argument on the host. Of a large array, only the shape counts."""
    if isinstance(value, np.generic):
        return value.item()
    return value.get() if value.nbytes < 16 << 20 else np.broadcast_to(np.zeros((), value.dtype), value.shape)


def _bytes_moved(kernel: Any, arguments: tuple) -> int:
    """What it must read and write, counted as ``bench.gpu_cost`` counts it."""
    from tests.gpu_host import costs
    from tests.gpu_host.kernels import signatures

    names, before = [name for _, _, name in signatures(kernel.code)[kernel.name]], costs.counts["bytes"]
    costs.charge_kernel(kernel.name, dict(zip(names, map(_for_counting, arguments), strict=True)))
    return costs.counts["bytes"] - before


class _Launches:
    """Stands in for the launcher's kernels, and puts an event before and after each launch."""

    def __init__(self, kernel_of: Callable[[str], Any], copy: DeviceCopy) -> None:
        self._kernel_of, self._copy, self._cuda = kernel_of, copy, get_backend("gpu").xp.cuda
        self.counts, self.bytes, self.seconds = Counter(), Counter(), Counter()

    def kernel(self, name: str) -> Callable[..., None]:
        return partial(self._launch, name)

    def _launch(self, name: str, grid: tuple, block: tuple, arguments: tuple, **options: Any) -> None:
        kernel, start, end = self._kernel_of(name), self._cuda.Event(), self._cuda.Event()
        self.counts[name] += 1
        self.bytes[name] += _bytes_moved(kernel, arguments)
        # The launch is queued while the device still copies, so the host's time stays out from between the events.
        self._copy()
        start.record()
        kernel(grid, block, arguments, **options)
        end.record()
        end.synchronize()
        self.seconds[name] += self._cuda.get_elapsed_time(start, end) / 1000


def kernels(work: Workload) -> Iterator[Row]:
    """Each launch of one batch of the ``default`` preset, from a cold cache; the slowest kernel first."""
    gpu, model, pictures = get_backend("gpu"), work.model("default"), work.pixels(work.batch)
    from gpucontour.backends.gpu import launcher

    copy = DeviceCopy(gpu, work.copy_bytes)
    predict(model, pictures, GPU)
    runs = [_Launches(launcher._kernel, copy) for _ in range(work.repeats)]
    for run in runs:
        with mock.patch.object(launcher, "_kernel", run.kernel):
            predict(model, pictures, GPU)

    def row(name: str, launches: int, moved: int, taken: float, headline: bool = False) -> Row:
        cells = {
            "Kernel": name,
            "Launches": str(launches),
            "GPU ms": gpu_milliseconds(taken),
            "MB": f"{moved / 1e6:,.1f}",
        }
        cells["GPU GB/s"] = gpu_figure(moved / 1e9, taken, "{:,.0f}")
        cells["Share of the GPU memory's limit"] = gpu_figure(moved / copy.bytes_per_second, taken, "{:.0%}")
        return Row(cells, headline=headline)

    yield row("a plain copy, which is the limit", 1, 2 * work.copy_bytes, copy.seconds)
    times = Counter({name: statistics.median(run.seconds[name] for run in runs) for name in runs[0].counts})
    for rank, (name, taken) in enumerate(times.most_common()):
        yield row(name, runs[0].counts[name], runs[0].bytes[name], taken, rank < HEADLINES)
