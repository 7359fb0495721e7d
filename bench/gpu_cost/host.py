"""The host's CPU time for each file on the GPU path, by thread, with a backend that does nothing."""

import io
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from gpucontour.backends.switch import get_backend
from gpucontour.batches import device
from gpucontour.batches.records import Execution
from gpucontour.cli import app
from gpucontour.data.fingerprints import fingerprints_of
from gpucontour.data.pictures import Picture
from gpucontour.encode.vectors import VectorJob
from gpucontour.model import Model
from gpucontour.model_file import save_model
from gpucontour.prediction import predict
from tests.gpu_host import gpu_on_host

H100_BYTES = 80 << 30


@dataclass(frozen=True)
class ThreadTimes:
    """Microseconds of CPU time for a file."""

    main: float  # lists, hands out, decides and formats
    driver: float  # all that the device's thread does for each file, short of describing it
    decoders: float  # together: they read, decode, hash and pack


@dataclass(frozen=True)
class HostTimes:
    python: ThreadTimes  # ``prediction.predict``, with fingerprints
    command: ThreadTimes  # all of ``gpucontour predict MODEL FOLDER --output FILE.csv`` but its imports

    @property
    def main(self) -> float:
        """The slower interface's main thread."""
        return max(self.python.main, self.command.main)


def host_microseconds_per_file(
    model: Model, paths: Sequence[Path], *, files: int = 4096, rounds: int = 3, jobs: int = 2
) -> HostTimes:
    """Each interface's best of some ``rounds``, on a folder of so many ``files`` that are copies of the ``paths``."""
    with TemporaryDirectory(prefix="gpucontour-bench-") as name, _idle_device() as driving:
        folder, model_file, answers = (Path(name, own) for own in ("pictures", "bench.model", "answers.csv"))
        folder.mkdir()
        numbered = enumerate(islice(cycle(paths), files))
        copies = [shutil.copyfile(path, folder / f"{number}{path.suffix}") for number, path in numbered]
        save_model(model, model_file)
        words = ["predict", model_file, folder, "--output", answers, "--backend", "gpu", "--jobs", jobs]

        def command() -> None:
            with redirect_stderr(io.StringIO()) as messages:
                if app([str(word) for word in words], standalone_mode=False):
                    raise RuntimeError(messages.getvalue())
            answers.unlink()

        def timed(run: Callable[[], object]) -> ThreadTimes:
            driving.clear()
            process, thread = time.process_time(), time.thread_time()
            run()
            main, whole = time.thread_time() - thread, time.process_time() - process
            return ThreadTimes(*(1e6 * own / files for own in (main, sum(driving), whole - main - sum(driving))))

        runs = (lambda: predict(model, copies, Execution("gpu", jobs)), command)
        return HostTimes(*(min((timed(run) for _ in range(rounds)), key=lambda times: times.main) for run in runs))


@contextmanager
def _idle_device() -> Iterator[list[float]]:
    """A device with an H100's memory that copies and computes nothing. Yields the driver's seconds for each batch."""
    seconds: list[float] = []
    drive = device._Driver.run

    def timed_drive(*arguments: Any) -> Any:
        began = time.thread_time()
        batches = drive(*arguments)
        seconds.append(time.thread_time() - began)
        return batches

    with (
        gpu_on_host(),
        patch.object(get_backend("gpu"), "free_bytes", lambda: H100_BYTES),
        patch.object(get_backend("gpu").xp, "asarray", lambda _: SimpleNamespace(data=SimpleNamespace(ptr=0))),
        patch.object(VectorJob, "__call__", _answers_without_looking),
        patch.object(device._Driver, "run", timed_drive),
    ):
        yield seconds


def _answers_without_looking(job: VectorJob, backend: Any, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
    """One leaf in each picture, at a random place in the discriminant space."""
    backend.upload([picture.pixels for picture in pictures])
    ones, width = np.ones(len(pictures), np.int64), job.tree.width if job.tree else 0
    projected = np.random.default_rng(0).random((len(pictures), width), np.float32)
    arrays = {"projected": projected, "has_contours": ones > 0, "counts": ones, "leaves": ones}
    return arrays | {"fingerprints": fingerprints_of(pictures)} if job.fingerprints else arrays
