"""Jobs whose right answer is known. They are in a module of their own so that worker processes can import them."""

import os
import signal
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_info

from gpucontour.batches.runner import run_batches
from gpucontour.data.fingerprints import fingerprints_of
from gpucontour.settings import Settings


def numbered(number, side=8):
    """A flat picture whose colour spells its number."""
    return np.full((side, side, 3), (number % 256, number // 256, 0), np.uint8)


def write_numbered(folder, count):
    paths = [folder / f"{number:04d}.bmp" for number in range(count)]
    for number, path in enumerate(paths):
        Image.fromarray(numbered(number)).save(path)
    return paths


@dataclass(frozen=True)
class NumberJob:
    """Reads each picture's number back, and says where and when it did."""

    offset: int = 0
    pause: float = 0.0
    settings: Settings = Settings()  # noqa: RUF009
    title: str = "Counting"

    def __call__(self, backend, pictures):
        began = time.time()
        time.sleep(self.pause)
        corners = np.array([backend.to_host(backend.xp.asarray(picture.pixels))[0, 0] for picture in pictures], int)
        threads = max(
            (library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]), default=1
        )
        facts = {"pid": os.getpid(), "began": began, "ended": time.time(), "threads": threads}
        facts["thread"] = threading.get_native_id()
        numbers = corners[:, 0] + 256 * corners[:, 1] + self.offset
        return {"numbers": numbers} | {name: np.full(len(pictures), fact) for name, fact in facts.items()}


@dataclass(frozen=True)
class PairJob(NumberJob):
    """Its vectors are each number and its negative."""

    def __call__(self, backend, pictures):
        return {"vectors": np.float32(super().__call__(backend, pictures)["numbers"][:, None] * [1, -1])}


@dataclass(frozen=True)
class MarkJob(NumberJob):
    fingerprints: bool = True

    def __call__(self, backend, pictures):
        return {"fingerprints": fingerprints_of(pictures), "heights": np.array([len(own.pixels) for own in pictures])}


@dataclass(frozen=True)
class DeadlyJob(NumberJob):
    """Kills any process but ``spared`` that meets a picture from number ``first`` on; only once, with a ``token``."""

    spared: int = 0
    first: int = 0
    token: Path | None = None

    def __call__(self, backend, pictures):
        arrays = super().__call__(backend, pictures)
        if os.getpid() != self.spared and arrays["numbers"].max() >= self.first:
            try:
                if self.token:
                    self.token.touch(exist_ok=False)
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            except FileExistsError:
                pass
        return arrays


@dataclass(frozen=True)
class HungryJob(NumberJob):
    """Runs out of memory on more than ``most`` pictures."""

    most: int = 0

    def __call__(self, backend, pictures):
        attempts.append(len(pictures))
        if len(pictures) > self.most:
            raise MemoryError
        return super().__call__(backend, pictures)


attempts = []


def gather(job, sources, execution):
    """The joined arrays and the errors of a run, whose batches must cover the sources in order."""
    batches = list(run_batches(job, sources, execution))
    assert [0, *(batch.stop for batch in batches)] == [*(batch.start for batch in batches), len(sources)]
    parts = [batch.arrays for batch in batches if batch.arrays]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())}
    return arrays, {index: message for batch in batches for index, message in batch.errors.items()}
