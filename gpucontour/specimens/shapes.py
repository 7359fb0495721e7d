"""The geometry of closed rings, many at once. A ring is complex points, clockwise on screen."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from gpucontour.backends.cpu.compiler import compiled, compiled_in_any_order, rehearsal
from gpucontour.specimens.records import Rows

# A hull is kept as its reach in each of these directions.
DIRECTIONS = np.exp(2j * np.pi * np.arange(16) / 16)
# Each ring is sampled at this many evenly spread points.
STATIONS = 64
TINY = 1e-9
# The columns of moments: the means of |z|**2, z**2, z**3 and z * |z|**2 about the centre.
SPREAD, STRETCH, CUBE, LEAN = range(4)
# Two-point Gauss-Legendre rule on an edge, which is exact for the moments up to the third.
_NODES = (0.5 - 0.5 / 3**0.5, 0.5 + 0.5 / 3**0.5)


@dataclass(frozen=True)
class Shapes(Rows):
    """A row for each ring. Holes are not taken off."""

    area: np.ndarray
    perimeter: np.ndarray
    centre: np.ndarray  # complex
    moments: np.ndarray  # (rings, 4) complex: SPREAD, STRETCH, CUBE and LEAN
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
    radial_spread: np.ndarray  # the deviation of the distance from the centre, as a share of its mean
    inradius: np.ndarray  # the least distance from the centre

    @property
    def thickness(self) -> np.ndarray:
        """The width of a strip, or the radius of a disc."""
        return 2 * self.area / self.perimeter

    @property
    def is_rectangle(self) -> np.ndarray:
        return (self.squareness > 0.885) & (self.fill > 0.84)


_COMPLEX = {"centre": (), "low": (), "high": (), "moments": (4,), "stations": (STATIONS,), "inward": (STATIONS,)}
_MEASURES = np.dtype(
    [(own.name, (complex, _COMPLEX[own.name]) if own.name in _COMPLEX else float) for own in fields(Shapes)]
)


def swept(ring: np.ndarray) -> np.ndarray:
    """The triangles between the origin and each step, which add up to the area; negative for a hole."""
    return (ring.conj() * np.concatenate([ring[1:], ring[:1]])).imag / 2


def reach_of(points: np.ndarray, directions: np.ndarray = DIRECTIONS) -> np.ndarray:
    """How far the points reach in each of the directions."""
    return _reach(np.array(points.real, float), np.array(points.imag, float), np.array(directions, complex))


def hull_corners(reach: np.ndarray) -> np.ndarray:
    """The polygon of (..., k) reaches in evenly spread directions."""
    turn = 2 * math.pi / reach.shape[-1]
    following = np.concatenate([reach[..., 1:], reach[..., :1]], axis=-1)
    aside = (following - reach * math.cos(turn)) / math.sin(turn)
    return (reach + 1j * aside) * np.exp(1j * turn * np.arange(reach.shape[-1]))


def contains(ring: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether a ray to the right from each of the places crosses the ring an odd number of times."""
    return _crossed_oddly(np.array(ring, complex), np.array(places, complex))


@compiled
def _crossed_oddly(ring: np.ndarray, places: np.ndarray) -> np.ndarray:
    odd = np.zeros(len(places), np.bool_)
    for at, place in enumerate(places):
        start = ring[-1] - place
        for point in ring:
            end = point - place
            if (start.imag > 0) != (end.imag > 0):
                odd[at] ^= ((start.conjugate() * end).imag > 0) == (end.imag > 0)
            start = end
    return odd


@compiled
def gaps_to(ring: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The distance from each of the places to the nearest of at most 400 points of the ring."""
    squares, x, y = np.full(len(places), np.inf), places.real.copy(), places.imag.copy()
    for point in ring[:: 1 + len(ring) // 400]:
        for at in range(len(places)):
            squares[at] = min(squares[at], (x[at] - point.real) ** 2 + (y[at] - point.imag) ** 2)
    return np.sqrt(squares)


@rehearsal
def _without_rings() -> None:
    point = np.zeros(1, complex)
    contains(point, point), gaps_to(point, point), reach_of(point), hull_area(np.ones(4)), measure_rings([])


def near_pairs(group: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of boxes of one group that overlap, each once. A sweep from left to right keeps the work small."""
    if not len(group):
        return group, group
    shift = group * (high.real.max() - low.real.min() + 1)
    order = np.argsort(low.real + shift, kind="stable")
    lefts, rights = (low.real + shift)[order], (high.real + shift)[order]
    # How many later boxes begin before each one ends.
    counts = np.searchsorted(lefts, rights, "right") - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(counts.cumsum() - counts, counts)
    first, second = order[first], order[second]
    overlap = (low.imag[first] <= high.imag[second]) & (low.imag[second] <= high.imag[first])
    return first[overlap], second[overlap]


def main_axis(moments: np.ndarray) -> np.ndarray:
    return np.exp(0.5j * np.angle(moments[..., STRETCH]))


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
    ends = np.cumsum([len(ring) for ring in rings], dtype=np.int64)
    measures = np.empty(len(rings), _MEASURES)
    _measure_all(np.concatenate([np.zeros(0, complex), *rings]), ends, measures)
    return Shapes(*[measures[name].copy() for name in _MEASURES.names or ()])


@compiled
def _measure_all(points: np.ndarray, ends: np.ndarray, measures: np.ndarray) -> None:
    for at, end in enumerate(ends):
        ring, own = points[ends[at - 1] if at else 0 : end], measures[at]
        # Apart and closed, so that the loops over them run in vectors.
        x, y = np.empty(len(ring) + 1), np.empty(len(ring) + 1)
        for index, point in enumerate(ring):
            x[index], y[index] = point.real, point.imag
        x[-1], y[-1] = x[0], y[0]
        (left, right), (top, bottom) = _span(x, y, 1 + 0j), _span(x, y, 1j)
        own.low, own.high = complex(left, top), complex(right, bottom)
        own.area, own.perimeter, own.centre = _size_and_centre(x, y)
        x -= own.centre.real
        y -= own.centre.imag
        own.moments[:] = _moments(x, y) / own.area
        own.inradius = _nearest(x, y)
        axis = cmath.exp(0.5j * cmath.phase(own.moments[STRETCH]))
        own.length, own.width = _breadth(x, y, axis), _breadth(x, y, 1j * axis)
        # Stations may miss a tip, so the hull is taken from all points, in the ring's own proportions.
        reach, half = np.empty(len(DIRECTIONS)), len(DIRECTIONS) // 2
        for side in range(half):
            toward = complex(DIRECTIONS[side].real / (own.length + TINY), DIRECTIONS[side].imag / (own.width + TINY))
            least, reach[side] = _span(x, y, axis * toward)
            reach[half + side] = -least
        hull = hull_area(reach)
        own.solidity = own.area / (hull * own.length * own.width + TINY)

        xs, ys = np.empty(STATIONS), np.empty(STATIONS)
        for station in range(STATIONS):
            index = len(ring) * station // STATIONS
            heading = ring[index + 1 if index + 1 < len(ring) else 0] - ring[index - 1]
            own.stations[station], own.inward[station] = ring[index], 1j * heading * (1 / (_length(heading) + TINY))
            xs[station], ys[station] = x[index], y[index]
        radii = np.sqrt(xs * xs + ys * ys)
        own.radial_spread = radii.std() / (radii.mean() + TINY)
        # A square has no main axis, so there the sides give the direction.
        axis = axis if own.length > 2 * own.width else _direction_of_sides(own.stations)
        length, width = _breadth(xs, ys, axis) + TINY, _breadth(xs, ys, 1j * axis) + TINY
        rising, falling = axis * complex(1 / length, 1 / width), axis * complex(1 / length, -1 / width)
        own.squareness = (_breadth(xs, ys, rising) + _breadth(xs, ys, falling)) / 4
        own.fill, own.aspect = own.area / (length * width), max(length, width) / min(length, width)


@compiled
def _length(vector: complex) -> float:
    return math.sqrt(vector.real**2 + vector.imag**2)


@compiled_in_any_order
def _span(x: np.ndarray, y: np.ndarray, toward: complex) -> tuple[float, float]:
    """The least and the most of the points' products with a vector."""
    least = most = x[0] * toward.real + y[0] * toward.imag
    for at in range(len(x)):
        along = x[at] * toward.real + y[at] * toward.imag
        least, most = along if along < least else least, along if along > most else most
    return least, most


@compiled
def _breadth(x: np.ndarray, y: np.ndarray, toward: complex) -> float:
    least, most = _span(x, y, toward)
    return most - least


@compiled_in_any_order
def _nearest(x: np.ndarray, y: np.ndarray) -> float:
    least = x[0] * x[0] + y[0] * y[0]
    for at in range(len(x)):
        square = x[at] * x[at] + y[at] * y[at]
        least = square if square < least else least
    return math.sqrt(least)


@compiled_in_any_order
def _size_and_centre(x: np.ndarray, y: np.ndarray) -> tuple[float, float, complex]:
    """Area, perimeter and centroid."""
    area = perimeter = across = down = 0.0
    next_x, next_y = x[1:], y[1:]
    for at in range(len(next_x)):
        step_x, step_y = next_x[at] - x[at], next_y[at] - y[at]
        triangle = (x[at] * step_y - y[at] * step_x) / 2
        area, perimeter = area + triangle, perimeter + math.sqrt(step_x * step_x + step_y * step_y)
        across, down = across + triangle * (x[at] + next_x[at]), down + triangle * (y[at] + next_y[at])
    area = max(area, TINY)
    return area, max(perimeter, TINY), complex(across / (3 * area), down / (3 * area))


@compiled_in_any_order
def _moments(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Over the triangle from the centre to an edge, a term of degree n has 2 / (n + 2) of its mean along that edge."""
    xx = xy = yy = xxx = xxy = xyy = yyy = 0.0
    next_x, next_y = x[1:], y[1:]
    for node in _NODES:
        for at in range(len(next_x)):
            step_x, step_y = next_x[at] - x[at], next_y[at] - y[at]
            fan, u, v = (x[at] * step_y - y[at] * step_x) / 2, x[at] + node * step_x, y[at] + node * step_y
            uu, vv = fan * u * u, fan * v * v
            xx, xy, yy = xx + uu, xy + fan * u * v, yy + vv
            xxx, xxy, xyy, yyy = xxx + uu * u, xxy + uu * v, xyy + vv * u, yyy + vv * v
    cube, lean = complex(xxx - 3 * xyy, 3 * xxy - yyy), complex(xxx + xyy, xxy + yyy)
    return np.array([(xx + yy) / 4, complex(xx - yy, 2 * xy) / 4, cube / 5, lean / 5])


@compiled
def _reach(x: np.ndarray, y: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return np.array([_span(x, y, toward)[1] for toward in directions])


@compiled
def hull_area(reach: np.ndarray) -> float:
    """Of the polygon of a row of reaches in evenly spread directions."""
    turn, area = cmath.exp(2j * math.pi / len(reach)), 0.0
    for side in range(len(reach)):
        area += reach[side] * (reach[side - 1] - reach[side] * turn.real) / turn.imag
    return area


@compiled
def _direction_of_sides(stations: np.ndarray) -> complex:
    """Raised to the fourth power, the directions of all four sides of a rectangle agree."""
    total = 0j
    for at in range(len(stations)):
        step = stations[at] - stations[at - 2]
        total += step * step * step * step * (1 / (_length(step) ** 3 + TINY))
    return cmath.exp(0.25j * cmath.phase(total))
