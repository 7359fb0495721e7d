"""Cross-validation that refits everything, the codebook included, in each fold."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import Execution, Progress
from gpucontour.batches.runner import run_batches
from gpucontour.classify.routes import Routes
from gpucontour.classify.sampling import can_be_scored, codes, plant_folds
from gpucontour.data.fingerprints import FINGERPRINTS, fingerprints_of
from gpucontour.data.order import canonical_order
from gpucontour.data.pictures import Picture
from gpucontour.data.samples import Sample
from gpucontour.data.survey import name_some
from gpucontour.encode.network import Network
from gpucontour.encode.opinion import check_ask
from gpucontour.errors import DataError, SettingsError
from gpucontour.evaluation.scoring import Evaluation, LevelAccuracy, level_accuracies, scored
from gpucontour.prediction import UNREADABLE, Predictions, predict
from gpucontour.settings import PRESETS, Settings
from gpucontour.specimens.findings import LeafCount
from gpucontour.training import labels_of, train
from gpucontour.training.opinion import network_features

NEVER_TESTED = -1


@dataclass(frozen=True)
class CrossValidation:
    """``fold`` and ``unreadable`` go by index into all samples; ``evaluation`` has only those that were tested."""

    evaluation: Evaluation
    fold: np.ndarray
    unreadable: dict[int, str]


@dataclass(frozen=True)
class _FingerprintJob:
    settings: Settings
    title: ClassVar[str] = "Looking for identical pictures"
    fingerprints: ClassVar[bool] = True

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        return {"fingerprints": fingerprints_of(pictures)}


def assign_folds(samples: Sequence[Sample], fingerprints: Sequence[int | None], folds: int, seed: int) -> np.ndarray:
    """Each sample's fold. Samples that share a plant or a fingerprint, directly or through others, share a fold.

    A group that holds only species found in no other fold is ``NEVER_TESTED``, and trains every fold.
    """
    order = canonical_order([sample.path for sample in samples], labels_of(samples).species)
    classes = codes(samples[at].label for at in order)
    plants, pixels = codes(samples[at].plant for at in order), codes(fingerprints[at] for at in order)
    # A graph of plants and then fingerprints, in which each picture joins its own two.
    links = coo_array((np.ones(len(order)), (plants, len(order) + pixels)), shape=(2 * len(order),) * 2)
    _, component = connected_components(links, directed=False)
    groups = component[plants]
    fold = plant_folds(classes, groups, min(folds, len(order)), np.random.default_rng(seed))
    fold[~np.isin(groups, groups[can_be_scored(classes, fold)])] = NEVER_TESTED
    return fold[np.argsort(order)]


def cross_validate(
    samples: Sequence[Sample],
    settings: Settings = PRESETS["default"],
    execution: Execution = Execution(),  # noqa: B008
    *,
    folds: int = 5,
    routes: Routes = Routes(),  # noqa: B008
    year: int | None = None,
    network: Network | None = None,
    ask: str | None = None,
) -> CrossValidation:
    """Predict each picture with a model that never saw it or its plant. Species with one plant are not scored."""
    if folds < 2:
        raise SettingsError(f"cross-validation needs 2 folds or more, not {folds}")
    check_ask(ask, has_network=network is not None)
    fingerprints = np.zeros(len(samples), FINGERPRINTS)
    unreadable: dict[int, str] = {}
    for batch in run_batches(_FingerprintJob(settings), [sample.path for sample in samples], execution):
        unreadable |= batch.errors
        if batch.arrays:
            fingerprints[batch.readable] = batch.arrays["fingerprints"]
    exact = [None if index in unreadable else own for index, own in enumerate(fingerprints["exact"].tolist())]
    fold = assign_folds(samples, exact, folds, settings.seed)
    classes, own = np.unique(np.array(labels_of(samples).species, object), return_inverse=True)
    tested = np.flatnonzero(can_be_scored(own, fold - NEVER_TESTED))
    if not len(tested):
        raise DataError("no species has two plants, or two different pictures, so there is nothing to cross-validate")

    count = len(tested)
    pooled = Predictions(
        probabilities=np.zeros((count, len(classes)), np.float32),
        status=np.full(count, UNREADABLE, object),
        error=np.full(count, None, object),
        node=np.full(count, -1),
        projected=np.zeros((count, 0), np.float32),
        asked=np.zeros(count, bool),
        fingerprints=fingerprints[tested],
        leaves=np.zeros(count, np.int64),
    )
    levels: list[LevelAccuracy] = []
    turns = np.unique(fold[tested])
    with network_features(network, settings, [sample.path for sample in samples], execution) as features:
        for number, turn in enumerate(turns, start=1):
            progress = partial(_titled, execution.progress, f"Fold {number} of {len(turns)}")
            own_run = replace(execution, progress=progress)
            rows, others = np.flatnonzero(fold[tested] == turn), np.flatnonzero(fold != turn)
            known, held_out = _taken(samples, others), _taken(samples, tested[rows])
            paths, network_part = [sample.path for sample in known], features.of(others) if features else None
            model = train(
                paths, labels_of(known), settings, own_run, characters=False, network=network_part, ask=ask
            ).model
            part = predict(
                model,
                [sample.path for sample in held_out],
                own_run,
                fingerprints=False,
                listed=True,
                **routes.given(model.tree, held_out),
            )
            columns = np.searchsorted(classes, np.array(model.classes, object))
            pooled.probabilities[np.ix_(rows, columns)] = part.probabilities
            pooled.status[rows], pooled.error[rows], pooled.leaves[rows] = part.status, part.error, part.leaves
            pooled.asked[rows] = part.asked
            levels += level_accuracies(model, held_out, part)

    unscored = tuple(np.delete(classes, own[tested]))
    notes = [f"trained on but not scored, for want of a second plant: {name_some(unscored)}"] if unscored else []
    if settings.crop:
        found = LeafCount.of(pooled.leaves[pooled.status != UNREADABLE])
        notes.append(found.words().rstrip("."))
    evaluation = scored(classes.tolist(), _taken(samples, tested), pooled, _summed(levels), notes, year)
    evaluation = replace(evaluation, folds=len(turns), unscored=unscored, network=network.name if network else None)
    return CrossValidation(evaluation, fold, unreadable)


def _taken(samples: Sequence[Sample], indices: np.ndarray) -> list[Sample]:
    return [samples[index] for index in indices.tolist()]


def _titled(progress: Progress, fold: str, title: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return progress(f"{fold}: {title}", total)


def _summed(levels: Sequence[LevelAccuracy]) -> list[LevelAccuracy]:
    totals: dict[str, LevelAccuracy] = {}
    for level in levels:
        total = totals.get(level.name, replace(level, right=0, pictures=0))
        totals[level.name] = replace(level, right=total.right + level.right, pictures=total.pictures + level.pictures)
    return list(totals.values())
