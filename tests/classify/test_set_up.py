"""The rules that keep a classifier from learning the set-up."""

from dataclasses import replace

import numpy as np
import pytest

from gpucontour.backends.switch import get_backend
from gpucontour.classify.fitting import Labels, fit_tree
from gpucontour.classify.set_up import SetUp
from gpucontour.settings import PRESETS, Settings


def grown(rows, species, blocks, settings=PRESETS["default"], set_up=None, backend=None):
    labels = Labels([f"{own:02}" for own in species])
    return fit_tree(backend or get_backend("cpu"), rows.astype(np.float32), labels, blocks, settings, set_up=set_up)


def accuracy(tree, rows, species):
    return (tree.decide(tree.project(np, rows.astype(np.float32))).probabilities.argmax(axis=1) == species).mean()


def test_blocks_with_colour_are_known_by_their_parameters():
    blocks = Settings(blocks=("outline:margin", "edges:texture+colour", "edges:texture", "segments")).encoded_blocks()
    assert SetUp.of(np.ones(1, bool), blocks).has_colour.tolist() == [False, True, False, True]


@pytest.mark.parametrize("on_sheet", [True, False])
def test_colour_leads_only_in_scenes(on_sheet):
    rng, species = np.random.default_rng(0), np.arange(6).repeat(20)
    rows = np.hstack([apart * np.eye(6)[species] + rng.normal(size=(120, 6)) for apart in (0, 1, 5)])
    set_up = SetUp(np.full(120, on_sheet), np.array([False, False, True]))
    *shapes, colour = grown(rows, species, [6, 6, 6], set_up=set_up).nodes[0].choices.block_weights
    if on_sheet:
        assert min(shapes) >= 0.3 and colour == pytest.approx(sum(shapes) / 4, abs=0.002)
    else:
        assert colour == 1 and max(shapes) < 0.8


def test_a_picture_that_falls_short_of_its_centre_does_not_go_to_the_most_ordinary_species():
    rng, species = np.random.default_rng(0), np.arange(20).repeat(10)
    means = (np.eye(20, 60) * np.linspace(4, 9, 20)[:, None])[species]
    rows, faint = means + rng.normal(size=means.shape), 0.3 * (means + rng.normal(size=means.shape))
    even, classical = (accuracy(grown(rows, species, [60], PRESETS[own]), faint, species) for own in ("fast", "paper"))
    assert even > classical + 0.1


def test_species_in_a_row_keep_their_plain_centres():
    rng, species = np.random.default_rng(0), np.arange(5).repeat(60)
    rows = 4 * species[:, None] * np.eye(1, 3) + rng.normal(size=(300, 3))
    centres = grown(rows, species, [3]).nodes[0].centres[:, 0]
    assert np.diff(centres) == pytest.approx(np.diff(centres).mean(), rel=0.12)


class TwoLamps:
    """Four species that differ in a block of shape, and a block of colour that lies in a plane for each lamp."""

    def __init__(self, pictures=400, on_sheet=True, backend=None):
        self.rng = np.random.default_rng(0)
        species = np.arange(pictures) % 4
        set_up = SetUp(np.full(pictures, on_sheet), np.array([False, True]))
        self.tree = grown(self.rows(species, lamp=0), species, [8, 30], set_up=set_up, backend=backend)

    def rows(self, species, lamp, apart=3.0):
        colour = 0.05 * self.rng.normal(size=(len(species), 30))
        colour[:, 2 * lamp : 2 * lamp + 2] += 0.3 * self.rng.normal(size=(len(species), 2)) + 0.3 * lamp
        return np.hstack([apart * np.eye(8)[species] + self.rng.normal(size=(len(species), 8)), colour])

    def decide(self, lamp, tree=None):
        self.rng, tree = np.random.default_rng(1), tree or self.tree
        return tree.decide(tree.project(np, self.rows(np.arange(400) % 4, lamp).astype(np.float32)))


def test_under_another_lamp_answers_stay_but_are_less_sure_and_more_often_unfamiliar():
    lamps = TwoLamps()
    blind = replace(lamps.tree, nodes=(replace(lamps.tree.nodes[0], colours=None),))
    for lamp, (least, most), (fewest, most_strange) in [(0, (-0.015, 0.015), (0, 0.06)), (5, (0.1, 1), (0.05, 1))]:
        careful, careless = lamps.decide(lamp), lamps.decide(lamp, blind)
        assert (careful.probabilities.argmax(axis=1) == careless.probabilities.argmax(axis=1)).all()
        assert least <= (careless.probabilities.max(axis=1) - careful.probabilities.max(axis=1)).mean() <= most
        assert fewest <= (careful.unfamiliar & ~careless.unfamiliar).mean() <= most_strange
        assert (careful.unfamiliar == careless.unfamiliar)[careful.probabilities.max(axis=1) >= 0.7].all()


@pytest.mark.parametrize("case", [{"pictures": 120}, {"on_sheet": False}])
def test_few_pictures_and_scenes_set_no_limit_on_colours(case):
    assert TwoLamps(**case).tree.nodes[0].colours is None
