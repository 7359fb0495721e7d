"""The tree of LDAs over any feature matrix."""

from collections.abc import Sequence
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gpucontour.backends.switch import get_backend
from gpucontour.classify.fitting import fit_tree
from gpucontour.classify.routes import known_routes
from gpucontour.classify.tree import Decisions
from gpucontour.data.pixels import on_host
from gpucontour.errors import DataError, SettingsError
from gpucontour.estimators.inputs import Values, in_order_of, labels_from, routes_of
from gpucontour.settings import Settings, settings_for


class LdaTree(ClassifierMixin, BaseEstimator):
    """PCA and calibrated shrinkage LDA, by background, then organ, then species, with equal priors.

    Parameters
    ----------
    block_sizes : sequence of int or None
        The number of columns in each block, in order; one may be -1, for the rest. Each block is brought to one
        scale and then weighed by cross-validation. None makes one block.
    components, routing, borrow, seed
        As in ``Settings``.
    backend : "auto", "cpu", "gpu" or None
        Where it is fitted.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, as they were given.
    tree_ : Tree
        Each node's ``choices`` hold the blocks' weights and the held-out accuracy.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from gpucontour import LdaTree
    >>> X, y = load_iris(return_X_y=True)
    >>> LdaTree(block_sizes=(2, -1)).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        block_sizes: Sequence[int] | None = None,
        *,
        components: int = Settings.components,
        routing: str = Settings.routing,
        borrow: bool = Settings.borrow,
        seed: int = Settings.seed,
        backend: str | None = None,
    ) -> None:
        self.block_sizes = block_sizes
        self.components = components
        self.routing = routing
        self.borrow = borrow
        self.seed = seed
        self.backend = backend

    def fit(
        self, X: ArrayLike, y: ArrayLike, plants: Values = None, backgrounds: Values = None, organs: Values = None
    ) -> Self:
        """Fit each node, choosing its components, shrinkage and blocks' weights by cross-validation.

        Parameters
        ----------
        X : (rows, features) array-like
        y : (rows,) array-like
            The species, as text or numbers.
        plants : sequence, optional
            Each row's plant, whose pictures stay in one fold of the cross-validation that tunes the model.
        backgrounds, organs : sequence of str, optional
            They grow the tree's upper levels. None or NaN stands for one that is unknown.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from gpucontour import LdaTree
        >>> X, y = load_iris(return_X_y=True)
        >>> LdaTree().fit(X, y).tree_.nodes[0].choices.held_out
        150
        """
        chosen = settings_for(
            "default", {name: getattr(self, name) for name in ("components", "routing", "borrow", "seed")}
        )
        vectors, y = validate_data(self, on_host(X), on_host(y), dtype=np.float32)
        classes, labels = labels_from(len(vectors), y, plants, backgrounds, organs)
        if len(set(labels.species)) < 2:
            raise DataError("y holds one class, and training needs two or more")
        sizes = _block_sizes(self.block_sizes, vectors.shape[1])
        self.tree_ = fit_tree(get_backend(self.backend), vectors, labels, sizes, chosen)
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike, backgrounds: Values = None, organs: Values = None) -> np.ndarray:
        """Each class's calibrated probability.

        Parameters
        ----------
        X : (rows, features) array-like
        backgrounds, organs : str or sequence of str, optional
            Each row's route through the tree, or one for all. By default it comes from the features.

        Returns
        -------
        probabilities : (rows, classes) array
            In the order of ``classes_``.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from gpucontour import LdaTree
        >>> X, y = load_iris(return_X_y=True)
        >>> LdaTree().fit(X, y).predict_proba(X[:1]).round(1).tolist()
        [[1.0, 0.0, 0.0]]
        """
        probabilities = self._decisions(X, backgrounds, organs).probabilities
        return in_order_of(self.classes_, self.tree_.classes, probabilities)

    def predict(self, X: ArrayLike, backgrounds: Values = None, organs: Values = None) -> np.ndarray:
        """The likeliest class.

        Parameters
        ----------
        X : (rows, features) array-like
        backgrounds, organs : str or sequence of str, optional
            Each row's route through the tree, or one for all. By default it comes from the features.

        Returns
        -------
        labels : (rows,) array

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from gpucontour import LdaTree
        >>> X, y = load_iris(return_X_y=True)
        >>> LdaTree().fit(X, y).predict(X[::50]).tolist()
        [0, 1, 2]
        """
        likeliest = self.predict_proba(X, backgrounds, organs).argmax(axis=1)
        return self.classes_[likeliest]

    def is_unfamiliar(self, X: ArrayLike, backgrounds: Values = None, organs: Values = None) -> np.ndarray:
        """Whether each row lies farther from the training rows than held-out ones did.

        Parameters
        ----------
        X : (rows, features) array-like
        backgrounds, organs : str or sequence of str, optional
            Each row's route through the tree, or one for all. By default it comes from the features.

        Returns
        -------
        unfamiliar : (rows,) bool array

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from gpucontour import LdaTree
        >>> X, y = load_iris(return_X_y=True)
        >>> LdaTree().fit(X, y).is_unfamiliar([X[0], 10 * X[0]]).tolist()
        [False, True]
        """
        return self._decisions(X, backgrounds, organs).unfamiliar

    def _decisions(self, X: ArrayLike, backgrounds: Values, organs: Values) -> Decisions:
        check_is_fitted(self, "tree_")
        vectors = validate_data(self, on_host(X), reset=False, dtype=np.float64)
        given = known_routes(self.tree_, len(vectors), *routes_of(len(vectors), backgrounds, organs))
        return self.tree_.decide(self.tree_.project_on_host(vectors), given)


def _block_sizes(given: Sequence[int] | None, features: int) -> list[int]:
    sizes = [-1] if given is None else np.ravel(given).tolist()
    if all(isinstance(size, Integral) for size in sizes) and sizes.count(-1) <= 1:
        sizes = [features - sum(sizes) - 1 if size == -1 else size for size in sizes]
        if sum(sizes) == features and min(sizes) > 0:
            return sizes
    raise SettingsError(f"block_sizes must add up to the {features} columns of X, with at most one -1, not {given!r}")
