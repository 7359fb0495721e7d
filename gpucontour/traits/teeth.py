"""Teeth: convex arcs between concave ones at a small window. Each has its sinus on the side toward the apex."""

from dataclasses import dataclass

import numpy as np

from gpucontour.traits.curves import amplitude
from gpucontour.traits.sinuses import Sinuses, concave_points, measure_sinuses

# Lengths are shares of the blade's size, the square root of its area, with a floor in steps of the margin.
HALF_WINDOW, LEAST_HALF_WINDOW = 0.01, 3
LEAST_DEPTH, NOISE = 0.002, 0.4
# A window this many times larger finds the shallow bays between spines, which must be deeper by as much.
COARSE = 3
# Amplitudes as shares of the half-window, and how many half-windows a tip may be from its sinus.
LEAST_HOLLOW, LEAST_BULGE, REACH = 0.05, 0.1, 5
# A tooth that is this deep may be rounded, and convex at the larger window alone.
ROUNDED_DEPTH = 0.006
# Small teeth count only in rows with no wider gap, and if there are many: an entire margin has its nicks too.
ROW, WIDEST_GAP, MANY = 4, 0.25, 8
# Teeth this deep and pointed count wherever they stand, if there are a few.
PLAIN_DEPTH, PLAIN_BULGE, FEW = 0.012, 0.15, 4
# Ripples are lower, in steps, and open wider, in degrees. Their bottoms lie nearer to halfway between the tips, and
# the logarithms of neighbouring spacings differ by more.
RIPPLE, BLUNT, LEAN, UNEVEN = 1.4, 152, 0.05, 0.35


@dataclass(frozen=True)
class Teeth:
    tips: np.ndarray  # indices of the margin, in order
    heights: np.ndarray


def find_teeth(margin: np.ndarray, size: float, apex: int, taken: np.ndarray, lobes: np.ndarray) -> Teeth:
    """On a margin with steps of 1 from the base, less the sorted sinuses that are ``taken`` and the ``lobes``' tips."""
    half_window = max(round(HALF_WINDOW * size), LEAST_HALF_WINDOW)
    fine = _sinuses(margin, half_window, max(LEAST_DEPTH * size, NOISE))
    coarse = _sinuses(margin, COARSE * half_window, max(COARSE * LEAST_DEPTH * size, NOISE))
    bottom = np.union1d(fine.bottom, coarse.bottom[~coarse.spans(fine.bottom)])
    if len(bottom) < FEW:
        return Teeth(bottom[:0], np.zeros(0))
    # With the noise between them gone, sinuses reach to the tips of large teeth too.
    sinuses = measure_sinuses(margin, bottom, WIDEST_GAP * size)
    sinuses = sinuses[~sinuses.spans(taken)]
    tips, first = np.unique(np.where(sinuses.bottom < apex, sinuses.before, sinuses.after), return_index=True)
    sinuses = sinuses[first]
    bulge, broad_bulge = (amplitude(margin, own)[tips] / own for own in (half_window, COARSE * half_window))
    bulge = np.maximum(bulge, broad_bulge * (sinuses.depth > ROUNDED_DEPTH * size))
    apart = np.abs(tips[:, None] - np.append(lobes, [0, len(margin)])).min(axis=1) > 2 * half_window
    convex = (bulge > LEAST_BULGE) & apart
    tips, sinuses, bulge = tips[convex], sinuses[convex], bulge[convex]

    row = (np.diff(tips, prepend=0) > WIDEST_GAP * size).cumsum()
    in_row = np.bincount(row)[row] >= ROW
    if in_row.sum() < MANY or _are_ripples(tips[in_row], sinuses[in_row]):
        in_row[:] = False
    plain = (sinuses.depth > max(PLAIN_DEPTH * size, 1)) & (bulge > PLAIN_BULGE)
    counted = in_row | (plain & (plain.sum() >= FEW))
    return Teeth(tips[counted], sinuses.depth[counted])


def _are_ripples(tips: np.ndarray, sinuses: Sinuses) -> bool:
    """Whether they are low and blunt, lean neither way and are unevenly spaced, as noise in an outline is."""
    if np.median(sinuses.opening) < BLUNT or np.median(sinuses.depth) > RIPPLE:
        return False
    lean = np.mean(np.abs(tips - sinuses.bottom) / (sinuses.after - sinuses.before)) - 0.5
    log_spacings = np.log(np.diff(tips))
    return bool(abs(lean) < LEAN and np.median(np.abs(np.diff(log_spacings))) > UNEVEN)


def _sinuses(margin: np.ndarray, half_window: int, least_depth: float) -> Sinuses:
    bottom = concave_points(margin, half_window, LEAST_HOLLOW * half_window)
    sinuses = measure_sinuses(margin, bottom, REACH * half_window)
    return sinuses[sinuses.depth > least_depth]
