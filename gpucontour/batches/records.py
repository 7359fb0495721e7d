"""What a job is, how it is to be run, and what comes back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.data.pictures import MAX_PIXELS, Picture
from gpucontour.errors import SettingsError
from gpucontour.settings import Settings

DECODERS = ("host", "device")

# Given a title and a number of pictures, a context that yields the function to call with each number done.
type Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@contextmanager
def no_progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    yield lambda done: None


class Job(Protocol):
    """A frozen, picklable record. A picture's result does not depend on the others in its batch.

    If it has an attribute ``fingerprints`` that is true, its pictures have theirs taken where they are decoded.
    """

    @property
    def title(self) -> str: ...

    @property
    def settings(self) -> Settings: ...

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        """Numeric host arrays for one or more pictures."""


@dataclass(frozen=True)
class Execution:
    """Where and how pictures are processed. None of it changes a result.

    Parameters
    ----------
    backend : {"auto", "cpu", "gpu"}, optional
        By default, what ``GPUCONTOUR_BACKEND`` says.
    jobs : int, optional
        Cores in all; by default every usable one.
    max_pixels : int, optional
        A larger picture is unreadable.
    decoder : {"host", "device"}, optional
        "device" decodes JPEG files on the GPU.
    scheduler : distributed.Client or str, optional
        A Dask client, or its scheduler's address.
    workspace : Path, optional
        A folder that keeps finished shards, so that an interrupted run can go on; see ``resumable``.
    progress : callable, optional
        Given a title and a number of pictures, it returns a context that yields a function to count finished ones.

    Examples
    --------
    >>> from gpucontour import Execution, extract
    >>> extract("leaves/test", "leaves.csv", execution=Execution("cpu", jobs=1)).pictures
    16
    """

    backend: str | None = None  # auto, cpu or gpu; None reads GPUCONTOUR_BACKEND
    jobs: int | None = None  # cores in all; None takes every usable one
    max_pixels: int = MAX_PIXELS
    decoder: str = "host"  # "device" decodes JPEG files on the GPU
    scheduler: Any = None  # a Dask client, or its scheduler's address
    workspace: Path | None = None  # keeps finished shards, so that an interrupted run can go on
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        for name, value in (("jobs", 1 if self.jobs is None else self.jobs), ("max_pixels", self.max_pixels)):
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
                raise SettingsError(f"{name} must be a whole number of 1 or more, not {value!r}")
        if self.decoder not in DECODERS:
            raise SettingsError(f"the decoder must be one of {', '.join(DECODERS)}, not {self.decoder!r}")


class InShard(NamedTuple):
    """Where a batch is kept once its span is finished, if that succeeds."""

    file: Path
    number: int


@dataclass(frozen=True)
class Batch:
    """The outcome for ``sources[start:stop]``."""

    start: int
    stop: int
    errors: dict[int, str]  # by index into the sources: the name and reason of each that is unreadable
    arrays: dict[str, np.ndarray]  # the job's result for the others, in order; empty if there are none
    shard: InShard | None = None

    @property
    def readable(self) -> np.ndarray:
        """The indices of the sources that ``arrays`` describes."""
        return np.delete(np.arange(self.start, self.stop), [index - self.start for index in self.errors])

    def moved(self, by: int) -> "Batch":
        """The same outcome for sources that lie ``by`` places further on."""
        errors = {index + by: message for index, message in self.errors.items()}
        return Batch(self.start + by, self.stop + by, errors, self.arrays, self.shard)


@dataclass(frozen=True)
class Engine:
    """A place to run a job. ``run`` takes consecutive spans of the sources, and no batch reaches over a span's end."""

    name: str
    span: int  # pictures; spans start at its multiples
    run: Callable[[Iterable[range]], Iterator[Batch]]


def joined_arrays(parts: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """A job's results for consecutive parts of a batch, as one."""
    return parts[0] if len(parts) == 1 else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
