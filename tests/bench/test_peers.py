import numpy as np
import pytest
from PIL import Image, ImageDraw

pytest.importorskip("platformdirs", reason="needs the bench extra")

from bench.peers import PEERS, peer_labeller, peer_probabilities
from bench.peers.base import read_pixels
from bench.peers.classical import Hog, SiftFisher
from bench.peers.features import cached_features
from bench.peers.heads import head_probabilities
from gpucontour.data.samples import Sample


@pytest.fixture(autouse=True)
def empty_cache_and_one_core(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUCONTOUR_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("bench.peers.features.cpu_count", lambda: 1)


@pytest.fixture
def shapes(tmp_path):
    """Paths and labels of synthetic polygons: twelve to train on, then six to test."""
    paths, labels = [], []
    for size in (40, 43, 46, 49, 45, 47):
        for label, corners in (("triangle", 3), ("square", 4), ("hexagon", 6)):
            picture = Image.new("L", (160, 120), 255)
            ImageDraw.Draw(picture).regular_polygon((80, 60, size), corners, fill=0)
            paths.append(tmp_path / f"{label}-{size}.png")
            picture.save(paths[-1])
            labels.append(label)
    return paths, labels


def test_the_ends_of_a_long_picture_stay_in_view(tmp_path):
    pixels = np.zeros((300, 2000, 3), np.uint8)
    pixels[:, :100, 0] = pixels[:, -100:, 2] = 255
    Image.fromarray(pixels).save(tmp_path / "long.jpg", quality=95)
    square = read_pixels(tmp_path / "long.jpg", "RGB", 224, square=True)
    assert square.shape == (224, 224, 3)
    np.testing.assert_allclose(square[112, [0, 112, -1]], [[255, 0, 0], [0, 0, 0], [0, 0, 255]], atol=8)
    assert read_pixels(tmp_path / "long.jpg", "L", 200, square=False).shape == pytest.approx((30, 200), abs=1)


def test_probabilities_follow_the_order_of_the_test_files(shapes):
    paths, labels = shapes
    for order in (slice(None), slice(None, None, -1)):
        classes, probabilities = peer_probabilities(
            "HOG", [*map(Sample, paths, labels)][:12][order], [*map(Sample, paths[12:][order])]
        )
        assert [classes[at] for at in probabilities.argmax(axis=1)] == labels[12:][order]
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_new_labels_are_not_answered_from_the_cache(shapes):
    paths, labels = shapes
    peer_probabilities("HOG", [*map(Sample, paths, labels[:12])], [*map(Sample, paths[12:])])
    classes, probabilities = peer_probabilities("HOG", [*map(Sample, paths, labels[1:13])], [*map(Sample, paths[12:])])
    assert [classes[at] for at in probabilities.argmax(axis=1)] == labels[1:7]


def test_folds_choose_the_head_that_suits_the_features():
    """The classes differ only across a strong shared noise, which a much shrunken LDA cannot take out."""
    rng, labels = np.random.default_rng(0), np.array(["a", "b"] * 200)
    features = rng.normal(0, 10, (400, 1)) + rng.normal(0, 0.1, (400, 2)) + np.outer(labels == "a", [2, 0])
    samples = [Sample(None, label) for label in labels]
    chances = head_probabilities(features[:200], samples[:200], features[200:], samples[200:])
    assert (np.array(["a", "b"])[chances.argmax(axis=1)] == labels[200:]).mean() > 0.95


def test_only_a_changed_file_is_described_again(shapes, monkeypatch):
    paths, _ = shapes
    before = cached_features(Hog(), [], paths)
    paths[0].write_bytes(paths[1].read_bytes())
    described, describe = [], Hog._describe
    monkeypatch.setattr(Hog, "_describe", lambda peer, path: described.append(path) or describe(peer, path))
    after = cached_features(Hog(), [], paths[::-1])[::-1]
    assert described == [paths[0]]
    np.testing.assert_array_equal(after, [before[1], *before[1:]])


def test_sift_depends_on_its_training_files_but_not_on_their_order(shapes, tmp_path):
    paths, _ = shapes
    Image.new("L", (64, 64)).save(tmp_path / "blank.png")
    shown = [paths[-1], tmp_path / "blank.png"]
    peer = SiftFisher(side=128, dimensions=4, components=2)
    features = cached_features(peer, paths[:12], shown)
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), [1, 0], atol=1e-5)
    assert not np.allclose(cached_features(peer, paths[:9], shown), features)
    peer.fit(paths[:12][::-1])
    np.testing.assert_allclose(peer.features(shown, 1), features, atol=1e-5)


def test_the_timed_path_gives_labels_and_never_reads_the_cache(shapes, monkeypatch):
    paths, labels = shapes
    label = peer_labeller("HOG", paths[:12], labels[:12])
    monkeypatch.delattr(np, "load")
    assert list(label(paths, 1)) == labels


def test_every_peer_has_its_own_cache_key():
    assert len({repr(peer) for peer in PEERS.values()}) == len(PEERS)
