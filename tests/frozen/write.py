"""Write the stored models, pictures, tables and answers: `python -m tests.frozen.write`.

It is run once, for the release that introduces a format. Later releases are held to those files.
"""

import argparse
import json
from contextlib import chdir
from pathlib import Path

from gpucontour import Execution, extract, load_model
from gpucontour.classify.fitting import Labels
from gpucontour.model_file import FORMAT, save_model
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS
from gpucontour.training import train
from tests.frozen.drawing import KINDS, SPECIES, questions, specimen

EXECUTION = Execution("cpu", 1)
# Soft routing, a single classifier, and hard routing.
TRAINED_ON = {"default": KINDS, "fast": KINDS[:1], "paper": KINDS}
PICTURES_EACH = 8
# A label is stored only where it leads by this much, so that rounding cannot change it.
CLEAR_LEAD = 0.15
TABLES = ("vectors", "segments", "pairs", "outlines")
MEASURED = ("pictures/sheet.jpg", "pictures/blank.png")


def answers(model_file, pictures):
    """By each picture's name, all that the model says of it."""
    model = load_model(model_file)
    found, nodes = predict(model, pictures, EXECUTION), range(len(model.tree.nodes))
    return {
        picture.name: {
            "status": found.status[row],
            "route": model.tree.nodes[found.node[row]].route if found.node[row] >= 0 else None,
            "label": model.classes[found.probabilities[row].argmax()] if found.node[row] >= 0 else None,
            "probabilities": dict(zip(model.classes, _rounded(found.probabilities[row]), strict=True)),
            "coordinates": [_rounded(model.tree.coordinates(found.projected, at)[row]) for at in nodes],
        }
        for row, picture in enumerate(pictures)
    }


def _rounded(values):
    return [round(value, 5) for value in values.tolist()]


def _is_clear(answer):
    *_, second, first = sorted(answer["probabilities"].values())
    return answer["label"] is None or first - second >= CLEAR_LEAD


def _trained(preset):
    rows = [(name, *kind, seed) for name in SPECIES for kind in TRAINED_ON[preset] for seed in range(PICTURES_EACH)]
    species, backgrounds, organs, _ = zip(*rows, strict=True)
    labels = Labels(species, None, backgrounds, organs)
    return train([specimen(*row) for row in rows], labels, PRESETS[preset], EXECUTION, preset).model


def write(folder):
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    pictures = {folder / "pictures" / name: picture for name, picture in questions().items()}
    for path, picture in pictures.items():
        picture.save(path)
    expected = {}
    for preset in PRESETS:
        save_model(_trained(preset), folder / f"{preset}.model")
        given = answers(folder / f"{preset}.model", list(pictures))
        expected[preset] = {name: answer for name, answer in given.items() if _is_clear(answer)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")
    with chdir(folder):  # so that the tables hold relative paths
        for table in TABLES:
            suffix = ".csv" if table == "vectors" else ".parquet"  # Parquet spends most on each column.
            extract(MEASURED, table + suffix, table=table, dpi=None if table == "vectors" else 100, execution=EXECUTION)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(__file__).parent / f"format-{FORMAT}")
    parser.add_argument("--force", action="store_true", help="overwrite; never for a format that has been released")
    arguments = parser.parse_args()
    if arguments.folder.exists() and not arguments.force:
        parser.exit(1, f"{arguments.folder} exists. A released format is never written again; before that, --force.\n")
    write(arguments.folder)
