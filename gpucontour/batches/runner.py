"""Files to batches of results, in input order."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Batch, Execution, Job
from gpucontour.data.pictures import PictureSource, read_picture
from gpucontour.errors import UnreadablePictureError

BATCH_PICTURES = 16


def within_cores(execution: Execution) -> AbstractContextManager:
    """Holds this process's own linear algebra to ``execution.jobs`` cores."""
    return threadpool_limits(execution.jobs)


def run_batches(job: Job, sources: Sequence[PictureSource], execution: Execution) -> Iterator[Batch]:
    """Read the sources and run ``job`` on those that are readable."""
    backend = get_backend(execution.backend)
    with execution.progress(job.title, len(sources)) as advance:
        for start in range(0, len(sources), BATCH_PICTURES):
            stop = min(start + BATCH_PICTURES, len(sources))
            pictures, errors = [], {}
            for index in range(start, stop):
                try:
                    size = job.settings.decode_size
                    pictures.append(read_picture(sources[index], long_side=size, max_pixels=execution.max_pixels))
                except UnreadablePictureError as error:
                    errors[index] = str(error)
            yield Batch(start, stop, errors, job(backend, pictures) if pictures else {})
            advance(stop - start)
