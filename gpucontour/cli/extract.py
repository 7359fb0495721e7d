"""``gpucontour extract``."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from gpucontour.cli import options
from gpucontour.cli.console import print_line, say_notes
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable


class TableName(StrEnum):
    vectors = "vectors"
    segments = "segments"
    pairs = "pairs"
    outlines = "outlines"


class Objects(StrEnum):
    leaves = "leaves"
    all = "all"


def extract(
    inputs: options.Inputs,
    output: Annotated[Path, Option(metavar="FILE", help="A .parquet or .csv file.")],
    table: Annotated[
        TableName, Option(help="A row for each picture, segment, pair, or leaf on a sheet.")
    ] = TableName.vectors,
    model: Annotated[Path | None, Option(metavar="FILE", help="Describe pictures as this model does.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="Without --model. Default: paper.")] = None,
    assignments: options.Set = None,
    dpi: Annotated[
        float | None, Option(metavar="N", help="Add millimetres at this resolution. A file's own tag is never used.")
    ] = None,
    check: Annotated[
        Path | None, Option(metavar="FOLDER", help="For outlines: also draw what was measured, with a page over all.")
    ] = None,
    objects: Annotated[
        Objects, Option(help="For outlines: all also measures rulers, labels and other things.")
    ] = Objects.leaves,
    background: options.Background = None,
    plant_from: options.PlantFrom = None,
    backend: options.Backend = None,
    jobs: options.Jobs = None,
    max_pixels: options.MaxPixels = None,
    decoder: options.Decoder = options.DecoderName.host,
    scheduler: options.Scheduler = None,
) -> None:
    """Write image vectors or measurements as a table."""
    from gpucontour.data.survey import name_some
    from gpucontour.extraction import check_folder, files, tables

    written = files.extract(
        inputs,
        output,
        table=str(table),
        model=model,
        preset=preset,
        changes=asdict(options.settings_from(preset or tables.PLAIN_PRESET, assignments)) if assignments else None,
        dpi=dpi,
        plant_from=plant_from,
        objects=str(objects),
        background=background and str(background),
        check=check,
        execution=options.execution_from(backend, jobs, max_pixels, decoder, scheduler),
    )
    say_notes(written.notes)
    if (empty := written.empty) and table != TableName.outlines:
        say_notes([f"{len(empty)} picture(s) have the status {tables.EMPTY[table]}: {name_some(map(str, empty))}"])
    unreadable = report_unreadable(written.unreadable)
    print_line(f"Wrote {output}: {written.rows} rows from {written.pictures} pictures.")
    if check:
        print_line(f"Open {check / check_folder.PAGE} to see what was measured.")
    exit_if_unreadable(unreadable)
