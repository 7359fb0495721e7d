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
    plant_from: options.PlantFrom = None,
    backend: options.Backend = None,
    jobs: options.Jobs = None,
    max_pixels: options.MaxPixels = None,
    decoder: options.Decoder = options.DecoderName.host,
    scheduler: options.Scheduler = None,
) -> None:
    """Write image vectors or measurements as a table."""
    from gpucontour.data.survey import name_some
    from gpucontour.extraction import files, tables

    written = files.extract(
        inputs,
        output,
        table=str(table),
        model=model,
        preset=preset,
        changes=asdict(options.settings_from(preset or tables.PLAIN_PRESET, assignments)) if assignments else None,
        dpi=dpi,
        plant_from=plant_from,
        execution=options.execution_from(backend, jobs, max_pixels, decoder, scheduler),
    )
    say_notes(written.notes)
    if empty := written.empty:
        say_notes([f"{len(empty)} picture(s) have the status {tables.EMPTY[table]}: {name_some(map(str, empty))}"])
    unreadable = report_unreadable(written.unreadable)
    print_line(f"Wrote {output}: {written.rows} rows from {written.pictures} pictures.")
    exit_if_unreadable(unreadable)
