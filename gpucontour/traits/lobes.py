"""Lobes: convex arcs between concave ones at a large window."""

from itertools import pairwise

import numpy as np

from gpucontour.specimens.shapes import TINY
from gpucontour.traits.curves import left_of
from gpucontour.traits.sinuses import Sinuses, concave_points, deepened_sinuses

# Lengths are shares of the blade's size, the square root of its area.
HALF_WINDOW = 0.08
LEAST_HOLLOW = 0.08  # as a share of that
LEAST_DEPTH, LEAST_HEIGHT = 0.055, 0.035
# A faint sinus has this share of that depth, and at least this share of the plain ones'.
FAINT, LIKE_DEPTH = 0.25, 0.3
# In degrees. A wider sinus must be deeper, and the widest is no more than the shoulder of a drawn-out tip.
NARROW, WIDEST = 80, 150
# The Manual of Leaf Architecture asks for a quarter of the way to the midvein. Pressed lobes overlap, and hide some.
LEAST_INCISION = 0.2
# A sinus with less than this share of the depth of both its neighbours lies within a lobe.
SECOND_ORDER = 0.5


def incision(sinuses: Sinuses, straightened: np.ndarray) -> np.ndarray:
    """How far each cuts in, as a share of the way to the axis, which is the positive real half-line."""
    bottom = straightened[sinuses.bottom]
    to_axis = np.abs(bottom - np.maximum(bottom.real, 0))
    return sinuses.depth / (np.abs(sinuses.depth) + to_axis + TINY)


def deep_sinuses(margin: np.ndarray, size: float, straightened: np.ndarray | None = None) -> Sinuses:
    """The sinuses that could part two lobes. Given the margin along its axis, only those that cut in far enough.

    Where there are plain ones, fainter ones of a like depth count too, as an oak's do toward its ends.
    """
    half_window = max(round(HALF_WINDOW * size), 2)
    found = deepened_sinuses(margin, concave_points(margin, half_window, LEAST_HOLLOW * half_window))
    faint = _pruned(margin, found, FAINT * LEAST_DEPTH * size, straightened)
    plain = _pruned(margin, faint, LEAST_DEPTH * size, straightened)
    if straightened is None and not len(plain):
        return faint
    if len(plain) < 2 or len(plain) == len(faint):
        return plain
    alike = faint.depth > LIKE_DEPTH * np.median(plain.depth)
    return deepened_sinuses(margin, faint.bottom[alike | faint.spans(plain.bottom)])


def _pruned(margin: np.ndarray, sinuses: Sinuses, least_depth: float, straightened: np.ndarray | None) -> Sinuses:
    while len(sinuses):
        narrowness = np.clip((WIDEST - sinuses.opening) / (WIDEST - NARROW), 0.01, 1)
        strength = narrowness * sinuses.depth / least_depth
        if straightened is not None:
            strength = np.minimum(strength, incision(sinuses, straightened) / LEAST_INCISION)
        # The weakest go first, since a sinus deepens as the teeth beside it stop bounding it.
        beside = np.concatenate([[np.inf], strength, [np.inf]])
        weak = (strength < 1) & (strength <= beside[:-2]) & (strength < beside[2:])
        if not weak.any():
            break
        sinuses = deepened_sinuses(margin, sinuses.bottom[~weak])
    return sinuses


def between_lobes(margin: np.ndarray, size: float, sinuses: Sinuses) -> Sinuses:
    """Less those beside the stalk in a cordate base, second corners of a wide one, and those within a lobe."""
    # An arc that is too low is no lobe: of the sinuses at its ends, the shallower goes, and the base stays.
    arcs = pairwise([0, *sinuses.bottom.tolist(), len(margin) - 1])
    low = np.array([_heights(margin[first : last + 1]).max() < LEAST_HEIGHT * size for first, last in arcs])
    depths = np.concatenate([[np.inf], sinuses.depth, [np.inf]])
    ends_low_arc = low[:-1] & (sinuses.depth <= depths[:-2])
    starts_low_arc = low[1:] & (sinuses.depth < depths[2:])
    sinuses = sinuses[~(ends_low_arc | starts_low_arc)]
    beside = np.concatenate([[0], sinuses.depth, [0]])
    return sinuses[sinuses.depth > SECOND_ORDER * np.minimum(beside[:-2], beside[2:])]


def is_lobed(sinuses: Sinuses, apex: int, size: float) -> bool:
    """Sinuses on one side alone are bites, tears or the inside of a curve. One at the apex parts two lobes."""
    near = HALF_WINDOW * size
    return bool((sinuses.bottom < apex + near).any() and (sinuses.bottom > apex - near).any())


def lobe_tips(margin: np.ndarray, sinuses: Sinuses) -> np.ndarray:
    """The index of each arc's point that stands out farthest from its chord and from the middle of that."""
    tips = []
    for first, last in pairwise([0, *sinuses.bottom.tolist(), len(margin) - 1]):
        arc = margin[first : last + 1]
        tips.append(first + (_heights(arc) + np.abs(arc - (arc[0] + arc[-1]) / 2)).argmax())
    return np.array(tips)


def _heights(arc: np.ndarray) -> np.ndarray:
    return left_of(arc[-1] - arc[0], arc - arc[0])
