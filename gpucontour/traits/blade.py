"""The blade and its base: at the stalk, else in the notch of a cordate leaf, else at an end of its mirror line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.shapes import swept
from gpucontour.traits.axis import apex_of
from gpucontour.traits.curves import (
    NO_POINTS,
    amplitude,
    bridged,
    centroid_of,
    evenly,
    span_of,
    squared_distances,
    starting_at,
    thinned,
)
from gpucontour.traits.lobes import deep_sinuses
from gpucontour.traits.stalk import Ends, narrow_ends

# Log odds: above the first an end is the stalk, and above the second it is the base if nothing speaks against it.
SURE, LIKELY, LEAD = 1.0, -1.0, 1.0
# Lengths over widths: a shorter end is the blade's own, and a longer one that is as wide as the leaf is a needle's.
STUB, NEEDLE = 0.8, 3.0
MIRROR_POINTS = 160
MOST_NOTCHES = 8
# From here on, lengths are shares of the square root of the area.
# A leaf with a longer span has no basal sinus that is open, or that is closed to a hole.
SLENDER_WITH_NOTCH, SLENDER_WITH_SLIT = 2.1, 1.65
SHORTEST_GAP = 0.08
LOPSIDED = 0.07
PLACE_WEIGHT, NEAR_CENTRE = 0.1, 0.22
# A sinus that ends farther from the centre is the base only if no other is nearly as deep.
DEEP_NOTCH = 0.4
# As a share of the farthest point's: opposite a bite in the side of a leaf, the margin reaches less far.
APEX_REACH = 0.75


@dataclass(frozen=True)
class Blade:
    margin: np.ndarray  # a ring with steps of about 1, from the base
    stalk: np.ndarray  # its middle line, from the base
    holes: Sequence[np.ndarray]
    oriented: bool  # if not, the margin starts at one end of the axis, which may be the apex


def find_blade(ring: np.ndarray, holes: Sequence[np.ndarray]) -> Blade:
    """Of a ring with steps of 1, and its holes, the largest first."""
    ends = narrow_ends(ring, span_of(ring))
    best = int(ends.odds.argmax())
    if ends.is_strip[best] and ends.slenderness[best] > NEEDLE:
        return Blade(starting_at(ring, ends.tip[best]), NO_POINTS, holes, oriented=False)
    odds, rival = ends.odds[best], np.delete(ends.odds, best).max(initial=-np.inf)
    if odds < SURE and (notched := _at_notch(ring, holes)):
        return notched
    if odds < LIKELY or (odds < SURE and odds < rival + LEAD):
        return Blade(starting_at(ring, _end_of_mirror_line(ring, ends)), NO_POINTS, holes, oriented=False)
    first, last = int(ends.first[best]), int(ends.last[best])
    if ends.slenderness[best] < STUB or ends.is_strip[best]:
        return Blade(starting_at(ring, ends.tip[best]), NO_POINTS, holes, oriented=True)
    sides = ring.take(np.arange(first, last + 1), mode="wrap")
    stalk = (sides + sides[::-1])[: len(sides) // 2 + 1] / 2
    rest = starting_at(ring, last % len(ring))[: len(ring) - len(sides) + 2]
    return Blade(evenly(np.concatenate([stalk[:1], rest]), 1), stalk, holes, oriented=True)


def _lopsidedness(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each line through 0, how far the mirrored points lie from the points, as a root mean square."""
    mirrored = points.conj() * np.exp(2j * np.angle(directions))[:, None]
    gaps = squared_distances(points, mirrored.ravel()).min(axis=0).reshape(mirrored.shape)
    return np.sqrt(np.abs(gaps.mean(axis=1)))


def _at_notch(ring: np.ndarray, holes: Sequence[np.ndarray]) -> Blade | None:
    """The blade whose base is the sinus on its mirror line. Overlapping basal lobes close that sinus to a hole."""
    area, centre, span = swept(ring).sum(), centroid_of(ring), span_of(ring)
    size = area**0.5
    if span > SLENDER_WITH_NOTCH * size:
        return None
    ring = starting_at(ring, int(np.abs(ring - centre).argmax()))
    radius = np.abs(ring - centre)
    sinuses = deep_sinuses(ring, size)
    sinuses = sinuses[np.argsort(-sinuses.depth)[:MOST_NOTCHES]]
    notches = [first + radius[first:last].argmin() for first, last in zip(sinuses.before, sinuses.after, strict=True)]
    gaps = [hole for hole in holes[:MOST_NOTCHES] if len(hole) > SHORTEST_GAP * size]
    slits = [gap for gap in gaps if span < SLENDER_WITH_SLIT * size and _points_at(gap, centre)]
    bases = np.array([*ring[notches], *(slit[np.abs(slit - centre).argmin()] for slit in slits)], complex)
    if not len(bases):
        return None

    stride = len(ring) // (4 * MIRROR_POINTS) + 1
    coarse = ring[::stride] / stride
    apexes = stride * coarse[[apex_of(coarse, base / stride, area / stride**2, centre / stride) for base in bases]]
    points = np.concatenate([own[:: len(ring) // MIRROR_POINTS + 1] for own in (ring, *gaps)])
    error = _lopsidedness(points - centre, apexes - bases) / size
    # The basal sinus comes near the centre, and the apex opposite it lies far out.
    inward, outward = np.abs(bases - centre), np.abs(apexes - centre)
    best = int((error + PLACE_WEIGHT * (np.maximum(inward / size, NEAR_CENTRE) - outward / size)).argmin())
    rivals = np.delete(sinuses.depth, best).max(initial=0) if best < len(sinuses) else 0
    stands_out = inward[best] < DEEP_NOTCH * size or (best < len(sinuses) and sinuses.depth[best] > 1.5 * rivals)
    if error[best] > LOPSIDED or outward[best] < APEX_REACH * radius.max() or not stands_out:
        return None
    if best < len(notches):
        return Blade(starting_at(ring, notches[best]), NO_POINTS, holes, oriented=True)
    slit = slits[best - len(notches)]
    opened = bridged([ring, slit])
    margin = evenly(starting_at(opened, int(np.abs(opened - bases[best]).argmin())), 1)
    return Blade(margin, NO_POINTS, [hole for hole in holes if hole is not slit], oriented=True)


def _points_at(hole: np.ndarray, centre: complex) -> bool:
    radial = hole * np.conj(hole.mean() - centre)
    return bool(np.ptp(radial.real) > 1.2 * np.ptp(radial.imag))


def _end_of_mirror_line(ring: np.ndarray, ends: Ends) -> int:
    """The blunter end of the longest line from a tip that mirrors the ring well."""
    area, centre = swept(ring).sum(), centroid_of(ring)
    tips = ring[ends.tip]
    error = _lopsidedness(thinned(ring, MIRROR_POINTS) - centre, tips - centre)
    tip = int(ends.tip[(error - 0.3 * np.abs(tips - centre)).argmin()])
    other = apex_of(ring, ring[tip], area, centre)
    bulge = amplitude(ring, len(ring) // 12)
    return tip if bulge[tip] < bulge[other] else other
