"""Pictures to a Parquet, CSV or TPS file, a bounded part at a time."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from gpucontour import __version__
from gpucontour.batches.records import Batch, Execution
from gpucontour.batches.runner import run_batches
from gpucontour.batches.shards import resumable
from gpucontour.classify.routes import is_sheet
from gpucontour.data.outputs import check_destination, is_figure, replacing
from gpucontour.data.samples import Dataset, Sample
from gpucontour.data.sources import as_paths, read_dataset, read_inputs
from gpucontour.errors import DataError, SettingsError
from gpucontour.extraction.account import Account, summaries
from gpucontour.extraction.check_folder import CheckFolder
from gpucontour.extraction.request import Request
from gpucontour.extraction.tables import EMPTY, LEAF_TABLES, TableJob, resolution, with_millimetres
from gpucontour.extraction.writers import SUFFIXES, Part, writing
from gpucontour.model import Model
from gpucontour.prediction import OK, UNREADABLE

# Goes up when a column is removed or changes its meaning.
TABLE_FORMAT = 1
# A part, which is a row group in Parquet, is written once it holds this many bytes or pictures.
PART_BYTES, PART_PICTURES = 16 << 20, 20_000
# Parquet's index stays in memory until the end, with an entry for each column of each part. Wide tables get few parts.
PART_BYTES_PER_COLUMN = 8 << 10
# A manifest's empty cell, as R and spreadsheets write it, and a number whose comma or point may part the thousands.
NO_DPI, THOUSANDS = ("", "na", "nan", "n/a", "#n/a"), re.compile(r"\d+,\d{3}|\d\.\d{3}")

Location = str | os.PathLike


@dataclass(frozen=True)
class Extraction:
    """What was written. A picture that is unreadable or ``empty`` has one row, with its status and no numbers."""

    pictures: int
    rows: int  # in a TPS file, specimens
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
    scale: str | None = None,
    points: int | None = None,
    harmonics: int | None = None,
    plant_from: str | None = None,
    objects: str = "leaves",
    background: str | None = None,
    check: Location | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Extraction:
    """Write a table of many pictures. An interrupted run leaves ``output`` as it was, and goes on when repeated.

    Parameters
    ----------
    inputs : path or paths
        Pictures, folders and manifests. A manifest's column ``dpi`` gives its pictures their own scales.
    output : path
        Ends in .parquet or .csv, or for ``shapes`` in .tps.
    table : {"vectors", "segments", "pairs", "outlines", "shapes", "fourier"}
        The last three are tables of leaves, as from ``measure_leaves``.
    model : Model or path, optional
        Describes the pictures, or in a table of leaves names each one's species.
    preset, changes : str and mapping, optional
        The settings that describe the pictures without a model. By default, those of ``paper``.
    dpi : float, optional
        The resolution of every picture, which adds millimetres.
    scale : str, optional
        Or else the reference in each: ``square=MM``, ``disc=MM``, ``dots=MM``, ``ruler`` or ``ruler=inch``.
    points, harmonics : int, optional
        How many, for ``shapes`` (200) and for ``fourier`` (20).
    plant_from : str, optional
        ``folder``, or a regular expression that finds the plant in a picture's name.
    objects : {"leaves", "all"}
        For ``outlines``, ``all`` measures rulers, labels and all other things too.
    background : {"sheet", "natural"}, optional
        ``sheet`` says that there is a ground to find.
    check : path, optional
        For tables of leaves, a folder that gets a picture of what was measured for each input.
    execution : Execution
        The backend, cores and scheduler.

    Returns
    -------
    Extraction
        What was written, with notes on the pictures that have no leaves or no scale.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from PIL import Image, ImageDraw
    >>> from gpucontour import Execution, extract
    >>> scan = Image.new("RGB", (400, 300), "white")
    >>> ImageDraw.Draw(scan).ellipse((80, 90, 320, 210), "green")
    >>> with TemporaryDirectory() as folder:
    ...     scan.save(f"{folder}/scan.png")
    ...     extract(folder, f"{folder}/leaves.csv", table="outlines", dpi=100, execution=Execution("cpu", 1)).rows
    1
    """
    paths, output = as_paths(inputs), Path(output)
    suffix = output.suffix.lower()
    if suffix not in SUFFIXES or (suffix == ".tps" and table != "shapes"):
        raise SettingsError(f"the output must end in .parquet or .csv, or for shapes in .tps, not {output.name!r}")
    job = Request(
        table=table,
        model=model,
        preset=preset,
        changes=changes,
        dpi=dpi,
        scale=scale,
        objects=objects,
        background=background,
        check=check is not None,
        points=points,
        harmonics=harmonics,
    ).job()
    on_sheet, dataset = is_sheet(background), _read(paths, plant_from)
    if check is not None:
        dataset = _without_checks(dataset, Path(check))
    sources = [sample.path for sample in dataset.samples]
    given = None if table == "vectors" else _given_scales(dataset.samples, dpi)
    check_destination(output, [*paths, *sources, *([Path(model)] if isinstance(model, Location) else [])])
    account, checks = Account(objects == "all"), None if check is None else CheckFolder(Path(check), sources)

    def seen(batch: Batch) -> Batch:
        """Check pictures go to their files at once, and so are not held with a part's rows."""
        sheets = []
        if table in LEAF_TABLES and batch.arrays:
            names = [str(sources[at]) for at in batch.readable]
            sheets = [*summaries(names, batch.arrays, None if given is None else given[batch.readable])]
        for sheet in sheets:
            account.add(sheet)
        if checks:
            checks.add(batch, sheets)
        return replace(batch, arrays={name: own for name, own in batch.arrays.items() if name != "check"})

    about = {"format": TABLE_FORMAT, "version": __version__, "table": table, "dpi": dpi and float(dpi)}
    about |= {"scale": scale} if table in LEAF_TABLES else {"settings": asdict(job.settings)}
    nothing = _joined(job, [Batch(0, 0, {}, {})], dataset.samples, given)
    most_bytes = max(PART_BYTES, PART_BYTES_PER_COLUMN * len(nothing.columns) * (suffix == ".parquet"))
    unreadable: list[str] = []
    empty: list[Path] = []
    written = 0
    with resumable(output) as workspace, replacing(output) as temporary, temporary.open("wb") as file:
        resuming = replace(execution, workspace=execution.workspace or workspace)
        batches = map(seen, run_batches(job, sources, resuming, range(len(sources) * on_sheet)))
        with writing(file, suffix, nothing, about) as write:
            for group in _grouped(batches, most_bytes):
                written += write(part := _joined(job, group, dataset.samples, given))
                unreadable += (reason for batch in group for _, reason in sorted(batch.errors.items()))
                empty += (sample.path for sample in compress(part.samples, part.status == EMPTY[table]))
        if checks:
            checks.finish()
    return Extraction(len(sources), written, tuple(unreadable), tuple(empty), (*dataset.notes, *account.notes()))


def _given_scales(samples: Sequence[Sample], dpi: float | None) -> np.ndarray | None:
    """Each picture's pixels a millimetre, by its manifest or else by ``dpi``, or NaN. None if no picture has any."""

    def px_per_mm(sample: Sample) -> float:
        cell = (sample.dpi or "").lower().removesuffix("dpi").strip()
        if cell in NO_DPI:
            return resolution(dpi) or math.nan
        if not THOUSANDS.fullmatch(cell):
            with suppress(ValueError, SettingsError):
                return resolution(float(cell.replace(",", "."))) or math.nan
        raise DataError(f"the manifest's dpi for {sample.path} must be a plain number above 0, not {sample.dpi!r}")

    return np.array([*map(px_per_mm, samples)]) if dpi or any(sample.dpi for sample in samples) else None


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


def _grouped(batches: Iterable[Batch], most_bytes: int) -> Iterator[list[Batch]]:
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


def _joined(job: TableJob, batches: Sequence[Batch], samples: Sequence[Sample], given: np.ndarray | None) -> Part:
    """``samples`` and ``given`` are those of the whole run."""
    first, stop = batches[0].start, batches[-1].stop
    status, counts, rows = np.full(stop - first, UNREADABLE, object), np.zeros(stop - first, np.int64), [job.no_rows()]
    for batch in (batch for batch in batches if batch.arrays):
        status[batch.readable - first], counts[batch.readable - first] = EMPTY[job.table], batch.arrays["counts"]
        rows.append(batch.arrays["rows"])
    status[counts > 0] = OK
    scales = None if given is None else given[first:stop].repeat(counts)
    return Part(samples[first:stop], status, counts, with_millimetres(job.columns(np.concatenate(rows)), scales))
