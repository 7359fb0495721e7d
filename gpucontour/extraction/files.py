"""Pictures to a Parquet or CSV file, a bounded part at a time."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from gpucontour import __version__
from gpucontour.batches.records import Batch, Execution
from gpucontour.batches.runner import run_batches
from gpucontour.batches.shards import resumable
from gpucontour.data.samples import Dataset, Sample
from gpucontour.data.sources import read_dataset, read_inputs
from gpucontour.encode.encoder import histogram_encoder
from gpucontour.errors import DataError, SettingsError
from gpucontour.extraction.check_folder import CheckFolder
from gpucontour.extraction.leaves import Account
from gpucontour.extraction.tables import EMPTY, PLAIN_PRESET, TableJob, check_dpi, outline_job
from gpucontour.model import Model
from gpucontour.model_file import as_model
from gpucontour.outputs import check_destination, is_figure, replacing, spreadsheet_cell
from gpucontour.prediction import OK, UNREADABLE
from gpucontour.routes import is_sheet
from gpucontour.settings import settings_for

# Goes up when a column is removed or changes its meaning.
TABLE_FORMAT = 1
# A part, which is a row group in Parquet, is written once it holds this many bytes or pictures.
PART_BYTES, PART_PICTURES = 16 << 20, 20_000
# Parquet's index stays in memory until the end, with an entry for each column of each part. Wide tables get few parts.
PART_BYTES_PER_COLUMN = 8 << 10
_TEXT_COLUMNS = ("path", "label", "plant", "status")

Location = str | os.PathLike


@dataclass(frozen=True)
class Extraction:
    """What was written. A picture that is unreadable or ``empty`` has one row, with its status and no numbers."""

    pictures: int
    rows: int
    unreadable: tuple[str, ...]  # each one's path and reason
    empty: tuple[Path, ...]
    notes: tuple[str, ...]


def extract(
    inputs: Location | Iterable[Location],
    output: Location,
    *,
    table: str = "vectors",
    model: Model | Location | None = None,
    preset: str | None = None,
    changes: Mapping[str, object] | None = None,
    dpi: float | None = None,
    plant_from: str | None = None,
    objects: str = "leaves",
    background: str | None = None,
    check: Location | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Extraction:
    """Write the ``vectors``, ``segments``, ``pairs`` or ``outlines`` of pictures, folders and manifests.

    ``output`` ends in .parquet or .csv. Pictures are described as ``model`` does it, or else by ``preset`` (``paper``)
    with ``changes``. ``dpi`` adds millimetres. An interrupted run leaves ``output`` as it was, and can go on.

    ``background="sheet"`` says that there is a ground to find. For outlines, ``objects="all"`` measures rulers, labels
    and all other things too, and the folder ``check`` gets a picture of what was measured for each input.
    """
    paths, output = [Path(path) for path in ([inputs] if isinstance(inputs, Location) else inputs)], Path(output)
    if output.suffix.lower() not in (".parquet", ".csv"):
        raise SettingsError(f"the output must end in .parquet or .csv, not {output.name!r}")
    check_dpi(dpi)
    if dpi and table == "vectors":
        raise SettingsError("dpi goes with segments, pairs and outlines; vectors hold no lengths")
    if table != "outlines" and (check is not None or objects != "leaves"):
        raise SettingsError("check pictures and objects go with the outlines table")
    job, on_sheet = _job(table, model, preset, changes, objects, check is not None), is_sheet(background)
    dataset = _read(paths, plant_from)
    if check is not None:
        dataset = _without_checks(dataset, Path(check))
    sources = [sample.path for sample in dataset.samples]
    check_destination(output, [*paths, *sources, *([Path(model)] if isinstance(model, Location) else [])])

    account, checks = Account(job.every_thing), None if check is None else CheckFolder(Path(check), sources)

    def seen(batch: Batch) -> Batch:
        """Check pictures go to their files at once, and so are not held with a part's rows."""
        if checks:
            checks.add(batch)
        if table == "outlines" and batch.arrays:
            account.add([str(sources[at]) for at in batch.readable], batch.arrays)
        return replace(batch, arrays={name: own for name, own in batch.arrays.items() if name != "check"})

    as_csv = output.suffix.lower() == ".csv"
    unreadable: list[str] = []
    empty: list[Path] = []
    written = 0
    with resumable(output) as workspace, replacing(output) as temporary, temporary.open("wb") as file:
        resuming = replace(execution, workspace=execution.workspace or workspace)
        batches = map(seen, run_batches(job, sources, resuming, range(len(sources) * on_sheet)))
        with _writer(file, job, dpi, as_csv) as writer:
            for part in _parts(batches, max(PART_BYTES, 0 if as_csv else PART_BYTES_PER_COLUMN * len(job.names))):
                samples = dataset.samples[part[0].start : part[-1].stop]
                status, counts, rows = _joined(job, part)
                writer.write_table(_arrow_table(job, samples, status, counts, rows, dpi, as_csv))
                written += int(np.maximum(counts, 1).sum())
                unreadable += (reason for batch in part for _, reason in sorted(batch.errors.items()))
                empty += (samples[index].path for index in np.flatnonzero(status == EMPTY[table]))
        if checks:
            checks.finish()
    return Extraction(len(sources), written, tuple(unreadable), tuple(empty), (*dataset.notes, *account.notes()))


def _job(
    table: str,
    model: Model | Location | None,
    preset: str | None,
    changes: Mapping[str, object] | None,
    objects: str,
    check: bool,
) -> TableJob:
    if table not in EMPTY:
        raise SettingsError(f"the table must be one of {', '.join(EMPTY)}, not {table!r}")
    if table == "outlines":
        if model is not None or preset or changes:
            raise SettingsError("outlines take no model, preset or settings")
        return outline_job(objects, check)
    if model is not None:
        if preset or changes:
            raise SettingsError("a model brings its own settings, so it takes no preset or other settings")
        model = as_model(model)
        return TableJob(table, model.settings, model.encoder if table == "vectors" else None)
    settings = settings_for(preset or PLAIN_PRESET, changes)
    if table == "vectors" and settings.encoding != "histogram":
        raise SettingsError("Fisher vectors need the codebooks of a trained model; give one, or use the paper preset")
    return TableJob(table, settings, histogram_encoder(settings) if table == "vectors" else None)


def _read(paths: Sequence[Path], plant_from: str | None) -> Dataset:
    """Inputs as for prediction, but also with the species that an ImageCLEF folder names."""
    dataset = read_inputs(paths, metadata=True, plant_from=plant_from)
    labels: dict[Path, str | None] = {}
    for path in filter(Path.is_dir, paths) if dataset.layout in ("imageclef", "mixed") else ():
        with suppress(DataError):
            labels |= {sample.path: sample.label for sample in read_dataset([path], min_classes=1).samples}
    samples = (sample if sample.label else replace(sample, label=labels.get(sample.path)) for sample in dataset.samples)
    return replace(dataset, samples=tuple(samples))


def _without_checks(dataset: Dataset, folder: Path) -> Dataset:
    """The folder may lie among the inputs, and hold the check pictures of an earlier run."""
    earlier = {path.resolve() for path in folder.glob("*.check.jpg") if path.is_file() and is_figure(path)}
    kept = (sample for sample in dataset.samples if not earlier or sample.path.resolve() not in earlier)
    return replace(dataset, samples=tuple(kept))


def _parts(batches: Iterable[Batch], most_bytes: int) -> Iterator[list[Batch]]:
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


def _joined(job: TableJob, part: Sequence[Batch]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each picture's status and number of rows, and the rows."""
    first = part[0].start
    status, counts = np.full(part[-1].stop - first, UNREADABLE, object), np.zeros(part[-1].stop - first, np.int64)
    rows = [np.empty((0, len(job.names)), np.float32)]
    for batch in (batch for batch in part if batch.arrays):
        status[batch.readable - first], counts[batch.readable - first] = EMPTY[job.table], batch.arrays["counts"]
        rows.append(batch.arrays["rows"])
    status[counts > 0] = OK
    return status, counts, np.concatenate(rows)


def _arrow_table(
    job: TableJob,
    samples: Sequence[Sample],
    status: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    dpi: float | None,
    as_csv: bool,
) -> pa.Table:
    picture = np.repeat(np.arange(len(counts)), np.maximum(counts, 1))
    missing = counts[picture] == 0
    row = pa.array(np.cumsum(~missing) - 1, mask=missing)
    # A file's name may hold bytes that are not text.
    paths = [os.fsencode(sample.path).decode(errors="backslashreplace") for sample in samples]
    texts: tuple[list, ...] = (
        paths,
        [sample.label for sample in samples],
        [sample.plant for sample in samples],
        status.tolist(),
    )
    columns = {
        name: pa.array([spreadsheet_cell(text) if as_csv and text else text for text in own], pa.string()).take(picture)
        for name, own in zip(_TEXT_COLUMNS, texts, strict=True)
    }
    return pa.table(columns | {name: values.take(row) for name, values in _numbers(job, rows, dpi, as_csv).items()})


def _numbers(job: TableJob, rows: np.ndarray, dpi: float | None, as_csv: bool) -> dict[str, pa.Array]:
    """Arrow would write truth values in lower case, which R reads from CSV as text."""
    return {
        name: pa.array(np.where(values, "TRUE", "FALSE") if as_csv and values.dtype == bool else values)
        for name, values in job.columns(rows, dpi).items()
    }


def _writer(file: IO[bytes], job: TableJob, dpi: float | None, as_csv: bool) -> Any:
    numbers = _numbers(job, np.empty((0, len(job.names)), np.float32), dpi, as_csv)
    types = dict.fromkeys(_TEXT_COLUMNS, pa.string()) | {name: values.type for name, values in numbers.items()}
    if as_csv:
        return csv.CSVWriter(file, pa.schema(types))
    about = {"format": TABLE_FORMAT, "version": __version__, "table": job.table, "dpi": dpi and float(dpi)}
    settings = {} if job.table == "outlines" else {"settings": asdict(job.settings)}
    schema = pa.schema(types, {"gpucontour": json.dumps(about | settings)})
    # Statistics for thousands of columns would stay in memory until the end.
    return parquet.ParquetWriter(file, schema, use_dictionary=_TEXT_COLUMNS, write_statistics=_TEXT_COLUMNS)
