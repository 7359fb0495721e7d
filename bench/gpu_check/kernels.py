"""The kernels' speed: each by itself against the memory's limit, and each primitive against plain CuPy."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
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


def _race(races: dict[str, _Race], repeats: int, call: Call, primitive: Callable[..., Any]) -> None:
    gpu, race = get_backend("gpu"), races[call.name]
    ours = copied(gpu, call)
    found = outcome(gpu, ours, primitive)
    race.ours += seconds(partial(ours.on, primitive), wait_for_device, repeats)
    if hasattr(plain, call.name):
        twin = partial(getattr(plain, call.name), gpu.xp)
        theirs = copied(gpu, call).uploaded_by(lambda pictures: gpu.xp.asarray(np.stack(pictures)))
        try:
            race.differences.add(found, outcome(gpu, theirs, twin))
            race.theirs += seconds(partial(theirs.on, twin), wait_for_device, repeats)
        except Exception as error:  # A yardstick that breaks must not cost the other primitives' figures.
            race.fault = repr(error)


def primitives(work: Workload) -> Iterator[Row]:
    """On the calls of one batch of the ``paper`` preset, whose pictures are of one size, as the twins need."""
    model, races = work.model("paper"), defaultdict(_Race)
    with watched(get_backend("gpu"), partial(_race, races, work.repeats)):
        predict(model, work.pixels(work.plain_batch), GPU)
    for name, race in races.items():
        cells = {"Primitive": name, "Kernels, GPU ms": gpu_milliseconds(race.ours)}
        cells["Plain CuPy, GPU ms"] = gpu_milliseconds(race.theirs)
        cells["GPU speed-up, target 10x"] = gpu_figure(race.theirs, race.ours, "{:.1f}x")
        cells["Values that differ"] = race.fault or (str(race.differences) if hasattr(plain, name) else "no twin")
        yield Row(cells, not race.fault and race.differences.share <= MOST_DIFFERING_FROM_PLAIN)


def _bytes_moved(kernel: Any, arguments: tuple) -> int:
    return sum(value.nbytes for value in arguments)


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
