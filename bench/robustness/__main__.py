"""Train on unchanged pictures, change the test pictures, and print the points of top-1 that are lost.

The set lab-to-field trains on Leafsnap's pressed leaves instead, and scores its phone photographs of the same species.
"""

from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.common.options import add_choice, add_tuning, parser_for, run
from bench.common.results import Results, Row, note
from bench.common.splits import LAB_TO_FIELD, Split, named_split, paths_of, ranks_of, top1, trained
from bench.robustness.changes import CHANGES, OF_THE_FILE, Change
from bench.robustness.transfer import transfer_row
from gpucontour.batches.cores import core_count
from gpucontour.batches.records import Execution
from gpucontour.data.pictures import read_picture
from gpucontour.model import Model
from gpucontour.prediction import OK, Predictions, predict
from gpucontour.settings import PRESETS, settings_for

# Silhouettes have no sheet to change.
SETS = {"swedish": CHANGES, "leaves100": OF_THE_FILE}
PICTURES_AT_ONCE = 192


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("robustness", __doc__)
    add_choice(parser, "--sets", [*SETS, LAB_TO_FIELD])
    add_choice(parser, "--presets", PRESETS, ["default"])
    add_choice(parser, "--changes", CHANGES)
    add_tuning(parser)
    run(benchmark, parser.parse_args(arguments))


def benchmark(options: Namespace, results: Results) -> None:
    execution = Execution(jobs=options.jobs)
    if names := [name for name in options.sets if name in SETS]:
        results.add("Points of top-1 lost", points_lost(names, options, execution))
    if LAB_TO_FIELD in options.sets:
        split = named_split(options.data, LAB_TO_FIELD, options.split)
        rows = [
            Row(Preset=f"`{preset}`") | transfer_row(split, settings_for(preset, dict(options.set)), execution)
            for preset in options.presets
        ]
        results.add("Lab to field", rows)


def points_lost(names: Sequence[str], options: Namespace, execution: Execution) -> list[Row]:
    unchanged: Row = {"Change": "none (top-1, %)"}
    rows = {change: Row(Change=change) for change in options.changes}
    for name in names:
        split = named_split(options.data, name, options.split)
        paths = paths_of(split.test)
        models = {
            f"{name}, `{preset}`": trained(split.train, settings_for(preset, dict(options.set)), execution)
            for preset in options.presets
        }
        for column, model in models.items():
            unchanged |= _figures(column, split, model, predict(model, paths, execution))
        for change in (change for change in rows if change in SETS[name]):
            note(f"{name}: {change}")
            for column, answers in changed_predictions(models, paths, CHANGES[change], execution).items():
                figures = _figures(column, split, models[column], answers)
                rows[change] |= figures | {column: unchanged[column] - figures[column]}
    return [unchanged, *(row for row in rows.values() if len(row) > 1)]


def _figures(column: str, split: Split, model: Model, answers: Predictions) -> Row:
    right = top1(ranks_of(split.test, model.classes, answers.probabilities))
    return {column: right, f"{column}: ok, %": 100 * float((answers.status == OK).mean())}


def changed_predictions(
    models: dict[str, Model], paths: Sequence[Path], change: Change, execution: Execution
) -> dict[str, Predictions]:
    """Each picture's change is seeded by its place in ``paths``."""

    def changed(index: int) -> np.ndarray:
        return change(read_picture(paths[index]).pixels, np.random.default_rng(index))

    parts: dict[str, list[Predictions]] = {name: [] for name in models}
    with ThreadPoolExecutor(core_count(execution)) as threads:
        for start in range(0, len(paths), PICTURES_AT_ONCE):
            pictures = list(threads.map(changed, range(len(paths))[start : start + PICTURES_AT_ONCE]))
            for name, model in models.items():
                parts[name].append(predict(model, pictures, execution))
    return {name: Predictions.joined(own) for name, own in parts.items()}


if __name__ == "__main__":
    main()
