"""Each item of X is one picture, as it was when X gave it."""

import numpy as np
import pytest
from PIL import Image, ImageSequence

from gpucontour import PlantClassifier
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.errors import DataError
from gpucontour.estimators.inputs import in_order_of, labels_from

NAMES = list(SPECIES[:3])
LEAVES = [draw_leaf(name, 5, 256) for name in NAMES]


@pytest.fixture
def classifier(models):
    return PlantClassifier.load(models["fast"], backend="cpu", n_jobs=1)


@pytest.fixture
def scan(tmp_path):
    first, *others = map(Image.fromarray, LEAVES)
    first.save(tmp_path / "scan.tif", save_all=True, append_images=others)
    return tmp_path / "scan.tif"


def test_an_iterator_may_reuse_its_object(classifier, scan):
    def camera():
        frame = np.empty_like(LEAVES[0])
        for frame[:] in LEAVES:
            yield frame[:, :, :]

    assert classifier.predict(camera()).tolist() == NAMES
    with Image.open(scan) as image:
        assert classifier.predict(ImageSequence.Iterator(image)).tolist() == NAMES
        assert classifier.fit(ImageSequence.Iterator(image), ["a", "b", "c"]).predict(LEAVES).tolist() == [*"abc"]
        with pytest.raises(DataError, match="give the iterator"):
            classifier.predict(list(ImageSequence.Iterator(image)))


def test_an_iterators_bad_pictures_keep_their_places(classifier, tmp_path):
    Image.fromarray(LEAVES[0]).save(path := tmp_path / "cut.png")
    path.write_bytes(path.read_bytes()[:900])
    with Image.open(path) as cut:
        images = [cut, Image.fromarray(LEAVES[1]), Image.new("RGB", (300, 300))]
        damaged, good, large = classifier.set_params(max_pixels=256**2).identify(iter(images))
    assert "cut.png" in damaged.error and good.label == NAMES[1] and "over the limit" in large.error


def test_a_file_of_several_pages_is_refused_with_their_spelling(classifier, scan):
    with pytest.raises(DataError, match=r"3 pages.*scan\.tif#1 to scan\.tif#3"):
        classifier.predict([scan])
    assert classifier.predict([f"{scan}#{page}" for page in (1, 2, 3)]).tolist() == NAMES


@pytest.mark.parametrize("empty", ["NULL", "N/A", "NaN", "-", None])
def test_an_empty_cell_is_no_label(empty):
    with pytest.raises(DataError, match="lacks 1 labels"):
        labels_from(3, ["a", "b", empty], None, None, None)


def test_near_twins_stay_apart_with_a_note(caplog):
    assert labels_from(2, ["Acer", "acer"], None, None, None)[1].species == ["Acer", "acer"]
    assert "'Acer' and 'acer' look like one species" in caplog.text


def test_a_stored_models_invisible_twins_keep_their_probabilities():
    names = ["Acer", "Acer\u200b"]
    assert in_order_of(np.array(names), names, np.array([[0.75, 0.25]])).tolist() == [[0.75, 0.25]]
