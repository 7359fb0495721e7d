"""Batches gathered into parts of a table, each of which is written at once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.batches.records import Batch
from gpucontour.data.samples import Sample
from gpucontour.extraction.millimetres import with_millimetres
from gpucontour.extraction.tables import EMPTY, Columns, TableJob
from gpucontour.prediction import OK, UNREADABLE

# A part, which is a row group in Parquet, is written once it holds this many bytes or pictures.
PART_BYTES, PART_PICTURES = 16 << 20, 20_000
# Parquet's index stays in memory until the end, with an entry for each column of each part. Wide tables get few parts.
PART_BYTES_PER_COLUMN = 8 << 10


@dataclass(frozen=True)
class Part:
    """Consecutive pictures, with each one's status and number of rows, and those rows."""

    samples: Sequence[Sample]
    status: np.ndarray
    counts: np.ndarray
    columns: Columns


def part_bytes(nothing: Part, suffix: str) -> int:
    """For a file with that ending and the columns of ``nothing``."""
    return max(PART_BYTES, PART_BYTES_PER_COLUMN * len(nothing.columns)) if suffix == ".parquet" else PART_BYTES


def grouped(batches: Iterable[Batch], most_bytes: int) -> Iterator[list[Batch]]:
    part: list[Batch] = []
    size = 0
    for batch in batches:
        part.append(batch)
        size += sum(array.nbytes for array in batch.arrays.values())
        if size >= most_bytes or batch.stop - part[0].start >= PART_PICTURES:
            yield part
            part, size = [], 0
    if part:
        yield part


def joined(job: TableJob, batches: Sequence[Batch], samples: Sequence[Sample], given: np.ndarray | None) -> Part:
    """``samples`` and ``given`` are those of the whole run."""
    first, stop = batches[0].start, batches[-1].stop
    status, counts, rows = np.full(stop - first, UNREADABLE, object), np.zeros(stop - first, np.int64), [job.no_rows()]
    for batch in (batch for batch in batches if batch.arrays):
        status[batch.readable - first], counts[batch.readable - first] = EMPTY[job.table], batch.arrays["counts"]
        rows.append(batch.arrays["rows"])
    status[counts > 0] = OK
    scales = None if given is None else given[first:stop].repeat(counts)
    return Part(samples[first:stop], status, counts, with_millimetres(job.columns(np.concatenate(rows)), scales))
