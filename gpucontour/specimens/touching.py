"""Leaves that touch, told from the lobes and leaflets of one leaf by what a cut through the neck would leave.

A cut between leaves leaves whole blades, which meet on the outside of both. Lobes and leaflets meet deep within their
leaf, several at one place, and what is left without them is ragged.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from gpucontour.backends.cpu.compiler import compiled, rehearsal
from gpucontour.specimens.records import Rows
from gpucontour.specimens.shapes import SPREAD, STRETCH, TINY, Shapes, main_axis, measure_rings

# A neck's width is a share of the root of the smaller part's area. Any two leaves are split at a narrow one, and two
# ovals that lie side by side at a wide one too. Up to the last, ovals that overlap are marked.
NARROW, WIDE, WIDEST = 0.2, 0.62, 1.0
# A smaller share of a narrow and of a wide neck's whole is a bud, a stipule or a lobe.
LEAST_PART, LEAST_WIDE_PART = 0.04, 0.12
# A lobe seldom has this share of its leaf.
EVEN_PART = 0.25
# A thing that fills more of its hull has no neck.
NO_NECK = 0.95
# How far an outline keeps from its centre, in deviations across the main axis: 2 for an ellipse. An oval blade keeps
# the first, a lobed one the second, and leaflets on a stalk less.
OVAL, LOBED = 1.78, 1.0
# A place lies on the outside of a part if it is this many deviations from its centre.
OUTSIDE = 1.7
# Parts that are this many times as long as wide are needles, which grow in bundles.
NEEDLE = 6.5
# Cuts that are nearer to each other, as a share of the root of the smallest part's area, meet at a stalk.
HUB = 0.6
# A stalk has less than this share of its leaf's thickness.
STALK = 0.22
# How many necks are tried at each cut, and among at most how many of a ring's points they are looked for.
TRIES, MOST_POINTS = 4, 600


class Contact(IntEnum):
    """How sure it is that a ring is, or was cut from, more than one leaf."""

    NONE = 0
    POSSIBLE = 1  # worth a finer look
    LIKELY = 2


@dataclass(frozen=True)
class Parts(Rows):
    """What parts are like, and how each lies at the place where it meets another."""

    oval: np.ndarray
    whole: np.ndarray  # oval or lobed
    needle: np.ndarray
    outside: np.ndarray
    by_side: np.ndarray  # it is long, and meets the other with its side

    @classmethod
    def of(cls, shapes: Shapes, place: np.ndarray) -> "Parts":
        along, across = deviations(shapes)
        offset = (place - shapes.centre) * main_axis(shapes.moments).conj()
        lengthwise, crosswise = np.abs(offset.real) / along, np.abs(offset.imag) / across
        oval = (shapes.inradius > OVAL * across) | (shapes.area > 0.97 * 4 * np.pi * along * across)
        oval |= shapes.is_rectangle & (shapes.aspect > 4)  # A ruler is cut off as a leaf would be.
        return cls(
            oval=oval,
            whole=oval | is_whole(shapes),
            needle=along > NEEDLE * across,
            outside=np.hypot(lengthwise, crosswise) > np.where(oval, 0, OUTSIDE),
            by_side=(crosswise > 0.8 * lengthwise) & (along > 1.35 * across),
        )

    def in_pairs(self) -> "Parts":
        return self[np.arange(len(self)).reshape(-1, 2)]

    @property
    def two_ovals(self) -> np.ndarray:
        return self.oval.all(axis=1) & ~(self.needle & ~self.by_side).any(axis=1)

    @property
    def two_leaves(self) -> np.ndarray:
        """For pairs that hardly touch."""
        return self.two_ovals | ((self.whole & self.outside).all(axis=1) & ~self.needle.any(axis=1))


def deviations(shapes: Shapes) -> tuple[np.ndarray, np.ndarray]:
    """Along the main axis and across it. Unlike its hull, they are little changed by a leaf's stalk."""
    spread, stretch = np.abs(shapes.moments[..., SPREAD]), np.abs(shapes.moments[..., STRETCH])
    return np.sqrt((spread + stretch) / 2 + TINY), np.sqrt(np.maximum(spread - stretch, TINY) / 2)


def is_whole(shapes: Shapes) -> np.ndarray:
    """Whether each ring's middle is tissue, as that of one blade is, and not a stalk between leaflets."""
    along, across = deviations(shapes)
    return (shapes.inradius > LOBED * across) & (shapes.area > 0.8 * 4 * np.pi * along * across)


@dataclass(frozen=True)
class _Neck:
    width: float
    share: float  # the smaller part's, of the area
    parts: tuple[np.ndarray, np.ndarray]

    @property
    def place(self) -> complex:
        part, _ = self.parts
        return (part[0] + part[-1]) / 2


def _necks(ring: np.ndarray) -> list[_Neck]:
    """The narrowest few chords between two hollows of a ring."""
    return [
        _Neck(width, share, (ring[one : other + 1], np.concatenate([ring[other:], ring[: one + 1]])))
        for width, share, one, other in _narrowest_chords(ring)
    ]


@compiled
def _cross(one: complex, other: complex) -> float:
    return one.real * other.imag - one.imag * other.real


@compiled
def _squared(vector: complex) -> float:
    return vector.real**2 + vector.imag**2


@compiled
def _narrowest_chords(ring: np.ndarray) -> list[tuple[float, float, int, int]]:
    """Each one's width and share, as in ``_Neck``, and its ends."""
    before = np.zeros(len(ring) + 1)  # the area swept up to each point
    for at in range(len(ring)):
        before[at + 1] = before[at] + _cross(ring[at], ring[at + 1 - len(ring)]) / 2
    area, spacing = before[-1], abs(ring[1] - ring[0]) + 1e-9
    stride = max(int(0.05 * math.sqrt(max(area, 0)) / spacing), -(-len(ring) // MOST_POINTS))
    points = ring[::stride]
    hollows = [
        stride * at
        for at, point in enumerate(points)
        if _cross(point - points[(at - 2) % len(points)], points[(at + 2) % len(points)] - point) < 0
    ]
    chords = []
    for place, first in enumerate(hollows):
        for second in hollows[place + 1 :]:
            part = before[second] - before[first] + _cross(ring[second], ring[first]) / 2
            smaller, square = min(part, area - part), _squared(ring[second] - ring[first])
            if smaller > LEAST_PART * area and square < WIDEST**2 * smaller:
                size = math.sqrt(smaller)
                width = math.sqrt(square) / size
                if smaller >= LEAST_WIDE_PART * area or width <= NARROW + stride * spacing / size:
                    chords.append((width, smaller, first, second))

    found: list[tuple[float, float, int, int]] = [(0.0, 0.0, 0, 0) for _ in range(0)]
    while chords and len(found) < TRIES:
        _, smaller, first, second = min(chords)
        one, other = _closest(ring, first, second, stride)
        if min(other - one, len(ring) - other + one) >= 4:
            found.append((abs(ring[one] - ring[other]) / math.sqrt(smaller), smaller / area, one, other))
        # The other chords across this neck cut off nearly the same part.
        twice_middle = ring[first] + ring[second]
        chords = [
            (gap, cut_off, start, end)
            for gap, cut_off, start, end in chords
            if _squared(ring[start] + ring[end] - twice_middle) >= 0.8**2 * smaller
        ]
    return found


@compiled
def _closest(ring: np.ndarray, first: int, second: int, stride: int) -> tuple[int, int]:
    """A neck's ends, among all points near the sampled ones."""
    least, ends = math.inf, (first, second)
    for near_first in range(first - stride, first + stride + 1):
        for near_second in range(second - stride, second + stride + 1):
            one, other = near_first % len(ring), near_second % len(ring)
            square = _squared(ring[one] - ring[other])
            if square < least:
                least, ends = square, (min(one, other), max(one, other))
    return ends


@rehearsal
def _without_necks() -> None:
    _necks(np.array([0, 1, 1j]))


def _cut(rings: list[np.ndarray]) -> tuple[dict[int, _Neck], np.ndarray]:
    """By index, the narrowest plain cut of each ring that has one; and the ``Contact`` that each ring's necks show."""
    necks = [(at, neck) for at, ring in enumerate(rings) for neck in _necks(ring)]
    contact = np.zeros(len(rings), np.int64)
    if not necks:
        return {}, contact
    places = np.array([neck.place for _, neck in necks]).repeat(2)
    pair = Parts.of(measure_rings([part for _, neck in necks for part in neck.parts]), places).in_pairs()
    narrow, wide = (np.array([neck.width < most for _, neck in necks]) for most in (NARROW, WIDE))
    large = np.array([neck.share > LEAST_WIDE_PART for _, neck in necks])
    outside = pair.outside.all(axis=1) & ~(pair.needle & ~pair.by_side).any(axis=1)
    two_leaves = (pair.two_ovals & (narrow | (wide & pair.by_side.any(axis=1)))) | (pair.two_leaves & narrow & large)
    # What is left may be more leaves, which later cuts will show.
    of_a_row = outside & ((narrow & pair.whole.any(axis=1)) | (wide & (pair.oval & pair.by_side).any(axis=1)))
    even = np.array([neck.share > EVEN_PART for _, neck in necks])
    likely = large & (wide | even) & pair.two_ovals
    likely |= outside & even & wide & pair.whole.all(axis=1)
    likely |= large & wide & outside & (pair.oval & pair.by_side).any(axis=1)
    possible = outside & even & narrow
    np.maximum.at(contact, [at for at, _ in necks], np.select([likely, possible], [Contact.LIKELY, Contact.POSSIBLE]))
    # Of a ring's cuts, the last in this order stands.
    order = np.lexsort((-np.arange(len(necks)), two_leaves))
    return dict(necks[row] for row in order[(two_leaves | of_a_row)[order]]), contact


def split_rings(
    rings: list[np.ndarray], shapes: Shapes, pixel: np.ndarray
) -> tuple[list[np.ndarray], Shapes, np.ndarray, np.ndarray]:
    """The rings with touching leaves cut apart, their shapes, the ring that each came from, and its ``Contact``."""
    contact = np.zeros(len(rings), np.int64)
    parts: dict[int, list[np.ndarray]] = defaultdict(list)
    places: dict[int, list[complex]] = defaultdict(list)
    along, across = deviations(shapes)
    one_oval = (shapes.inradius > OVAL * across) & (shapes.area > 0.9 * 4 * np.pi * along * across)
    necked = np.flatnonzero((shapes.solidity < NO_NECK) & (shapes.thickness > 3 * pixel) & ~one_oval)
    waiting = [(at, rings[at]) for at in necked.tolist()]
    while waiting:
        cuts, shown = _cut([ring for _, ring in waiting])
        for row, (at, ring) in enumerate(waiting):
            if ring is rings[at]:
                contact[at] = shown[row]
            if row in cuts:
                places[at].append(cuts[row].place)
            elif ring is not rings[at]:
                parts[at].append(ring)
        sources = [at for at, _ in waiting]
        waiting = [(sources[row], _closed(part)) for row, neck in cuts.items() for part in neck.parts]

    for at in [*parts]:
        own, cuts_at = measure_rings(parts[at]), np.array(places[at])
        kinds = Parts.of(own, own.centre)
        no_stalk = own.thickness > STALK * own.thickness.max()
        ruler = (own.length > 1.5 * own.length.min()) & own.is_rectangle
        blades = kinds.whole & (no_stalk | ruler)
        at_hubs = np.count_nonzero(np.abs(cuts_at - cuts_at[:, None]) < HUB * np.sqrt(own.area.min())) > len(cuts_at)
        plain = blades.all() and not at_hubs and (kinds.oval.all() or own.area.min() > 0.3 * own.area.max())
        if plain or (not at_hubs and blades.sum() > 1 and own.area[blades].sum() > 0.35 * own.area.sum()):
            contact[at] = Contact.LIKELY
        # Else the cuts went through a compound leaf or a heap.
        if not plain:
            del parts[at]
    source = np.repeat(np.arange(len(rings)), [len(parts.get(at, [ring])) for at, ring in enumerate(rings)])
    if parts:
        rings = [part for at, ring in enumerate(rings) for part in parts.get(at, [ring])]
        shapes = measure_rings(rings)
    return rings, shapes, source, contact[source]


def _closed(part: np.ndarray) -> np.ndarray:
    """With points along the cut, as far apart as the others."""
    step = np.abs(np.diff(part)).mean()
    return np.concatenate([part, np.linspace(part[-1], part[0], int(abs(part[0] - part[-1]) / step) + 2)[1:-1]])
