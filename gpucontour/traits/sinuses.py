"""Sinuses: the concave arcs of a margin at one window, each with the tips of the convex arcs beside it."""

from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.records import Rows
from gpucontour.traits.curves import amplitude, left_of, peaks_of_runs

# Where a tip is looked for, as shares of the way to the next sinus. They crowd near the sinus, for small notches.
FLANK = np.linspace(0, 1, 21)[1:] ** 1.5
TANGENT_ROUNDS = 4


@dataclass(frozen=True)
class Sinuses(Rows):
    """A row for each sinus, in order along the margin. Places are indices of its points."""

    bottom: np.ndarray
    before: np.ndarray  # where a line laid over the sinus touches the margin
    after: np.ndarray
    depth: np.ndarray  # below that line
    opening: np.ndarray  # the angle at the bottom between those two points, in degrees

    def spans(self, places: np.ndarray) -> np.ndarray:
        """Whether one of the sorted places lies between each one's tips."""
        return np.searchsorted(places, self.before) < np.searchsorted(places, self.after)


def concave_points(margin: np.ndarray, half_window: int, floor: float) -> np.ndarray:
    """The deepest point of each concave arc, but for those whose window spans the margin's start."""
    hollow = -amplitude(margin, half_window)
    hollow[:half_window] = hollow[-half_window:] = 0
    return peaks_of_runs(hollow, floor)


def measure_sinuses(margin: np.ndarray, bottom: np.ndarray, reach: float = np.inf) -> Sinuses:
    """Each one reaches to its neighbours or the margin's ends, and at most ``reach`` points to either side."""
    return _sinuses(margin, bottom, *_tips(margin, bottom, reach))


def deepened_sinuses(margin: np.ndarray, near: np.ndarray) -> Sinuses:
    """Likewise, but one that was found on the flank of a larger sinus slides to the bottom of that."""
    before, after = _tips(margin, near, np.inf)
    steps = [(tip - near)[:, None] * np.append(0, FLANK) for tip in (before, after)]
    places = near[:, None] + np.concatenate(steps, axis=1).astype(np.intp)
    heights = left_of((margin[after] - margin[before])[:, None], margin[places])
    bottom, first = np.unique(places[np.arange(len(near)), heights.argmin(axis=1)], return_index=True)
    return _sinuses(margin, bottom, before[first], after[first])


def _tips(margin: np.ndarray, bottom: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """A line over each sinus is moved, a few times, to the two points that stand out most from it."""
    if not len(bottom):
        return bottom, bottom
    bounds, each = np.concatenate([[0], bottom, [len(margin) - 1]]), np.arange(len(bottom))
    steps = np.ceil(np.minimum(bounds[1:] - bounds[:-1], reach)[:, None] * FLANK).astype(np.intp)
    places = bottom[:, None] + np.array([-steps[:-1], steps[1:]])
    flanks, side = margin[places], np.array([[0], [1]])
    touched = np.full((2, len(bottom)), len(FLANK) * 2 // 3)
    for _ in range(TANGENT_ROUNDS):
        before, after = flanks[side, each, touched]
        touched = (flanks * (after - before).conj()[:, None]).imag.argmin(axis=2)
    before, after = places[side, each, touched]
    return before, after


def _sinuses(margin: np.ndarray, bottom: np.ndarray, before: np.ndarray, after: np.ndarray) -> Sinuses:
    back, forth = margin[before] - margin[bottom], margin[after] - margin[bottom]
    return Sinuses(bottom, before, after, left_of(forth - back, back), np.angle(forth * back.conj(), deg=True) % 360)
