"""``gpucontour inspect``."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gpucontour.cli import options
from gpucontour.cli.accuracies import print_nodes
from gpucontour.cli.console import print_line, print_table, say, say_notes
from gpucontour.cli.destinations import check_output
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable
from gpucontour.cli.network import print_opinion
from gpucontour.errors import SettingsError

if TYPE_CHECKING:
    from gpucontour.explaining.inspection import DataReport, ModelReport

MOST_LISTED = 20


def inspect(
    paths: Annotated[list[Path], Argument(metavar="DATA...|MODEL", help=f"{options.DATA_HELP} Or a model file.")],
    manifest: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write the data as a manifest, to edit and train on.")
    ] = None,
    as_json: options.Json = False,
    plant_from: options.PlantFrom = None,
    truth: options.Truth = None,
) -> None:
    """Survey a data set, or show what a model holds."""
    from gpucontour.data.manifest import write_manifest
    from gpucontour.explaining.inspection import inspect_data, inspect_model

    if len(paths) == 1 and _is_model(paths[0]):
        if manifest or plant_from or truth:
            raise SettingsError("--manifest, --plant-from and --truth go with a data set, not with a model")
        model = inspect_model(paths[0])
        if as_json:
            print(json.dumps(model.summary(), indent=2))
        else:
            _print_model(model)
        return

    report = inspect_data(*paths, plant_from=plant_from, truth=truth)
    if manifest:
        check_output(manifest, report.dataset, *paths, truth)
        write_manifest(manifest, report.dataset.samples)
        say(f"Wrote {manifest}.")
    say_notes(report.dataset.notes)
    if as_json:
        print(json.dumps(report.summary(), indent=2))
    else:
        _print_data(report)
    exit_if_unreadable(report_unreadable(report.unreadable))


def _is_model(path: Path) -> bool:
    """A model file may have any name. It starts with the length of its JSON header, and that header's brace."""
    if path.suffix.lower() == ".model" and not path.is_dir():
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def _print_model(report: "ModelReport") -> None:
    print_line(
        f"{len(report.pictures)} species from {sum(report.pictures.values())} pictures; "
        f"preset {report.preset}, {report.features} numbers a picture"
    )
    print_line()
    print_nodes(report.tree)
    if report.opinion:
        print_opinion(report.opinion)
    print_line()
    print_table(("Species", "Pictures"), report.pictures.items(), right=(1,))
    print_line()
    for name, value in asdict(report.settings).items():
        print_line(options.assignment(name, value))


def _print_data(report: "DataReport") -> None:
    print_line(f"{len(report.dataset.samples)} pictures of {len(report.pictures)} species ({report.dataset.layout})")
    for title, counts in (("Backgrounds", report.backgrounds), ("Organs", report.organs)):
        if counts:
            print_line(f"{title}: " + ", ".join(f"{count} {name}" for name, count in counts.items()))
    if not any(report.plants.values()):
        print_line("No plants are named, so cross-validation will be by picture (optimistic); see --plant-from.")
    print_line()
    rows = [(label, count, report.plants[label] or "") for label, count in report.pictures.items()]
    print_table(("Species", "Pictures", "Plants"), rows, right=(1, 2))
    print_line()
    _print_some("Skipped files", [f"{file.path}: {file.reason}" for file in report.dataset.skipped])
    for title, groups in (
        ("Groups of identical files", report.identical),
        ("With conflicting labels", report.conflicts),
    ):
        _print_some(title, [" = ".join(f"{sample.path} ({sample.label})" for sample in group) for group in groups])


def _print_some(title: str, lines: Sequence[str]) -> None:
    print_line(f"{title}: {len(lines)}")
    for line in lines[:MOST_LISTED]:
        print_line(f"  {line}")
    if len(lines) > MOST_LISTED:
        print_line(f"  and {len(lines) - MOST_LISTED} more, which --json lists")
