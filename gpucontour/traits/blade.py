"""The blade and its base: at the stalk, else in the notch of a cordate leaf, else at an end of its mirror line."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from gpucontour.specimens.shapes import contains, swept
from gpucontour.traits.axis import middle_of_end
from gpucontour.traits.curves import NO_POINTS, centroid_of, evenly, starting_at, thinned
from gpucontour.traits.ends import PARALLEL, Ends, narrow_ends
from gpucontour.traits.leaflets import is_compound
from gpucontour.traits.mirror import MIRROR_POINTS, end_of_mirror_line, is_mirror_line
from gpucontour.traits.notch import from_notch
from gpucontour.traits.stalk import is_strip, may_be_apex, odds_of_base
from gpucontour.traits.stipules import NARROW, without_stipules

# Log odds. A sure end goes before a basal sinus. A likely one is the base if it is slender or on the mirror line. A
# narrow blade may taper into a stub: there a possible end will do, if it leads those within OPPOSITE of halfway round.
BEYOND_DOUBT, SURE, LIKELY, POSSIBLE = 3.0, 1.0, 0.0, -4.0
LEAD, OPPOSITE = 1.0, 0.12
# An end with parallel sides that is this many times as long as wide needs lower odds.
PLAIN_LENGTH, PLAIN_ODDS = 1.5, -2.5
FAR_END = 0.75  # of the way from the centre to the farthest point
NARROW_BLADE = 0.29  # its area over its squared span
NEEDLE = 0.15  # its thickness over its span
# Lengths over widths: a shorter end is the blade's own, and a longer one that is as wide as the leaf is a needle's.
STUB, SLENDER = 0.8, 3.0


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
    doubtful = may_be_apex(ends, odds)[best]
    if doubtful or odds[best] < SURE:
        if blade := _past_stipules(ring, ends.span, holes):
            return blade
        if notched := from_notch(ring, ends.span, holes):
            return Blade(*notched, oriented=True)
    if not doubtful and _is_base(ring, ends, odds, best):
        return _at_end(ring, ends, best, holes)
    return _without_stalk(ring, end_of_mirror_line(ring, ends.tip), holes, oriented=False)


def _is_base(ring: np.ndarray, ends: Ends, odds: np.ndarray, best: int) -> bool:
    if odds[best] > BEYOND_DOUBT or (odds[best] > LIKELY and ends.slenderness[best] > SLENDER):
        return True
    if odds[best] > PLAIN_ODDS and ends.slenderness[best] > PLAIN_LENGTH and ends.parting[best] < PARALLEL:
        return True
    rays = ring - centroid_of(ring)
    ray = rays[ends.tip[best]]
    if swept(ring).sum() > NARROW_BLADE * ends.span**2 or abs(ray) < FAR_END * np.abs(rays).max():
        # A tooth or the tip of a lobe may look like a stub.
        return odds[best] > LIKELY and is_mirror_line(thinned(rays, MIRROR_POINTS), ray)
    opposite = np.abs((ends.tip - ends.tip[best]) % len(ring) / len(ring) - 0.5) < OPPOSITE
    to_lead = odds[opposite].max(initial=-np.inf) + LEAD
    return odds[best] > min(LIKELY, max(POSSIBLE, to_lead))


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
