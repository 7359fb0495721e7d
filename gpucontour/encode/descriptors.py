"""What an encoding is given of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.residents import constant
from gpucontour.descriptors.records import Stack, Table


@dataclass(frozen=True)
class Descriptors:
    """Some of a table's parameters, left where they lie."""

    stack: DeviceArray  # (all rows, pictures, slots)
    rows: np.ndarray  # int32
    share: DeviceArray  # (pictures, slots): adds up to 1 for each picture that has any

    def values(self, xp: ArrayModule) -> DeviceArray:
        """A (pictures, parameters, slots) copy."""
        return self.stack.take(constant(xp, self.rows), axis=0).swapaxes(0, 1)


def shares_of(table: Table) -> DeviceArray:
    """Weights that add up to 1 for each picture that has any."""
    return table.weight / (table.weight.sum(axis=1, keepdims=True) + 1e-12)


def stacked(xp: ArrayModule, table: Table, parameters: Sequence[str]) -> DeviceArray:
    """(pictures, parameters, slots)."""
    stack = Stack.of(xp, table.values)
    return Descriptors(stack.array, stack.rows_of(parameters), table.weight).values(xp)


def weighted_means(xp: ArrayModule, table: Table, parameters: Sequence[str]) -> DeviceArray:
    """(pictures, parameters)."""
    stack = Stack.of(xp, table.values)
    means = stack.array[: len(stack)].swapaxes(0, 1) @ shares_of(table)[..., None]
    return means[..., 0].take(constant(xp, stack.rows_of(parameters)), axis=1)
