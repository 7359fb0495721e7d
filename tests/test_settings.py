import numpy as np
import pytest

from gpucontour.errors import SettingsError
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import PRESETS, settings_for


def test_typed_text_lists_and_numpy_numbers_become_values():
    changes = {"points": "64", "crop": "FALSE", "without": "colour, place", "blocks": ["edges"], "seed": np.int64(3)}
    settings = settings_for("default", changes)
    assert [getattr(settings, name) for name in changes] == [64, False, ("colour", "place"), ("edges",), 3]
    assert type(settings.seed) is int
    assert settings_for("paper") == PRESETS["paper"]


def test_without_leaves_out_groups_and_tables():
    blocks = settings_for("default", {"blocks": "edges:shape+colour,edges:colour,edges:shape,pairs"})
    (block,) = blocks.changed({"without": "colour,pairs"}).encoded_blocks()
    assert {PARAMETERS[block.table][name].group for name in block.parameters} == {"shape"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 3}, "a setting's name must be one of .*points"),
        ({"points": "many"}, "points must be a whole number, not 'many'"),
        ({"points": 64.5}, "points must be a whole number"),
        ({"points": True}, "points must be a whole number"),
        ({"points": 0}, "points must be from"),
        ({"crop": "maybe"}, "crop must be true or false"),
        ({"routing": "firm"}, "routing must be one of soft, hard"),
        ({"blocks": "veins"}, "a block's table must be one of"),
        ({"blocks": "pairs:lobes"}, "a group of pairs must be one of"),
        ({"blocks": [3]}, "blocks must be a list of names"),
        ({"blocks": "pairs", "without": "pairs"}, "not 0"),
        ({"without": "smell"}, "without must be one of"),
        ({"blocks": "coarse_edges", "levels": 1}, "coarse_edges need levels of 2"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(SettingsError, match=message):
        settings_for("default", changes)


def test_an_unknown_preset_is_named():
    with pytest.raises(SettingsError, match=r"preset must be one of .*paper.*, not 'best'"):
        settings_for("best")
