"""Blocks' weights that follow the leaf, and not the lamp and the camera.

Held-out pictures share their light, their sharpness and often their very leaf with the training pictures. So they
overrate colour, and see no use in a block of shape that another one makes up for under just those conditions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.parameters import PARAMETERS
from gpucontour.settings import Block

# On sheets, a block of shape has at least this share of the best one's weight.
LEAST_SHAPE = 0.3
# The blocks with colour together have at most this share of the weight of those without.
MOST_COLOUR = 0.25


@dataclass(frozen=True)
class SetUp:
    """Where the set-up shows in image vectors."""

    on_sheet: np.ndarray  # (rows,) bool: a leaf that was found on a plain ground
    has_colour: np.ndarray  # (blocks,) bool

    @classmethod
    def of(cls, on_sheet: np.ndarray, blocks: Sequence[Block]) -> "SetUp":
        groups = ({PARAMETERS[block.table][name].group for name in block.parameters} for block in blocks)
        return cls(on_sheet, np.array(["colour" in own for own in groups]))

    def _matters(self, block_count: int, rows: np.ndarray) -> bool:
        """In scenes colour is most of what there is, and a network's one block has no part that is only colour."""
        return bool(block_count > 1 and not self.has_colour.all() and self.on_sheet[rows].mean() > 0.5)

    def colour_block(self, block_sizes: Sequence[int], rows: np.ndarray) -> slice | None:
        """The features of the first block with colour, if they show the set-up of a node of those ``rows``."""
        if not (self._matters(len(block_sizes), rows) and self.has_colour.any()):
            return None
        first = int(self.has_colour.argmax())
        return slice(sum(block_sizes[:first]), sum(block_sizes[: first + 1]))

    def guarded(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For a node of those ``rows``."""
        if not self._matters(len(weights), rows):
            return weights
        shape, colour = weights * ~self.has_colour, weights * self.has_colour
        shape = (LEAST_SHAPE + (1 - LEAST_SHAPE) * shape / max(shape.max(), 1e-9)) * ~self.has_colour
        return shape + colour * min(MOST_COLOUR * shape.sum() / max(colour.sum(), 1e-9), 1)
