"""Fisher vectors: how a picture's descriptors differ from the words of a codebook that they are nearest to.

The codebook is a mixture of equal, round Gaussians in a half-whitened space. Both the assignment to words and the
residuals are then linear in the parameters, so no descriptor is ever projected.
"""

from dataclasses import dataclass
from typing import Any

from gpucontour.backends.protocol import Array
from gpucontour.backends.switch import backend_of

# Residuals are signed square roots, but linear below this, where the root would magnify rounding.
KNEE = 1e-3
# Log odds go no further below the best, because subnormal numbers would slow the products down a hundredfold.
LOWEST_ODDS = -25.0
TINY = 1e-6


@dataclass(frozen=True)
class Codebook:
    """float32 arrays in the parameters' own units."""

    words: Array  # (words, parameters)
    axes: Array  # (axes, parameters): a residual to the half-whitened space
    slopes: Array  # (words, parameters): with ``offsets``, each word's log-likelihood up to a constant
    offsets: Array  # (words,)

    @property
    def size(self) -> int:
        return len(self.words) * (len(self.axes) + 1)

    def feature_names(self, parameters: tuple[str, ...]) -> list[str]:
        parts = [*(f"axis{index}" for index in range(len(self.axes))), "share"]
        return [f"word{word}_{part}" for word in range(len(self.words)) for part in parts]

    def encode(self, xp: Any, values: Array, share: Array) -> Array:
        """(pictures, size) from (pictures, parameters, slots) and (pictures, slots) shares that add up to 1."""
        sums = self._sums(xp, values, share)
        return (sums * _gain(xp, sums)).reshape(len(values), -1)

    def attribute(self, xp: Any, values: Array, share: Array, coefficients: Array) -> Array:
        """Split ``encode(...) @ coefficients`` among the (pictures, parameters, slots) that made it."""
        assignment = self._assignment(xp, values, share)
        worth = coefficients.reshape(len(self.words), -1) * _gain(xp, self._sums(xp, values, share))
        slopes = worth[..., :-1] @ xp.asarray(self.axes)
        # A word's share of the descriptors is no single parameter's doing.
        constants = worth[..., -1:] / values.shape[1] - slopes * xp.asarray(self.words)
        return values * (slopes.swapaxes(1, 2) @ assignment) + constants.swapaxes(1, 2) @ assignment

    def _assignment(self, xp: Any, values: Array, share: Array) -> Array:
        """(pictures, words, slots): each descriptor's share, split among the words as ``word_sums`` splits it."""
        odds = xp.asarray(self.slopes) @ values
        odds += xp.asarray(self.offsets)[:, None]
        odds -= odds.max(axis=1, keepdims=True)
        xp.exp(xp.maximum(odds, LOWEST_ODDS, out=odds), out=odds)
        odds *= share[:, None] / odds.sum(axis=1, keepdims=True)
        return odds

    def _sums(self, xp: Any, values: Array, share: Array) -> Array:
        """(pictures, words, axes + 1): each word's summed residual, and its share."""
        sums = backend_of(xp).word_sums(values, share, self.slopes, self.offsets, LOWEST_ODDS)
        counts = sums[..., -1:]
        residuals = sums[..., :-1] - counts * xp.asarray(self.words)
        return xp.concatenate([residuals @ xp.asarray(self.axes).T, counts], axis=2)


def _gain(xp: Any, sums: Array) -> Array:
    """The factors that take signed square roots, half even out the words, and give the whole a length of 1."""
    gain = 1 / xp.sqrt(xp.abs(sums) + KNEE)
    energy = xp.square(sums * gain).sum(axis=2, keepdims=True)
    evening = 1 / xp.sqrt(energy + 0.05 * energy.mean(axis=1, keepdims=True) + TINY)
    return gain * xp.sqrt(evening / ((energy * evening).sum(axis=1, keepdims=True) + TINY))
