"""The work on one batch, which is the same in this process, in a worker process and on a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gpucontour.backends.protocol import Backend
from gpucontour.batches.cores import PIXELS_IN_FLIGHT_PER_CORE
from gpucontour.batches.records import Batch, Job
from gpucontour.data.fingerprints import take_fingerprints
from gpucontour.data.pictures import Picture, PictureSource, is_file, pixel_count, read_picture, small_jpeg_bytes
from gpucontour.data.pixels import array_module, on_host
from gpucontour.errors import BackendError, UnreadablePictureError

# Fewer pictures pay more for each NumPy call, and more fall out of the processor's cache.
TASK_PICTURES, TASK_PIXELS = 32, 16_000_000
# Twice as many pictures go together if no canvas is larger than this.
SMALL_CANVAS = 170
# A small JPEG file is not opened to learn its size. It counts as this many pixels.
SMALL_JPEG_PIXELS = 250_000

type Outcome = Picture | UnreadablePictureError
type Source = PictureSource | Outcome


@dataclass(frozen=True)
class Task:
    """Consecutive sources, of which the first has the index ``start``."""

    start: int
    sources: Sequence[Source]
    pixels: int = 0  # by ``expected_pixels``


@dataclass(frozen=True)
class Work:
    """A job, and the limit under which its pictures are read."""

    job: Job
    max_pixels: int
    on_sheet: frozenset[int] = frozenset()  # the sources that the user says have a plain ground

    @property
    def wants_fingerprints(self) -> bool:
        return getattr(self.job, "fingerprints", False)

    def read(self, source: Source) -> Outcome:
        """Host pixels are hashed at once, while they are in the processor's cache."""
        outcome = self.decode(source)
        if not (self.wants_fingerprints and isinstance(outcome, Picture) and isinstance(outcome.pixels, np.ndarray)):
            return outcome
        return replace(outcome, fingerprints=take_fingerprints(outcome)) if outcome.fingerprints is None else outcome

    def decode(self, source: Source) -> Outcome:
        if isinstance(source, UnreadablePictureError):
            return source
        if isinstance(source, Picture) and _pixels(source) <= self.max_pixels:
            return source
        try:
            return read_picture(
                source, long_side=self.job.settings.decode_size, max_pixels=self.max_pixels, listed=True
            )
        except UnreadablePictureError as error:
            return UnreadablePictureError(str(error))  # without the traceback, which holds the pixels read so far
        except MemoryError:
            raise BackendError(f"there is not enough memory to read {name_of(source)}") from None

    def run(self, backend: Backend, task: Task) -> list[Batch]:
        """One batch, or several if it had to be halved to fit in memory or to leave out a picture."""
        batches, first, outcomes, pixels = [], 0, [], 0
        for stop, source in enumerate(task.sources, 1):
            outcomes.append(outcome := self.read(source))
            pixels += decoded_pixels(outcome)
            # Files that were expected to be small may prove large.
            if stop == len(task.sources) or pixels > max(TASK_PIXELS, 2 * task.pixels):
                batches += self.run_on(backend, Task(task.start + first, task.sources[first:stop]), outcomes)
                first, outcomes, pixels = stop, [], 0
        return batches

    def run_on(self, backend: Backend, task: Task, outcomes: Sequence[Outcome]) -> list[Batch]:
        """The same, for sources that have been read."""
        pictures = [
            replace(outcome, on_sheet=True) if at in self.on_sheet else outcome
            for at, outcome in enumerate(outcomes, task.start)
            if isinstance(outcome, Picture)
        ]
        errors = {at: str(outcome) for at, outcome in enumerate(outcomes, task.start) if isinstance(outcome, Exception)}
        try:
            arrays = self.job(backend, pictures) if pictures else {}
            return [Batch(task.start, task.start + len(outcomes), errors, arrays)]
        except UnreadablePictureError as error:
            # The job refused one of them, and halving shows which.
            if len(outcomes) == 1:
                return [Batch(task.start, task.start + 1, {task.start: f"{name_of(task.sources[0])}: {error}"}, {})]
        except MemoryError:
            if len(outcomes) == 1:
                height, width = pictures[0].full_shape
                raise BackendError(f"there is not enough memory for one picture of {width} x {height}") from None
        # Only here, past the handler, are the arrays of the failed attempt free.
        half = len(outcomes) // 2
        first = self.run_on(backend, Task(task.start, task.sources[:half]), outcomes[:half])
        return first + self.run_on(backend, Task(task.start + half, task.sources[half:]), outcomes[half:])

    def tasks(self, sources: Sequence[Source], spans: Iterable[range]) -> Iterator[Task]:
        """Cut each span by the pictures' number and size alone, so that every run rounds alike."""
        settings = self.job.settings
        most = TASK_PICTURES * (2 if max(settings.plant_size, settings.scene_size) <= SMALL_CANVAS else 1)
        for span in spans:
            start, pixels = span.start, 0
            for index in span:
                size = self.expected_pixels(sources[index])
                # Workers get none until the first is done, so that is small.
                part = 1 if start else 4
                if index - start >= most / part or (index > start and pixels + size > TASK_PIXELS / part):
                    yield Task(start, [sources[at] for at in range(start, index)], pixels)
                    start, pixels = index, 0
                pixels += size
            yield Task(start, [sources[at] for at in range(start, span.stop)], pixels)

    def expected_pixels(self, source: Source) -> int:
        """As decoded; at full size for a huge JPEG, whose decoder may hold all of it. 0 for what will be refused."""
        if is_file(source) and small_jpeg_bytes(source):
            return SMALL_JPEG_PIXELS
        size = _pixels(source, self.job.settings.decode_size, min(self.max_pixels, PIXELS_IN_FLIGHT_PER_CORE))
        return size if size <= self.max_pixels else 0

    def portable(self, task: Task) -> Task:
        """The task for another process, which has neither our working folder nor our open files and device."""

        def carried(source: Source) -> Source:
            if is_file(source):
                return str(Path(source).absolute())
            outcome = self.decode(source)
            return replace(outcome, pixels=on_host(outcome.pixels)) if isinstance(outcome, Picture) else outcome

        return replace(task, sources=[carried(source) for source in task.sources])


def as_given(batch: Batch, sources: Sequence[Source]) -> Batch:
    """The batch of a portable task, with each unreadable file named as the user named it."""
    errors = dict(batch.errors)
    for index, message in errors.items():
        if is_file(source := sources[index]):
            errors[index] = message.replace(str(Path(source).absolute()), str(Path(source)), 1)
    return replace(batch, errors=errors)


def decoded_pixels(outcome: Outcome) -> int:
    return outcome.pixels.size // 3 if isinstance(outcome, Picture) else 0


def name_of(source: Source) -> str:
    return str(source) if is_file(source) else "a picture in memory"


def _pixels(source: Any, long_side: int | None = None, most_reduced: int = 0) -> int:
    """0 for what is no picture: reading it will say why."""
    if is_file(source):
        try:
            return pixel_count(source, long_side, most_reduced)
        except UnreadablePictureError:
            return 0
    if isinstance(source, Image.Image):
        return source.height * source.width
    if isinstance(source, Picture):
        return source.full_shape[0] * source.full_shape[1]
    return int(np.prod(source.shape[:2])) if array_module(source) else 0
