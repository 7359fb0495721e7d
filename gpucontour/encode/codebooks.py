"""Fitting the codebook of a Fisher vector."""

import numpy as np

from gpucontour.encode.fisher import LOWEST_ODDS, Codebook

MOST_AXES = 40
ROUNDS = 10
# The Gaussians' variance, as a share of the mean squared distance from a descriptor to its nearest word.
SOFTNESS = 0.08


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
