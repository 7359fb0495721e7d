"""Shrinkage LDA from running sums, over NumPy or CuPy.

All classes share one covariance, so all-versus-all voting picks the class with the largest discriminant.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array

# Classes without inner variation still get this share of the variance between them.
LEAST_VARIANCE = 1e-4
CHUNK_ROWS = 2048


def chunks(rows: int) -> list[slice]:
    """Whatever has a column for each class is made a chunk at a time, since the rows grow with the classes."""
    return [slice(start, start + CHUNK_ROWS) for start in range(0, rows, CHUNK_ROWS)]


@dataclass(frozen=True)
class Sums:
    """Weighted float64 sums of rows that are about centred."""

    weights: Array  # (classes,)
    rows: Array  # (classes, features)
    products: Array  # (features, features)

    @classmethod
    def of(cls, xp: Any, rows: Array, classes: np.ndarray, weights: np.ndarray, class_count: int) -> "Sums":
        root = xp.asarray(np.sqrt(weights).astype(np.float32))[:, None]
        scaled = rows * root
        present, sums = xp.asarray(np.unique(classes)), xp.zeros((class_count, rows.shape[1]))
        sums[present] = ((xp.asarray(classes)[:, None] == present) * root).T @ scaled
        totals = xp.asarray(np.bincount(classes, weights, class_count))
        return cls(totals, sums, (scaled.T @ scaled).astype(np.float64))

    @classmethod
    def in_chunks(
        cls, xp: Any, rows: Callable[[slice], Array], classes: np.ndarray, weights: np.ndarray, class_count: int
    ) -> "Sums":
        """The same, with no more than a chunk of the rows in memory."""
        return reduce(add, (cls.of(xp, rows(at), classes[at], weights[at], class_count) for at in chunks(len(classes))))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.weights + other.weights, self.rows + other.rows, self.products + other.products)

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(self.weights - other.weights, self.rows - other.rows, self.products - other.products)

    def leading(self, features: int) -> "Sums":
        return Sums(self.weights, self.rows[:, :features], self.products[:features, :features])


@dataclass(frozen=True)
class Lda:
    """Scaled so that the class means lie at a mean squared distance of 1 from their centre, whatever the data."""

    centre: Array  # (features,)
    means: Array  # (classes, features), less ``centre``
    slopes: Array  # (features, classes)

    def scores(self, rows: Array) -> Array:
        """(rows, classes) discriminants, with equal priors."""
        constants = self.centre @ self.slopes + 0.5 * (self.means * self.slopes.T).sum(axis=1)
        return rows @ self.slopes.astype(np.float32) - constants.astype(np.float32)

    def discriminant_space(self, xp: Any) -> tuple[Array, Array]:
        """Axes (features, n), most telling first, and the class centres (classes, n) along them.

        Up to a term that all classes share, a score is minus half the squared distance to the class's centre.
        """
        # Within the span of the means, the problem is no larger than the features, however many classes there are.
        span, spanned = xp.linalg.qr(self.means)
        spreads, turns = xp.linalg.eigh(spanned @ (self.slopes @ span))
        count = min(len(self.means) - 1, len(self.centre))
        spreads, turns = spreads[::-1][:count], span @ turns[:, ::-1][:, :count]
        # LAPACK builds differ in the signs that they return.
        turns = turns * xp.sign(xp.cos(xp.arange(len(turns))) @ turns) * (spreads > 1e-9)
        lengths = xp.sqrt(xp.maximum(spreads, 1e-9))
        return self.slopes @ turns / lengths, turns * lengths


def fit_lda(xp: Any, sums: Sums, shrinkage: float, features: int | None = None) -> Lda:
    """Pool the covariance, and move it toward a multiple of the identity by ``shrinkage``, above 0 and up to 1.

    If the rows are coordinates in a subspace, ``features`` is the size of the whole space, which that multiple is for.
    """
    means = sums.rows / xp.maximum(sums.weights, 1e-9)[:, None]
    within = sums.products - sums.rows.T @ means
    total, centre = sums.weights.sum(), means.mean(axis=0)
    means = means - centre
    variance = xp.maximum(within.diagonal().mean() / total, 0) * shrinkage + LEAST_VARIANCE * xp.square(means).mean()
    within *= (1 - shrinkage) / total
    diagonal = xp.arange(len(centre))
    within[diagonal, diagonal] += variance * (len(centre) / (features or len(centre))) + 1e-12
    slopes = xp.linalg.solve(within, means.T)
    return Lda(centre, means, slopes / ((means * slopes.T).sum() / len(means) + 1e-12))
