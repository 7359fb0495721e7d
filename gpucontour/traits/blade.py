"""The blade and its base: at the stalk, else in the notch of a cordate leaf, else at an end of its mirror line."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from gpucontour.specimens.shapes import contains, swept
from gpucontour.traits.axis import apex_of, middle_of_end
from gpucontour.traits.curves import (
    NO_POINTS,
    amplitude,
    bridged,
    centroid_of,
    evenly,
    squared_distances,
    starting_at,
    thinned,
)
from gpucontour.traits.ends import Ends, narrow_ends
from gpucontour.traits.leaflets import is_compound
from gpucontour.traits.lobes import deep_sinuses
from gpucontour.traits.stalk import is_strip, odds_of_base
from gpucontour.traits.stipules import NARROW, without_stipules

# Log odds. A sure end is the base, and a likely one if the leaf has no basal sinus. A narrow blade may taper into a
# stub of a stalk: there a possible end will do, if it leads those within OPPOSITE of halfway round the ring.
SURE, LIKELY, POSSIBLE, LEAD, OPPOSITE = 1.0, 0.0, -4.0, 1.0, 0.12
FAR_END = 0.75  # of the way from the centre to the farthest point
# Thicknesses, as shares of the span.
NARROW_BLADE, NEEDLE = 0.5, 0.15
# Lengths over widths: a shorter end is the blade's own, and a longer one that is as wide as the leaf is a needle's.
STUB, SLENDER = 0.8, 3.0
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
    holes: Sequence[np.ndarray]
    oriented: bool  # if not, the margin starts at one end of the axis, which may be the apex
    stalk: np.ndarray = field(default_factory=NO_POINTS.copy)  # its middle line, from the base
    stalk_width: float = 0  # at the base


def find_blade(ring: np.ndarray, holes: Sequence[np.ndarray]) -> Blade:
    """Of a ring with steps of 1, and its holes, the largest first."""
    ends = narrow_ends(ring)
    odds = odds_of_base(ring, ends)
    best = int(odds.argmax())
    if ends.thickness < NEEDLE and ends.slenderness[best] > SLENDER and is_strip(ends)[best]:
        return _without_stalk(ring, ends.tip[best], holes, oriented=False)
    if odds[best] < SURE and (found := _past_stipules(ring, ends.span, holes) or _at_notch(ring, ends.span, holes)):
        return found
    opposite = np.abs((ends.tip - ends.tip[best]) % len(ring) / len(ring) - 0.5) < OPPOSITE
    leads = odds[best] > max(POSSIBLE, odds[opposite].max(initial=-np.inf) + LEAD)
    radius = np.abs(ring - centroid_of(ring))
    is_far_end = radius[ends.tip[best]] > FAR_END * radius.max()
    if odds[best] > LIKELY or (leads and is_far_end and ends.thickness < NARROW_BLADE):
        return _at_end(ring, ends, best, holes)
    return _without_stalk(ring, _end_of_mirror_line(ring, ends), holes, oriented=False)


def _without_stalk(ring: np.ndarray, tip: int, holes: Sequence[np.ndarray], *, oriented: bool) -> Blade:
    return Blade(starting_at(ring, middle_of_end(ring, tip, swept(ring).sum())), holes, oriented)


def _at_end(ring: np.ndarray, ends: Ends, at: int, holes: Sequence[np.ndarray]) -> Blade:
    if ends.slenderness[at] < STUB or is_strip(ends)[at]:
        return _without_stalk(ring, ends.tip[at], holes, oriented=True)
    sides = ring.take(np.arange(ends.first[at], ends.last[at] + 1), mode="wrap")
    stalk = (sides + sides[::-1])[: len(sides) // 2 + 1] / 2
    # In a narrow basal sinus, the sides turn back along the stalk before they part.
    back = int(np.abs(stalk[: len(stalk) // 2] - stalk[len(stalk) // 2]).argmax())
    sides, stalk = sides[back : len(sides) - back], stalk[back:]
    rest = starting_at(ring, (ends.last[at] - back) % len(ring))[: len(ring) - len(sides) + 2]
    margin = evenly(np.concatenate([stalk[:1], rest]), 1)
    in_stalk = contains(thinned(sides, 512), np.array([hole[0] for hole in holes], complex))
    return Blade(margin, list(compress(holes, ~in_stalk)), True, stalk, abs(sides[-1] - sides[0]))


def _past_stipules(ring: np.ndarray, span: float, holes: Sequence[np.ndarray]) -> Blade | None:
    if not (trimmed := without_stipules(ring, span)):
        return None
    rest, cut = trimmed
    ends = narrow_ends(rest)
    odds = odds_of_base(rest, ends)
    best = int(odds.argmax())
    if odds[best] < SURE or ends.slenderness[best] < STUB or abs(rest[ends.tip[best]] - cut) > NARROW * span:
        return None
    blade = _at_end(rest, ends, best, [hole for hole in holes if contains(rest, hole[:1])])
    # On a compound leaf, that was a leaflet.
    return None if is_compound(blade.margin, blade.holes) else blade


def _lopsidedness(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each line through 0, how far the mirrored points lie from the points, as a root mean square."""
    mirrored = points.conj() * np.exp(2j * np.angle(directions))[:, None]
    gaps = squared_distances(points, mirrored.ravel()).min(axis=0).reshape(mirrored.shape)
    return np.sqrt(np.abs(gaps.mean(axis=1)))


def _at_notch(ring: np.ndarray, span: float, holes: Sequence[np.ndarray]) -> Blade | None:
    """The blade whose base is the sinus on its mirror line. Overlapping basal lobes close that sinus to a hole."""
    area, centre = swept(ring).sum(), centroid_of(ring)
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
    if is_compound(ring, holes):
        return None
    if best < len(notches):
        return Blade(starting_at(ring, notches[best]), holes, oriented=True)
    slit = slits[best - len(notches)]
    opened = bridged([ring, slit])
    margin = evenly(starting_at(opened, int(np.abs(opened - bases[best]).argmin())), 1)
    return Blade(margin, [hole for hole in holes if hole is not slit], oriented=True)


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
