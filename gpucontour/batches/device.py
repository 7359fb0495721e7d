"""The GPU backend's pipeline, whose three parts work at once.

While one thread drives the device through a batch, the decoders fill the other of two pinned buffers with the next,
and the caller formats the last. The caller hands out all the work, so none is begun once it stops asking.
"""

from collections.abc import Iterable, Iterator, Sequence, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpucontour.backends.spare_threads import lent
from gpucontour.batches.ahead import look_ahead
from gpucontour.batches.cores import pixels_in_flight
from gpucontour.batches.records import Batch
from gpucontour.batches.tasks import TASK_PICTURES, Outcome, Source, Task, Work, decoded_pixels
from gpucontour.data.fingerprints import fingerprints_of
from gpucontour.data.pictures import Picture, is_file

if TYPE_CHECKING:
    from gpucontour.backends.gpu.upload import PinnedBuffer

# Enough to spread the cost of a batch's launches. The host holds two such batches, and decodes one more.
DEVICE_PICTURES, DEVICE_PIXELS = 1024, 256_000_000
# A decoder learns the sizes of this many files at a time.
SIZED_AT_ONCE = 128
DECODERS, DRIVER = "gpucontour-decode", "gpucontour-drive"


class _Read(NamedTuple):
    """A source and what reading it gave."""

    at: int
    source: Source
    outcome: Outcome


def run_on_device(
    work: Work, backend: Any, cores: int, decoder: str, sources: Sequence[Source], spans: Iterable[range]
) -> Iterator[Batch]:
    """No batch crosses a multiple of ``DEVICE_PICTURES``."""
    from gpucontour.backends.gpu.upload import PinnedBuffer, on_this_device

    with ExitStack() as stack:
        driving, decoding = (
            ThreadPoolExecutor(count, name, on_this_device()) for count, name in ((1, DRIVER), (cores, DECODERS))
        )
        for threads in (driving, decoding):
            stack.callback(threads.shutdown, cancel_futures=True)
        decoders, driver = _Decoders(work, decoding, cores, decoder == "device"), _Driver(work, backend, decoding)
        reads = decoders.read(decoders.tasks(sources, spans))
        buffers = (PinnedBuffer(), PinnedBuffer())
        begun = (
            driving.submit(driver.run, decoders.prepare(batch, buffer), buffer)
            for batch, buffer in zip(driver.cut(reads), cycle(buffers))
        )
        # A buffer's turn comes again only after its batch has been handed on.
        for queue in look_ahead(begun, lambda queue: len(queue) == len(buffers)):
            yield from queue[0].result()


@dataclass(frozen=True)
class _Decoders:
    """The threads that open files, hash pixels and fill the buffers. The public methods run in the caller's."""

    work: Work
    threads: Executor
    cores: int
    on_device: bool

    def tasks(self, sources: Sequence[Source], spans: Iterable[range]) -> Iterator[Task]:
        parts = (span[at : at + SIZED_AT_ONCE] for span in spans for at in range(0, len(span), SIZED_AT_ONCE))
        begun = (self.threads.submit(self._sized, Task(part.start, [sources[at] for at in part])) for part in parts)
        # They wait behind a batch's decoding, so they are asked for that far ahead.
        for queue in look_ahead(begun, lambda queue: len(queue) * SIZED_AT_ONCE > DEVICE_PICTURES):
            yield from queue[0].result()

    def read(self, tasks: Iterable[Task]) -> Iterator[_Read]:
        """In order. One task more than the bound on pixels may be under way."""
        most_tasks = DEVICE_PICTURES // TASK_PICTURES + self.cores
        room = max(DEVICE_PIXELS, pixels_in_flight(self.cores))

        def begin(task: Task) -> tuple[int, Future[list[_Read]]]:
            nonlocal room
            room -= task.pixels
            # An open Pillow image and a CuPy array's stream belong to the caller's thread.
            sources = [source if is_file(source) else self.work.decode(source) for source in task.sources]
            return task.pixels, self.threads.submit(self._decoded, Task(task.start, sources))

        def is_full(queue: Sized) -> bool:
            return len(queue) >= most_tasks or room < 0

        for queue in look_ahead(map(begin, tasks), is_full):
            pixels, reads = queue[0]
            yield from reads.result()
            room += pixels

    def prepare(self, batch: list[_Read], buffer: "PinnedBuffer") -> list[Future[list[_Read]]]:
        """The batch in parts, with the pixels that are on the host moved into the buffer."""
        if self.work.wants_fingerprints:
            batch = self._fingerprinted(batch)
        parts = [batch[at : at + 2 * TASK_PICTURES] for at in range(0, len(batch), 2 * TASK_PICTURES)]
        rooms = buffer.rooms([sum(pixels.size for pixels in _host_pixels(part).values()) for part in parts])
        return [self.threads.submit(_packed, part, room) for part, room in zip(parts, rooms, strict=True)]

    def _sized(self, whole: Task) -> list[Task]:
        tasks = self.work.tasks(whole.sources, [range(len(whole.sources))])
        return [replace(task, start=whole.start + task.start) for task in tasks]

    def _decoded(self, task: Task) -> list[_Read]:
        outcomes = self._by_device(task.sources) if self.on_device else task.sources
        pairs = zip(task.sources, map(self.work.read, outcomes), strict=True)
        return [_Read(at, source, outcome) for at, (source, outcome) in enumerate(pairs, task.start)]

    def _by_device(self, sources: Sequence[Source]) -> list[Source]:
        """The device rounds otherwise than the host, so fingerprints are still taken from the host's pixels."""
        from gpucontour.backends.gpu.jpeg import decode_jpegs

        work, outcomes = self.work, list(sources)
        files = {at: source for at, source in enumerate(sources) if is_file(source)}
        decoded = decode_jpegs(list(files.values()), work.job.settings.decode_size, work.max_pixels)
        for at, outcome in zip(files, decoded, strict=True):
            outcomes[at] = outcome
            if work.wants_fingerprints and isinstance(outcome, Picture) and not isinstance(outcome.pixels, np.ndarray):
                twin = work.read(files[at])
                outcomes[at] = replace(outcome, fingerprints=twin.fingerprints) if isinstance(twin, Picture) else twin
        return outcomes

    def _fingerprinted(self, batch: list[_Read]) -> list[_Read]:
        """Pictures that were given on the device come down together to be hashed."""
        pictures = {at: read.outcome for at, read in enumerate(batch) if isinstance(read.outcome, Picture)}
        lacking = {at: picture for at, picture in pictures.items() if picture.fingerprints is None}
        for at, found in zip(lacking, fingerprints_of([*lacking.values()], self.threads.map), strict=True):
            batch[at] = batch[at]._replace(outcome=replace(lacking[at], fingerprints=found))
        return batch


def _host_pixels(reads: Sequence[_Read]) -> dict[int, np.ndarray]:
    pixels = (getattr(read.outcome, "pixels", None) for read in reads)
    return {at: own for at, own in enumerate(pixels) if isinstance(own, np.ndarray)}


def _packed(reads: list[_Read], room: np.ndarray | None) -> list[_Read]:
    from gpucontour.backends.gpu.upload import pack

    if room is not None and (pixels := _host_pixels(reads)):
        for at, moved in zip(pixels, pack([*pixels.values()], room), strict=True):
            picture: Any = reads[at].outcome
            reads[at] = _Read(reads[at].at, reads[at].source, replace(picture, pixels=moved))
    return reads


class _Driver:
    """Sends the device the largest batches that fit."""

    def __init__(self, work: Work, backend: Any, spare: Executor) -> None:
        self._work, self._backend, self._spare = work, backend, spare
        self._size = max(work.job.settings.plant_size, work.job.settings.scene_size)
        # A power of two, so that small changes in free memory do not move the batches' bounds between runs.
        self._first_budget = self._budget = 1 << (int(backend.free_bytes() * 0.8) | 1).bit_length() - 1

    def cut(self, reads: Iterable[_Read]) -> Iterator[list[_Read]]:
        held: list[_Read] = []
        needed = pixels = 0
        for read in reads:
            area = decoded_pixels(read.outcome)
            cost = self._cost(area)
            is_full = needed + cost > self._budget or pixels + area > DEVICE_PIXELS
            if held and (is_full or read.at % DEVICE_PICTURES == 0):
                yield held
                held, needed, pixels = [], 0, 0
            held.append(read)
            needed, pixels = needed + cost, pixels + area
        if held:
            yield held

    def run(self, parts: list[Future[list[_Read]]], buffer: "PinnedBuffer") -> list[Batch]:
        """In the driving thread. The batch is cut again if memory has run out since it was cut."""
        whole = [read for part in parts for read in part.result()]
        pieces = [whole] if self._budget == self._first_budget else self.cut(whole)
        with lent(self._spare):
            batches = [batch for reads in pieces for batch in self._run(reads)]
        return [replace(batch, arrays=buffer.apart(batch.arrays)) for batch in batches]

    def _run(self, reads: list[_Read]) -> list[Batch]:
        outcomes = [read.outcome for read in reads]
        batches = self._work.run_on(self._backend, Task(reads[0].at, [read.source for read in reads]), outcomes)
        # Unless it was halved to find a picture that the job refuses, memory ran out.
        if len(batches) > 1 and not any(isinstance(outcomes[at - reads[0].at], Picture) for at in _errors(batches)):
            self._budget = sum(self._cost(decoded_pixels(outcome)) for outcome in outcomes) // 2
        return batches

    def _cost(self, area: int) -> int:
        return self._backend.bytes_needed(area, self._size) if area else 0


def _errors(batches: Iterable[Batch]) -> Iterator[int]:
    return (at for batch in batches for at in batch.errors)
