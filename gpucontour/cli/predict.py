"""``gpucontour predict``."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpucontour.cli import options
from gpucontour.cli.console import print_line, say, say_notes
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable
from gpucontour.cli.network import Ask, Weights
from gpucontour.cli.rankings import Format, Ranking, lines
from gpucontour.data.outputs import replacing
from gpucontour.errors import SettingsError

if TYPE_CHECKING:
    import numpy as np

    from gpucontour.data.samples import Sample
    from gpucontour.prediction import Answers, LeafPredictions, Predictions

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
    background: options.Background = None,
    organ: options.Organ = None,
    use_metadata: options.UseMetadata = False,
    weights: Weights = None,
    ask: Ask = None,
    backend: options.Backend = None,
    jobs: options.Jobs = None,
    max_pixels: options.MaxPixels = None,
    decoder: options.Decoder = options.DecoderName.host,
    scheduler: options.Scheduler = None,
) -> None:
    """Name the species in pictures."""
    from gpucontour.backends.switch import backend_name
    from gpucontour.batches.records import no_progress
    from gpucontour.batches.shards import resumable

    on_cpu = not scheduler and backend_name(backend) == "cpu"
    with _without_scipy(on_cpu):
        from gpucontour.classify.routes import Routes
        from gpucontour.data.sources import read_inputs
        from gpucontour.model_file import load_model
        from gpucontour.prediction import stream_leaf_predictions, stream_predictions

    output = None if output == Path("-") else output
    if output and output.suffix.lower() in _NOT_TEXT:
        raise SettingsError(f"predict writes text, not {output.suffix}; end the output's name in .csv, .json or .txt")
    model = load_model(model_file).asking(ask, weights)
    dataset = read_inputs(inputs, metadata=use_metadata or by == Unit.plant, plant_from=plant_from)
    samples, classes = dataset.samples, model.classes
    form = form or _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", Format.table)
    top = top or (len(classes) if form == Format.imageclef else 1)
    if output:
        options.check_output(output, dataset, model_file, *inputs, weights)
    if by == Unit.plant and not any(sample.plant for sample in samples):
        raise SettingsError("--by plant needs plants: give --plant-from, a manifest's plant column or ImageCLEF XML")
    if form == Format.imageclef:
        if by == Unit.leaf:
            raise SettingsError("a run file has one answer for each picture, so it does not go with --by leaf")
        # A name that a run file cannot hold is refused before the work.
        list(lines((Ranking(str(sample.path), (), "") for sample in samples), form, "path", classes))
    say_notes(dataset.notes)
    given = Routes(background, organ, use_metadata).given(model.tree, samples)
    unreadable = 0

    def reported[Part: Answers](parts: Iterable[Part]) -> Iterator[Part]:
        nonlocal unreadable
        for part in parts:
            unreadable += report_unreadable(part.error)
            yield part

    with resumable(output) as workspace, _without_scipy(on_cpu and not model.opinion):
        execution = options.execution_from(backend, jobs, max_pixels, decoder, scheduler, workspace)
        if not output and by != Unit.plant and sys.stdout.isatty():
            execution = replace(execution, progress=no_progress)  # The rows would tear the bar.
        paths = [sample.path for sample in samples]
        if by == Unit.leaf:
            rankings = _of_leaves(
                reported(stream_leaf_predictions(model, paths, execution, **given)), paths, classes, top
            )
        else:
            parts = reported(stream_predictions(model, paths, execution, fingerprints=False, listed=True, **given))
            if by == Unit.plant:
                rankings = _of_plants(parts, samples, classes, top, each_picture=form == Format.imageclef)
            else:
                rankings = _of_pictures(parts, samples, classes, top)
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


def _best(probabilities: "np.ndarray", classes: Sequence[str], top: int) -> list[list[tuple[str, float]]]:
    """For each row, its likeliest species. Of equal ones the first comes first."""
    import numpy as np

    order = probabilities.argmax(axis=1)[:, None] if top == 1 else (-probabilities).argsort(kind="stable")[:, :top]
    rows = zip(order.tolist(), np.take_along_axis(probabilities, order, axis=1).tolist(), strict=True)
    return [
        [*zip(map(classes.__getitem__, best), chances, strict=True)] if chances[0] else [] for best, chances in rows
    ]


def _of_pictures(
    parts: Iterable["Predictions"], samples: Sequence["Sample"], classes: Sequence[str], top: int
) -> Iterator[Ranking]:
    rows = (
        zip(_best(part.probabilities, classes, top), part.status, part.error, part.asked, strict=True) for part in parts
    )
    for sample, (species, status, error, asked) in zip(samples, chain.from_iterable(rows), strict=True):
        yield Ranking(str(sample.path), species, status, error, asked=asked)


def _of_leaves(
    parts: Iterable["LeafPredictions"], paths: Sequence[Path], classes: Sequence[str], top: int
) -> Iterator[Ranking]:
    from gpucontour.data.survey import name_some
    from gpucontour.specimens.findings import CAUSES

    whole: dict[int, list[str]] = {}
    for part in parts:
        best = _best(part.probabilities, classes, top)
        for row, (picture, leaf) in enumerate(zip(part.picture.tolist(), part.leaf.tolist(), strict=True)):
            species, place = best[row], (leaf, *part.box[row].tolist())
            yield Ranking(
                str(paths[picture]),
                species,
                part.status[row],
                part.error[row],
                place if leaf >= 0 else None,
                part.asked[row],
            )
            if part.cause[row]:
                whole.setdefault(part.cause[row], []).append(str(paths[picture]))
    say_notes(
        f"{len(whole[cause])} picture(s) have no leaves, and were named whole ({name_some(whole[cause])}): {remedy}"
        for cause, remedy in CAUSES.items()
        if cause in whole
    )


def _of_plants(
    parts: Iterable["Predictions"], samples: Sequence["Sample"], classes: Sequence[str], top: int, each_picture: bool
) -> Iterator[Ranking]:
    """A picture of no known plant stands for itself. With ``each_picture``, every picture gets its plant's answer."""
    from gpucontour.prediction import by_plant

    plants = [sample.plant or sample.path for sample in samples]
    answers = by_plant(parts, plants)
    names = [sample.path for sample in samples] if each_picture else answers
    for name, plant in zip(names, plants if each_picture else answers, strict=True):
        probabilities, status, asked = answers[plant]
        yield Ranking(str(name), _best(probabilities[None], classes, top)[0], status, asked=asked)


def _write(text: Iterable[str], output: Path | None) -> None:
    if output:
        with replacing(output) as partial, partial.open("w", -1, "utf-8", "backslashreplace", "\n") as file:
            file.writelines(f"{line}\n" for line in text)
        say(f"Wrote {output}.")
    elif sys.stdout.isatty():
        for line in text:
            print_line(line)
    else:
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
        sys.stdout.writelines(f"{line}\n" for line in text)
