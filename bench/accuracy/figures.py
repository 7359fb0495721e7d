"""The accuracy figures of one method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from bench.common.results import Row
from bench.common.splits import Split, paths_of, ranks_of, top1, trained
from gpucontour.batches.records import Execution
from gpucontour.data.samples import SHEET, Sample
from gpucontour.evaluation.imageclef import imageclef_score
from gpucontour.evaluation.metrics import calibration
from gpucontour.model import Model
from gpucontour.prediction import UNFAMILIAR, Predictions, predict
from gpucontour.settings import Settings

CLEF, CLEF_KINDS = "imageclef2011", ("Scan", "pseudoscan", "photograph")
# Of this many species, one is left out of training.
LEFT_OUT_STEP = 5


@dataclass(frozen=True)
class Trial:
    """A model, and its answers for a test set."""

    model: Model
    test: Sequence[Sample]
    answers: Predictions

    @classmethod
    def of(cls, split: Split, settings: Settings, execution: Execution) -> "Trial":
        return cls.by(trained(split.train, settings, execution), split.test, execution)

    @classmethod
    def by(cls, model: Model, test: Sequence[Sample], execution: Execution) -> "Trial":
        return cls(model, test, predict(model, paths_of(test), execution))

    @property
    def ranks(self) -> np.ndarray:
        return ranks_of(self.test, self.model.classes, self.answers.probabilities)

    @property
    def calibration_error(self) -> float:
        return calibration(self.answers.probabilities.max(axis=1), self.ranks == 1).error


def columns(name: str, test: Sequence[Sample], ranks: np.ndarray) -> Row:
    """A set's part of a row of the main table."""
    if name != CLEF:
        return {name: top1(ranks)}
    scores = imageclef_score(test, ranks, 2011).by_kind
    row = {f"{part} top-1": top1(ranks[rows]) for part, rows in parts(name, test).items()}
    return row | {kind: scores.get(kind) for kind in CLEF_KINDS}


def parts(name: str, test: Sequence[Sample]) -> dict[str, np.ndarray]:
    """Masks of the pictures that get a column: ImageCLEF's sheets and photographs, or else all."""
    on_sheet = np.array([sample.background == SHEET for sample in test])
    masks = {"CLEF sheet": on_sheet, "CLEF photograph": ~on_sheet} if name == CLEF else {name: np.ones_like(on_sheet)}
    return {part: rows for part, rows in masks.items() if rows.any()}


def percentages(name: str, test: Sequence[Sample], marked: np.ndarray) -> Row:
    return {part: 100 * float(marked[rows].mean()) for part, rows in parts(name, test).items()}


def unfamiliar_percent(answers: Predictions) -> float:
    return 100 * float(np.mean(answers.status == UNFAMILIAR))


def distances_from_species(model: Model, answers: Predictions) -> np.ndarray:
    """Each picture's distance from the nearest centre of its species node; infinite if it has no answer."""
    distances = np.full(len(answers), np.inf)
    for index in np.unique(answers.node[answers.node >= 0]).tolist():
        rows, node = answers.node == index, model.tree.nodes[index]
        coordinates = model.tree.coordinates(answers.projected[rows], index)
        distances[rows] = np.linalg.norm(coordinates - node.centres[node.scores(coordinates).argmax(axis=1)], axis=1)
    return distances


def left_out_auroc(split: Split, settings: Settings, execution: Execution) -> float:
    """How well that distance tells species that were left out of training from the others."""
    left_out = set(sorted({str(sample.label) for sample in split.train})[::LEFT_OUT_STEP])
    known = [sample for sample in split.train if sample.label not in left_out]
    trial = Trial.of(Split(known, split.test), settings, execution)
    distances = np.nan_to_num(distances_from_species(trial.model, trial.answers), posinf=1e30)
    return float(roc_auc_score([sample.label in left_out for sample in split.test], distances))
