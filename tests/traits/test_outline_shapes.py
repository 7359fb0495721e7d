import numpy as np
import pyefd
import pytest

from gpucontour.traits.shapes import evenly_spaced, fourier_coefficients, fourier_names

AROUND = np.linspace(0, 2 * np.pi, 400, endpoint=False)


def blade(seed, width):
    """An egg with a slightly uneven margin, from its base and anticlockwise as seen."""
    uneven = np.random.default_rng(seed).normal(0, 0.01, 5) @ np.sin(np.outer(np.arange(1, 6), AROUND))
    egg = np.cos(AROUND) - 1j * width * np.sin(AROUND) * (1 + 0.3 * np.cos(AROUND))
    return 100 * egg * (1 + uneven - 0.05 * np.cos(3 * AROUND))


def backwards(outline):
    return np.roll(outline[::-1], 1)


def by_pyefd(outline, harmonics):
    found = pyefd.elliptic_fourier_descriptors(np.column_stack([outline.real, -outline.imag]), harmonics, True)
    # For half of all turns pyefd leaves A1 = -1, where Momocs changes every sign.
    return (found * found[0, 0]).T.ravel()


def test_points_are_evenly_spaced_from_the_first_and_anticlockwise():
    rectangle = np.array([1 + 1j, 1.1 + 1j, 1.1 + 1j, 4 + 1j, 4 + 2j, 1 + 2j])
    expected = [1 + 1j, 1 + 2j, 2 + 2j, 3 + 2j, 4 + 2j, 4 + 1j, 3 + 1j, 2 + 1j]
    assert evenly_spaced(rectangle, 8) == pytest.approx(expected)
    assert evenly_spaced(backwards(rectangle), 8) == pytest.approx(expected)


def test_a_square_has_the_series_of_a_triangle_wave():
    # Barely longer than wide, so that the long axis goes through the first corner.
    a, b, c, d = fourier_coefficients(np.array([1.000001, -1j, -1.000001, 1j]), 5).reshape(4, 5)
    assert a == pytest.approx([1, 0, 1 / 9, 0, 1 / 25], abs=1e-5)
    assert d == pytest.approx([1, 0, -1 / 9, 0, 1 / 25], abs=1e-5)
    assert [*b, *c] == pytest.approx(np.zeros(10), abs=1e-5)
    assert fourier_names(2) == ("A1", "A2", "B1", "B2", "C1", "C2", "D1", "D2")


@pytest.mark.parametrize("seed", range(8))
def test_coefficients_are_pyefds_however_the_leaf_lies(seed):
    leaf = blade(seed, 0.5)
    moved = (300 + 200j) + 2.5 * np.exp(0.8j * seed) * leaf
    assert fourier_coefficients(moved, 12) == pytest.approx(by_pyefd(moved, 12), abs=1e-9)
    assert fourier_coefficients(backwards(moved).repeat(2), 12) == pytest.approx(by_pyefd(leaf, 12), abs=1e-9)


def test_like_leaves_that_are_wider_than_long_do_not_flip():
    leaves = [blade(seed, 1.6) for seed in range(12)]
    ours = np.array([fourier_coefficients(leaf, 6) for leaf in leaves])
    theirs = np.array([by_pyefd(leaf, 6) for leaf in leaves])
    assert np.ptp(ours, axis=0).max() < 0.05 < 0.1 < np.ptp(theirs, axis=0).max()
    assert np.abs(ours) == pytest.approx(np.abs(theirs), abs=1e-9)


@pytest.mark.parametrize("outline", [[], [0, 1], [1j, 1j, 1j], [0, 1, np.nan], [[0, 1], [1, 1], [1, 0]]])
def test_what_is_no_outline_is_refused(outline):
    with pytest.raises(ValueError, match="an outline must be"):
        evenly_spaced(np.array(outline))
