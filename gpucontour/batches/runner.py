"""Files to batches of results, in input order."""

from collections.abc import Iterable, Iterator, Sequence

from gpucontour.batches.local import local_engine
from gpucontour.batches.records import Batch, Execution, Job
from gpucontour.batches.shards import Shards
from gpucontour.batches.tasks import Work
from gpucontour.data.pictures import PictureSource

# A run of no more pictures is soon done again, and keeps no shards.
SHORT_RUN = 256


def run_batches(
    job: Job, sources: Sequence[PictureSource], execution: Execution, on_sheet: Iterable[int] = ()
) -> Iterator[Batch]:
    """Read the sources and run ``job`` on those that are readable, a bounded way ahead of the caller.

    ``on_sheet`` lists the sources that are known to have a plain ground.
    """
    work, count = Work(job, execution.max_pixels, frozenset(on_sheet)), len(sources)
    if execution.scheduler is None:
        opened = local_engine(work, sources, execution)
    else:
        from gpucontour.batches.cluster import cluster_engine

        opened = cluster_engine(work, sources, execution)
    with opened as engine, execution.progress(job.title, count) as advance:
        spans = (range(start, min(start + engine.span, count)) for start in range(0, count, engine.span))
        if execution.workspace is not None and count > SHORT_RUN:
            batches = Shards(execution.workspace, work, sources, engine, execution.decoder).run(spans)
        else:
            batches = engine.run(spans)
        for batch in batches:
            yield batch
            advance(batch.stop - batch.start)
