"""Training and prediction, from pictures to probabilities."""

import shutil
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from gpucontour import load_model
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.classify.fitting import Labels
from gpucontour.data.synthetic import draw_leaf
from gpucontour.errors import DataError, SettingsError
from gpucontour.explaining.similarity import similar
from gpucontour.prediction import Predictions, by_plant, predict
from gpucontour.settings import settings_for
from gpucontour.training import store, train
from gpucontour.training.specimens import relative_paths
from tests.batches.jobs import PairJob, write_numbered

ONE_CORE = Execution("cpu", 1)
SETTINGS = settings_for("fast", {"words": 4})
SPECIES = ["five-pointed", "narrow-smooth", "oval-toothed"]
LABELS = [name for name in SPECIES for _ in range(6)]
PICTURES = [draw_leaf(name, seed, 160) for seed, name in enumerate(LABELS)]
NEW = [draw_leaf(name, 99, 160) for name in SPECIES]
BLANK = np.full((50, 50), 255, np.uint8)


def chances(model, pictures=NEW, **routes):
    return predict(model, pictures, ONE_CORE, **routes).probabilities


@pytest.fixture(scope="module")
def model():
    return train(PICTURES, Labels(LABELS), SETTINGS, ONE_CORE).model


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    paths = [folder / label / f"{index}.png" for index, label in enumerate(LABELS)]
    for path, pixels in zip(paths, PICTURES, strict=True):
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(path, compress_level=1)
    return paths


@pytest.mark.parametrize("kind", ["arrays", "files"])
def test_the_order_of_pictures_does_not_change_a_model(kind, files):
    sources = files if kind == "files" else PICTURES
    order = np.random.default_rng(0).permutation(len(LABELS))
    listed = train(sources, Labels(LABELS), SETTINGS, ONE_CORE).model
    shuffled = train([sources[at] for at in order], Labels([LABELS[at] for at in order]), SETTINGS, ONE_CORE).model
    np.testing.assert_array_equal(shuffled.tree.nodes[0].axes, listed.tree.nodes[0].axes)
    assert shuffled.specimens.paths == listed.specimens.paths
    if kind == "files":
        assert set(listed.specimens.paths) == {f"{path.parent.name}/{path.name}" for path in files}


def test_vectors_kept_on_disk_give_the_same_model(model, monkeypatch):
    monkeypatch.setattr(store, "BYTES_IN_MEMORY", 1)
    np.testing.assert_array_equal(chances(train(PICTURES, Labels(LABELS), SETTINGS, ONE_CORE).model), chances(model))


def test_vectors_outlast_a_workspace_that_another_run_clears(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "BYTES_IN_MEMORY", 1)
    rows = np.arange(6, dtype=np.float32).reshape(3, 2)
    with store.vector_store(2, tmp_path / "workspace") as vectors:
        with suppress(OSError):
            (tmp_path / "workspace").rmdir()
        vectors.append(rows, np.ones(3, bool))
        np.testing.assert_array_equal(vectors[np.array([0, 2])], rows[::2])


@pytest.mark.parametrize("damaged", [False, True])
def test_vectors_are_read_from_the_shards_and_not_written_again(tmp_path, monkeypatch, damaged):
    monkeypatch.setattr(store, "BYTES_IN_MEMORY", 300 * 8)
    files, execution = write_numbered(tmp_path, 900), Execution("cpu", 1, workspace=tmp_path / "workspace")
    written, write = [], store.VectorStore._written
    monkeypatch.setattr(
        store.VectorStore, "_written", lambda self, rows: written.append(len(rows)) or write(self, rows)
    )
    with store.vector_store(2, execution.workspace) as vectors:
        for batch in run_batches(PairJob(), files, execution):
            vectors.append(batch.arrays["vectors"], batch.readable % 2 == 0, batch.shard)
            if damaged and batch.stop == 256:
                whole = batch.shard.file.read_bytes()
                batch.shard.file.write_bytes(whole.replace(np.float32([100, -100]).tobytes(), bytes(8)))
        shutil.rmtree(execution.workspace, ignore_errors=True)
        assert vectors[np.arange(450)].tolist() == [[number, -number] for number in range(0, 900, 2)]
    assert written == [32] * damaged


@pytest.mark.parametrize(
    ("paths", "kept"),
    [
        (["/data/a/tree/1.jpg", "/data/b/tree/2.jpg"], ("a/tree/1.jpg", "b/tree/2.jpg")),
        (["/home/me/set/x/y/1.jpg", "/home/me/set/2.jpg"], ("x/y/1.jpg", "2.jpg")),
        (["/home/one/set/a/1.jpg", "/home/two/set/b/2.jpg"], ("a/1.jpg", "b/2.jpg")),
        (["/1.jpg", "/mnt/disk/b/2.jpg"], ("1.jpg", "b/2.jpg")),
    ],
)
def test_a_model_keeps_paths_from_the_data_sets_folder_and_none_from_above(paths, kept):
    assert relative_paths(paths, ["a", "b"], [0, 1]) == kept


def test_one_picture_a_species_is_enough():
    model = train(PICTURES[::6], Labels(SPECIES), SETTINGS, ONE_CORE).model
    assert chances(model).argmax(axis=1).tolist() == [0, 1, 2]
    assert model.tree.nodes[0].choices.accuracy is None


def test_what_was_left_out_or_came_twice_is_reported_by_its_index(tmp_path):
    sources = [PICTURES[6], BLANK, tmp_path / "gone.jpg", PICTURES[0], PICTURES[6].copy()]
    result = train(sources, Labels(["z", "blank", "gone", "a", "z"]), SETTINGS, ONE_CORE)
    assert list(result.unreadable) == [2]
    assert "gone.jpg" in result.unreadable[2]
    assert result.without_contours == (1,)
    assert [sorted(group) for group in result.identical] == [[0, 4]]
    assert dict(zip(result.model.classes, result.model.counts, strict=True)) == {"a": 1, "z": 2}


@pytest.mark.parametrize(
    ("sources", "labels", "message"),
    [
        (NEW, Labels(["a", "a", "a"]), "two species or more, but found 'a'"),
        (NEW, Labels(["a", "b"]), "3 pictures but 2 species"),
        (NEW, Labels(SPECIES, ["one"]), "3 pictures but 1 plants"),
        ([BLANK, BLANK], Labels(["a", "b"]), "found none with contours"),
        ([], Labels([]), "found none"),
    ],
)
def test_data_that_cannot_be_learnt_are_refused(sources, labels, message):
    with pytest.raises(DataError, match=message):
        train(sources, labels, SETTINGS, ONE_CORE)


def test_every_picture_gets_a_row_and_a_status(model, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8)
    found = predict(model, [BLANK, NEW[2], tmp_path / "gone.jpg", noise, NEW[0]], ONE_CORE)
    assert found.status.tolist() == ["no-contours", "ok", "unreadable", "unfamiliar", "ok"]
    assert found.probabilities.sum(axis=1) == approx([0, 1, 0, 1, 1])
    assert found.probabilities[[1, 4]] == approx(chances(model)[[2, 0]], abs=1e-4)
    assert [error is not None for error in found.error] == [False, False, True, False, False]
    assert found.node.tolist() == [-1, 0, -1, 0, 0]
    assert chances(model, []).shape == (0, 3)


def test_routes_may_be_given_for_each_picture():
    organs = ["flower"] * 6 + ["leaf"] * 12
    model = train(PICTURES, Labels(LABELS, organs=organs), SETTINGS, ONE_CORE).model
    assert chances(model, organs=[None, None, "flower"]).argmax(axis=1).tolist() == [0, 1, 0]
    with pytest.raises(SettingsError, match="no organ 'stem'"):
        chances(model, organs=["stem"] * 3)
    with pytest.raises(DataError, match="3 pictures but 1 organs"):
        chances(model, organs=["leaf"])


def test_an_organ_that_is_no_leaf_means_a_natural_background_in_every_interface():
    routes = {"backgrounds": ["sheet"] * 6 + ["natural"] * 12, "organs": ["leaf"] * 12 + ["flower"] * 6}
    model = train(PICTURES, Labels(LABELS, **routes), SETTINGS, ONE_CORE).model
    assert chances(model, [NEW[0]] * 3, organs=[None, "leaf", "flower"]).argmax(axis=1).tolist() == [0, 0, 2]
    verdict = similar(model, NEW[0], organ="Flower", execution=ONE_CORE).verdict
    assert verdict.node.route == {"background": "natural", "organ": "flower"}


def test_a_plants_answer_is_the_geometric_mean_of_its_pictures_with_the_best_status():
    def part(*rows):
        probabilities, status = zip(*rows, strict=True)
        return Predictions(
            np.float32(probabilities), np.array(status, object), None, None, None, [False] * len(status), None, None
        )

    parts = [
        part(([0.01, 0.99], "unfamiliar"), ([0, 0], "unreadable"), ([0.9, 0.1], "ok"), ([0.2, 0.8], "unfamiliar")),
        part(([0.5, 0.5], "ok"), ([0, 0], "unreadable"), ([0, 0], "no-contours"), ([0.01, 0.99], "unfamiliar")),
    ]
    answers = by_plant(parts, ["oak", "ash", "oak", "elm", "oak", "oak", "ash", "oak"])
    assert list(answers) == ["oak", "ash", "elm"]
    assert answers["oak"] == (approx([0.75, 0.25], abs=1e-3), "ok", False)
    assert answers["ash"] == (approx([0, 0]), "no-contours", False)
    assert answers["elm"] == (approx([0.2, 0.8], abs=1e-3), "unfamiliar", False)


def test_predict_loses_no_page_in_silence(models, tmp_path):
    Image.fromarray(NEW[0]).save(file := tmp_path / "scan.tif", save_all=True, append_images=[Image.fromarray(NEW[1])])
    model = load_model(models["fast"])
    with pytest.raises(DataError, match="2 pages; name one"):
        predict(model, [file], ONE_CORE)
    pages = predict(model, [file, f"{file}#2"], ONE_CORE).probabilities
    assert pages == approx(predict(model, NEW[:2], ONE_CORE).probabilities, abs=1e-5)


def test_a_path_in_place_of_a_list_is_not_taken_letter_by_letter(model):
    with pytest.raises(DataError, match=r"pass \['leaf.jpg'\]"):
        predict(model, "leaf.jpg")
