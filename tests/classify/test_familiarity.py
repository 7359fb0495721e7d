"""What is no plant is unfamiliar to every model, however few pictures it had."""

from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels
from gpucontour.data.sources import read_dataset
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS
from gpucontour.training import labels_of, train

ONE_CORE = Execution("cpu", 1)


def text(rng):
    page, size = Image.new("RGB", (480, 600), "white"), int(rng.integers(14, 30))
    lines = ["".join(rng.choice(list("etaoinshrd  "), 700 // size)) for _ in range(400 // size)]
    ImageDraw.Draw(page).multiline_text((40, 50), "\n".join(lines), "black", ImageFont.load_default(size))
    return np.asarray(page)


def car(rng):
    page, colour = Image.new("RGB", (500, 400), "white"), tuple(rng.integers(0, 200, 3).tolist())
    pen, roof = ImageDraw.Draw(page), int(rng.integers(90, 140))
    pen.polygon(
        [(50, 280), (50, 190), (130, 190), (180, roof), (320, roof), (370, 190), (450, 190), (450, 280)], colour
    )
    for left in (100, 320):
        pen.ellipse((left, 240, left + 80, 320), "black")
    return np.asarray(page)


def noise(rng):
    return np.broadcast_to(rng.integers(0, 256, (300, 300, rng.choice([1, 3])), np.uint8), (300, 300, 3)).copy()


@cache
def strange():
    return [draw(np.random.default_rng(seed)) for draw in (text, car, noise) for seed in range(4)]


def drawn(species, each, first_seed):
    names = [name for name in species for _ in range(each)]
    return [draw_leaf(name, first_seed + at, 256) for at, name in enumerate(names)], names


def share_ok(model, pictures, **given):
    return np.mean(predict(model, pictures, ONE_CORE, **given).status == "ok")


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("species", "each"), [(2, 5), (3, 1)])
def test_a_model_of_a_few_pictures(species, each, preset):
    pictures, names = drawn(SPECIES[:species], each, 0)
    model = train(pictures, Labels(names), PRESETS[preset], ONE_CORE).model
    own = predict(model, drawn(SPECIES[:species], 6, 100)[0], ONE_CORE)
    assert np.mean(own.status == "ok") > 0.6 and 0.8 < own.probabilities.max() < 0.96
    assert share_ok(model, strange()) <= 0.1


def test_a_branch_with_one_species():
    pictures, names = drawn(SPECIES[:3], 8, 0)
    backgrounds = ["natural" if name == SPECIES[0] else "sheet" for name in names]
    model = train(pictures, Labels(names, backgrounds=backgrounds), PRESETS["fast"], ONE_CORE).model
    assert share_ok(model, drawn(SPECIES[:1], 12, 100)[0], backgrounds=["natural"] * 12) > 0.6
    for others in (strange(), drawn(SPECIES[4:], 3, 100)[0]):
        assert share_ok(model, others, backgrounds=["natural"] * 12) <= 0.1


def test_a_model_of_scans_and_photographs(real_data):
    known, new = (read_dataset([real_data / "imageclef2011" / split]).samples for split in ("train", "test"))
    model = train([sample.path for sample in known], labels_of(known), PRESETS["fast"], ONE_CORE).model
    assert share_ok(model, strange()) == 0
    assert share_ok(model, [sample.path for sample in new]) >= 0.93
