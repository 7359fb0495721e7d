from pathlib import Path

import numpy as np
import pytest

from gpucontour import explain
from gpucontour.batches.records import Execution
from gpucontour.explaining.differences import Difference
from gpucontour.traits.characters import CHARACTERS

RELEASED = Path(__file__).parents[1] / "frozen" / "format-1"


def teeth(value, of_ulmus, of_fagus):
    return Difference(CHARACTERS["teeth"], value, "Ulmus", "Fagus", np.array(of_ulmus), np.array(of_fagus))


def test_a_difference_reads_as_a_sentence():
    assert str(teeth(31, [25, 60, 40], [0, 4, 0])) == "31 teeth; Ulmus has 25 to 60, Fagus 0 to 4"
    assert str(teeth(1, [25, 60], [0, 0])) == "1 tooth; Ulmus has 25 to 60, Fagus 0 (more like Fagus)"


@pytest.mark.parametrize(
    ("of_ulmus", "of_fagus", "is_clear"),
    [
        ([25, 31, 40, 60], [0, 0, 1, 4], True),
        ([0, 40, 41, 42], [20, 21, 22, 23], False),  # the ranges overlap
        ([2, 2, 2, 2], [0, 0, 0, 0], False),  # a nick or two
        ([12], [0], False),
        ([12] * 4, [0] * 4, True),
        ([30, 40], [], False),
    ],
)
def test_species_differ_only_if_enough_leaves_lie_well_apart(of_ulmus, of_fagus, is_clear):
    assert teeth(30, of_ulmus, of_fagus).is_clear == teeth(30, of_fagus, of_ulmus).is_clear == is_clear


def test_a_stored_model_of_format_2_keeps_its_means_and_characters():
    stored = RELEASED.with_name("format-2")
    why = explain(stored / "default.model", stored / "pictures" / "sheet.jpg", execution=Execution("cpu", 1))
    assert why.from_midway and why.baseline == pytest.approx(0, abs=0.02) and len(why.blades) == 3


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_released_model_explains_and_says_what_training_again_adds(preset):
    why = explain(RELEASED / f"{preset}.model", RELEASED / "pictures" / "sheet.jpg", execution=Execution("cpu", 1))
    assert not why.from_midway and not why.characters
    assert why.baseline + sum(why.by_group().values()) == pytest.approx(why.difference, rel=1e-3, abs=1e-2)
    assert why.notes[-1].startswith("Train it again to get shares from midway")
    assert ("characters" in why.notes[-1]) == (preset != "paper")
