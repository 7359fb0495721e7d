"""Write the stored models, pictures, tables and answers: `python -m tests.frozen.write`.

It is run once, for the release that introduces a format. Later releases are held to those files.
"""

import argparse
import json
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image

from gpucontour import Execution, extract, load_model
from gpucontour.backends.switch import get_backend
from gpucontour.classify.fitting import Labels
from gpucontour.descriptors.records import Table
from gpucontour.encode.network import Network
from gpucontour.model_file import save_model
from gpucontour.model_file.container import FORMAT
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS
from gpucontour.training import train
from tests.frozen.drawing import KINDS, SHEETS, SPECIES, crowded, questions, specimen, with_square
from tests.shapes import described_on

EXECUTION = Execution("cpu", 1)
# Soft routing, a single classifier, and hard routing.
TRAINED_ON = {"default": KINDS, "fast": KINDS[:1], "paper": KINDS}
# Enough for one model to have a subspace of colours.
PICTURES_EACH = {"default": 8, "fast": 56, "paper": 8}
# The first training picture of every format's models. It is stored, because the drawing of leaves may change.
LEARNT = Path(__file__).parent / "learnt.png"
# A label is stored only where it leads by this much, so that rounding cannot change it.
CLEAR_LEAD = 0.15
TABLES = ("vectors", "segments", "pairs", "outlines")
MEASURED = ("pictures/sheet.jpg", "pictures/blank.png")
# Measured by the square in it: the tables of leaves, each with its options.
SCALED, SCALE = "scaled.png", "square=20"
SCALED_TABLES = {"outlines": {}, "shapes": {"points": 40}, "fourier": {"harmonics": 8}}
# The pictures whose descriptors are stored, and about how many of each table.
DESCRIBED, DESCRIPTORS_EACH = ("sheet.jpg", "silhouette.png", "cluttered-flower.jpg"), 48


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


def from_descriptors(model, stored):
    """`stored` holds for each table the weights and then the model's parameters, as (pictures, slots) arrays."""
    tables = {
        table: Table(
            dict(zip(names, stored[table][1:].astype(np.float32), strict=True)), stored[table][0].astype(np.float32)
        )
        for table, names in model.encoder.parameters.items()
    }
    projected = model.tree.project(np, model.encoder.encode(np, tables))
    coordinates = np.hstack([model.tree.coordinates(projected, at) for at in range(len(model.tree.nodes))])
    return {"probabilities": model.tree.decide(projected).probabilities, "coordinates": coordinates}


def _descriptors(model, pictures):
    tables = described_on(get_backend("cpu"), pictures, model.settings, model.encoder.parameters).tables
    stored = {}
    for table, names in model.encoder.parameters.items():
        weight, values = tables[table].weight, tables[table].values
        rows = np.stack([weight / weight.max(), *(values[name] for name in names)])
        stored[table] = rows[..., :: weight.shape[1] // DESCRIPTORS_EACH].astype(np.float16)
    return stored | from_descriptors(model, stored)


def _rounded(values):
    return [round(value, 5) for value in values.tolist()]


def _is_clear(answer):
    *_, second, first = sorted(answer["probabilities"].values())
    return answer["label"] is None or first - second >= CLEAR_LEAD


def _trained(preset, network=None):
    seeds = range(PICTURES_EACH["default" if network else preset])
    rows = [(name, *kind, seed) for name in SPECIES for kind in TRAINED_ON[preset] for seed in seeds]
    species, backgrounds, organs, _ = zip(*rows, strict=True)
    labels = Labels(species, None, backgrounds, organs)
    pictures = [np.asarray(Image.open(LEARNT)), *(specimen(*row) for row in rows[1:])]
    return train(pictures, labels, PRESETS[preset], EXECUTION, preset, network=network).model


class _Colours(Network):
    """In place of a network: a crop's pixels."""

    def features(self, backend, crops):
        return crops.reshape(len(crops), -1).astype(np.float32) / 64


def with_second_opinion(model):
    """The probabilities for made-up vectors round the training pictures' mean, of which the first four are asked."""
    panel, columns = model.opinion.panel, []
    for tree in (panel.contours, panel.network):
        mean = tree.nodes[0].mean
        waves = np.sin(np.outer(np.arange(1, 7), np.arange(len(mean))), dtype=np.float32)
        columns.append(tree.project(np, mean + 0.02 * mean.std() * waves))
    columns[1][4:] = 0
    return panel.decide(np.hstack(columns), {}).probabilities


def write_second_opinion(folder):
    save_model(model := _trained("fast", _Colours("colours", "0" * 64, 4, 48)), folder / "network.model")
    np.save(folder / "network.npy", with_second_opinion(model))


def write_scaled(folder):
    with_square().save(folder / SCALED)
    with chdir(folder):
        for table, options in SCALED_TABLES.items():
            extract(SCALED, f"scaled-{table}.parquet", table=table, scale=SCALE, execution=EXECUTION, **options)


def write(folder):
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    pictures = {folder / "pictures" / name: picture for name, picture in questions().items()}
    for path, picture in pictures.items():
        picture.save(path)
    (folder / "sheets").mkdir(exist_ok=True)
    for name in SHEETS:
        crowded(name)[0].save(folder / "sheets" / name, quality=90)
    write_scaled(folder)
    expected, descriptors = {}, {}
    for preset in TRAINED_ON:
        save_model(model := _trained(preset), folder / f"{preset}.model")
        own = _descriptors(model, [folder / "pictures" / name for name in DESCRIBED])
        descriptors |= {f"{preset}/{name}": array for name, array in own.items()}
        given = answers(folder / f"{preset}.model", list(pictures))
        expected[preset] = {name: answer for name, answer in given.items() if _is_clear(answer)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")
    np.savez_compressed(folder / "descriptors.npz", **descriptors)
    write_second_opinion(folder)
    with chdir(folder):  # so that the tables hold relative paths
        extract("sheets", "things.parquet", table="outlines", objects="all", execution=EXECUTION)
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
