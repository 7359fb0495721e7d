"""Pictures to a Parquet, CSV or TPS file, a bounded part at a time."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path

from gpucontour import __version__
from gpucontour.batches.records import Batch, Execution
from gpucontour.batches.runner import run_batches
from gpucontour.batches.shards import resumable
from gpucontour.classify.routes import is_sheet
from gpucontour.data.outputs import check_destination, replacing
from gpucontour.data.sources import as_paths
from gpucontour.errors import SettingsError
from gpucontour.extraction.account import Account, summaries
from gpucontour.extraction.check_folder import CheckFolder
from gpucontour.extraction.inputs import read_pictures, without_checks
from gpucontour.extraction.millimetres import given_scales
from gpucontour.extraction.parts import grouped, joined, part_bytes
from gpucontour.extraction.request import Request
from gpucontour.extraction.tables import EMPTY, LEAF_TABLES
from gpucontour.extraction.writers import SUFFIXES, writing
from gpucontour.model import Model

# Goes up when a column is removed or changes its meaning.
TABLE_FORMAT = 1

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
    all_on_sheets, dataset = is_sheet(background), read_pictures(paths, plant_from)
    if check is not None:
        dataset = without_checks(dataset, Path(check))
    sources = [sample.path for sample in dataset.samples]
    given = None if table == "vectors" else given_scales(dataset.samples, dpi)
    model_files = [Path(model)] if isinstance(model, Location) else []
    check_destination(output, [*paths, *sources, *model_files])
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
    nothing = joined(job, [Batch(0, 0, {}, {})], dataset.samples, given)
    unreadable: list[str] = []
    empty: list[Path] = []
    written = 0
    with resumable(output) as workspace, replacing(output) as temporary, temporary.open("wb") as file:
        resuming = replace(execution, workspace=execution.workspace or workspace)
        on_sheet = range(len(sources)) if all_on_sheets else ()
        batches = map(seen, run_batches(job, sources, resuming, on_sheet))
        with writing(file, suffix, nothing, about) as write:
            for group in grouped(batches, part_bytes(nothing, suffix)):
                written += write(part := joined(job, group, dataset.samples, given))
                unreadable += (reason for batch in group for _, reason in sorted(batch.errors.items()))
                empty += (sample.path for sample in compress(part.samples, part.status == EMPTY[table]))
        if checks:
            checks.finish()
    return Extraction(len(sources), written, tuple(unreadable), tuple(empty), (*dataset.notes, *account.notes()))
