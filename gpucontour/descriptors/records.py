"""What the steps of the description hand to each other."""

from dataclasses import dataclass

from gpucontour.backends.protocol import Array, Contours
from gpucontour.specimens.canvas import Pose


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
