"""Shrinkage LDA from running sums, over NumPy or CuPy.

All classes share one covariance, so all-versus-all voting picks the class with the largest discriminant.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from operator import add
from typing import cast

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray

# Classes without inner variation still get this share of the variance between them.
LEAST_VARIANCE = 1e-4
CHUNK_ROWS = 2048
# How far evening takes each centre toward their usual distance from the middle, and how much nearer it draws them all.
EVENING, DRAWN_IN = 0.6, 0.85


def chunks(rows: int) -> list[slice]:
    """Whatever has a column for each class is made a chunk at a time, since the rows grow with the classes."""
    return [slice(start, start + CHUNK_ROWS) for start in range(0, rows, CHUNK_ROWS)]


@dataclass(frozen=True)
class Sums:
    """Weighted sums of rows that are about centred. Each array may have a leading axis, for several problems."""

    weights: DeviceArray  # (classes,)
    rows: DeviceArray  # (classes, features)
    products: DeviceArray  # (features, features)

    @classmethod
    def of(
        cls,
        xp: ArrayModule,
        rows: DeviceArray,
        classes: np.ndarray,
        weights: np.ndarray,
        class_count: int,
        dtype: type = np.float64,
    ) -> "Sums":
        root = xp.asarray(np.sqrt(weights).astype(np.float32))[:, None]
        scaled = rows * root
        present, sums = xp.asarray(np.unique(classes)), xp.zeros((class_count, rows.shape[1]), dtype)
        sums[present] = ((xp.asarray(classes)[:, None] == present) * root).T @ scaled
        totals = xp.asarray(np.bincount(classes, weights, class_count).astype(dtype))
        return cls(totals, sums, (scaled.T @ scaled).astype(dtype, copy=False))

    @classmethod
    def in_chunks(
        cls,
        xp: ArrayModule,
        rows: Callable[[slice], DeviceArray],
        classes: np.ndarray,
        weights: np.ndarray,
        class_count: int,
        dtype: type = np.float64,
    ) -> "Sums":
        """The same, with no more than a chunk of the rows in memory."""
        parts = (cls.of(xp, rows(at), classes[at], weights[at], class_count, dtype) for at in chunks(len(classes)))
        return reduce(add, parts)

    @classmethod
    def of_the_others(cls, xp: ArrayModule, parts: Sequence["Sums"]) -> "Sums":
        """Along a leading axis, for each part the sums of all the others."""

        def others(arrays: list[DeviceArray]) -> DeviceArray:
            total, rest = reduce(add, arrays), xp.empty((len(arrays), *arrays[0].shape), arrays[0].dtype)
            for index, own in enumerate(arrays):
                xp.subtract(total, own, out=rest[index])
            return rest

        return cls(*(others([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.weights + other.weights, self.rows + other.rows, self.products + other.products)

    def leading(self, features: int) -> "Sums":
        return Sums(self.weights, self.rows[..., :features], self.products[..., :features, :features])


@dataclass(frozen=True)
class Lda:
    """Scaled so that the class means lie at a mean squared distance of 1 from their centre, whatever the data."""

    centre: DeviceArray  # (features,)
    means: DeviceArray  # (classes, features), less ``centre``
    slopes: DeviceArray  # (features, classes)

    def single(self, problem: int, classes: DeviceArray) -> "Lda":
        """One of several that were fitted at once, for only those classes."""
        return Lda(self.centre[problem], self.means[problem][classes], self.slopes[problem].T[classes].T)

    def evened(self, xp: ArrayModule) -> "Lda":
        """With the class centres nearly equally far from the middle, so that a row's direction decides.

        A new picture shows only some of what set its species' training pictures apart, and fewer still from another
        set-up. It falls short of its centre, and would go to whichever species is the most ordinary.
        """
        squared_distances = (self.means * self.slopes.T).sum(axis=1)
        factors = DRAWN_IN * xp.maximum(squared_distances, 0.1) ** (-EVENING / 2)
        return Lda(self.centre, self.means * factors[:, None], self.slopes * factors)

    def scores(self, rows: DeviceArray) -> DeviceArray:
        """(rows, classes) discriminants, with equal priors."""
        constants = self.centre @ self.slopes + 0.5 * (self.means * self.slopes.T).sum(axis=1)
        return rows @ self.slopes.astype(np.float32) - constants.astype(np.float32)

    def discriminant_space(self, xp: ArrayModule) -> tuple[DeviceArray, DeviceArray]:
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


def fit_lda(xp: ArrayModule, sums: Sums, shrinkage: float, features: int | None = None) -> Lda:
    """Pool the covariance, and move it toward a multiple of the identity by ``shrinkage``, above 0 and up to 1.

    If the rows are coordinates in a subspace, ``features`` is the size of the whole space, which that multiple is for.
    Sums with a leading axis are solved in one call. A class without weight takes no part.
    """
    size, weights = sums.rows.shape[-1], sums.weights[..., None]
    present = (weights > 0).astype(weights.dtype)
    total, classes = weights.sum(axis=-2), present.sum(axis=-2)
    means = sums.rows * (present / xp.maximum(weights, 1e-9))
    within = sums.rows.swapaxes(-1, -2) @ means
    xp.subtract(sums.products, within, out=within)
    centre = means.sum(axis=-2) / classes
    means -= centre[..., None, :]
    means *= present

    diagonal = within.reshape(*within.shape[:-2], -1)[..., :: size + 1]
    inner = xp.maximum(diagonal.mean(axis=-1, keepdims=True) / total, 0)
    between = xp.square(means).sum(axis=-2).mean(axis=-1, keepdims=True) / classes
    variance = inner * shrinkage + LEAST_VARIANCE * between
    within *= ((1 - shrinkage) / total)[..., None]
    diagonal += variance * (size / (features or size)) + 1e-12
    slopes = _solve_positive(xp, within, means.swapaxes(-1, -2))
    spread = (means * slopes.swapaxes(-1, -2)).sum(axis=-2).sum(axis=-1, keepdims=True) / classes
    slopes /= spread[..., None] + 1e-12
    return Lda(centre, means, slopes)


def _solve_positive(xp: ArrayModule, matrices: DeviceArray, sides: DeviceArray) -> DeviceArray:
    """``xp.linalg.solve``. NumPy's would work in double precision and ignore the symmetry, for four times the time."""
    if xp is not np:
        return xp.linalg.solve(matrices, sides)
    return cast(DeviceArray, _solve_by_cholesky(cast(np.ndarray, matrices), cast(np.ndarray, sides)))


def _solve_by_cholesky(matrices: np.ndarray, sides: np.ndarray) -> np.ndarray:
    from scipy.linalg import get_lapack_funcs

    by_cholesky, solutions = get_lapack_funcs("posv", (matrices,)), np.empty_like(sides)
    for at in np.ndindex(matrices.shape[:-2]):
        _, solutions[at], failed = by_cholesky(matrices[at].T, sides[at], lower=True)
        if failed:  # Rounding can outweigh the variance within classes that have next to none.
            solutions[at] = np.linalg.solve(matrices[at], sides[at])
    return solutions
