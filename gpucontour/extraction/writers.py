"""Parts of a table, written as Parquet, CSV or TPS."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from gpucontour.data.escaping import spreadsheet_cell
from gpucontour.extraction.parts import Part
from gpucontour.extraction.tps import tps_record
from gpucontour.traits.parameters import COUNTS

SUFFIXES = (".parquet", ".csv", ".tps")
_TEXT_COLUMNS = ("path", "label", "plant", "status")
# Whole numbers that may be empty, which NumPy holds as floats.
_NULLABLE = (*COUNTS, "point")


@contextmanager
def writing(file: IO[bytes], suffix: str, nothing: Part, about: dict[str, object]) -> Iterator[Callable[[Part], int]]:
    """Yield the function that writes a part and says how many rows or specimens that was. ``nothing`` has no rows."""
    if suffix == ".tps":
        yield lambda part: sum(file.write(record) > 0 for record in _tps_records(part))
        return
    schema = _arrow_table(nothing, suffix == ".csv").schema
    if suffix == ".csv":
        writer = csv.CSVWriter(file, schema)
    else:
        # Statistics for thousands of columns would stay in memory until the end.
        texts = [own.name for own in schema if own.type == pa.string()]
        described = schema.with_metadata({"gpucontour": json.dumps(about)})
        writer = parquet.ParquetWriter(file, described, use_dictionary=texts, write_statistics=_TEXT_COLUMNS)

    def write(part: Part) -> int:
        writer.write_table(table := _arrow_table(part, suffix == ".csv"))
        return len(table)

    with writer:
        yield write


def _arrow_table(part: Part, as_csv: bool) -> pa.Table:
    """A picture without rows gets one that is empty."""
    picture = np.repeat(np.arange(len(part.counts)), np.maximum(part.counts, 1))
    missing = part.counts[picture] == 0
    row = pa.array(np.cumsum(~missing) - 1, mask=missing)
    texts: tuple[list, ...] = (
        # A file's name may hold bytes that are not text.
        [os.fsencode(sample.path).decode(errors="backslashreplace") for sample in part.samples],
        [sample.label for sample in part.samples],
        [sample.plant for sample in part.samples],
        part.status.tolist(),
    )
    leading = {name: _texts(own, as_csv).take(picture) for name, own in zip(_TEXT_COLUMNS, texts, strict=True)}
    return pa.table(leading | {name: _column(name, own, as_csv).take(row) for name, own in part.columns.items()})


def _texts(texts: Sequence[str | None], as_csv: bool) -> pa.Array:
    return pa.array([spreadsheet_cell(text) if as_csv and text else text for text in texts], pa.string())


def _column(name: str, values: np.ndarray, as_csv: bool) -> pa.Array:
    if values.dtype == object:
        return _texts(values.tolist(), as_csv)
    # Arrow would write truth values in lower case, which R reads from CSV as text.
    if as_csv and values.dtype == bool:
        return pa.array(np.where(values, "TRUE", "FALSE"))
    nulled = pa.array(values, from_pandas=True)
    return nulled.cast(pa.int32()) if name in _NULLABLE else nulled


def _tps_records(part: Part) -> Iterator[bytes]:
    """Of the ``shapes`` table. A specimen's name is its picture's path and its leaf's number."""
    columns, picture = part.columns, np.repeat(np.arange(len(part.counts)), part.counts)
    known = np.flatnonzero(columns["point"] >= 0)
    for rows in np.split(known, np.flatnonzero(columns["point"][known] == 0))[1:]:
        name = f"{part.samples[picture[rows[0]]].path}:{columns['leaf'][rows[0]]}"
        px_per_mm = float(columns["px_per_mm"][rows[0]]) if "px_per_mm" in columns else None
        yield tps_record(columns["x_px"][rows] - 1j * columns["y_px"][rows], name, px_per_mm)
