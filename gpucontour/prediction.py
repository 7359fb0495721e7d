"""Pictures to ranked species, a batch at a time."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import Batch, Execution
from gpucontour.batches.runner import run_batches
from gpucontour.classify.calibration import softmax
from gpucontour.classify.tree import Tree
from gpucontour.data.marks import picture_mark
from gpucontour.data.pictures import Picture, PictureSource
from gpucontour.descriptors.steps import describe_batch
from gpucontour.encode.encoder import Encoder
from gpucontour.model import Model
from gpucontour.routes import known_routes
from gpucontour.settings import Settings

OK, UNFAMILIAR, NO_CONTOURS, UNREADABLE = STATUSES = ("ok", "unfamiliar", "no-contours", "unreadable")
# One poor picture of a plant can count against a species by no more than this probability does.
LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Predictions:
    """A row for each picture. One that is unreadable or has no contours has no probabilities: a row of zeros."""

    probabilities: np.ndarray  # (pictures, classes) float32
    status: np.ndarray  # of STATUSES, as objects
    error: np.ndarray  # of objects: the name and reason if it is unreadable, else None
    node: np.ndarray  # the species node on the likeliest route, whose ``route`` names background and organ; or -1
    projected: np.ndarray  # from ``Tree.project``
    marks: np.ndarray  # uint64, to look up in ``Model.picture_marks``

    def __len__(self) -> int:
        return len(self.status)


@dataclass(frozen=True)
class _ProjectionJob:
    settings: Settings
    encoder: Encoder
    tree: Tree
    title: ClassVar[str] = "Predicting"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        described = describe_batch(backend, pictures, self.settings, self.encoder.parameters)
        projected = self.tree.project(backend.xp, self.encoder.encode(backend.xp, described.tables))
        return {
            "projected": backend.to_host(projected),
            "has_contours": backend.to_host(described.has_contours()),
            "marks": np.array([picture_mark(picture) for picture in pictures], np.uint64),
        }


def _decided(tree: Tree, batch: Batch, given: dict[str, Sequence[str | None]]) -> Predictions:
    count, rows = batch.stop - batch.start, batch.readable - batch.start
    projected, marks = np.zeros((count, tree.width), np.float32), np.zeros(count, np.uint64)
    status, ranked = np.full(count, UNREADABLE, object), np.zeros(count, bool)
    if batch.arrays:
        projected[rows], marks[rows] = batch.arrays["projected"], batch.arrays["marks"]
        status[rows], ranked[rows] = NO_CONTOURS, batch.arrays["has_contours"]
    decisions = tree.decide(projected, {level: values[batch.start : batch.stop] for level, values in given.items()})
    status[ranked], status[ranked & decisions.unfamiliar] = OK, UNFAMILIAR
    error = np.array([batch.errors.get(index) for index in range(batch.start, batch.stop)], object)
    node = np.where(ranked, decisions.node, -1)
    return Predictions(decisions.probabilities * ranked[:, None], status, error, node, projected, marks)


def stream_predictions(
    model: Model,
    sources: Sequence[PictureSource],
    execution: Execution = Execution(),  # noqa: B008
    *,
    backgrounds: Sequence[str | None] | None = None,
    organs: Sequence[str | None] | None = None,
) -> Iterator[Predictions]:
    """Predictions for consecutive runs of the sources. Routes come from the pixels, unless they are given."""
    given = known_routes(model.tree, len(sources), backgrounds, organs)
    batches = run_batches(_ProjectionJob(model.settings, model.encoder, model.tree), sources, execution)
    return (_decided(model.tree, batch, given) for batch in batches)


def predict(
    model: Model,
    sources: Sequence[PictureSource],
    execution: Execution = Execution(),  # noqa: B008
    *,
    backgrounds: Sequence[str | None] | None = None,
    organs: Sequence[str | None] | None = None,
) -> Predictions:
    """All of ``stream_predictions`` at once."""
    nothing = _decided(model.tree, Batch(0, 0, {}, {}), {})
    parts = [nothing, *stream_predictions(model, sources, execution, backgrounds=backgrounds, organs=organs)]
    return Predictions(
        *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Predictions))
    )


def by_plant(parts: Iterable[Predictions], plants: Iterable[Hashable]) -> dict[Hashable, tuple[np.ndarray, str]]:
    """Each plant's probabilities and status, in order of appearance, from the plant of each predicted picture.

    Pictures of one plant are far from independent, so their log probabilities are averaged rather than added.
    A plant takes the best status of its pictures.
    """
    totals: dict[Hashable, tuple[np.ndarray, int, str]] = {}
    rows = (row for part in parts for row in zip(part.probabilities, part.status, strict=True))
    for plant, (probabilities, status) in zip(plants, rows, strict=True):
        total, count, best = totals.get(plant, (np.zeros_like(probabilities), 0, UNREADABLE))
        if status in (OK, UNFAMILIAR):
            total, count = total + np.log(probabilities + LEAST_PROBABILITY), count + 1
        totals[plant] = total, count, min(best, status, key=STATUSES.index)
    return {plant: (softmax(total / count) if count else total, best) for plant, (total, count, best) in totals.items()}
