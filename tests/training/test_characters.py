from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels, fit_tree
from gpucontour.classify.sampling import codes
from gpucontour.data.pictures import read_picture
from gpucontour.settings import PRESETS
from gpucontour.specimens.outlines import numbered_leaves, survey_to_measure
from gpucontour.training import characters
from gpucontour.training.characters import learn_characters
from gpucontour.training.species_means import species_means
from gpucontour.traits.characters import CHARACTERS, leaf_characters

CPU = Execution("cpu", 1)


def drawn(length=240, slenderness=2.0, teeth=0, tooth_height=0.012, turn=0.0):
    """A blade that is pointed at both ends, on a stalk a quarter as long, with ``teeth`` on each side."""
    along = np.linspace(0, 1, 2000)
    half_width = np.sin(np.pi * along) ** 0.8 / (2 * slenderness) - tooth_height * (-along * teeth % 1)
    side = along + 1j * np.maximum(half_width, 0.01 * (along < 0.5))
    outline = np.concatenate([[-0.25 + 0.01j], side, side[::-1].conj(), [-0.25 - 0.01j]])
    size = round(1.6 * length)
    points = 4 * ((outline - 0.375) * length * np.exp(1j * turn) + size / 2 * (1 + 1j))
    picture = Image.new("RGB", (4 * size, 4 * size), "white")
    ImageDraw.Draw(picture).polygon([(point.real, point.imag) for point in points], (60, 110, 50))
    return np.asarray(picture.reduce(4))


def learnt(pictures, labels, leaves=None, preset="default"):
    return learn_characters(pictures, labels, np.array(leaves or [1] * len(pictures)), PRESETS[preset], CPU)


def test_each_species_gets_its_own_characters_and_an_upright_mean_blade():
    forms = {"broad": {"slenderness": 1.6, "teeth": 12, "tooth_height": 0.025}, "narrow": {"slenderness": 4}}
    species = ["narrow", "broad"] * 3
    found = learnt([drawn(turn=turn, **forms[name]) for turn, name in enumerate(species)], Labels(species))

    broad, narrow = found.classes == 0, found.classes == 1
    assert found.of("teeth", broad) == pytest.approx([22] * 3, abs=3) and not found.of("teeth", narrow).any()
    assert found.of("length_to_width", narrow) == pytest.approx([4] * 3, rel=0.08)
    assert found.of("petiole_to_blade") == pytest.approx([0.25] * 6, abs=0.06)
    for blade, width in zip(found.mean_blades.astype(float) @ [1, 1j], (1 / 1.6, 1 / 4), strict=True):
        assert (blade[0], blade[len(blade) // 2]) == pytest.approx((0, -1j), abs=0.02)
        assert np.ptp(blade.real) == pytest.approx(width, rel=0.1)


def test_a_sharp_leaf_counts_the_teeth_of_a_coarse_picture_of_it():
    def teeth(length, longest=np.inf):
        picture = read_picture(drawn(length, teeth=40, tooth_height=0.006))
        outline = numbered_leaves(survey_to_measure(get_backend("cpu"), picture))[0]
        return leaf_characters(outline, 1, longest).values[list(CHARACTERS).index("teeth")]

    assert teeth(800) > 50
    assert np.nan_to_num(teeth(800, longest=1.25 * 120)) == pytest.approx(np.nan_to_num(teeth(120)), abs=4)


def test_scenes_other_organs_cut_leaves_and_the_paper_s_system_are_not_measured():
    whole = drawn(120)
    pictures, species = [whole] * 4, ["a", "a", "b", "b"]
    assert learnt(pictures, Labels(species), preset="paper") is None
    assert learnt(pictures, Labels(species), leaves=[0, 0, 1, 0]) is None
    assert learnt([whole[:, :140]] * 4, Labels(species)) is None
    labels = Labels(species, None, ["sheet", "natural", "sheet", "sheet"], ["leaf", "leaf", "flower", "flower"])
    found = learnt(pictures, labels)
    assert found.classes.tolist() == [0]
    assert np.isfinite(found.mean_blades[0]).all() and np.isnan(found.mean_blades[1]).all()


@pytest.mark.parametrize(
    ("species", "each", "measured"), [(2, 500, 24), (20, 72, 120), (100, 9, 200), (100, 40, 333), (1100, 5, 2000)]
)
def test_the_sample_is_bounded_and_spread_over_species_and_plants(species, each, measured):
    classes = np.arange(species).repeat(each)
    # Most of a species' pictures are of one plant.
    plants = [f"{number} {min(at % each, 2)}" for at, number in enumerate(classes)]
    chosen = characters._sample(classes, Labels(classes, plants), np.ones(len(classes)), 0)
    assert len(chosen) == measured and np.ptp(np.bincount(classes[chosen])) <= 1
    assert len({plants[at] for at in chosen}) == min(3 * species, measured)


@pytest.mark.parametrize("borrow", [True, False])
def test_the_species_means_lie_on_the_centres_of_every_node(borrow):
    """Plants have unequal numbers of pictures, scenes lie apart from sheets, and one species has only sheets."""
    rng = np.random.default_rng(0)
    classes = np.arange(4).repeat(40)
    natural = (np.arange(160) % 40 < 12) & (classes > 0)
    plants = [f"{own} {int(rng.exponential(3))}" for own in classes]
    vectors = rng.normal(size=(4, 24))[classes] + rng.normal(size=(160, 24)) + np.outer(natural, rng.normal(0, 2, 24))
    labels = Labels([*map(str, classes)], plants, ["natural" if own else "sheet" for own in natural])
    vectors, settings = vectors.astype(np.float32), replace(PRESETS["default"], borrow=borrow)
    tree = fit_tree(get_backend("cpu"), vectors, labels, [12, 12], settings)

    means = species_means(tree, vectors, labels, codes(plants))

    assert [len(own) for own in means.values()] == [3 + borrow, 4]
    for index, own in means.items():
        node = tree.nodes[index]
        assert (node.mean + own) @ node.axes + node.offset == pytest.approx(node.centres, abs=0.02)
