"""What the steps of the description hand to each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array, Contours
from gpucontour.specimens.canvas import Pose


class Stack(Mapping[str, Array]):
    """Parameters by name, as the rows of one (rows, pictures, slots) float32 array that is filled from the top."""

    def __init__(self, xp: Any, rows: int, shape: tuple[int, ...]) -> None:
        self.array, self._rows = xp.empty((rows, *shape), np.float32), dict[str, int]()

    @classmethod
    def of(cls, xp: Any, values: Mapping[str, Array]) -> "Stack":
        if isinstance(values, Stack):
            return values
        stack = cls(xp, len(values), next(iter(values.values())).shape)
        stack.update(values)
        return stack

    def add(self, *names: str) -> Array:
        """The next rows, for the caller to fill."""
        first = len(self._rows)
        self._rows |= {name: first + at for at, name in enumerate(names)}
        return self.array[first : len(self._rows)]

    def update(self, values: Mapping[str, Array]) -> None:
        for row, own in zip(self.add(*values), values.values(), strict=True):
            row[...] = own

    def rows_of(self, names: Sequence[str]) -> np.ndarray:
        return np.array([self._rows[name] for name in names], np.int32)

    def __getitem__(self, name: str) -> Array:
        return self.array[self._rows[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


@dataclass(frozen=True)
class Table:
    """One kind of descriptor. Arrays are (pictures, slots); an empty slot has no weight and any finite values."""

    values: Mapping[str, Array]  # by the names in ``parameters``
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
