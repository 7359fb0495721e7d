"""What an encoding is given of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array
from gpucontour.backends.residents import constant
from gpucontour.descriptors.records import Stack, Table


@dataclass(frozen=True)
class Descriptors:
    """Some of a table's parameters, left where they lie."""

    stack: Array  # (all rows, pictures, slots)
    rows: np.ndarray  # int32
    share: Array  # (pictures, slots): adds up to 1 for each picture that has any

    def values(self, xp: Any) -> Array:
        """A (pictures, parameters, slots) copy."""
        return self.stack.take(constant(xp, self.rows), axis=0).swapaxes(0, 1)


def shares_of(table: Table) -> Array:
    """Weights that add up to 1 for each picture that has any."""
    return table.weight / (table.weight.sum(axis=1, keepdims=True) + 1e-12)


def stacked(xp: Any, table: Table, parameters: Sequence[str]) -> Array:
    """(pictures, parameters, slots)."""
    stack = Stack.of(xp, table.values)
    return Descriptors(stack.array, stack.rows_of(parameters), table.weight).values(xp)


def weighted_means(xp: Any, table: Table, parameters: Sequence[str]) -> Array:
    """(pictures, parameters)."""
    stack = Stack.of(xp, table.values)
    means = stack.array[: len(stack)].swapaxes(0, 1) @ shares_of(table)[..., None]
    return means[..., 0].take(constant(xp, stack.rows_of(parameters)), axis=1)
