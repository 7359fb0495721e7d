"""The GPU backend: threads decode ahead, while this one sends the device the largest batches that fit."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any

from gpucontour.batches.cores import pixels_in_flight
from gpucontour.batches.records import Batch
from gpucontour.batches.tasks import TASK_PICTURES, Outcome, Source, Task, Work
from gpucontour.data.pictures import Picture, is_file

# Enough to spread the cost of a batch's launches. The host holds one such batch, and decodes one more.
DEVICE_PICTURES, DEVICE_PIXELS = 1024, 256_000_000


def run_on_device(work: Work, backend: Any, cores: int, decoder: str, tasks: Iterator[Task]) -> Iterator[Batch]:
    """No batch crosses a multiple of ``DEVICE_PICTURES``."""
    size = max(work.job.settings.plant_size, work.job.settings.scene_size)
    # A power of two, so that small changes in free memory do not move the batches' bounds between runs.
    budget = 1 << (int(backend.free_bytes() * 0.8) | 1).bit_length() - 1
    held: list[Outcome] = []
    start = needed = pixels = 0
    with closing(_decoded(work, cores, decoder, tasks)) as decoded:
        for index, outcome in decoded:
            area = outcome.pixels.size // 3 if isinstance(outcome, Picture) else 0
            cost = backend.bytes_needed(area, size) if area else 0
            if held and (index % DEVICE_PICTURES == 0 or needed + cost > budget or pixels + area > DEVICE_PIXELS):
                batches = work.run(backend, Task(start, held))
                if len(batches) > 1:
                    budget = needed // 2
                held, needed, pixels = [], 0, 0
                yield from batches
            start = start if held else index
            held.append(outcome)
            needed, pixels = needed + cost, pixels + area
    if held:
        yield from work.run(backend, Task(start, held))


def _decoded(work: Work, cores: int, decoder: str, tasks: Iterator[Task]) -> Generator[tuple[int, Outcome], None, None]:
    """Each source's index and outcome, in order."""
    most_pixels, most_tasks = max(DEVICE_PIXELS, pixels_in_flight(cores)), DEVICE_PICTURES // TASK_PICTURES + cores
    ahead: deque[tuple[Task, Future[list[Outcome]]]] = deque()

    def earliest() -> Iterator[tuple[int, Outcome]]:
        task, future = ahead.popleft()
        return enumerate(future.result(), task.start)

    threads = ThreadPoolExecutor(cores, "gpucontour-decode")
    try:
        for task in tasks:
            while ahead and (
                len(ahead) >= most_tasks or task.pixels + sum(other.pixels for other, _ in ahead) > most_pixels
            ):
                yield from earliest()
            # An open Pillow image and a CuPy array's stream belong to the caller's thread.
            task = replace(task, sources=[source if is_file(source) else work.read(source) for source in task.sources])
            if cores == 1:
                yield from enumerate(_read(work, decoder, task), task.start)
            else:
                ahead.append((task, threads.submit(_read, work, decoder, task)))
        while ahead:
            yield from earliest()
    finally:
        threads.shutdown(cancel_futures=True)


def _read(work: Work, decoder: str, task: Task) -> list[Outcome]:
    sources: list[Source] = list(task.sources)
    if decoder == "device":
        from gpucontour.backends.gpu.jpeg import decode_jpegs

        files = {at: source for at, source in enumerate(sources) if is_file(source)}
        decoded = decode_jpegs(list(files.values()), work.job.settings.decode_size, work.max_pixels)
        for at, outcome in zip(files, decoded, strict=True):
            sources[at] = outcome
    return [work.read(source) for source in sources]
