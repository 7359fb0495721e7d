"""What the steps of the description hand to each other."""

from dataclasses import dataclass

import numpy as np

from gpucontour.backends.protocol import Array, Backend, Contours, Pyramid


@dataclass(frozen=True)
class Pose:
    """Where the plant lies on each canvas: (pictures, 1) arrays, in pixels of level 0."""

    centre: Array
    axis: Array  # unit vector along the main axis
    radius: Array  # root mean square distance from the centre


@dataclass(frozen=True)
class Canvas:
    """A batch of pictures, framed and brought to one size. Canvas pixels are those of level 0."""

    backend: Backend
    pyramid: Pyramid
    pose: Pose
    slimness: Array  # (pictures, 1): the figure's spread across its main axis over that along it
    skew: Array  # (pictures, 1): positive where the figure's longer tail points along ``pose.axis``
    on_sheet: Array  # (pictures, 1) bool
    fence: Array  # (pictures, sides, 3) float32: the plant lies where each row times (x, y, 1) is at most 0
    origin: np.ndarray  # (pictures,) complex: the canvas's top left corner in the full-size picture
    scale: np.ndarray  # (pictures,) float: full-size pixels per canvas pixel

    def __len__(self) -> int:
        return len(self.scale)


@dataclass(frozen=True)
class Table:
    """One kind of descriptor. Arrays are (pictures, slots); an empty slot has no weight and any finite values."""

    values: dict[str, Array]  # by the names in ``parameters``
    weight: Array


@dataclass(frozen=True)
class Stretches(Table):
    """Descriptors that each cover a stretch of one contour: segments, or the windows round single points."""

    lines: Contours
    middle: Array  # int32 index into ``lines.position``
    reach: Array  # float32 steps along the contour, to either side


@dataclass(frozen=True)
class Segments(Stretches):
    """Arcs and straight pieces, strongest first."""

    ends: Array  # (3, pictures, slots) complex64: start, middle and end in canvas pixels
    tile: Array  # int32
    pose: Pose  # of the segments themselves, which needs no figure


@dataclass(frozen=True)
class Pairs(Table):
    """Symmetric pairs of segments."""

    members: Array  # (2, pictures, slots): slots of the segment table, the longer first
