"""Small pieces of geometry on one curve of complex points. A ring runs clockwise on screen."""

from collections.abc import Sequence

import numpy as np

from gpucontour.specimens.outlines import SMOOTHING
from gpucontour.specimens.shapes import TINY, swept

NO_POINTS = np.zeros(0, complex)
# Two rings are compared at this many points each, to find where they come nearest.
BRIDGE_POINTS = 128


def length_of(curve: np.ndarray) -> float:
    return float(np.abs(curve[1:] - curve[:-1]).sum())


def closed(ring: np.ndarray) -> np.ndarray:
    return np.concatenate([ring, ring[:1]])


def starting_at(ring: np.ndarray, first: int) -> np.ndarray:
    return np.concatenate([ring[first:], ring[:first]])


def centroid_of(ring: np.ndarray) -> complex:
    triangles = swept(ring)
    return triangles @ (ring + starting_at(ring, 1)) / (3 * triangles.sum())


def left_of(direction: np.ndarray | complex, offset: np.ndarray) -> np.ndarray:
    """How far an offset reaches to the left of a direction, on screen: outward, along a ring."""
    return (direction * offset.conjugate()).imag / (np.abs(direction) + TINY)


def distances_along(curve: np.ndarray) -> np.ndarray:
    """How far each point lies from the first, by way of those between."""
    return np.concatenate([[0], np.abs(curve[1:] - curve[:-1]).cumsum()])


def along(curve: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The places at these shares of the curve's length."""
    walked = distances_along(curve)
    return np.interp(shares * walked[-1], walked, curve)


def evenly(ring: np.ndarray, step: float) -> np.ndarray:
    """The ring at even steps of about that length."""
    curve = closed(ring)
    count = max(round(length_of(curve) / step), 3)
    return along(curve, np.arange(count) / count)


def without_staircase(ring: np.ndarray) -> np.ndarray:
    return np.convolve(np.concatenate([ring[-2:], ring, ring[:2]]), SMOOTHING, "valid")


def amplitude(ring: np.ndarray, half_window: int) -> np.ndarray:
    """Each point's distance from the chord of the window round it: positive on a convex arc."""
    before, after = starting_at(ring, -half_window), starting_at(ring, half_window)
    return left_of(after - before, ring - before)


def peaks_of_runs(values: np.ndarray, floor: float) -> np.ndarray:
    """Where each run of values above the floor is highest."""
    above = np.flatnonzero(values > floor)
    if not len(above):
        return above
    begins = np.concatenate([[True], above[1:] > above[:-1] + 1])
    return above[np.lexsort((-values[above], begins.cumsum()))[begins]]


def bridged(rings: Sequence[np.ndarray]) -> np.ndarray:
    """One ring round all, which crosses each gap where it is narrowest, on a line without width."""
    whole, rest = rings[0], list(rings[1:])
    samples = [thinned(ring, BRIDGE_POINTS) for ring in rings]
    latest, gaps = samples.pop(0), np.full(len(rest), np.inf)
    while rest:
        gaps = np.minimum(gaps, [np.abs(own - latest[:, None]).min() for own in samples])
        nearest = int(gaps.argmin())
        ring, latest, gaps = rest.pop(nearest), samples.pop(nearest), np.delete(gaps, nearest)
        coarse = thinned(whole, 2 * BRIDGE_POINTS)
        shore = coarse[np.abs(latest - coarse[:, None]).min(axis=1).argmin()]
        landing = int(np.abs(ring - shore).argmin())
        leaving = int(np.abs(whole - ring[landing]).argmin())
        whole = np.concatenate([whole[: leaving + 1], closed(starting_at(ring, landing)), whole[leaving:]])
    return whole


def span_of(points: np.ndarray) -> float:
    """About the distance between the two farthest points."""
    return float(np.abs(points - points[np.abs(points - points.mean()).argmax()]).max())


def thinned(ring: np.ndarray, most: int) -> np.ndarray:
    return ring[:: len(ring) // most + 1]


def dot_products(rows: Sequence[np.ndarray], columns: Sequence[np.ndarray]) -> np.ndarray:
    """(m, n) float32 sums of products, from as many (m,) arrays as (n,) arrays."""
    return np.array(rows, np.float32).T @ np.array(columns, np.float32)


def squared_distances(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(places, others) float32, as one product of matrices. Both should lie round 0, for precision."""
    return dot_products(
        (-2 * places.real, -2 * places.imag, np.abs(places) ** 2, np.ones(len(places))),
        (others.real, others.imag, np.ones(len(others)), np.abs(others) ** 2),
    )


def spacing_of(ring: np.ndarray) -> float:
    """The usual distance between neighbouring points: a pixel of the canvas that the ring was traced on."""
    return float(np.median(np.abs(np.diff(ring))))


def directed(ring: np.ndarray, sign: int) -> np.ndarray:
    """Clockwise on screen for 1, as an outline runs; the other way for -1, as a hole does."""
    return ring if sign * swept(ring).sum() > 0 else ring[::-1]


def unit_ring(rings: Sequence[np.ndarray], step: float) -> np.ndarray:
    """A leaf's pieces as one smooth ring, in units of ``step`` and with points that far apart."""
    return without_staircase(evenly(bridged([directed(ring, 1) / step for ring in rings]), 1))
