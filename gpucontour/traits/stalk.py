"""The stalk: of a leaf's narrow ends, the one that is blunt, runs on with parallel sides and flares into the blade."""

from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.records import Rows
from gpucontour.specimens.shapes import swept
from gpucontour.traits.curves import amplitude, centroid_of, peaks_of_runs, starting_at

# Lengths are shares of the leaf's span. The outline is followed this far to either side of a tip.
WALKS = np.concatenate([np.arange(1, 40) * 0.004, 0.16 + np.arange(75) * 0.012])
# One side of a bent stalk is longer, and its tip may be a corner of the cut, so the sides are paired at several shifts.
SHIFTS = np.linspace(-1, 1, 9)
TIP_WINDOW = 0.02
MOST_ENDS = 32
# No stalk is wider than this, but for a swelling at its free end that is this long.
WIDEST, SWELLING = 0.12, 0.06
# A stalk joins the blade where it has become this many times as wide as its waist.
FLARE = 1.6
# As a share of four times the area over the perimeter, of which a strip's width is half.
STRIP = 0.38
# Keeps the logarithm of a length finite, and small lengths alike.
SOFTENING = 0.003
# A logistic regression, fitted to the narrow ends of ImageCLEF 2011's training scans at two resolutions.
PRIOR = 9.78
LOG_WEIGHTS = {
    "length_to_waist": 3.74,
    "width_at_tip": 7.84,
    "width_halfway": -6.42,
    "width_near_tip": -2.58,
    "width_past_joint": 5.05,
}
REACH_WEIGHT, RIVAL_WEIGHT = 17.6, -1.29


@dataclass(frozen=True)
class Ends(Rows):
    """A row for each narrow end of a ring. Places are indices that may lie beyond the ring, and wrap."""

    tip: np.ndarray
    first: np.ndarray  # where it joins the rest, on the side that leads to the tip
    last: np.ndarray
    slenderness: np.ndarray  # its length over its width
    is_strip: np.ndarray  # whether it is about as wide as the rest of the leaf
    odds: np.ndarray  # the log odds that it is the stalk


def narrow_ends(ring: np.ndarray, span: float) -> Ends:
    """Of a ring with steps of 1, whose farthest points are ``span`` apart."""
    tips = _tips(ring, span)
    walks = WALKS[WALKS * span < 0.45 * len(ring)] * span
    steps, each, order = np.ceil(walks).astype(np.intp), np.arange(len(tips)), np.arange(len(walks))
    leeway = np.minimum(0.4 * walks, 0.008 * span + 0.04 * walks)
    middles = tips[:, None, None] + np.rint(leeway[:, None] * SHIFTS).astype(np.intp)
    chords = np.abs(ring.take(middles + steps[:, None], mode="wrap") - ring.take(middles - steps[:, None], mode="wrap"))
    walked, widths = steps / span, chords.min(axis=2) / span
    lengths = np.maximum(walked - widths / 2, 0)

    thickness = 4 * swept(ring).sum() / len(ring) / span
    in_blade = (widths > min(WIDEST, 0.75 * thickness)) & (walked > SWELLING)
    in_blade[:, -1] = True
    before_blade = order < in_blade.argmax(axis=1)[:, None]
    waist = (before_blade * lengths / (widths + 0.01) ** 1.5).argmax(axis=1)
    # The bridge over a gap in a pale stalk has no width.
    width = np.maximum(widths[each, waist], 2 * SOFTENING)
    joint = (order * (before_blade & (widths < FLARE * width[:, None] + 1 / span))).max(axis=1)
    middle = middles[each, joint, chords[each, joint].argmin(axis=1)]
    first, last = middle - steps[joint], middle + steps[joint]

    def width_at(walk: np.ndarray | float) -> np.ndarray:
        return widths[each, np.searchsorted(walked[:-1], walk)]

    signs = {
        "length_to_waist": lengths[each, waist],
        "width_at_tip": width_at(0.012),
        "width_halfway": width_at(walked[joint] / 2),
        "width_near_tip": width_at(0.08),
        "width_past_joint": width_at(walked[joint] + 0.05),
    }
    centre, foot = centroid_of(ring), (ring.take(first, mode="wrap") + ring.take(last, mode="wrap")) / 2
    reach = (np.abs(ring[tips] - centre) + np.abs(foot - centre)) / span
    odds = PRIOR + REACH_WEIGHT * reach + RIVAL_WEIGHT * np.log(len(tips))
    odds += sum(weight * np.log(signs[name] + SOFTENING) for name, weight in LOG_WEIGHTS.items())
    return Ends(tips, first, last, lengths[each, joint] / width, widths[each, joint // 2] > STRIP * thickness, odds)


def _tips(ring: np.ndarray, span: float) -> np.ndarray:
    """The sharpest points of the convex arcs. The larger window keeps a blunt stalk ahead of sharp teeth."""
    window = max(round(TIP_WINDOW * span), 2)
    bulge = (amplitude(ring, window) + amplitude(ring, 3 * window) / 3) / (2 * window)
    seam = int(bulge.argmin())
    tips = (peaks_of_runs(starting_at(bulge, seam), min(0.25, 0.6 * bulge.max())) + seam) % len(ring)
    return tips[np.argsort(-bulge[tips])[:MOST_ENDS]]
