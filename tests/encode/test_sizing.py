"""Canvases no larger than the training pictures can fill."""

import pytest

from gpucontour.batches.records import Execution
from gpucontour.encode.sizing import sized_for
from gpucontour.settings import PRESETS
from tests.shapes import ellipse, on_sheet

CPU, ACCURATE = Execution("cpu", 1), PRESETS["accurate"]


@pytest.mark.parametrize(("length", "size"), [(120, 240), (395, 320), (700, 400)])
def test_the_size_is_what_the_median_picture_holds_within_its_bounds(length, size):
    """An ellipse half as wide as long has a radius of 0.28 lengths, and a size is three radii."""
    pictures = [on_sheet(ellipse(own, own / 2), int(1.3 * own)) for own in (100, length, 800)]
    assert sized_for(ACCURATE, pictures, CPU).plant_size == size


def test_sizes_stay_if_enlarging_is_allowed_or_nothing_can_be_read():
    enlarging = ACCURATE.changed({"enlarge": True})
    assert sized_for(enlarging, [on_sheet(ellipse(120, 60))], CPU) == enlarging
    assert sized_for(ACCURATE, ["missing.jpg"], CPU) == ACCURATE
