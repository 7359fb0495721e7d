"""What the steps of the description hand to each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Contours
from gpucontour.specimens.canvas import Pose

# The rows of ``Segments.ends``, and of ``Pairs.members``.
START, MIDDLE, END = range(3)
LONGER, SHORTER = range(2)


class Stack(Mapping[str, DeviceArray]):
    """Parameters by name, as the rows of one (rows, pictures, slots) float32 array that is filled from the top."""

    def __init__(self, xp: ArrayModule, rows: int, shape: tuple[int, ...]) -> None:
        self.array, self._rows = xp.empty((rows, *shape), np.float32), dict[str, int]()

    @classmethod
    def of(cls, xp: ArrayModule, values: Mapping[str, DeviceArray]) -> "Stack":
        if isinstance(values, Stack):
            return values
        stack = cls(xp, len(values), next(iter(values.values())).shape)
        stack.update(values)
        return stack

    def add(self, *names: str) -> DeviceArray:
        """The next rows, for the caller to fill."""
        first = len(self._rows)
        self._rows |= {name: first + at for at, name in enumerate(names)}
        return self.array[first : len(self._rows)]

    def update(self, values: Mapping[str, DeviceArray]) -> None:
        for row, own in zip(self.add(*values), values.values(), strict=True):
            row[...] = own

    def rows_of(self, names: Sequence[str]) -> np.ndarray:
        return np.array([self._rows[name] for name in names], np.int32)

    def __getitem__(self, name: str) -> DeviceArray:
        return self.array[self._rows[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


@dataclass(frozen=True)
class Table:
    """One kind of descriptor. Arrays are (pictures, slots); an empty slot has no weight and any finite values."""

    values: Mapping[str, DeviceArray]  # by the names in ``parameters``
    weight: DeviceArray


@dataclass(frozen=True)
class Stretches(Table):
    """Descriptors that each cover a stretch of one contour: segments, or the windows round single points."""

    lines: Contours
    middle: DeviceArray  # int32 index into ``lines.position``
    reach: DeviceArray  # float32 steps along the contour, to either side


@dataclass(frozen=True)
class Segments(Stretches):
    """Arcs and straight pieces, strongest first."""

    ends: DeviceArray  # (3, pictures, slots) complex64: START, MIDDLE and END in canvas pixels
    tile: DeviceArray  # int32
    pose: Pose  # of the segments themselves, which needs no figure


@dataclass(frozen=True)
class Pairs(Table):
    """Symmetric pairs of segments."""

    members: DeviceArray  # (2, pictures, slots): slots of the segment table, the LONGER and the SHORTER
