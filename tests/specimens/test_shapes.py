import numpy as np
import pytest
from pytest import approx

from gpucontour.specimens.shapes import SPREAD, STRETCH, contains, measure_rings, merged_moments, near_pairs
from tests.shapes import ellipse, rectangle, traced, turned


def ring(polygon):
    return traced(polygon, closed=True).position.astype(complex)


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_an_ellipse_and_a_rectangle(degrees):
    shapes = measure_rings([ring(turned(own, degrees) + 300 + 200j) for own in (ellipse(200, 80), rectangle(200, 80))])
    assert shapes.area == approx([np.pi * 4000, 16000], rel=1e-3)
    assert shapes.centre == approx([300 + 200j] * 2, abs=0.05)
    assert [*shapes.length, *shapes.width, *shapes.inradius] == approx([200, 200, 80, 80, 40, 40], rel=0.01)
    assert shapes.moments[:, SPREAD] == approx([(100**2 + 40**2) / 4, (200**2 + 80**2) / 12], rel=1e-3)
    assert np.angle(shapes.moments[:, STRETCH], deg=True) == approx([-2 * degrees] * 2, abs=0.1)
    assert shapes.squareness == approx([0.707, 1], abs=0.03)
    assert shapes.solidity == approx([0.99, 1], abs=0.01)


def test_the_moments_of_two_halves_merge_into_those_of_the_whole():
    corners = np.array([0, 120, 150 + 40j, 30 + 90j])
    whole, halves = measure_rings([ring(corners)]), measure_rings([ring(corners[:3]), ring(corners[[0, 2, 3]])])
    centre, moments = merged_moments(halves.area, halves.centre, halves.moments)
    assert centre == approx(whole.centre[0], abs=0.05)
    assert moments == approx(whole.moments[0], rel=0.01)


def test_contains_minds_a_hollow():
    crescent = np.array([0, 10, 10 + 10j, 7 + 10j, 7 + 3j, 3 + 3j, 3 + 10j, 10j])
    assert contains(crescent, np.array([1 + 8j, 5 + 8j, 5 + 1j, 12 + 1j])).tolist() == [True, False, True, False]


def test_near_pairs_are_those_of_a_search_of_all():
    rng = np.random.default_rng(0)
    group, low = rng.integers(0, 3, 80), rng.uniform(0, 100, (80, 2)) @ [1, 1j]
    high = low + rng.uniform(1, 25, (80, 2)) @ [1, 1j]
    reaches = (high.real[:, None] >= low.real) & (high.imag[:, None] >= low.imag) & (group[:, None] == group)
    found = sorted(map(sorted, zip(*near_pairs(group, low, high), strict=True)))
    assert found == np.argwhere(np.triu(reaches & reaches.T, 1)).tolist()
