import numpy as np
import pytest

from gpucontour.data.sources import read_dataset
from gpucontour.data.survey import identical_pictures
from gpucontour.data.synthetic import SPECIES, draw_leaf, write_leaves


@pytest.mark.parametrize("species", SPECIES)
def test_each_leaf_is_whole_repeatable_and_its_own(species):
    leaves = [draw_leaf(species, seed, 128) for seed in range(12)]
    assert np.array_equal(leaves[0], draw_leaf(species, 0, 128))
    assert len({leaf.tobytes() for leaf in leaves}) == 12
    for leaf in leaves:
        blade = leaf[:, :, 2] < 150
        assert 0.03 < blade.mean() < 0.6
        assert blade[1:-1, 1:-1].sum() == blade.sum()


def test_written_leaves_are_class_folders_and_seeds_share_none(tmp_path):
    paths = write_leaves(tmp_path / "a", 2, size=64) + write_leaves(tmp_path / "b", 2, seed=1, size=64)
    dataset = read_dataset([tmp_path / "a", tmp_path / "b"])
    assert [sample.path for sample in dataset.samples] == paths
    assert dataset.classes == list(SPECIES)
    assert identical_pictures(dataset.samples) == []
