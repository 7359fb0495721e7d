import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from gpucontour import LdaTree
from gpucontour.errors import DataError, SettingsError

RNG = np.random.default_rng(0)
SPECIES = np.arange(120) % 3
ROWS = np.column_stack([5 * np.eye(3)[SPECIES] + RNG.normal(size=(120, 3)), RNG.normal(0, 500, (120, 20))])


@parametrize_with_checks([LdaTree()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_numbers_keep_their_own_order_and_type():
    y = np.array([10, 9, 100])[SPECIES]
    tree = LdaTree().fit(ROWS[:, :3], y)
    assert tree.classes_.tolist() == [9, 10, 100]
    assert tree.predict(5 * np.eye(3)).tolist() == [10, 9, 100]
    assert tree.predict_proba(5 * np.eye(3)).argmax(axis=1).tolist() == [1, 0, 2]
    assert tree.is_unfamiliar([[5, 0, 0], [40, 40, -40]]).tolist() == [False, True]


@pytest.mark.parametrize("sizes", [(3, 20), (-1, 20), np.array([3, -1])])
def test_blocks_are_weighed_whatever_their_scale(sizes):
    assert LdaTree(sizes).fit(ROWS[:90], SPECIES[:90]).score(ROWS[90:], SPECIES[90:]) > 0.95


@pytest.mark.parametrize("sizes", [(3, 3), (-1, -1), (23, -1), (0, 23), (3.0, 20.0), "3,20", ()])
def test_block_sizes_that_do_not_fit_are_refused(sizes):
    with pytest.raises(SettingsError, match="23 columns"):
        LdaTree(sizes).fit(ROWS, SPECIES)


def test_plants_backgrounds_and_organs_are_fit_parameters():
    backgrounds = np.where(SPECIES == 0, "Scan", "natural")
    organs = np.array([np.nan, "Leaf", "Flower"], object)[SPECIES]
    # Each species numbers its own plants from 0.
    tree = LdaTree().fit(ROWS[:, :3], SPECIES, plants=np.arange(120) // 15, backgrounds=backgrounds, organs=organs)
    assert [node.level for node in tree.tree_.nodes] == ["background", "organ", "species", "species", "species"]
    assert tree.tree_.nodes[0].choices.by_plant
    assert tree.predict(5 * np.eye(3), backgrounds="sheet").tolist() == [0, 0, 0]
    assert tree.predict(5 * np.eye(3), ["natural", None, None], ["flower", "flower", None]).tolist() == [2, 2, 2]
    with pytest.raises(SettingsError, match="no organ 'stem'"):
        tree.predict(np.eye(3), organs="stem")
    with pytest.raises(DataError, match="120 rows but there are 2 plants"):
        tree.fit(ROWS, SPECIES, plants=[1, 2])
