"""Whether a leaf was pictured in the set-up that a node was trained on, told by its colours and texture.

Probabilities are calibrated on held-out pictures, which share their lamp and camera with the training pictures. Under
others, leaves leave the subspace that those colours span, whatever their species, and are named wrongly far more often.
"""

from dataclasses import dataclass

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Backend
from gpucontour.backends.residents import resident
from gpucontour.classify.sampling import plant_folds

MOST_AXES, FOLDS = 256, 4
# Fewer held-out pictures, or plants, do not show where the usual ones end.
LEAST_PICTURES, LEAST_PLANTS = 40, 10
# The shares of held-out pictures whose colours are at most usual, and at most new. Trust falls between the two.
USUAL, NEW = 0.8, 0.97
# The factors on the log probabilities there. Over held-out pictures they average 1, which keeps the calibration.
TRUSTS = (1.08, 0.4)
# A leaf with new colours is unfamiliar, unless it is as near to its species as this share of held-out pictures,
# or its answer is this likely all the same.
NEAR_ITS_CENTRE, STILL_LIKELY = 0.7, 0.7


@dataclass(frozen=True)
class Colours:
    """The subspace in which one block of the training vectors lies."""

    start: int  # the block's first feature
    mean: np.ndarray  # (block,) float32
    axes: np.ndarray  # (k, block), orthonormal
    limits: np.ndarray  # the distances from the subspace that are usual and new; that from a centre which is near

    def distance(self, xp: ArrayModule, vectors: DeviceArray) -> DeviceArray:
        """(rows,) from the subspace."""
        block = vectors[:, self.start : self.start + len(self.mean)]
        return _residual(xp, block - resident(xp, self.mean), resident(xp, self.axes))

    def trust(self, distance: np.ndarray) -> np.ndarray:
        """The factor on each row's log probabilities."""
        return np.interp(distance, self.limits[:2], TRUSTS).astype(np.float32)

    def are_strange(self, distance: np.ndarray, from_centre: np.ndarray, chance: np.ndarray) -> np.ndarray:
        """New colours alone are not: shape names most leaves rightly on another scanner."""
        _, new, near = self.limits
        return (distance > new) & (from_centre > near) & (chance < STILL_LIKELY)


def fit_colours(
    backend: Backend,
    centred: DeviceArray,
    mean: DeviceArray,
    block: slice,
    classes: np.ndarray,
    plants: np.ndarray,
    near: float,
    rng: np.random.Generator,
) -> Colours | None:
    """From a node's vectors less their ``mean``. A quarter of the plants set the limits, and the others the axes."""
    xp, held_out = backend.xp, plant_folds(classes, plants, FOLDS, rng) == 0
    if held_out.sum() < LEAST_PICTURES or len(np.unique(plants[held_out])) < LEAST_PLANTS or held_out.mean() > 0.5:
        return None
    fitted, others = (centred[:, block][xp.asarray(np.flatnonzero(rows))] for rows in (~held_out, held_out))
    middle = fitted.mean(axis=0)
    axes = backend.principal_axes(fitted, max(min(MOST_AXES, len(fitted) // 3, fitted.shape[1] // 3), 1))
    distances, own_mean, own_axes = backend.to_host([_residual(xp, others - middle, axes), mean[block] + middle, axes])
    # The margins are for pictures that are all alike, whose distances are only rounding.
    limits = np.array([*np.quantile(distances, [USUAL, NEW]) + np.array([1e-3, 2e-3]), near], np.float32)
    return Colours(block.start, own_mean, np.array(own_axes, np.float32, order="C"), limits)


def _residual(xp: ArrayModule, centred: DeviceArray, axes: DeviceArray) -> DeviceArray:
    # Taken by subtracting the rows themselves, since a difference of squares would magnify rounding near zero.
    return xp.linalg.norm(centred - (centred @ axes.T) @ axes, axis=1)
