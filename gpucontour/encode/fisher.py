"""Fisher vectors: how a picture's descriptors differ from the words of a codebook that they are nearest to.

The codebook is a mixture of equal, round Gaussians in a half-whitened space. Both the assignment to words and the
residuals are then linear in the parameters, so no descriptor is ever projected.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array
from gpucontour.backends.switch import backend_of

MOST_AXES = 40
ROUNDS = 10
# The Gaussians' variance, as a share of the mean squared distance from a descriptor to its nearest word.
SOFTNESS = 0.08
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


def fit_codebook(samples: np.ndarray, ranges: np.ndarray, words: int, rng: np.random.Generator) -> Codebook:
    """k-means on (descriptors, parameters). ``ranges`` keeps a nearly constant parameter from being blown up."""
    mean = samples.mean(axis=0, dtype=np.float64)
    deviation = samples.std(axis=0, dtype=np.float64) + 0.02 * ranges
    standard = (samples - mean) / deviation
    variances, directions = np.linalg.eigh(standard.T @ standard / len(samples))
    variances, directions = variances[::-1][:MOST_AXES], directions.T[::-1][:MOST_AXES]
    directions *= np.sign(directions @ np.cos(np.arange(len(mean))))[:, None]  # LAPACK builds differ in sign
    whitening = directions / (np.maximum(variances, 0)[:, None] + 0.01) ** 0.3
    points = (standard @ whitening.T).astype(np.float32)

    # Soft assignments, unlike hard ones, let rounding move the codebook only by as much.
    centres = points[rng.integers(len(points), size=words)]
    lengths = np.square(points).sum(axis=1)
    for _ in range(ROUNDS):
        nearness = centres @ points.T - 0.5 * np.square(centres).sum(axis=1, keepdims=True)
        best = nearness.max(axis=0)
        variance = SOFTNESS * max(float((lengths - 2 * best).mean()), 0.01)
        assignment = np.exp(np.maximum((nearness - best) * (4 / variance), LOWEST_ODDS))
        assignment /= assignment.sum(axis=0)
        assignment /= assignment.sum(axis=1, keepdims=True)
        centres = assignment @ points

    axes = whitening / deviation
    slopes = centres @ axes / variance
    offsets = -slopes @ mean - 0.5 * np.square(centres).sum(axis=1) / variance
    arrays = (assignment @ samples, axes, slopes, offsets)
    return Codebook(*(np.ascontiguousarray(array, np.float32) for array in arrays))
