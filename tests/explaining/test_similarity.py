from dataclasses import replace

import numpy as np
import pytest

from gpucontour import load_model, similar
from gpucontour.batches.records import Execution
from gpucontour.errors import SettingsError
from gpucontour.explaining.similarity import file_below
from gpucontour.settings import PRESETS

CPU = Execution("cpu", 1)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_training_picture_is_its_own_nearest_specimen(models, leaves, preset):
    picture = min((leaves / "train" / "round-lobed").iterdir())
    neighbours = similar(load_model(models[preset]), picture, 4, execution=CPU).neighbours
    distances = [neighbour.distance for neighbour in neighbours]
    assert file_below(leaves / "train", neighbours[0].path) == picture
    assert distances == sorted(distances) and distances[0] < 0.1 * distances[1]
    assert [neighbour.label for neighbour in neighbours] == ["round-lobed"] * 4


def test_top_is_at_least_one_and_at_most_all(models, leaves):
    model, picture = load_model(models["fast"]), next(leaves.glob("test/*/*"))
    assert len(similar(model, picture, 1000, execution=CPU).neighbours) == 64
    with pytest.raises(SettingsError, match="1 or more"):
        similar(model, picture, 0, execution=CPU)


def test_specimens_of_other_routes_count_only_for_species_that_have_none_on_this_one(models, leaves):
    model = load_model(models["fast"])
    classes = model.specimens.classes
    elsewhere = classes == 0
    elsewhere[np.flatnonzero(classes == 1)[:5]] = True
    model = replace(model, specimens=replace(model.specimens, node=elsewhere.astype(np.int32)))
    labels = [each.label for each in similar(model, next(leaves.glob("test/*/*")), 1000, execution=CPU).neighbours]
    assert [labels.count(name) for name in model.classes[:3]] == [8, 3, 8]


def test_a_stored_path_leaves_the_root_only_by_the_users_links(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside.jpg"
    (root / "oak").mkdir(parents=True)
    outside.touch()
    (root / "oak" / "1.jpg").touch()
    (root / "link.jpg").symlink_to(outside)
    (root / "up").symlink_to(tmp_path)
    (root / "loop").symlink_to(root / "loop")
    (tmp_path / "alias").symlink_to(root)

    assert file_below(root, "oak/1.jpg") == root / "oak" / "1.jpg"
    assert file_below(tmp_path / "alias", "oak/1.jpg") == tmp_path / "alias" / "oak" / "1.jpg"
    for linked in ("link.jpg", "up/outside.jpg"):
        assert file_below(root, linked) == root / linked
    escapes = [str(outside), "../outside.jpg", "oak/../../outside.jpg", "..\\outside.jpg"]
    for path in [*escapes, "C:outside.jpg", "", "oak", "oak/2.jpg", "loop", "a\0b", "x" * 5000]:
        assert file_below(root, path) is None, path
