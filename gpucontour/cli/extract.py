"""``gpucontour extract``."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from gpucontour.cli import groups, options
from gpucontour.cli.console import print_line, say_notes
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable
from gpucontour.data.outputs import check_destination
from gpucontour.errors import SettingsError


class TableName(StrEnum):
    vectors = "vectors"
    segments = "segments"
    pairs = "pairs"
    outlines = "outlines"
    shapes = "shapes"
    fourier = "fourier"


class Objects(StrEnum):
    leaves = "leaves"
    all = "all"


def extract(
    inputs: options.Inputs,
    output: Annotated[Path, Option(metavar="FILE", help="A .parquet or .csv file, or .tps for shapes.")],
    table: Annotated[
        TableName,
        Option(help="outlines has each leaf's size and traits, shapes its blade's points, fourier their coefficients."),
    ] = TableName.vectors,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Name each leaf, or describe pictures, as this model does.")
    ] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="Without --model. Default: paper.")] = None,
    assignments: options.Set = None,
    dpi: Annotated[
        float | None, Option(metavar="N", help="Add millimetres at this resolution. A file's own tag is never used.")
    ] = None,
    scale: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="Add millimetres by what lies in each picture: square=MM, disc=MM, dots=MM, ruler or ruler=inch.",
        ),
    ] = None,
    points: Annotated[int | None, Option(metavar="N", help="For shapes: points on each outline. Default: 200.")] = None,
    harmonics: Annotated[int | None, Option(metavar="N", help="For fourier: how many. Default: 20.")] = None,
    check: Annotated[
        Path | None, Option(metavar="FOLDER", help="For leaves: also draw what was measured, with a page over all.")
    ] = None,
    objects: Annotated[
        Objects, Option(help="For outlines: all also measures rulers, labels and other things.")
    ] = Objects.leaves,
    background: options.Background = None,
    plant_from: options.PlantFrom = None,
    *,
    asking: groups.Asking,
    run: groups.AnyMachines,
) -> None:
    """Measure every leaf, or write vectors or descriptors, as a table."""
    from gpucontour.data.survey import amount, name_some
    from gpucontour.extraction import check_folder, files, tables

    if (asking.ask or asking.weights) and not model:
        raise SettingsError("--ask and --weights go with a --model that has a network")
    check_destination(output, filter(None, (model, asking.weights)))
    written = files.extract(
        inputs,
        output,
        table=str(table),
        model=asking.load(model) if model else None,
        preset=preset,
        changes=asdict(options.settings_from(preset or tables.PLAIN_PRESET, assignments)) if assignments else None,
        dpi=dpi,
        scale=scale,
        points=points,
        harmonics=harmonics,
        plant_from=plant_from,
        objects=str(objects),
        background=background and str(background),
        check=check,
        execution=run.execution(),
    )
    say_notes(written.notes)
    if (empty := written.empty) and table not in tables.LEAF_TABLES:
        say_notes([f"{len(empty)} picture(s) have the status {tables.EMPTY[table]}: {name_some(map(str, empty))}"])
    unreadable = report_unreadable(written.unreadable)
    rows = amount(written.rows, "outline" if output.suffix.lower() == ".tps" else "row")
    print_line(f"Wrote {output}: {rows} from {amount(written.pictures, 'picture')}.")
    if check:
        print_line(f"Open {check / check_folder.PAGE} to see what was measured.")
    exit_if_unreadable(unreadable)
