"""``gpucontour predict``."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpucontour.cli import groups, options
from gpucontour.cli.console import print_line, say, say_notes
from gpucontour.cli.destinations import check_output
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable
from gpucontour.cli.formats import Format, lines
from gpucontour.cli.rankings import Ranking, of_leaves, of_pictures, of_plants
from gpucontour.data.outputs import replacing
from gpucontour.errors import SettingsError

if TYPE_CHECKING:
    from gpucontour.prediction import Answers

_FORMAT_OF_SUFFIX = {".csv": Format.csv, ".json": Format.json}
_NOT_TEXT = (".parquet", ".xlsx", ".xls", ".ods")


class Unit(StrEnum):
    leaf = "leaf"
    picture = "picture"
    plant = "plant"


def predict(
    model_file: options.ModelFile,
    inputs: options.Inputs,
    top: Annotated[
        int | None, Option(min=1, metavar="K", help="Species to list. Default: 1, or all in a run file.")
    ] = None,
    by: Annotated[
        Unit, Option(help="Answer for each leaf, each picture, or all pictures of each plant.")
    ] = Unit.picture,
    form: Annotated[
        Format | None, Option("--format", help="Default: table, or by the suffix .csv or .json of --output.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write here instead of standard output.")] = None,
    plant_from: options.PlantFrom = None,
    *,
    route: groups.Route,
    asking: groups.Asking,
    run: groups.AnyMachines,
) -> None:
    """Name the species in pictures."""
    from gpucontour.backends.switch import backend_name
    from gpucontour.batches.records import no_progress
    from gpucontour.batches.shards import resumable

    on_cpu = not run.scheduler and backend_name(run.backend) == "cpu"
    with _without_scipy(on_cpu):
        from gpucontour.data.sources import read_inputs
        from gpucontour.prediction import stream_leaf_predictions, stream_predictions

    output = None if output == Path("-") else output
    if output and output.suffix.lower() in _NOT_TEXT:
        raise SettingsError(f"predict writes text, not {output.suffix}; end the output's name in .csv, .json or .txt")
    model = asking.load(model_file)
    dataset = read_inputs(inputs, metadata=route.use_metadata or by == Unit.plant, plant_from=plant_from)
    samples, classes = dataset.samples, model.classes
    form = form or _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", Format.table)
    top = top or (len(classes) if form == Format.imageclef else 1)
    if output:
        check_output(output, dataset, model_file, *inputs, asking.weights)
    if by == Unit.plant and not any(sample.plant for sample in samples):
        raise SettingsError("--by plant needs plants: give --plant-from, a manifest's plant column or ImageCLEF XML")
    if form == Format.imageclef:
        if by == Unit.leaf:
            raise SettingsError("a run file has one answer for each picture, so it does not go with --by leaf")
        # A name that a run file cannot hold is refused before the work.
        list(lines((Ranking(str(sample.path), (), "") for sample in samples), form, "path", classes))
    say_notes(dataset.notes)
    given = route.routes().given(model.tree, samples)
    unreadable = 0

    def reported[Part: Answers](parts: Iterable[Part]) -> Iterator[Part]:
        nonlocal unreadable
        for part in parts:
            unreadable += report_unreadable(part.error)
            yield part

    with resumable(output) as workspace, _without_scipy(on_cpu and not model.opinion):
        execution = run.execution(workspace)
        if not output and by != Unit.plant and sys.stdout.isatty():
            execution = replace(execution, progress=no_progress)  # The rows would tear the bar.
        paths = [sample.path for sample in samples]
        if by == Unit.leaf:
            rankings = of_leaves(
                reported(stream_leaf_predictions(model, paths, execution, **given)), paths, classes, top
            )
        else:
            parts = reported(stream_predictions(model, paths, execution, fingerprints=False, listed=True, **given))
            if by == Unit.plant:
                rankings = of_plants(parts, samples, classes, top, each_picture=form == Format.imageclef)
            else:
                rankings = of_pictures(parts, samples, classes, top)
        # No header is printed by a run that cannot start.
        rankings = chain(list(islice(rankings, 1)), rankings)
        subject = "plant" if by == Unit.plant else "path"
        _write(lines(rankings, form, subject, classes, by == Unit.leaf, with_network=bool(model.opinion)), output)
    exit_if_unreadable(unreadable)


@contextmanager
def _without_scipy(on_cpu: bool) -> Iterator[None]:
    """Where SciPy is installed, Numba loads it for linear algebra that no loop of ours uses, and that is slow."""
    if not on_cpu or "scipy" in sys.modules:
        yield
        return
    sys.modules["scipy"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["scipy"]


def _write(text: Iterable[str], output: Path | None) -> None:
    if output:
        with (
            replacing(output) as partial,
            partial.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
        ):
            file.writelines(f"{line}\n" for line in text)
        say(f"Wrote {output}.")
    elif sys.stdout.isatty():
        for line in text:
            print_line(line)
    else:
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
        sys.stdout.writelines(f"{line}\n" for line in text)
