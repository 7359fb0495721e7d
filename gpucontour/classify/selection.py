"""Cross-validation on a node's sample: the blocks' weights, the number of components, the shrinkage and the limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import add

import numpy as np

from gpucontour.backends.protocol import Array, Backend
from gpucontour.classify.calibration import block_votes, calibrate
from gpucontour.classify.lda import Lda, Sums, fit_lda
from gpucontour.classify.sampling import can_be_scored, picture_weights, plant_folds

FOLDS = 4
BLOCK_SHRINKAGE = 0.35
# A block with less of a vote than this is left out, which shortens the PCA.
LEAST_VOTE = 0.02
SHRINKAGES = (0.05, 0.2, 0.45, 0.8)
SHARES_OF_COMPONENTS = (0.3, 0.55, 1.0)
# With fewer held-out pictures than this, a choice among settings would be a draw of lots.
LEAST_HELD_OUT = 12
# What holds where nothing can be held out, such as with one picture a class.
PLAIN_SHRINKAGE, PLAIN_SHARPNESS = 0.5, 16.0


@dataclass(frozen=True)
class Split:
    """The folds of a sample: a row for each picture."""

    classes: np.ndarray
    weights: np.ndarray
    fold: np.ndarray
    scored: np.ndarray  # bool
    keeps_plants: bool

    @property
    def usable(self) -> bool:
        return bool(self.scored.sum() >= LEAST_HELD_OUT and self.classes.max() > 0)


@dataclass(frozen=True)
class Selection:
    """The LDA's settings, and what they gave on held-out pictures."""

    components: int
    shrinkage: float
    sharpness: float
    accuracy: float | None = None
    distances: np.ndarray | None = None  # from the nearest centre, at a sharpness of 1


def split_sample(classes: np.ndarray, plants: np.ndarray, rng: np.random.Generator, judged: np.ndarray) -> Split:
    """Fold by plant, or by picture where too few classes have a second plant.

    Only the ``judged`` rows are scored; the others just train.
    """
    for groups, keeps_plants in ((plants, True), (np.arange(len(plants)), False)):
        fold = plant_folds(classes, groups, FOLDS, rng)
        split = Split(classes, picture_weights(plants), fold, can_be_scored(classes, fold) & judged, keeps_plants)
        if split.usable:
            break
    return split


class _Folds:
    """The sums of each fold's training rows, by subtraction."""

    def __init__(self, backend: Backend, rows: Array, split: Split) -> None:
        self.backend, self.split = backend, split
        xp, count = backend.xp, int(split.classes.max()) + 1
        members = [np.flatnonzero(split.fold == fold) for fold in np.unique(split.fold)]
        parts = [Sums.of(xp, rows[xp.asarray(at)], split.classes[at], split.weights[at], count) for at in members]
        total = reduce(add, parts)
        self.folds = []
        for at, part in zip(members, parts, strict=True):
            present = np.flatnonzero(np.bincount(np.delete(split.classes, at), minlength=count))
            rest, kept = total - part, xp.asarray(present)
            if len(at := at[split.scored[at]]):
                sums = Sums(rest.weights[kept], rest.rows[kept], rest.products)
                self.folds.append((at, rows[xp.asarray(at)], present, sums))

    def fits(self, features: int, shrinkage: float) -> Iterator[tuple[np.ndarray, Array, np.ndarray, Lda]]:
        for at, rows, present, sums in self.folds:
            yield at, rows[:, :features], present, fit_lda(self.backend.xp, sums.leading(features), shrinkage)

    def scores(self, features: int, shrinkage: float) -> np.ndarray:
        """(scored rows, classes). A class that a fold lacks gets the row's lowest score."""
        scores = np.empty((len(self.split.fold), self.split.classes.max() + 1), np.float32)
        for at, rows, present, lda in self.fits(features, shrinkage):
            found = self.backend.to_host(lda.scores(rows))
            scores[at] = found.min(axis=1, keepdims=True) - 1e-3
            scores[np.ix_(at, present)] = found
        return scores[self.split.scored]


def block_weights(backend: Backend, blocks: Sequence[Array], split: Split) -> np.ndarray:
    """Each block's share of the variance, up to 1, from how much its own LDA adds to a vote of all blocks."""
    if len(blocks) == 1 or not split.usable:
        return np.ones(len(blocks))
    scores = np.stack([_Folds(backend, rows, split).scores(rows.shape[1], BLOCK_SHRINKAGE) for rows in blocks])
    votes = block_votes(scores, split.classes[split.scored], split.weights[split.scored])
    return ((votes + 0.05) / 1.05) ** 1.5 * (votes > LEAST_VOTE)


def select(backend: Backend, components: Array, split: Split) -> Selection:
    """The settings with the least held-out log loss, for (rows, components) in order of variance."""
    most = components.shape[1]
    if not split.usable:
        return Selection(most, PLAIN_SHRINKAGE, PLAIN_SHARPNESS)
    xp, folds = backend.xp, _Folds(backend, components, split)
    truth, weights = split.classes[split.scored], split.weights[split.scored]
    trials = []
    for count, shrinkage in product({max(round(share * most), 1) for share in SHARES_OF_COMPONENTS}, SHRINKAGES):
        scores = folds.scores(count, shrinkage)
        sharpness, loss = calibrate(scores, truth, weights)
        trials.append((loss, count, shrinkage, sharpness, float((scores.argmax(axis=1) == truth).mean())))
    _, count, shrinkage, sharpness, accuracy = min(trials)

    distances = []
    for _, rows, _, lda in folds.fits(count, shrinkage):
        axes, centres = lda.discriminant_space(xp)
        apart = (rows - lda.centre) @ axes - centres[lda.scores(rows).argmax(axis=1)]
        distances.append(backend.to_host(xp.linalg.norm(apart, axis=1)))
    return Selection(count, shrinkage, sharpness, accuracy, np.concatenate(distances))
