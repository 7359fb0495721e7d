"""Predictions set against the truth: all that ``evaluate``, ``crossval`` and their reports show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gpucontour.classify.sampling import counts_as_by_plant
from gpucontour.classify.tree import BACKGROUND, ORGAN, SPECIES
from gpucontour.data.copies import find_copies
from gpucontour.data.fingerprints import plant_fingerprint
from gpucontour.data.samples import SHEET, Sample
from gpucontour.data.survey import class_notes
from gpucontour.errors import DataError
from gpucontour.evaluation.imageclef import ImageClefScore, imageclef_intervals, imageclef_score
from gpucontour.evaluation.intervals import Interval, bootstrap_interval
from gpucontour.evaluation.metrics import Calibration, calibration, true_ranks, within_top
from gpucontour.model import Model
from gpucontour.prediction import NO_CONTOURS, STATUSES, UNREADABLE, Predictions


@dataclass(frozen=True)
class LevelAccuracy:
    """How one node of the tree did on the pictures that truly belong to it, wherever the nodes above sent them."""

    route: dict[str, str]
    level: str
    right: int
    pictures: int

    @property
    def accuracy(self) -> float:
        return self.right / self.pictures

    @property
    def name(self) -> str:
        return node_name(self.route, self.level)


@dataclass(frozen=True)
class Evaluation:
    """Shares are from 0 to 1. A picture that is unreadable, has no contours or is of a new species counts as wrong.

    After cross-validation each fold had its own tree, so ``predictions`` has no ``projected`` columns and no ``node``.
    """

    classes: tuple[str, ...]  # the columns of ``predictions.probabilities``
    samples: tuple[Sample, ...]
    predictions: Predictions
    ranks: np.ndarray  # of each picture's true species, from 1; 0 if it was not ranked
    answers: tuple[str | None, ...]  # each picture's first answer
    top1: Interval
    top5: Interval
    sheet_top1: Interval | None  # if only some pictures are known to be on sheets
    with_plant: int  # pictures whose plant is named; intervals and folds keep those of one plant together
    imageclef: ImageClefScore | None
    imageclef_intervals: dict[str, Interval]
    levels: tuple[LevelAccuracy, ...]
    calibration: Calibration | None  # None if no picture was ranked
    statuses: dict[str, int]
    notes: tuple[str, ...]
    folds: int | None = None  # of a cross-validation
    unscored: tuple[str, ...] = ()  # species that a cross-validation could not test; ``samples`` has none of them
    network: str | None = None  # the name of the model's, if it has one

    @property
    def by_plant(self) -> bool:
        """Whether most pictures have a plant. By picture is optimistic."""
        return counts_as_by_plant(self.with_plant, len(self.samples))

    @property
    def asked(self) -> float:
        """The share of the pictures on which a network was asked."""
        return float(self.predictions.asked.mean())

    def by_doubt(self) -> np.ndarray:
        """Indices into ``samples``, likeliest labelling mistakes first.

        Wrong answers lead, the surest first. Right ones follow, the least sure first, and then pictures without one.
        """
        confidence = self.predictions.probabilities.max(axis=1)
        return np.lexsort((np.where(self.ranks == 1, confidence, -confidence), confidence == 0))

    def summary(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        scores = {kind: asdict(interval) for kind, interval in self.imageclef_intervals.items()}
        return {
            "pictures": len(self.samples),
            "species": len({sample.label for sample in self.samples}),
            "top1": asdict(self.top1),
            "top5": asdict(self.top5),
            "sheet_top1": self.sheet_top1 and asdict(self.sheet_top1),
            "by": "plant" if self.by_plant else "picture",
            "with_plant": self.with_plant,
            "imageclef": self.imageclef
            and {"year": self.imageclef.year, "rule": self.imageclef.rule, "scores": scores},
            "levels": [asdict(level) | {"accuracy": level.accuracy} for level in self.levels],
            "calibration_error": self.calibration and self.calibration.error,
            "statuses": self.statuses,
            "folds": self.folds,
            "unscored": list(self.unscored),
            "notes": list(self.notes),
        } | ({"network": {"name": self.network, "asked": self.asked}} if self.network else {})


def node_name(route: dict[str, str], level: str) -> str:
    """Such as ``species (natural, flower)``."""
    return f"{level} ({', '.join(route.values())})" if route else level


def evaluate(model: Model, samples: Sequence[Sample], predictions: Predictions, year: int | None = None) -> Evaluation:
    """Score a model's predictions against the labels.

    Parameters
    ----------
    model : Model
        The one that predicted. Pictures and plants that it was trained on are named in the notes.
    samples : sequence of Sample
        The labelled pictures, from ``read_dataset``.
    predictions : Predictions
        From ``predict``, with a row for each sample.
    year : {2011, 2013}, optional
        Adds that year's ImageCLEF score, as in ``Dataset.year``.

    Returns
    -------
    evaluation : Evaluation
        Accuracies are shares from 0 to 1, with 95% intervals from resampling whole plants. A picture without an answer
        counts as wrong.

    Examples
    --------
    >>> from gpucontour import load_model
    >>> from gpucontour.data.sources import read_dataset
    >>> from gpucontour.evaluation import evaluate
    >>> from gpucontour.prediction import predict
    >>> model, samples = load_model("leaves.model"), read_dataset("leaves/test").samples
    >>> evaluation = evaluate(model, samples, predict(model, [sample.path for sample in samples]))
    >>> evaluation.top1.value > 0.7, evaluation.summary()["pictures"]
    (True, 16)
    """
    if len(samples) != len(predictions):
        raise DataError(f"there are {len(samples)} pictures but {len(predictions)} predictions")
    notes = class_notes(model.classes, (str(sample.label) for sample in samples))
    notes += _overlap_notes(model, samples, predictions)
    evaluation = scored(model.classes, samples, predictions, level_accuracies(model, samples, predictions), notes, year)
    return replace(evaluation, network=model.opinion.network.name if model.opinion else None)


def scored(
    classes: Sequence[str],
    samples: Sequence[Sample],
    predictions: Predictions,
    levels: Sequence[LevelAccuracy],
    notes: Sequence[str],
    year: int | None,
) -> Evaluation:
    """The part of ``evaluate`` that needs no model."""
    probabilities, plants = predictions.probabilities, np.array([sample.plant for sample in samples], object)
    ranks = true_ranks(probabilities, classes, [sample.label for sample in samples])
    ranked, right = probabilities.any(axis=1), within_top(ranks)
    on_sheet = np.array([sample.background == SHEET for sample in samples], bool)
    mixed = on_sheet.any() and not on_sheet.all()
    counts = Counter(predictions.status)
    unranked = [f"{counts[status]} {status}" for status in (UNREADABLE, NO_CONTOURS) if counts[status]]
    return Evaluation(
        classes=tuple(classes),
        samples=tuple(samples),
        predictions=predictions,
        ranks=ranks,
        answers=tuple(classes[row.argmax()] if row.any() else None for row in probabilities),
        top1=bootstrap_interval(right, plants.tolist()),
        top5=bootstrap_interval(within_top(ranks, 5), plants.tolist()),
        sheet_top1=bootstrap_interval(right[on_sheet], plants[on_sheet].tolist()) if mixed else None,
        with_plant=sum(plant is not None for plant in plants),
        imageclef=imageclef_score(samples, ranks, year) if year else None,
        imageclef_intervals=imageclef_intervals(samples, ranks, year) if year else {},
        levels=tuple(levels),
        calibration=calibration(probabilities.max(axis=1)[ranked], right[ranked]) if ranked.any() else None,
        statuses={status: counts[status] for status in STATUSES},
        notes=(*notes, *([f"pictures without an answer count as wrong: {', '.join(unranked)}"] if unranked else [])),
    )


def level_accuracies(model: Model, samples: Sequence[Sample], predictions: Predictions) -> list[LevelAccuracy]:
    """One for each node to which some samples are known to belong."""
    columns = {BACKGROUND: "background", ORGAN: "organ", SPECIES: "label"}
    truth = {level: np.array([getattr(sample, name) for sample in samples], object) for level, name in columns.items()}
    levels = []
    for index, node in enumerate(model.tree.nodes):
        own = np.not_equal(truth[node.level], np.array(None))
        for level, label in node.route.items():
            own &= truth[level] == label
        if own.any():
            projected = predictions.projected[own]
            answers = np.array(node.labels, object)[model.classifier.scores(projected, index).argmax(axis=1)]
            right = (answers == truth[node.level][own]) & (predictions.node[own] >= 0)
            levels.append(LevelAccuracy(node.route, node.level, int(right.sum()), int(own.sum())))
    return levels


def _overlap_notes(model: Model, samples: Sequence[Sample], predictions: Predictions) -> list[str]:
    own, exact = predictions.fingerprints[predictions.status != UNREADABLE], len(model.exact_fingerprints) > 0
    same = np.isin(own["exact"], model.exact_fingerprints) if exact else np.isin(own["sampled"], model.picture_marks)
    copies = find_copies(own["perceptual"][~same], model.perceptual_fingerprints) >= 0
    unsure = "" if exact else "; this model compares only some rows and misses resized copies, so train it again"
    named = {(str(sample.label), sample.plant) for sample in samples if sample.plant is not None}
    plants = np.isin(np.array([plant_fingerprint(*names) for names in named], np.uint64), model.plant_marks).sum()
    overlaps = {
        f"test picture(s) were also in training, so the figures are optimistic{unsure}": same.sum(),
        "test picture(s) were also in training, resized or saved again, so the figures are optimistic": copies.sum(),
        "test plant(s) are named as in training; if they are the same plants, the figures are optimistic": plants,
    }
    return [f"{count} {what}" for what, count in overlaps.items() if count]
