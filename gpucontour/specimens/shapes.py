"""The geometry of closed rings, many at once. A ring is complex points, clockwise on screen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.records import Rows

# A hull is kept as its reach in each of these directions.
DIRECTIONS = np.exp(2j * np.pi * np.arange(16) / 16)
# Each ring is sampled at this many evenly spread points.
STATIONS = 64
TINY = 1e-9
# Two-point Gauss-Legendre rule on an edge, which is exact for the moments up to the third.
_NODES = 0.5 + np.array([[-0.5], [0.5]]) / 3**0.5


@dataclass(frozen=True)
class Shapes(Rows):
    """A row for each ring. Holes are not taken off."""

    area: np.ndarray
    perimeter: np.ndarray
    centre: np.ndarray  # complex
    moments: np.ndarray  # (rings, 4) complex: the means of |z|**2, z**2, z**3 and z * |z|**2 about the centre
    low: np.ndarray  # complex: the top left corner of the bounding box
    high: np.ndarray
    stations: np.ndarray  # (rings, STATIONS) complex
    inward: np.ndarray  # (rings, STATIONS) complex: the unit normal there
    length: np.ndarray  # along the main axis
    width: np.ndarray
    solidity: np.ndarray  # the share of its hull that it fills
    squareness: np.ndarray  # how far it reaches into the corners of its bounding rectangle: 1, or 0.71 for an ellipse
    fill: np.ndarray  # its share of that rectangle
    aspect: np.ndarray  # of that rectangle
    wobble: np.ndarray  # the deviation of the distance from the centre, as a share of its mean
    core: np.ndarray  # the least distance from the centre

    @property
    def thickness(self) -> np.ndarray:
        """The width of a strip, or the radius of a disc."""
        return 2 * self.area / self.perimeter

    @property
    def is_rectangle(self) -> np.ndarray:
        return (self.squareness > 0.885) & (self.fill > 0.84)


def swept(ring: np.ndarray) -> np.ndarray:
    """The triangles between the origin and each step, which add up to the area; negative for a hole."""
    return (ring.conj() * np.concatenate([ring[1:], ring[:1]])).imag / 2


def reach_of(points: np.ndarray, directions: np.ndarray = DIRECTIONS) -> np.ndarray:
    """How far (..., n) points reach in each of (..., k) directions: (..., k)."""
    places = np.stack([points.real, points.imag], axis=-1)
    return (places @ np.stack([directions.real, directions.imag], axis=-2)).max(axis=-2)


def hull_corners(reach: np.ndarray) -> np.ndarray:
    """The polygon of (..., k) reaches in evenly spread directions."""
    turn = 2 * np.pi / reach.shape[-1]
    aside = (np.roll(reach, -1, axis=-1) - reach * np.cos(turn)) / np.sin(turn)
    return (reach + 1j * aside) * np.exp(1j * turn * np.arange(reach.shape[-1]))


def hull_area(reach: np.ndarray) -> np.ndarray:
    corners = hull_corners(reach)
    return (corners.conj() * np.roll(corners, -1, axis=-1)).imag.sum(axis=-1) / 2


def contains(ring: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether a ray to the right from each of (..., k) places crosses the (..., n) ring an odd number of times."""
    start = ring[..., None, :] - places[..., None]
    end = np.concatenate([start[..., 1:], start[..., :1]], axis=-1)
    crossing = (start.imag > 0) != (end.imag > 0)
    return (crossing & (((start.conj() * end).imag > 0) == (end.imag > 0))).sum(axis=-1) % 2 == 1


def near_pairs(group: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of boxes of one group that overlap, each once. A sweep from left to right keeps the work small."""
    if not len(group):
        return group, group
    shift = group * (high.real.max() - low.real.min() + 1)
    order = np.argsort(low.real + shift, kind="stable")
    counts = np.searchsorted((low.real + shift)[order], (high.real + shift)[order], "right") - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(counts.cumsum() - counts, counts)
    first, second = order[first], order[second]
    overlap = (low.imag[first] <= high.imag[second]) & (low.imag[second] <= high.imag[first])
    return first[overlap], second[overlap]


def main_axis(moments: np.ndarray) -> np.ndarray:
    return np.exp(0.5j * np.angle(moments[..., 1]))


def merged_moments(area: np.ndarray, centre: np.ndarray, moments: np.ndarray) -> tuple[complex, np.ndarray]:
    """The centre and the moments of several shapes taken as one."""
    share = area / area.sum()
    whole = share @ centre
    d, (spread, stretch, cube, lean) = centre - whole, moments.T
    square = np.abs(d) ** 2
    shifted = (
        spread + square,
        stretch + d * d,
        cube + 3 * stretch * d + d**3,
        lean + 2 * spread * d + stretch * d.conj() + d * square,
    )
    return whole, np.stack(shifted) @ share


def measure_rings(rings: Sequence[np.ndarray]) -> Shapes:
    counts = np.array([len(ring) for ring in rings], np.int64)
    starts = counts.cumsum() - counts
    points = np.concatenate([np.zeros(0, complex), *rings])
    ahead = np.arange(1, len(points) + 1)
    ahead[starts + counts - 1] = starts
    steps = points[ahead] - points

    def total(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts, axis=-1)

    triangles = (points.conj() * steps).imag / 2
    area = np.maximum(total(triangles), TINY)
    centre = total(triangles * (2 * points + steps)) / (3 * area)
    own = points - centre.repeat(counts)
    # Over the triangle from the centre to an edge, a term of degree n has 2 / (n + 2) of its mean along that edge.
    z, fans = own + _NODES * steps, (own.conj() * steps).imag / 2
    square, norm = z * z, z.real**2 + z.imag**2
    terms = ((norm, 2), (square, 2), (square * z, 3), (norm * z, 3))
    moments = np.stack([total(fans * (term[0] + term[1])) / (degree + 2) for term, degree in terms], axis=1)
    moments /= area[:, None]

    index = counts[:, None] * np.arange(STATIONS) // STATIONS
    stations = points[starts[:, None] + index]
    before, after = (points[starts[:, None] + (index + side) % counts[:, None]] for side in (-1, 1))
    (left, right), (top, bottom) = _limits(points, starts)
    upright = own * main_axis(moments).conj().repeat(counts)
    length, width = (most - least for least, most in _limits(upright, starts))
    # Stations may miss a tip, so the hull is taken from all points, in the ring's own proportions.
    even = upright.real / (length + TINY).repeat(counts) + 1j * upright.imag / (width + TINY).repeat(counts)
    reach = np.maximum.reduceat(
        np.column_stack([DIRECTIONS.real, DIRECTIONS.imag]) @ np.stack([even.real, even.imag]), starts, axis=1
    ).T
    radii = np.abs(stations - centre[:, None])
    return Shapes(
        area,
        np.maximum(total(np.abs(steps)), TINY),
        centre,
        moments,
        left + 1j * top,
        right + 1j * bottom,
        stations,
        1j * (after - before) / (np.abs(after - before) + TINY),
        length,
        width,
        area / (hull_area(reach) * length * width + TINY),
        *_bounding_rectangle(stations - centre[:, None], area, main_axis(moments), length > 2 * width),
        radii.std(axis=1) / (radii.mean(axis=1) + TINY),
        np.minimum.reduceat(np.abs(own), starts),
    )


def _limits(points: np.ndarray, starts: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(np.minimum.reduceat(own, starts), np.maximum.reduceat(own, starts)) for own in (points.real, points.imag)]


def _bounding_rectangle(
    stations: np.ndarray, area: np.ndarray, axis: np.ndarray, long: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Squareness, fill and aspect. A square has no main axis, so there the sides give the direction."""
    steps = np.roll(stations, -2, axis=1) - stations
    # Raised to the fourth power, the directions of all four sides agree.
    sides = np.exp(0.25j * np.angle((np.square(np.square(steps)) / (np.abs(steps) ** 3 + TINY)).sum(axis=1)))
    upright = stations * np.where(long, axis, sides).conj()[:, None]
    both = np.stack([upright.real, upright.imag])
    low, high = both.min(axis=2, keepdims=True), both.max(axis=2, keepdims=True)
    along, across = (2 * both - low - high) / (high - low + TINY)
    squareness = (np.ptp(along + across, axis=1) + np.ptp(along - across, axis=1)) / 8
    size = (high - low)[..., 0] + TINY
    return squareness, area / size.prod(axis=0), size.max(axis=0) / size.min(axis=0)
