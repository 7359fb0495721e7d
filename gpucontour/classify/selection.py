"""Cross-validation on a node's sample: the blocks' weights, the number of components, the shrinkage and a limit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Backend
from gpucontour.classify.calibration import block_votes, calibrate
from gpucontour.classify.colours import NEAR_ITS_CENTRE
from gpucontour.classify.familiarity import limit_above
from gpucontour.classify.lda import Lda, Sums, chunks, fit_lda
from gpucontour.classify.sampling import can_be_scored, picture_weights, plant_folds

FOLDS = 4
BLOCK_SHRINKAGE = 0.35
# A block with less of a vote than this is left out, which shortens the PCA.
LEAST_VOTE = 0.02
# A block with more rows and columns than this is judged by its leading components.
WIDEST_BLOCK = 2048
# With many classes, evenly spread rows stand for all when settings are compared, so that there are this many scores.
MOST_SCORES = 600_000
SHRINKAGES = (0.05, 0.2, 0.45, 0.8)
SHARES_OF_COMPONENTS = (0.3, 0.55, 1.0)
# Even centres gain most in another set-up, which no fold holds. Plain ones must cut the loss by this factor.
CLEARLY_BETTER = 1.1
# Even a picture on its species' mean is off an even centre, by a distance that varies a little with the rows fitted.
EVEN_LEEWAY = 0.01
# With fewer held-out pictures than this, a choice among settings would be a draw of lots.
LEAST_HELD_OUT = 12
# What holds where nothing can be held out, such as with one picture a class.
PLAIN_SHRINKAGE, PLAIN_SHARPNESS, PLAIN_DOUBT = 0.5, 16.0, 0.1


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

    @property
    def compared(self) -> np.ndarray:
        """The scored rows on which settings are compared."""
        return np.flatnonzero(self.scored)[:: self._step]

    @property
    def truth(self) -> tuple[np.ndarray, np.ndarray]:
        """Their classes and weights."""
        return self.classes[self.compared], self.weights[self.compared] * self._step

    @property
    def _step(self) -> int:
        scores = self.scored.sum() * (self.classes.max() + 1)
        return math.ceil(scores / MOST_SCORES)


@dataclass(frozen=True)
class Selection:
    """The LDA's settings, and what they gave on held-out pictures."""

    components: int
    shrinkage: float
    sharpness: float
    accuracy: float | None = None
    limit: float = np.inf  # of the distance from the nearest centre
    near: float = np.inf  # the distance within which ``NEAR_ITS_CENTRE`` of the pictures lie
    doubt: float = 0.0
    even_centres: bool = False  # see ``Lda.evened``


@dataclass(frozen=True)
class HeldOut:
    """A node's calibrated scores for pictures that it was not fitted on."""

    scores: np.ndarray  # (rows, classes)
    truth: np.ndarray
    weights: np.ndarray


def split_sample(
    classes: np.ndarray, plants: np.ndarray, pictures: np.ndarray, rng: np.random.Generator, judged: np.ndarray
) -> Split:
    """Fold by plant, or by picture where too few classes have a second plant.

    Only the ``judged`` rows are scored; the others just train.
    """
    for groups, keeps_plants in ((plants, True), (pictures, False)):
        fold = plant_folds(classes, groups, FOLDS, rng)
        split = Split(classes, picture_weights(plants), fold, can_be_scored(classes, fold) & judged, keeps_plants)
        if split.usable:
            break
    return split


class _Trial(NamedTuple):
    loss: float
    components: int
    shrinkage: float
    sharpness: float
    even: bool


class _Folds:
    """The sums of each fold's training rows, by subtraction."""

    def __init__(self, backend: Backend, rows: DeviceArray, split: Split, dtype: type = np.float64) -> None:
        self.backend, self.rows, self.split = backend, rows, split
        self.members = [np.flatnonzero(split.fold == fold) for fold in np.unique(split.fold)]
        self.present = [np.unique(np.delete(split.classes, at)) for at in self.members]
        self.training = Sums.of_the_others(backend.xp, [self._sums(at, dtype) for at in self.members])

    def _sums(self, at: np.ndarray, dtype: type) -> Sums:
        xp, split = self.backend.xp, self.split
        count = int(split.classes.max()) + 1
        return Sums.in_chunks(
            xp, lambda part: self.rows[xp.asarray(at[part])], split.classes[at], split.weights[at], count, dtype
        )

    def fits(
        self, wanted: np.ndarray, columns: int, shrinkage: float, features: int | None = None, even: bool = False
    ) -> Iterator[tuple[np.ndarray, DeviceArray, np.ndarray, Lda]]:
        """For each fold, its ``wanted`` rows by index and by value, and the other folds' classes and LDA."""
        xp = self.backend.xp
        ldas = fit_lda(xp, self.training.leading(columns), shrinkage, features)
        for fold, present in enumerate(self.present):
            if len(at := np.intersect1d(self.members[fold], wanted)):
                lda = ldas.single(fold, xp.asarray(present))
                yield at, self.rows[:, :columns][xp.asarray(at)], present, lda.evened(xp) if even else lda

    def scores(self, columns: int, shrinkage: float, features: int | None = None, even: bool = False) -> np.ndarray:
        """(compared, classes). A class that a fold lacks gets the row's lowest score."""
        compared = self.split.compared
        scores = np.empty((len(compared), self.split.classes.max() + 1), np.float32)
        for at, rows, present, lda in self.fits(compared, columns, shrinkage, features, even):
            found, places = self.backend.to_host(lda.scores(rows)), np.searchsorted(compared, at)
            scores[places] = found.min(axis=1, keepdims=True) - 1e-3
            scores[np.ix_(places, present)] = found
        return scores


def _narrowed(backend: Backend, rows: DeviceArray) -> DeviceArray:
    """An LDA's memory grows with the square of the columns, and n rows need only n of them, if that pays."""
    if min(rows.shape) > WIDEST_BLOCK:
        return rows @ backend.principal_axes(rows, WIDEST_BLOCK // 2).T
    return backend.xp.linalg.qr(rows.T, mode="r").T if 3 * len(rows) < 2 * rows.shape[1] else rows


def _block_scores(backend: Backend, block: DeviceArray, split: Split) -> np.ndarray:
    rows = _narrowed(backend, block)
    # So much shrinkage leaves the covariance well enough conditioned for single precision.
    return _Folds(backend, rows, split, np.float32).scores(rows.shape[1], BLOCK_SHRINKAGE, block.shape[1])


def block_weights(backend: Backend, blocks: Sequence[DeviceArray], split: Split) -> np.ndarray:
    """Each block's share of the variance, up to 1, from how much its own LDA adds to a vote of all blocks."""
    if len(blocks) == 1 or not split.usable:
        return np.ones(len(blocks))
    votes = block_votes(np.stack([_block_scores(backend, block, split) for block in blocks]), *split.truth)
    return ((votes + 0.05) / 1.05) ** 1.5 * (votes > LEAST_VOTE)


def select(backend: Backend, components: DeviceArray, split: Split, may_even: bool) -> Selection:
    """The settings with the least held-out log loss, for (rows, components) in order of variance."""
    most = components.shape[1]
    if not split.usable:
        return Selection(most, PLAIN_SHRINKAGE, PLAIN_SHARPNESS, doubt=PLAIN_DOUBT)
    xp, folds = backend.xp, _Folds(backend, components, split)

    def trial(count: int, shrinkage: float, even: bool) -> _Trial:
        sharpness, loss = calibrate(folds.scores(count, shrinkage, even=even), *split.truth)
        return _Trial(loss, count, shrinkage, sharpness, even)

    # Two centres are equally far from their middle already.
    may_even = may_even and split.classes.max() > 1
    counts = {max(round(share * most), 1) for share in SHARES_OF_COMPONENTS}
    best = min(trial(count, shrinkage, may_even) for count, shrinkage in product(counts, SHRINKAGES))
    if may_even and (plain := trial(best.components, best.shrinkage, even=False)).loss < best.loss / CLEARLY_BETTER:
        best = plain
    _, count, shrinkage, sharpness, even = best

    distances, right = [], 0
    for at, rows, present, lda in folds.fits(np.flatnonzero(split.scored), count, shrinkage, even=even):
        axes, centres = lda.discriminant_space(xp)
        nearest = xp.concatenate([lda.scores(rows[part]).argmax(axis=1) for part in chunks(len(rows))])
        distances.append(backend.to_host(xp.linalg.norm((rows - lda.centre) @ axes - centres[nearest], axis=1)))
        right += int((present[backend.to_host(nearest)] == split.classes[at]).sum())
    found = (np.concatenate(distances) + EVEN_LEEWAY * even) * sharpness**0.5
    accuracy, near = right / int(split.scored.sum()), float(np.quantile(found, NEAR_ITS_CENTRE))
    return Selection(count, shrinkage, sharpness, accuracy, limit_above(found), near, even_centres=even)


def held_out_scores(backend: Backend, components: DeviceArray, split: Split, selection: Selection) -> HeldOut | None:
    """With the settings that ``select`` chose; None where nothing can be held out."""
    if not split.usable:
        return None
    folds = _Folds(backend, components, split)
    scores = folds.scores(selection.components, selection.shrinkage, even=selection.even_centres)
    return HeldOut(scores * np.float32(selection.sharpness), *split.truth)
