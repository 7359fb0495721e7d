import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gpucontour.backends.switch import get_backend
from gpucontour.classify import lda, selection
from gpucontour.classify.calibration import softmax
from gpucontour.classify.fitting import Labels, fit_tree
from gpucontour.errors import SettingsError
from gpucontour.settings import Settings

pytestmark = pytest.mark.filterwarnings("error")


def grown(rows, species, blocks=None, borrow=False, **known):
    labels = Labels([str(label) for label in species], **known)
    return fit_tree(
        get_backend("cpu"),
        rows.astype(np.float32),
        labels,
        blocks or [rows.shape[1]],
        Settings(components=64, borrow=borrow),
    )


def decided(tree, rows, **given):
    return tree.decide(tree.project(np, rows.astype(np.float32)), given)


def accuracy(tree, rows, species):
    return (np.array(tree.classes)[decided(tree, rows).probabilities.argmax(axis=1)] == np.array(species, str)).mean()


def clouds(counts, apart=6.0, features=12, seed=0):
    species = np.repeat(np.arange(len(counts)), counts)
    return apart * np.eye(features)[species] + np.random.default_rng(seed).normal(
        size=(len(species), features)
    ), species


@pytest.mark.parametrize("counts", [(1, 1), (1, 1, 1, 1), (2, 2, 1), (600, 3, 1), (1, 40), (30, 30, 30)])
def test_any_number_of_pictures_a_species(counts):
    tree = grown(*clouds(counts, 10))
    assert accuracy(tree, *clouds([50] * len(counts), 10, seed=1)) > 0.95


@pytest.mark.parametrize("count", [1, 3, 30])
def test_classes_without_inner_variation(count):
    species = np.repeat(np.arange(3), count)
    tree = grown(np.eye(3, 8)[species], species)
    near = np.eye(3, 8) + np.random.default_rng(0).normal(0, 0.05, (3, 8))
    assert accuracy(tree, near, range(3)) == 1
    assert not decided(tree, np.eye(3, 8)).unfamiliar.any()


@pytest.mark.parametrize("count", [2, 20])
def test_identical_rows_give_even_chances(count):
    tree = grown(np.ones((2 * count, 5)), np.arange(2 * count) % 2, [2, 3])
    assert decided(tree, np.ones((1, 5))).probabilities[0] == approx([0.5, 0.5])


@pytest.mark.parametrize("blocks", [[14], [12, 2]])
@pytest.mark.parametrize("jitter", [0, 1e-7, 1e-4])
def test_a_nearly_constant_feature_does_not_decide(jitter, blocks):
    rng = np.random.default_rng(2)
    rows, species = clouds([20] * 3)
    tree = grown(np.column_stack([rows, 1 + rng.normal(0, jitter, (60, 2))]), species, blocks)
    rows, species = clouds([50] * 3, seed=1)
    assert accuracy(tree, np.column_stack([rows, 1 + rng.normal(0, 0.01, (150, 2))]), species) > 0.97


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_units_and_origin_do_not_matter(scale):
    rows, species = clouds([20] * 3, 2)
    moved = (rows + 50) * scale
    expected = decided(grown(rows, species), rows).probabilities
    np.testing.assert_allclose(decided(grown(moved, species), moved).probabilities, expected, atol=2e-3)


def test_probabilities_are_near_the_true_ones_and_accuracy_is_honest():
    tree = grown(*clouds([250] * 4, 1.5))
    rows, species = clouds([500] * 4, 1.5, seed=1)
    assert np.abs(decided(tree, rows).probabilities - softmax(1.5 * rows[:, :4])).mean() < 0.05
    assert tree.nodes[0].choices.accuracy == approx(accuracy(tree, rows, species), abs=0.05)


def test_what_is_far_from_every_class_is_unfamiliar():
    tree = grown(*clouds([60] * 3))
    rows, _ = clouds([100] * 4, seed=1)
    rows[300:, 3] += 6
    unfamiliar = decided(tree, rows).unfamiliar
    assert unfamiliar[:300].mean() < 0.05
    assert unfamiliar[300:].mean() > 0.95


def test_a_loud_block_of_noise_is_weighed_down():
    def with_noise(rows, species):
        return np.column_stack([rows, np.random.default_rng(len(rows)).normal(0, 100, (len(rows), 200))]), species

    tree = grown(*with_noise(*clouds([40] * 3, 4)), [12, 200])
    signal, noise = tree.nodes[0].choices.block_weights
    assert noise < 0.2 * signal
    assert accuracy(tree, *with_noise(*clouds([100] * 3, 4, seed=1))) > 0.95


def test_folds_by_plant_are_not_fooled_by_alike_pictures():
    rng = np.random.default_rng(0)
    plants = np.repeat(np.arange(24), 6)
    rows = rng.normal(size=(24, 40))[plants] + rng.normal(0, 0.05, (len(plants), 40))
    by_picture = grown(rows, plants % 3).nodes[0].choices
    by_plant = grown(rows, plants % 3, plants=[str(plant) for plant in plants]).nodes[0].choices
    assert (by_picture.by_plant, by_plant.by_plant) == (False, True)
    assert by_picture.accuracy > 0.95
    assert by_plant.accuracy < 0.6


def test_rows_streamed_in_chunks_give_the_same_tree(monkeypatch):
    rows, species = clouds([40] * 3, 2)
    expected = decided(grown(rows, species), rows).probabilities
    monkeypatch.setattr(lda, "CHUNK_ROWS", 17)
    np.testing.assert_allclose(decided(grown(rows, species), rows).probabilities, expected, atol=1e-4)


def peak_megabytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_square_of_the_species():
    rng, species = np.random.default_rng(0), np.arange(12_000) // 2
    centres = rng.normal(size=(6000, 16))
    rows = centres[species] + rng.normal(0, 0.1, (12_000, 16))
    tree, peak = peak_megabytes(lambda: grown(rows, species, [8, 8]))
    assert peak < 200  # one float32 for each picture and species would be 288
    assert tree.nodes[0].choices.accuracy > 0.99 and accuracy(tree, centres[:500], range(500)) == 1
    assert decided(tree, centres[:500]).unfamiliar.mean() < 0.05


def test_memory_does_not_grow_with_the_square_of_a_block():
    rows, species = clouds([6] * 3, 200, features=10_000)
    tree, peak = peak_megabytes(lambda: grown(rows, species, [5000, 5000]))
    assert peak < 100  # one covariance of a block would be 200
    assert tree.nodes[0].choices.accuracy == 1


def test_a_block_too_large_both_ways_is_weighed_by_its_leading_components(monkeypatch):
    monkeypatch.setattr(selection, "WIDEST_BLOCK", 50)
    noise, signal = (
        grown(clouds([40] * 3, 5, features=200)[0][:, ::-1], np.arange(120) // 40, [100, 100])
        .nodes[0]
        .choices.block_weights
    )
    assert noise < 0.5 * signal


def test_blocks_wider_than_the_rows_keep_their_weights(monkeypatch):
    rows, species = clouds([20] * 3, 3.5, features=200)
    rows[:, 100:103] += 2 * np.eye(3)[species]
    narrowed = grown(rows, species, [100, 100]).nodes[0].choices.block_weights
    monkeypatch.setattr(selection, "_narrowed", lambda backend, rows: rows)
    assert narrowed == approx(grown(rows, species, [100, 100]).nodes[0].choices.block_weights, abs=0.002)
    assert 0.1 < min(narrowed) < 0.9


@pytest.mark.parametrize("counts", [(1, 1), (5, 5), (1, 1, 1, 1)])
def test_too_few_rows_to_calibrate_claim_no_certainty_and_still_have_limits(counts):
    tree = grown(*clouds(counts, 10))
    near, far = decided(tree, clouds([50] * len(counts), 10, seed=1)[0]), decided(tree, 40 * np.eye(12))
    assert 0.9 < max(near.probabilities.max(), far.probabilities.max()) < 0.951
    assert near.probabilities.sum(axis=1) == approx(1)
    assert near.unfamiliar.mean() < 0.1 and far.unfamiliar.all()


ROUTES = [("sheet", "leaf"), ("natural", "leaf"), ("natural", "flower")]


def collection(routes=ROUTES):
    """Features 0 to 2 tell the route. Feature 3 tells the species, but the other way round on a sheet."""
    route, species = np.repeat(np.arange(len(routes)), 60), np.tile([0, 1], 30 * len(routes))
    rows = np.random.default_rng(0).normal(size=(len(route), 6))
    rows[:, :3] += 5 * np.eye(3)[route]
    rows[:, 3] += 4 * (2 * species - 1) * np.where(route == 0, -1, 1)
    return rows, species, {"backgrounds": [routes[at][0] for at in route], "organs": [routes[at][1] for at in route]}


@pytest.fixture(scope="module")
def full_tree():
    rows, species, known = collection()
    return grown(rows, species, **known)


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        (ROUTES, ["background", "natural organ", "natural flower species", "natural leaf species", "sheet species"]),
        (ROUTES[:2], ["background", "natural species", "sheet species"]),
        (ROUTES[1:], ["organ", "flower species", "leaf species"]),
        ([(None, "leaf"), (None, "flower")], ["organ", "flower species", "leaf species"]),
        ([("sheet", "leaf"), ("sheet", "flower")], ["species"]),
        ([(None, None)], ["species"]),
    ],
)
def test_a_level_with_one_value_or_none_drops_out(routes, expected):
    rows, species, known = collection(routes)
    assert [" ".join([*node.route.values(), node.level]) for node in grown(rows, species, **known).nodes] == expected


def test_each_route_has_its_own_species_classifier(full_tree):
    rows, species, _ = collection()
    assert accuracy(full_tree, rows, species) > 0.98
    assert accuracy(grown(rows, species), rows, species) < 0.8


def test_soft_routing_mixes_what_hard_routing_chooses_between(full_tree):
    between = np.array([[2.6, 2.4, -1, 4, 0, 0]])
    chances = softmax(full_tree.nodes[0].scores(full_tree.coordinates(full_tree.project(np, between), 0)))[0]
    given = np.array([decided(full_tree, between, background=[name]).probabilities[0] for name in ("natural", "sheet")])
    assert chances.min() > 0.05
    assert given == approx(np.array([[0, 1], [1, 0]]), abs=0.05)
    assert decided(full_tree, between).probabilities[0] == approx(chances @ given, abs=1e-5)
    hard = decided(replace(full_tree, soft=False), between).probabilities[0]
    assert hard == approx(given[chances.argmax()], abs=1e-3)


def test_a_given_route_overrides_the_features_for_its_own_row(full_tree):
    on_sheet = np.tile([5, 0, 0, 4, 0, 0], (2, 1))
    nodes = decided(full_tree, on_sheet, background=["natural", None], organ=["flower", "flower"]).node
    routes = [full_tree.nodes[node].route for node in nodes]
    assert routes == [{"background": "natural", "organ": "flower"}, {"background": "sheet"}]
    with pytest.raises(SettingsError, match="no organ 'fruit', only flower, leaf"):
        full_tree.check_given("organ", ["leaf", None, "fruit"])


def test_a_species_seen_on_one_route_or_on_none_can_be_named():
    rows, species, known = collection()
    species[:60] = 2
    rows = np.concatenate([rows, rows[60:80] + 9 * np.eye(6)[5]])
    species = np.append(species, [3] * 20)
    tree = grown(rows, species, **{level: values + [None] * 20 for level, values in known.items()})
    assert accuracy(tree, rows, species) > 0.98
    assert decided(tree, rows).probabilities.sum(axis=1) == approx(1, abs=1e-5)


def test_a_route_with_one_picture():
    rows, species, known = collection()
    tree = grown(rows[:121], species[:121], **{level: values[:121] for level, values in known.items()})
    assert accuracy(tree, rows[:121], species[:121]) > 0.97
    assert decided(tree, rows[120:121] * [[1], [3]], organ=["flower"] * 2).unfamiliar.tolist() == [False, True]


@pytest.mark.parametrize("soft", [True, False])
def test_the_likeliest_nodes_are_those_of_the_decisions(full_tree, soft):
    tree, rows = replace(full_tree, soft=soft), collection()[0]
    given = {"organ": ["flower", None] * 90}
    assert tree.likeliest_nodes(tree.project(np, rows), given).tolist() == decided(tree, rows, **given).node.tolist()


def test_a_hard_route_that_could_not_be_calibrated_claims_no_certainty():
    tree = replace(grown(np.eye(2), [0, 1], backgrounds=["sheet", "natural"]), soft=False)
    assert decided(tree, np.eye(2)).probabilities.max(axis=1) == approx(0.95)


@pytest.mark.parametrize(("organ", "borrow", "found"), [("leaf", True, 1), ("leaf", False, 0), ("flower", True, 0)])
def test_a_species_seen_only_on_sheets_is_found_among_natural_leaves(organ, borrow, found):
    rows, species = clouds([40, 40, 20], 10)
    natural = (np.arange(100) % 2 == 0) & (species < 2)
    rows[natural, -1] += 20
    backgrounds = np.where(natural, "natural", "sheet").tolist()
    tree = grown(rows, species, borrow=borrow, backgrounds=backgrounds, organs=[organ] * 100)
    new = clouds([0, 0, 10], 10, seed=1)[0] + 20 * np.eye(12)[-1]
    assert accuracy(tree, new, [2] * 10) == approx(found, abs=0.15)
