"""The stalk: of a leaf's narrow ends, the one whose sides run parallel and then flare into the blade."""

from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.records import Rows
from gpucontour.traits.curves import amplitude, peaks_of_runs, starting_at

# How far to either side of a tip the outline is followed, in lengths of the leaf.
WALKS = np.concatenate([np.arange(1, 40) * 0.004, 0.16 + np.arange(75) * 0.012])
# One side of a bent stalk is longer, and its tip may be a corner of the cut: the sides are paired at these shifts.
SHIFTS = np.linspace(-1, 1, 9)
MOST_ENDS = 12
FLARE = 1.7


@dataclass(frozen=True)
class Ends(Rows):
    """A row for each narrow end of a ring. Lengths are in lengths of the leaf."""

    tip: np.ndarray  # indices of the ring, which may lie beyond it and wrap
    first: np.ndarray  # where it joins the rest, on the side that leads to the tip
    last: np.ndarray
    length: np.ndarray
    width: np.ndarray
    widths: np.ndarray  # (ends, WALKS)


def narrow_ends(ring: np.ndarray, size: float) -> Ends:
    """``size`` is the leaf's length, in steps of the ring."""
    window = max(round(0.025 * size), 2)
    bulge = amplitude(ring, window) / window
    top = int(bulge.argmin())
    tips = (peaks_of_runs(starting_at(bulge, top), min(0.3, 0.6 * bulge.max())) + top) % len(ring)
    tips = tips[np.argsort(-bulge[tips])[:MOST_ENDS]]
    walks = WALKS[WALKS * size < 0.45 * len(ring)] * size
    shifts = np.rint(np.minimum(0.4 * walks, 0.008 * size + 0.04 * walks)[:, None] * SHIFTS).astype(np.intp)
    steps = np.ceil(walks).astype(np.intp)
    middles = tips[:, None, None] + shifts
    chords = np.abs(ring.take(middles + steps[:, None], mode="wrap") - ring.take(middles - steps[:, None], mode="wrap"))
    widths, each, order = chords.min(axis=2), np.arange(len(tips)), np.arange(len(walks))

    # The cut end may be swollen, so a stalk's width is the least beyond its rounded tip.
    rounded = widths > 1.3 * walks
    past_tip = np.maximum.accumulate(~rounded & (order >= 2), axis=1)
    narrowest = np.minimum.accumulate(np.where(past_tip, widths, np.inf), axis=1)
    in_blade = widths > np.maximum(3 * narrowest, 0.09 * size)
    in_blade[:, -1] = True
    entry = in_blade.argmax(axis=1)
    width = np.minimum(narrowest[each, entry], size)
    slim = (widths < FLARE * width[:, None] + 1.5) & (order < entry[:, None]) & past_tip
    joint = (slim * order).max(axis=1)
    middle = middles[each, joint, chords[each, joint].argmin(axis=1)]
    length = np.maximum(steps[joint] - width / 2, 0) * slim.any(axis=1)
    return Ends(tips, middle - steps[joint], middle + steps[joint], length / size, width / size, widths / size)


def stalk_evidence(ends: Ends) -> np.ndarray:
    return np.log((ends.length + 0.005) / (ends.width + 0.005))
