"""Linear classifiers over a peer's features, chosen as gpucontour's are: by held-out log loss, in folds by plant."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from gpucontour.classify.calibration import calibrate, softmax
from gpucontour.classify.lda import Sums, fit_lda
from gpucontour.classify.sampling import codes
from gpucontour.classify.selection import PLAIN_SHARPNESS, SHRINKAGES, Split, split_sample
from gpucontour.data.samples import Sample

# Of logistic regression, as the inverse of scikit-learn's alpha.
STRENGTHS = (0.03, 0.3)
HEADS = (*(f"LDA, shrinkage {own}" for own in SHRINKAGES), *(f"logistic regression, C {own}" for own in STRENGTHS))
# What holds where nothing can be held out.
PLAIN_HEAD = 2

# The widest network's features pass whole; HOG's and SIFT's are cut down to this.
MOST_DIMENSIONS = 1280


def head_probabilities(
    train: np.ndarray, train_samples: Sequence[Sample], test: np.ndarray, test_samples: Sequence[Sample]
) -> np.ndarray:
    """Return (test pictures, classes sorted by name). Each background gets the head that does best on its own plants.

    Our tree has settings for each background too, but must find that from the pixels; a peer is told it.
    """
    if train.shape[1] > MOST_DIMENSIONS:
        preparation = PCA(min(MOST_DIMENSIONS, len(train)), random_state=0).fit(train)
    else:
        preparation = StandardScaler(with_std=False).fit(train)
    train, test = (preparation.transform(features).astype(np.float32) for features in (train, test))
    # The same strengths of regularisation suit every peer only if their features have one scale.
    train, test = train / train.std(), test / train.std()
    classes = np.unique([str(sample.label) for sample in train_samples], return_inverse=True)[1]
    plants, each = codes(sample.plant for sample in train_samples), np.arange(len(train))
    split = split_sample(classes, plants, each, np.random.default_rng(0), np.ones(len(train), bool))
    scores = _held_out_scores(train, split) if split.usable else None
    heads, probabilities = [*_heads(train, classes, split.weights)], np.empty((len(test), classes.max() + 1))
    for background in dict.fromkeys(sample.background for sample in test_samples):
        own = replace(split, scored=split.scored & [sample.background == background for sample in train_samples])
        head, sharpness, judged = PLAIN_HEAD, PLAIN_SHARPNESS, own if own.usable else split
        if scores is not None:
            trials = [calibrate(of_head[judged.compared], *judged.truth) for of_head in scores]
            head = int(np.argmin([loss for _, loss in trials]))
            sharpness = trials[head][0]
        rows = [sample.background == background for sample in test_samples]
        probabilities[rows] = softmax(sharpness * heads[head]()(test[rows]).astype(np.float64))
    return probabilities


def _held_out_scores(rows: np.ndarray, split: Split) -> np.ndarray:
    """Return (heads, rows, classes). A class that the other folds lack gets the row's lowest score."""
    scores = np.empty((len(HEADS), len(rows), split.classes.max() + 1), np.float32)
    for fold in np.unique(split.fold):
        out = split.fold == fold
        for own, fit in zip(scores, _heads(rows[~out], split.classes[~out], split.weights[~out]), strict=True):
            found = fit()(rows[out])
            own[out] = found.min(axis=1, keepdims=True)
            own[np.ix_(out, np.unique(split.classes[~out]))] = found
    return scores


def _heads(rows: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Iterator[Callable[[], Callable]]:
    """For each of `HEADS`, a function that fits it and returns its scorer of the classes that are present."""
    classes = np.unique(classes, return_inverse=True)[1]
    sums = Sums.of(np, rows, classes, weights, classes.max() + 1)
    regression = LogisticRegression(max_iter=1000, warm_start=True)

    def logistic(strength: float) -> Callable:
        regression.set_params(alpha=1 / strength).fit(rows, classes, weights / weights.mean())
        # Blunted, as the LDA's scores are, to lie within the factors that `calibrate` tries.
        return lambda test: np.log(regression.predict_proba(test) + 1e-30) / PLAIN_SHARPNESS

    for shrinkage in SHRINKAGES:
        yield lambda shrinkage=shrinkage: fit_lda(np, sums, shrinkage).scores
    for strength in STRENGTHS:
        yield lambda strength=strength: logistic(strength)


@dataclass(frozen=True)
class LinearHead:
    """One matrix product from features to labels: what any of `HEADS` costs once folded, for timed runs."""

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
