"""Teeth: convex arcs between concave ones at a small window. Each has its sinus on the side toward the apex."""

from dataclasses import dataclass

import numpy as np

from gpucontour.traits.curves import amplitude
from gpucontour.traits.sinuses import Sinuses, concave_points, measure_sinuses

# Lengths are shares of the blade's size, the square root of its area, with a floor in steps of the margin.
HALF_WINDOW, LEAST_HALF_WINDOW = 0.01, 3
LEAST_DEPTH, NOISE = 0.0025, 0.4
# A window this many times larger finds the shallow bays between spines, which must be deeper by as much.
COARSE = 3
# Amplitudes as shares of the half-window, and how many half-windows a tip may be from its sinus.
LEAST_HOLLOW, LEAST_BULGE, REACH = 0.05, 0.1, 5
# Small teeth count only in a row of so many, with no wider gap: an entire margin has its nicks and waves too.
ROW, WIDEST_GAP = 4, 0.25
# Teeth this deep and pointed count wherever they stand, if there are a few.
PLAIN_DEPTH, PLAIN_BULGE, FEW = 0.012, 0.15, 3


@dataclass(frozen=True)
class Teeth:
    tips: np.ndarray  # indices of the margin, in order
    heights: np.ndarray


def find_teeth(margin: np.ndarray, size: float, apex: int, between_lobes: np.ndarray) -> Teeth:
    """On a margin with steps of 1 from the base. ``between_lobes`` are the sorted indices of sinuses that are taken."""
    half_window = max(round(HALF_WINDOW * size), LEAST_HALF_WINDOW)
    fine = _sinuses(margin, half_window, max(LEAST_DEPTH * size, NOISE))
    coarse = _sinuses(margin, COARSE * half_window, max(COARSE * LEAST_DEPTH * size, NOISE))
    sinuses = Sinuses.joined([fine, coarse[~_spans(coarse, fine.bottom)]])
    sinuses = sinuses[~_spans(sinuses, between_lobes)]
    tips, first = np.unique(np.where(sinuses.bottom < apex, sinuses.before, sinuses.after), return_index=True)
    bulge = amplitude(margin, half_window)[tips] / half_window
    convex = bulge > LEAST_BULGE
    tips, heights, bulge = tips[convex], sinuses.depth[first][convex], bulge[convex]

    row = (np.diff(tips, prepend=0) > WIDEST_GAP * size).cumsum()
    plain = (heights > max(PLAIN_DEPTH * size, 1)) & (bulge > PLAIN_BULGE)
    counted = (np.bincount(row)[row] >= ROW) | (plain & (plain.sum() >= FEW))
    return Teeth(tips[counted], heights[counted])


def _sinuses(margin: np.ndarray, half_window: int, least_depth: float) -> Sinuses:
    bottom = concave_points(margin, half_window, LEAST_HOLLOW * half_window)
    sinuses = measure_sinuses(margin, bottom, REACH * half_window)
    return sinuses[sinuses.depth > least_depth]


def _spans(sinuses: Sinuses, places: np.ndarray) -> np.ndarray:
    """Whether one of the sorted places lies between each one's tips."""
    return np.searchsorted(places, sinuses.before) < np.searchsorted(places, sinuses.after)
