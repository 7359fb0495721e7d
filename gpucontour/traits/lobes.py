"""Lobes: convex arcs between concave ones at a large window."""

from itertools import pairwise

import numpy as np

from gpucontour.specimens.shapes import TINY
from gpucontour.traits.curves import left_of
from gpucontour.traits.sinuses import Sinuses, concave_points, deepest_points, measure_sinuses

# Lengths are shares of the blade's size, the square root of its area.
HALF_WINDOW = 0.08
LEAST_HOLLOW = 0.08  # as a share of that
LEAST_DEPTH, SHORTEST_ARC = 0.055, 0.2
# In degrees. A wider sinus must be deeper, and the widest is no more than the shoulder of a drawn-out tip.
NARROW, WIDEST = 80, 150
# The Manual of Leaf Architecture asks for a quarter of the way to the midvein. Pressed lobes overlap, and hide some.
LEAST_INCISION = 0.2


def incision(sinuses: Sinuses, straightened: np.ndarray) -> np.ndarray:
    """How far each cuts in, as a share of the way to the axis, which is the positive real half-line."""
    bottom = straightened[sinuses.bottom]
    to_axis = np.abs(bottom - np.maximum(bottom.real, 0))
    return sinuses.depth / (np.abs(sinuses.depth) + to_axis + TINY)


def deep_sinuses(margin: np.ndarray, size: float, straightened: np.ndarray | None = None) -> Sinuses:
    """The sinuses that could part two lobes. Given the margin along its axis, only those that cut in far enough."""
    half_window = max(round(HALF_WINDOW * size), 2)
    bottom, settled = concave_points(margin, half_window, LEAST_HOLLOW * half_window), False
    while True:
        sinuses = measure_sinuses(margin, bottom)
        if settled or not len(bottom):
            return sinuses
        narrowness = np.clip((WIDEST - sinuses.opening) / (WIDEST - NARROW), 0.01, 1)
        strength = narrowness * sinuses.depth / (LEAST_DEPTH * size)
        if straightened is not None:
            strength = np.minimum(strength, incision(sinuses, straightened) / LEAST_INCISION)
        # The weakest go first, since a sinus deepens as the teeth beside it stop bounding it.
        beside = np.concatenate([[np.inf], strength, [np.inf]])
        weak = (strength < 1) & (strength <= beside[:-2]) & (strength < beside[2:])
        bottom, settled = np.unique(deepest_points(margin, sinuses)[~weak]), not weak.any()


def without_basal_corners(margin: np.ndarray, size: float, sinuses: Sinuses) -> Sinuses:
    """Less those in the angle between the stalk and a cordate base, which have no lobe on the base's side."""
    kept = np.minimum(sinuses.bottom, len(margin) - sinuses.bottom) > SHORTEST_ARC * size
    return sinuses[kept]


def is_lobed(sinuses: Sinuses, apex: int, size: float) -> bool:
    """Sinuses on one side alone are bites, tears or the inside of a curve. One at the apex parts two lobes."""
    near = HALF_WINDOW * size
    return bool((sinuses.bottom < apex + near).any() and (sinuses.bottom > apex - near).any())


def lobe_tips(margin: np.ndarray, sinuses: Sinuses) -> np.ndarray:
    """The index of each arc's point that stands out farthest from its chord."""
    arcs = pairwise([0, *sinuses.bottom.tolist(), len(margin) - 1])
    heights = ((first, left_of(margin[last] - margin[first], margin[first : last + 1])) for first, last in arcs)
    return np.array([first + height.argmax() for first, height in heights], np.intp)
