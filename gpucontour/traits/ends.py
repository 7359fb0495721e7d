"""A ring's narrow ends: from each tip, its two sides are followed until they flare into the rest."""

from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.shapes import TINY, swept
from gpucontour.traits.curves import amplitude, peaks_of_runs, span_of, starting_at

# Lengths are shares of the leaf's span. The outline is followed this far to either side of a tip.
WALKS = np.concatenate([np.arange(1, 40) * 0.004, 0.16 + np.arange(75) * 0.012])
# One side of a bent stalk is longer, and its tip may be a corner of the cut, so the sides are paired at several shifts.
SHIFTS = np.linspace(-1, 1, 9)
TIP_WINDOW, TIP_BULGE, MOST_ENDS = 0.02, 0.25, 32
# No stalk is wider than this, but for a swelling at its free end that is this long.
WIDEST, SWELLING = 0.12, 0.06
# Nor is it thinner, though the bridge over a gap in a pale one has no width.
THINNEST = 0.006
# A stalk joins the blade where it has become this many times as wide as its waist. It may thicken on the way, if its
# sides then part by no more than PARALLEL of their length over a STRETCH.
FLARE, PARALLEL, STRETCH = 1.6, 0.12, 0.024


@dataclass(frozen=True)
class Ends:
    """An entry for each end. Places are indices that may lie beyond the ring; lengths are shares of its span."""

    span: float
    thickness: float  # four times the area over the perimeter: a disc's diameter, and twice a strip's width
    tip: np.ndarray
    first: np.ndarray  # the joint with the rest, on the side that leads to the tip
    last: np.ndarray
    walk: np.ndarray  # from the tip to the joint
    slenderness: np.ndarray  # its length over the width of its waist
    walks: np.ndarray  # (walks,)
    widths: np.ndarray  # (ends, walks)

    def width_at(self, walk: np.ndarray | float) -> np.ndarray:
        return self.widths[np.arange(len(self.tip)), np.searchsorted(self.walks[:-1], walk)]

    @property
    def parting(self) -> np.ndarray:
        """How fast the sides part in the middle of each end: 0 if they are parallel."""
        return (self.width_at(0.7 * self.walk) - self.width_at(0.35 * self.walk)) / (0.35 * self.walk)


def narrow_ends(ring: np.ndarray) -> Ends:
    """Of a ring with steps of 1. There is at least one."""
    span = span_of(ring)
    tips, thickness = _tips(ring, span), 4 * swept(ring).sum() / len(ring) / span
    steps = np.ceil(WALKS[WALKS * span < 0.45 * len(ring)] * span).astype(np.intp)
    leeway = np.minimum(0.4 * steps, 0.008 * span + 0.04 * steps)
    middles = tips[:, None, None] + np.rint(SHIFTS[:, None] * leeway).astype(np.intp)
    chords = np.abs(ring.take(middles + steps, mode="wrap") - ring.take(middles - steps, mode="wrap"))
    walks, widths, each = steps / span, chords.min(axis=1) / span, np.arange(len(tips))

    joint, slenderness = _joints(walks, widths, min(WIDEST, 0.75 * thickness), 1 / span)
    middle = middles[each, chords[each, :, joint].argmin(axis=1), joint]
    first, last = middle - steps[joint], middle + steps[joint]
    return Ends(span, thickness, tips, first, last, walks[joint], slenderness, walks, widths)


def _tips(ring: np.ndarray, span: float) -> np.ndarray:
    """The sharpest points of the convex arcs. The larger window keeps a blunt stalk ahead of sharp teeth."""
    window = max(round(TIP_WINDOW * span), 2)
    bulge = (amplitude(ring, window) + amplitude(ring, 3 * window) / 3) / (2 * window)
    seam = int(bulge.argmin())
    floor = min(TIP_BULGE, bulge.max() - 0.4 * abs(bulge.max()) - TINY)
    tips = (peaks_of_runs(starting_at(bulge, seam), floor) + seam) % len(ring)
    return tips[np.argsort(-bulge[tips])[:MOST_ENDS]]


def _joints(walks: np.ndarray, widths: np.ndarray, widest: float, pixel: float) -> tuple[np.ndarray, np.ndarray]:
    """For each end, the walk that comes to its joint, and its slenderness."""
    each, order = np.arange(len(widths)), np.arange(len(walks))
    in_blade = (widths > widest) & (walks > SWELLING)
    in_blade[:, -1] = True
    before_blade = order < in_blade.argmax(axis=1)[:, None]
    lengths = np.maximum(walks - widths / 2, 0)
    # Thin counts for more than long, so that the waist stays out of a blade that tapers into its stalk.
    thinness = before_blade * lengths / (widths + 0.01) ** 1.5
    waist = np.maximum(widths[each, thinness.argmax(axis=1)], THINNEST)

    def last_under(width: np.ndarray) -> np.ndarray:
        return (order * (before_blade & (widths < width[:, None] + pixel))).max(axis=1)

    ahead = np.searchsorted(walks[:-1], walks + STRETCH)
    parallel = (widths[:, ahead] - widths < PARALLEL * (walks[ahead] - walks)) & before_blade[:, ahead]
    thickened = parallel & (order > last_under(FLARE * waist)[:, None]) & (widths < 3 * waist[:, None])
    joint = last_under(np.maximum(FLARE * waist, FLARE**0.5 * (widths * thickened).max(axis=1)))
    return joint, lengths[each, joint] / waist
