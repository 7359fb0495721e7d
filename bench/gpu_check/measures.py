"""What a step is given and gives back, and the clock, which shows a time only if a real GPU took it."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Workload:
    """Synthetic leaves in ``folder``, under ``train`` and ``test``."""

    folder: Path
    per_species: int = 12
    side: int = 512
    batch: int = 128
    timed_pictures: int = 1024
    repeats: int = 3

    def paths(self, split: str) -> list[Path]:
        return sorted((self.folder / split).glob("*/*.jpg"))

    def repeated(self, count: int) -> list[Path]:
        paths = self.paths("test")
        return [paths[index % len(paths)] for index in range(count)]


@dataclass(frozen=True)
class Row:
    """One line of a step's table. A step fails if any row is not ``ok``."""

    cells: dict[str, str]
    ok: bool = True


class SkippedError(Exception):
    """An optional tool is missing."""


def seconds(work: Callable[[], object], wait: Callable[[], object], repeats: int) -> float:
    """The median time after one run for warming up. ``wait`` returns once the device is idle."""
    times = []
    for _ in range(repeats + 1):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def gpu_seconds(work: Callable[[], object], repeats: int) -> float | None:
    """None unless the kernels are CuPy's own: the tests put a stand-in there, whose times mean nothing."""
    cupy = sys.modules["cupy"]
    taken = seconds(work, cupy.cuda.runtime.deviceSynchronize, repeats)
    return taken if cupy.RawKernel.__module__.startswith("cupy.") else None


def ratio(above: float | None, below: float | None, form: str) -> str:
    return NOT_MEASURED if above is None or below is None else form.format(above / below)
