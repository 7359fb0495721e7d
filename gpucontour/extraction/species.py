"""The species of the leaves that were measured, as ``predict --by leaf`` names them."""

from dataclasses import dataclass

import numpy as np

from gpucontour.classify.panel import Panel
from gpucontour.classify.routes import known_routes
from gpucontour.classify.tree import BACKGROUND, Tree
from gpucontour.data.samples import normal_background
from gpucontour.encode.vectors import VectorJob
from gpucontour.extraction.sheets import Sheet
from gpucontour.extraction.tables import Columns
from gpucontour.model import Model
from gpucontour.prediction import NO_CONTOURS, OK, STATUSES, UNFAMILIAR, answered_by, naming_job, require_leaves
from gpucontour.specimens.canvas import Specimen

# ``species`` is an index into the model's classes, and ``species_status`` into ``STATUSES``; -1 is empty.
ANSWER = np.dtype([("species", np.int32), ("probability", np.float32), ("species_status", np.int8), ("asked", bool)])


@dataclass(frozen=True)
class Namer:
    job: VectorJob
    classifier: Tree | Panel
    classes: tuple[str, ...]
    background: str | None  # of every picture, if the user gave it and the model asks

    @classmethod
    def of(cls, model: Model, background: str | None) -> "Namer":
        require_leaves(model.settings.crop)
        route = normal_background(background) if background and model.tree.routes(BACKGROUND) else None
        known_routes(model.tree, 1, [route])
        return cls(naming_job(model), model.classifier, tuple(model.classes), route)

    def answers(self, sheet: Sheet) -> np.ndarray:
        """An ``ANSWER`` for each of the sheet's things. The leaves are not looked for again."""
        answers = np.full(len(sheet.things), np.array((-1, np.nan, -1, False), ANSWER))
        if not sheet.leaves:
            return answers
        specimens = self.job.framed(sheet.survey, [Specimen(0, leaf.outline.thing) for leaf in sheet.leaves])
        described = self.job.rows(sheet.survey, specimens)
        decisions = self.classifier.decide(described["projected"], {BACKGROUND: [self.background] * len(specimens)})
        named, is_leaf = described["has_contours"], [thing.traits is not None for thing in sheet.things]
        status = np.select([~named, decisions.unfamiliar], [NO_CONTOURS, UNFAMILIAR], OK)
        answers["species"][is_leaf] = np.where(named, decisions.probabilities.argmax(axis=1), -1)
        answers["probability"][is_leaf] = np.where(named, decisions.probabilities.max(axis=1), np.nan)
        answers["species_status"][is_leaf] = [STATUSES.index(own) for own in status]
        if self.job.opinion:
            answers["asked"][is_leaf] = self.job.opinion.panel.asked(described["projected"])
        return answers

    def columns(self, answers: np.ndarray) -> Columns:
        columns = {
            "species": np.array([*self.classes, None], object)[answers["species"]],
            "probability": answers["probability"].copy(),
            "species_status": np.array([*STATUSES, None], object)[answers["species_status"]],
        }
        if self.job.opinion:
            rows = zip(columns["species_status"], answers["asked"], strict=True)
            columns["answered_by"] = np.array([status and answered_by(status, asked) for status, asked in rows], object)
        return columns
