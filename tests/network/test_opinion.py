"""All that surrounds a network, with a stand-in for it. These need no torch."""

import csv
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone

from gpucontour import Execution, PlantClassifier, explain, load_model, similar
from gpucontour.batches import runner
from gpucontour.classify.calibration import softmax
from gpucontour.classify.fitting import Labels
from gpucontour.data.synthetic import draw_leaf
from gpucontour.encode.network import Network
from gpucontour.errors import ModelFileError
from gpucontour.model_file import save_model
from gpucontour.prediction import predict
from gpucontour.report import wording
from gpucontour.settings import PRESETS
from gpucontour.training import train
from tests.frozen.drawing import KINDS, SPECIES, specimen
from tests.gpu_host import gpu_on_host
from tests.test_model_file import opened, sealed

ONE_CORE = Execution("cpu", 1)
# Few points leave the contours unsure of some pictures.
WEAK = ("--preset", "fast", "--set", "blocks=edges:shape", "--set", "words=2", "--set", "points=32")


@pytest.fixture(scope="module")
def file(stand_in, run, leaves, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "both.model"
    assert (
        "Second opinion from grid" in run("train", leaves / "train", "--model", path, *WEAK, "--network", "grid").stdout
    )
    return path


@pytest.fixture(scope="module")
def pictures(leaves):
    return sorted(leaves.glob("test/*/*.jpg"))


def with_threshold(model, threshold):
    blends = tuple(replace(blend, threshold=threshold) for blend in model.opinion.panel.blends)
    return replace(model, opinion=replace(model.opinion, panel=replace(model.opinion.panel, blends=blends)))


def test_the_network_sees_only_the_pictures_of_which_contours_are_unsure(file, pictures, stand_in):
    model = load_model(file)
    alone, both = (predict(model.asking(ask), pictures, ONE_CORE) for ask in ("never", "always"))
    assert not alone.asked.any() and both.asked.all()
    threshold = float(np.median(alone.probabilities.max(axis=1)))
    stand_in.clear()
    found = predict(with_threshold(model, threshold), pictures, ONE_CORE)
    unsure = (alone.probabilities.max(axis=1) < threshold) | (alone.status == "unfamiliar")
    assert found.asked.tolist() == unsure.tolist() and 0 < len(stand_in) == unsure.sum() < len(pictures)
    expected = np.where(unsure[:, None], both.probabilities, alone.probabilities)
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-4)


def test_the_joint_answer_is_the_weighted_sum_of_both_log_probabilities(file, pictures):
    model = load_model(file).asking("always")
    found, panel = predict(model, pictures, ONE_CORE), model.opinion.panel
    first = panel.contours.nodes[0].scores(panel.contours.coordinates(found.projected, 0))
    second = panel.network.nodes[0].scores(panel.network.coordinates(found.projected[:, model.tree.width :], 0))
    expected = softmax(panel.blends[0].contours * first + panel.blends[0].network * second)
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-4)


def test_the_gpu_backend_gives_the_same_answers(file, pictures):
    model = load_model(file).asking("always")
    with gpu_on_host():
        on_gpu = predict(model, pictures[:3], Execution("gpu", 1))
    assert on_gpu.asked.all()
    np.testing.assert_allclose(on_gpu.probabilities, predict(model, pictures[:3], ONE_CORE).probabilities, atol=0.02)


def test_never_asking_gives_the_answers_of_a_model_without_a_network(file, run, predicted, leaves, tmp_path):
    trained = run("train", leaves / "train", "--model", tmp_path / "plain.model", *WEAK)
    assert trained.stderr.count("--network dinov2") == 1 and "held-out" in trained.stderr
    plain, never = (
        predicted(tmp_path / "plain.model", leaves / "test"),
        predicted(file, leaves / "test", "--ask", "never"),
    )
    assert never == [row | {"answered_by": "contours"} for row in plain] and "answered_by" not in plain[0]


def test_train_names_the_network_for_scenes_but_not_for_leaves_that_it_knows_well(run, leaves, tmp_path):
    for name, colour in (("red", (255, 120, 120)), ("blue", (120, 120, 255))):
        (folder := tmp_path / "scenes" / name).mkdir(parents=True)
        for seed in range(3):
            noise = np.random.default_rng(seed).integers(0, colour, (30, 30, 3)).astype(np.uint8)
            Image.fromarray(noise).resize((200, 200)).save(folder / f"{seed}.png")
    assert "are scenes" in run("train", tmp_path / "scenes", "--model", tmp_path / "a", "--preset", "fast").stderr
    assert "--network" not in run("train", leaves / "train", "--model", tmp_path / "b", "--preset", "fast").output


def test_every_format_says_who_answered(file, run, predicted, pictures, tmp_path):
    Image.new("RGB", (99, 99), "white").save(blank := tmp_path / "blank.png")
    inputs = (file, pictures[0], blank, "--ask", "always")
    assert [row["answered_by"] for row in predicted(*inputs)] == ["both", ""]
    assert [row["answered_by"] for row in predicted(*inputs, "--by", "leaf")] == ["both", ""]
    assert predicted(*inputs, "--by", "plant", "--plant-from", "folder")[0]["answered_by"] == "both"
    assert '"answered_by": "both"' in run("predict", *inputs, "--format", "json").stdout
    head, row, _ = run("predict", *inputs).stdout.splitlines()
    assert head.index("Answered by") == row.index("both")


def test_leaves_on_one_sheet_are_named_as_they_are_alone(file, run, predicted, tmp_path):
    drawn = [draw_leaf(name, 5, 256) for name in load_model(file).classes[:2]]
    sheet = np.hstack([np.where(own.min(axis=2, keepdims=True) > 170, 245, own).astype(np.uint8) for own in drawn])
    Image.fromarray(sheet).save(path := tmp_path / "sheet.png")
    rows = predicted(file, path, "--by", "leaf", "--ask", "always")
    assert [row["answered_by"] for row in rows] == ["both"] * 2
    table = tmp_path / "leaves.csv"
    run("extract", path, "--table", "outlines", "--model", file, "--ask", "always", "--output", table, "--jobs", 1)
    measured = [*csv.DictReader(table.read_text().splitlines())]
    assert [(own["species"], own["answered_by"]) for own in measured] == [(own["label"], "both") for own in rows]


def test_evaluate_and_crossval_count_the_pictures_asked(file, figures, run, leaves, stand_in, tmp_path):
    answers, report = tmp_path / "answers.csv", tmp_path / "report.html"
    found = figures("evaluate", file, leaves / "test", "--answers", answers, "--report", report)
    sources = [row["answered_by"] for row in csv.DictReader(answers.read_text().splitlines())]
    assert found["network"] == {"name": "grid", "asked": sources.count("both") / 16} and "both" in sources
    assert found["levels"][0]["accuracy"] == found["top1"]["value"] and "The network grid" in report.read_text()
    assert figures("inspect", file)["network"]["name"] == "grid"

    stand_in.clear()
    folds = ("crossval", leaves / "train", *WEAK, "--folds", 2)
    assert figures(*folds, "--network", "grid", "--ask", "always")["network"]["asked"] == 1
    assert len(stand_in) == 2 * 64  # once for the training of all folds, and once when held out
    assert "network" not in figures(*folds)


def test_an_explanation_has_one_bar_for_the_network_and_still_adds_up(file, pictures):
    model = load_model(file).asking("always")
    found = explain(model, pictures[0], execution=ONE_CORE)
    chances = dict(zip(model.classes, predict(model, pictures[:1], ONE_CORE).probabilities[0], strict=True))
    assert found.difference == pytest.approx(np.log(chances[found.species] / chances[found.rival]), abs=0.01)
    *parts, (_, total) = wording.terms(found)
    assert sum(share for _, share in parts) == pytest.approx(total, abs=0.01)
    assert [share for name, share in parts if "network" in name] == [found.network] != [0]
    assert explain(model.asking("never"), pictures[0], execution=ONE_CORE).network is None


def test_a_training_picture_is_its_own_nearest_specimen_in_both_spaces(file, leaves):
    picture = min(leaves.glob("train/*/*.jpg"))
    alone, both = (similar(load_model(file).asking(ask), picture, execution=ONE_CORE) for ask in ("never", "always"))
    for found in (alone, both):
        assert leaves / "train" / found.neighbours[0].path == picture and found.neighbours[0].distance < 0.05
    assert alone.neighbours[1].distance != pytest.approx(both.neighbours[1].distance, rel=0.01)


def test_a_strange_picture_is_put_to_the_network_and_stays_unfamiliar(stand_in, leaves):
    paths = sorted(leaves.glob("train/*/*.jpg"))
    labels = Labels([path.parent.name for path in paths])
    model = train(paths, labels, PRESETS["fast"], ONE_CORE, network=Network.open("grid")).model
    noise = np.random.default_rng(0).integers(0, 255, (40, 40, 3), np.uint8).repeat(5, 0).repeat(5, 1)
    found = predict(with_threshold(model, 0.0), [noise, paths[0]], ONE_CORE)
    assert found.status.tolist() == ["unfamiliar", "ok"] and found.asked.tolist() == [True, False]


def test_a_tree_of_several_levels_is_blended_at_each_and_stored_whole(stand_in, tmp_path):
    rows = [(name, *kind, seed) for name in SPECIES for kind in KINDS for seed in range(5)]
    species, backgrounds, organs, _ = zip(*rows, strict=True)
    sources = [Image.new("RGB", (50, 50)), tmp_path / "missing.jpg", *(specimen(*row) for row in rows)]
    labels = Labels([species[0]] * 2 + [*species], None, [None] * 2 + [*backgrounds], [None] * 2 + [*organs])
    model = train(sources, labels, PRESETS["fast"], ONE_CORE, network=Network.open("grid"), ask="always").model
    save_model(model, tmp_path / "model")
    before, after = (predict(own, sources[2:], ONE_CORE) for own in (model, load_model(tmp_path / "model")))
    assert len(model.opinion.panel.blends) == len(model.tree.nodes) > 2 and after.asked.all()
    np.testing.assert_array_equal(before.probabilities, after.probabilities)
    # The pictures that were left out did not shift the network's rows against the labels.
    kept = Labels(species, None, backgrounds, organs)
    plain = train(sources[2:], kept, PRESETS["fast"], ONE_CORE, network=Network.open("grid")).model
    for own, expected in zip(model.opinion.panel.network.nodes, plain.opinion.panel.network.nodes, strict=True):
        np.testing.assert_allclose(own.centres, expected.centres, atol=1e-3)


def test_an_interrupted_training_does_not_run_the_network_again(stand_in, leaves, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "SHORT_RUN", 0)
    paths, execution = sorted(leaves.glob("test/*/*.jpg")), replace(ONE_CORE, workspace=tmp_path / "work")
    labels, shown = Labels([path.parent.name for path in paths]), []
    for checksum in "aab":
        stand_in.clear()
        train(paths, labels, PRESETS["fast"], execution, network=replace(Network.open("grid"), checksum=checksum * 64))
        shown.append(len(stand_in))
    assert shown == [16, 0, 16]


def test_the_estimator_asks_as_it_is_told_and_keeps_its_network(stand_in, pictures, tmp_path):
    labels = [path.parent.name for path in pictures]
    fitted = clone(PlantClassifier("fast", network="grid", ask="always", n_jobs=1)).fit(pictures, labels)
    fitted.save(tmp_path / "model")
    for own in (pickle.loads(pickle.dumps(fitted)), PlantClassifier.load(tmp_path / "model", n_jobs=1)):
        assert own.network == "grid" and own.identify(pictures[:1])[0].answered_by == "both"
        assert own.identify_leaves(pictures[:1])[0].answered_by == "both"
        assert own.identify_plants(pictures[:2], "one")["one"].answered_by == "both"
        assert own.set_params(ask="never").identify(pictures[:1])[0].answered_by == "contours"


@pytest.mark.parametrize(
    "change",
    [
        {"name": "hf-hub:someone/network"},
        {"name": "local-dir:weights"},
        {"name": "../weights"},
        {"name": "resnet18\n"},
        {"checksum": "none"},
        {"ask": "often"},
        {"width": 7},
        {"nodes": []},
    ],
    ids=str,
)
def test_a_stored_network_that_is_no_plain_name_or_does_not_fit_is_refused(change, file, tmp_path):
    metadata, arrays = opened(file)
    metadata["network"] |= change
    with pytest.raises(ModelFileError, match="damaged"):
        load_model(sealed(tmp_path / "model", metadata, arrays))


def test_a_model_file_neither_holds_nor_sets_a_path_to_weights(file, tmp_path):
    save_model(load_model(file).asking(weights=tmp_path / "private"), tmp_path / "model")
    assert b"private" not in (tmp_path / "model").read_bytes()
    metadata, arrays = opened(file)
    metadata["network"]["weights"] = "theirs.safetensors"
    assert load_model(sealed(tmp_path / "model", metadata, arrays)).opinion.network.weights is None


def test_options_that_need_a_network_are_refused_without_one(refused, models, leaves, tmp_path):
    for words in (("--ask", "always"), ("--weights", tmp_path / "weights")):
        assert "--network" in refused("predict", models["fast"], leaves / "test", *words, code=2)
        assert "--network" in refused("train", leaves / "train", "--model", tmp_path / "model", *words, code=2)


def test_without_torch_one_line_gives_the_remedy_and_contours_still_answer(file, pictures):
    def run(*words):
        code = "import sys; sys.modules.update(torch=None, timm=None); from gpucontour.cli import main; main()"
        command = [sys.executable, "-c", code, "predict", file, pictures[0], "--backend", "cpu", *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    failed, done = run(), run("--ask", "never")
    (line,) = failed.stderr.splitlines()
    assert (failed.returncode, failed.stdout) == (1, "") and "[network]" in line and "--ask never" in line
    assert done.returncode == 0 and "contours" in done.stdout
