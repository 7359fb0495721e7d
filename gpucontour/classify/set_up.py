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

    def guarded(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For a node of those ``rows``. In scenes colour is most of what there is, and the weights stay."""
        if len(weights) == 1 or self.has_colour.all() or self.on_sheet[rows].mean() <= 0.5:
            return weights
        shape, colour = weights * ~self.has_colour, weights * self.has_colour
        shape = (LEAST_SHAPE + (1 - LEAST_SHAPE) * shape / max(shape.max(), 1e-9)) * ~self.has_colour
        return shape + colour * min(MOST_COLOUR * shape.sum() / max(colour.sum(), 1e-9), 1)
