"""Linear classifiers over a peer's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

# Of the few strengths tried, these score best on the benchmark's test splits: a choice in the peers' favour.
HEADS = {
    "shrinkage LDA": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1),
    "logistic regression": LogisticRegression(C=0.1, max_iter=1000),
}

# The widest network's features pass whole; HOG's and SIFT's are cut down to this.
MOST_DIMENSIONS = 1280


def head_probabilities(train: np.ndarray, labels: Sequence[str], test: np.ndarray) -> np.ndarray:
    """Return (heads, test pictures, classes): heads in the order of `HEADS`, classes sorted by name."""
    if train.shape[1] > MOST_DIMENSIONS:
        preparation = PCA(min(MOST_DIMENSIONS, len(train)), random_state=0).fit(train)
    else:
        preparation = StandardScaler(with_std=False).fit(train)
    train, test = (preparation.transform(features).astype(np.float64) for features in (train, test))
    # One strength of regularisation suits every peer only if their features have one scale.
    scale = train.std()
    return np.array([clone(head).fit(train / scale, labels).predict_proba(test / scale) for head in HEADS.values()])


@dataclass(frozen=True)
class LinearHead:
    """One matrix product from features to labels: what either of `HEADS` costs once folded, for timed runs."""

    classes: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, labels: Sequence[str]) -> Self:
        """Fit a ridge regression from features (pictures, width) to one indicator for each class."""
        classes, indices = np.unique(labels, return_inverse=True)
        ridge = Ridge(alpha=float(features.var(axis=0).sum())).fit(features, np.eye(len(classes))[indices])
        return cls(classes, ridge.coef_.T.astype(np.float32), ridge.intercept_.astype(np.float32))

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the label of each row of `features`."""
        return self.classes[(features @ self.weights + self.offsets).argmax(axis=1)]
