"""Fisher vectors: how a picture's descriptors differ from the words of a codebook that they are nearest to.

The codebook is a mixture of equal, round Gaussians in a half-whitened space. Both the assignment to words and the
residuals are then linear in the parameters, so no descriptor is ever projected.
"""

from dataclasses import dataclass

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.residents import constant, resident
from gpucontour.backends.switch import backend_of
from gpucontour.encode.descriptors import Descriptors

# Residuals are signed square roots, but linear below this, where the root would magnify rounding.
KNEE = 1e-3
# Log odds go no further below the best, because subnormal numbers would slow the products down a hundredfold.
LOWEST_ODDS = -25.0
TINY = 1e-6


@dataclass(frozen=True)
class Codebook:
    """float32 arrays in the parameters' own units."""

    words: np.ndarray  # (words, parameters)
    axes: np.ndarray  # (axes, parameters): a residual to the half-whitened space
    slopes: np.ndarray  # (words, parameters): with ``offsets``, each word's log-likelihood up to a constant
    offsets: np.ndarray  # (words,)

    @property
    def size(self) -> int:
        return len(self.words) * (len(self.axes) + 1)

    def feature_names(self, parameters: tuple[str, ...]) -> list[str]:
        parts = [*(f"axis{index}" for index in range(len(self.axes))), "share"]
        return [f"word{word}_{part}" for word in range(len(self.words)) for part in parts]

    def encode(self, xp: ArrayModule, descriptors: Descriptors) -> DeviceArray:
        """(pictures, size)."""
        sums = self._sums(xp, descriptors)
        sums *= _gain(xp, sums)
        return sums.reshape(len(sums), -1)

    def attribute(self, xp: ArrayModule, descriptors: Descriptors, coefficients: DeviceArray) -> DeviceArray:
        """Split ``encode(...) @ coefficients`` among the (pictures, parameters, slots) that made it."""
        values = descriptors.values(xp)
        assignment = self._assignment(xp, values, descriptors.share)
        worth = coefficients.reshape(len(self.words), -1) * _gain(xp, self._sums(xp, descriptors))
        slopes = worth[..., :-1] @ xp.asarray(self.axes)
        # A word's share of the descriptors is no single parameter's doing.
        constants = worth[..., -1:] / values.shape[1] - slopes * xp.asarray(self.words)
        return values * (slopes.swapaxes(1, 2) @ assignment) + constants.swapaxes(1, 2) @ assignment

    def _assignment(self, xp: ArrayModule, values: DeviceArray, share: DeviceArray) -> DeviceArray:
        """(pictures, words, slots): each descriptor's share, split among the words as ``word_sums`` splits it."""
        odds = xp.asarray(self.slopes) @ values
        odds += xp.asarray(self.offsets)[:, None]
        odds -= odds.max(axis=1, keepdims=True)
        xp.exp(xp.maximum(odds, LOWEST_ODDS, out=odds), out=odds)
        odds *= share[:, None] / odds.sum(axis=1, keepdims=True)
        return odds

    def _sums(self, xp: ArrayModule, descriptors: Descriptors) -> DeviceArray:
        """(pictures, words, axes + 1): each word's summed residual, and its share."""
        given = descriptors.stack, descriptors.rows, descriptors.share
        sums = backend_of(xp).word_sums(*given, self.slopes, self.offsets, LOWEST_ODDS)
        words, axes = resident(xp, self.words, _without_share), resident(xp, self.axes, _passing_share)
        sums -= sums[..., -1:] * words
        return (sums.reshape(-1, len(axes)) @ axes).reshape(len(sums), len(words), -1)


def _without_share(words: np.ndarray) -> np.ndarray:
    return np.pad(words, ((0, 0), (0, 1)))


def _passing_share(axes: np.ndarray) -> np.ndarray:
    """The axes as columns, with a last one that hands on a word's share as it is."""
    columns = np.pad(axes.T, (0, 1))
    columns[-1, -1] = 1
    return columns


def _gain(xp: ArrayModule, sums: DeviceArray) -> DeviceArray:
    """The factors that take signed square roots, half even out the words, and give the whole a length of 1."""
    squared_gain = 1 / (xp.abs(sums) + KNEE)
    # A product, because NumPy sums short rows slowly.
    energy = (sums * sums * squared_gain) @ constant(xp, np.ones((sums.shape[2], 1), np.float32))
    evening = 1 / xp.sqrt(energy + (0.05 * energy.mean(axis=1, keepdims=True) + TINY))
    squared_gain *= evening / ((energy * evening).sum(axis=1, keepdims=True) + TINY)
    return xp.sqrt(squared_gain, out=squared_gain)
