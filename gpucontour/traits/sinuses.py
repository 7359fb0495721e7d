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


def concave_points(margin: np.ndarray, half_window: int, floor: float) -> np.ndarray:
    """The deepest point of each concave arc, but for those whose window spans the margin's start."""
    hollow = -amplitude(margin, half_window)
    hollow[:half_window] = hollow[-half_window:] = 0
    return peaks_of_runs(hollow, floor)


def measure_sinuses(margin: np.ndarray, bottom: np.ndarray, reach: float = np.inf) -> Sinuses:
    """Each one reaches to its neighbours or the margin's ends, and at most ``reach`` points to either side."""
    bounds, each = np.concatenate([[0], bottom, [len(margin) - 1]]), np.arange(len(bottom))
    steps = np.ceil(np.minimum(bounds[1:] - bounds[:-1], reach)[:, None] * FLANK).astype(np.intp)
    behind, ahead = bottom[:, None] - steps[:-1], bottom[:, None] + steps[1:]
    first_flank, second_flank = margin[behind].conj(), margin[ahead].conj()
    first = second = np.full(len(bottom), len(FLANK) * 2 // 3)
    for _ in range(TANGENT_ROUNDS):
        line = (second_flank[each, second] - first_flank[each, first]).conj()[:, None]
        first, second = (line * first_flank).imag.argmax(axis=1), (line * second_flank).imag.argmax(axis=1)
    before, after = behind[each, first], ahead[each, second]
    back, forth = margin[before] - margin[bottom], margin[after] - margin[bottom]
    return Sinuses(bottom, before, after, left_of(forth - back, back), np.angle(forth * back.conj(), deg=True) % 360)


def deepest_points(margin: np.ndarray, sinuses: Sinuses) -> np.ndarray:
    """Where each is deepest. One that was found on the flank of a larger sinus slides to the bottom of that."""
    bottom, each = sinuses.bottom[:, None], np.arange(len(sinuses))
    shares = np.concatenate([[0], FLANK])
    flanks = [bottom + ((tip[:, None] - bottom) * shares).astype(np.intp) for tip in (sinuses.before, sinuses.after)]
    places, line = np.concatenate(flanks, axis=1), margin[sinuses.after] - margin[sinuses.before]
    return places[each, left_of(line[:, None], margin[places]).argmin(axis=1)]
