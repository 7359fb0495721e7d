"""What a step is given and gives back, and the clock, which shows a time only if a real GPU took it."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels
from gpucontour.data.pictures import read_picture
from gpucontour.errors import BackendError
from gpucontour.model import Model
from gpucontour.settings import PRESETS
from gpucontour.training import train

NOT_MEASURED = "not measured"
CPU, GPU = Execution("cpu"), Execution("gpu")


@dataclass(frozen=True)
class Workload:
    """Synthetic leaves in ``folder``, under ``train`` and ``test``, and how many of them each step takes."""

    folder: Path
    per_species: int = 12
    side: int = 512
    compared_pictures: int = 24
    plain_batch: int = 128  # plain CuPy needs far more memory than the kernels
    batch: int = 512
    timed_pictures: int = 8192
    training_files: tuple[int, ...] = (2000, 20_000, 100_000)
    copy_bytes: int = 1 << 30  # far more than any device's cache
    repeats: int = 3
    seconds: float = float("inf")  # until the step is stopped

    def paths(self, split: str) -> list[Path]:
        return sorted((self.folder / split).glob("*/*.jpg"))

    def repeated(self, count: int) -> list[Path]:
        """Test pictures, with the species taking turns."""
        paths = sorted(self.paths("test"), key=lambda path: path.stem.rsplit("-")[-1])
        return [paths[index % len(paths)] for index in range(count)]

    def pixels(self, count: int) -> list[np.ndarray]:
        decoded = {path: read_picture(path).pixels for path in set(self.repeated(count))}
        return [decoded[path] for path in self.repeated(count)]

    def model(self, preset: str, execution: Execution = GPU) -> Model:
        paths = self.paths("train")
        return train(paths, Labels([path.parent.name for path in paths]), PRESETS[preset], execution, preset).model


@dataclass(frozen=True)
class Row:
    """One line of a step's table. A step fails if any row is not ``ok``. A ``headline`` goes into the summary."""

    cells: dict[str, str]
    ok: bool = True
    headline: bool = False


class SkippedError(Exception):
    """An optional tool is missing."""


class DeviceCopy:
    """A large copy on the device. It shows the memory's speed, empties the cache, and keeps the device busy."""

    def __init__(self, backend: Backend, size: int) -> None:
        self._source, self._target = backend.xp.ones((2, size), np.uint8)
        self.seconds = seconds(self, wait_for_device, 5)
        self.bytes_per_second = 2 * size / self.seconds

    def __call__(self) -> None:
        self._target[...] = self._source


def decoder_fault() -> str | None:
    """Why JPEGs cannot be decoded on the device, if they cannot."""
    from gpucontour.backends.gpu.jpeg import check_decoder

    try:
        check_decoder()
    except BackendError as error:
        return str(error)
    return None


def wait_for_device() -> None:
    sys.modules["cupy"].cuda.runtime.deviceSynchronize()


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


def gpu_figure(above: float, below: float, form: str) -> str:
    """The ratio, if the kernels are CuPy's own: the tests put a stand-in there, whose times mean nothing."""
    if not sys.modules["cupy"].RawKernel.__module__.startswith("cupy."):
        return NOT_MEASURED
    return form.format(above / below) if below else ""


def gpu_milliseconds(taken: float) -> str:
    return gpu_figure(taken, 1e-3, "{:,.3f}")
