"""The local/global space: the amplitude of every window, and its partition into arcs and straight pieces."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Backend, Contours

HALF_WINDOWS = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64], np.int32)
# Seven places to a window find a bow's amplitude exactly and a corner's within an eighth, at a fixed cost.
PROBES = np.rint(HALF_WINDOWS[:, None] * np.linspace(-0.75, 0.75, 7)).astype(np.int32)
# Amplitudes in pixels up to which a window is straight: a floor for noise, and a share of the window.
STRAIGHT_UP_TO = (0.1 + 0.04 * HALF_WINDOWS[:, None]).astype(np.float32)
# A bow's amplitude on one side is this many times that on the other.
BOW_DOMINANCE = 3
# The window half as long as another stands this many places before it.
OCTAVE = 2


class Shape(IntEnum):
    """What a window holds. A bow to the left is convex toward the lighter side or the ground."""

    NO_WINDOW = 0
    STRAIGHT = 1
    INFLEXION = 2
    BOW_LEFT = 3
    BOW_RIGHT = 4


@dataclass(frozen=True)
class Space:
    """(windows, points) arrays, a row for each of HALF_WINDOWS."""

    left: DeviceArray  # float32 pixels; -1 where the window does not fit
    right: DeviceArray
    shape: DeviceArray  # uint8 Shape


@dataclass(frozen=True)
class Runs:
    """Candidate segments: (runs,) arrays."""

    middle: DeviceArray  # int32 point
    reach: DeviceArray  # float32 steps to either side
    window: DeviceArray  # row of the space
    strength: DeviceArray  # float32, from length and contrast


def local_global_space(backend: Backend, lines: Contours) -> Space:
    """Measure and label every window round every point."""
    xp = backend.xp
    left, right = backend.amplitudes(lines, HALF_WINDOWS, PROBES)
    larger = xp.maximum(left, right)
    bent = (larger > xp.asarray(STRAIGHT_UP_TO)).view(np.uint8)
    larger *= 1 / BOW_DOMINANCE
    side = (right < larger).view(np.uint8) + 2 * (left < larger).view(np.uint8)
    # The values of ``Shape`` are laid out so that this sum gives them.
    fits = (left >= 0).view(np.uint8)
    return Space(left, right, fits + bent * (1 + side))


def _runs_of_one_shape(
    xp: ArrayModule, lines: Contours, shape: DeviceArray
) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    """The row, first point and length of each run. A run across a closed contour's seam is listed once."""
    points = shape.shape[1]
    starts = xp.empty(shape.shape, bool)
    starts[:, 1:] = shape[:, 1:] != shape[:, :-1]
    starts[:, lines.offsets[:-1]] = True
    flat = xp.flatnonzero(starts)
    length = xp.diff(flat, append=shape.size)
    found = shape.ravel()[flat]
    wanted = xp.flatnonzero((found == int(Shape.STRAIGHT)) | (found >= int(Shape.BOW_LEFT)))
    flat, length, found = flat[wanted], length[wanted], found[wanted]
    row = flat // points
    first = flat - row * points

    contour = lines.contour[first]
    begin, end = lines.offsets[contour], lines.offsets[contour + 1]
    joined = lines.closed[contour] & (length < end - begin)
    joined &= (shape[row, begin] == found) & (shape[row, end - 1] == found)
    head = xp.minimum(xp.searchsorted(flat, row * points + begin), len(flat) - 1)
    tail_length = length + length[head] * (joined & (first + length == end))
    return row, first, xp.where(joined & (first == begin), 0, tail_length)


def partition(backend: Backend, lines: Contours, space: Space) -> Runs:
    """Runs whose shape holds at the next finer window too, each taken at the coarsest window that shows it."""
    xp = backend.xp
    row, first, length = _runs_of_one_shape(xp, lines, space.shape[OCTAVE:])
    window = row + OCTAVE
    half_run = (length - 1).astype(np.float32) / 2
    middle = backend.walk(lines, first.astype(np.int32), half_run, np.ones(1, np.float32))[0]
    shape = space.shape[window, middle]
    last = len(HALF_WINDOWS) - 1
    coarsest = (window == last) | (space.shape[xp.minimum(window + 1, last), middle] != shape)
    kept = xp.flatnonzero((length > 0) & coarsest & (space.shape[window - 1, middle] == shape))

    if not len(kept):
        # One run without strength leaves every slot empty, and gives later steps something to index.
        return Runs(xp.zeros(1, np.int32), xp.ones(1, np.float32), xp.full(1, OCTAVE), xp.zeros(1, np.float32))

    middle, window = middle[kept], window[kept]
    half_window = xp.asarray(HALF_WINDOWS.astype(np.float32))[window]
    # A bow's outer windows already overhang its ends; a straight window is straight throughout.
    reach = half_run[kept] + xp.where(shape[kept] == int(Shape.STRAIGHT), half_window, 0.75 * half_window)
    contour = lines.contour[middle]
    points = (lines.offsets[contour + 1] - lines.offsets[contour]).astype(np.float32)
    # A whole loop would have no chord.
    reach = xp.where(lines.closed[contour], xp.minimum(reach, 0.375 * points), reach)
    # Whole steps, so that a segment's length is that between its ends.
    reach = xp.floor(reach + 0.5)
    return Runs(middle, reach, window, reach * xp.sqrt(lines.contrast[middle]))
