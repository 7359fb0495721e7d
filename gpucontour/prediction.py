"""Pictures to ranked species, a batch at a time: for each leaf, each picture or each plant."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import Batch, Execution, joined_arrays
from gpucontour.batches.runner import run_batches
from gpucontour.classify.calibration import softmax
from gpucontour.classify.routes import Names, known_routes, on_sheets
from gpucontour.data.fingerprints import FINGERPRINTS
from gpucontour.data.pictures import Picture, PictureSource, refuse_several_pages
from gpucontour.encode.vectors import VectorJob
from gpucontour.errors import DataError, SettingsError
from gpucontour.model import Model
from gpucontour.specimens.canvas import Specimen, specimens_of
from gpucontour.specimens.findings import cause_of
from gpucontour.specimens.outlines import BOX, numbered_leaves, survey_to_measure
from gpucontour.specimens.records import Rows

# From the best to the worst.
OK, MIXED, UNFAMILIAR, NO_CONTOURS, UNREADABLE = STATUSES = ("ok", "mixed", "unfamiliar", "no-contours", "unreadable")
# One poor leaf or picture can count against a species by no more than this probability does.
LEAST_PROBABILITY = 1e-4
# A leaf is of another species than its picture if that is this many times as likely. A picture is mixed if at least
# this share of its leaves are.
OTHER_SPECIES, MIXED_SHARE = 100.0, 0.1
# In place of a leaf's number, for a picture without leaves.
WHOLE_PICTURE = -1
CONTOURS, BOTH = "contours", "both"


@dataclass(frozen=True)
class Answers(Rows):
    """A row that is unreadable or has no contours has no probabilities: they are zeros."""

    probabilities: np.ndarray  # (rows, classes) float32
    status: np.ndarray  # of STATUSES, as objects
    error: np.ndarray  # of objects: the name and reason if it is unreadable, else None
    node: np.ndarray  # the species node on the likeliest route, whose ``route`` names background and organ; or -1
    projected: np.ndarray  # from ``Tree.project``; a network's columns follow, as in ``Panel``
    asked: np.ndarray  # bool: a network had its say, on any of a picture's leaves


@dataclass(frozen=True)
class Predictions(Answers):
    """A row for each picture. Of several leaves, ``node`` and ``projected`` are of the one surest of the answer."""

    fingerprints: np.ndarray  # of ``FINGERPRINTS``, by which ``evaluate`` knows training pictures; zeros if not taken
    leaves: np.ndarray  # how many were found


@dataclass(frozen=True)
class LeafPredictions(Answers):
    """A row for each leaf, and one for each picture that has none."""

    picture: np.ndarray  # by index into the sources
    leaf: np.ndarray  # its number in the ``outlines`` table, or ``WHOLE_PICTURE``
    box: np.ndarray  # (rows, 4): left, top, right and bottom as in that table, or NaN
    cause: np.ndarray  # a ``Cause``: why a picture that was read has no leaves


class PlantAnswer(NamedTuple):
    probabilities: np.ndarray
    status: str
    asked: bool  # a network had its say, on any of the plant's pictures


@dataclass(frozen=True)
class _LeafJob(VectorJob):
    """The leaves are traced too, because their areas give their numbers."""

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        parts = []
        for picture in pictures:
            survey = survey_to_measure(backend, picture)
            leaves = numbered_leaves(survey)
            specimens = [Specimen(0, leaf.thing) for leaf in leaves] or specimens_of(survey, each_leaf=False)
            boxes = [[getattr(leaf, side) for side in BOX] for leaf in leaves] or [[np.nan] * len(BOX)]
            numbers = np.arange(len(leaves)) if leaves else np.array([WHOLE_PICTURE])
            cause = np.full(len(specimens), cause_of(survey.findings[0]))
            parts.append(
                self.rows(survey, self.framed(survey, specimens))
                | {"leaf": numbers, "box": np.array(boxes, np.float32), "cause": cause}
            )
        return joined_arrays(parts)


def answered_by(status: str, asked: bool) -> str | None:
    """None where there is no answer."""
    return None if status in (NO_CONTOURS, UNREADABLE) else BOTH if asked else CONTOURS


def naming_job(model: Model, kind: type[VectorJob] = VectorJob, *, fingerprints: bool = False) -> VectorJob:
    """The job whose rows ``model.classifier`` decides on. Raises ``NetworkError`` if its network cannot run."""
    if model.opinion:
        model.opinion.check()
    return kind(model.settings, model.encoder, model.tree, model.evened, fingerprints, model.opinion)


def _spread(batch: Batch, name: str, rows: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The job's array ``name`` at ``rows`` of ``blank``."""
    if name in batch.arrays:
        blank[rows] = batch.arrays[name]
    return blank


def _decided(model: Model, batch: Batch, given: dict[str, Names]) -> tuple[np.ndarray, np.ndarray, Answers]:
    """For each specimen or unreadable picture: its picture, whether it was read, and its answer."""
    counts = _spread(batch, "counts", batch.readable - batch.start, np.ones(batch.stop - batch.start, np.int64))
    picture = np.arange(batch.start, batch.stop).repeat(counts)
    read = np.isin(picture, batch.readable)
    projected = _spread(batch, "projected", read, np.zeros((len(picture), model.classifier.width), np.float32))
    ranked = _spread(batch, "has_contours", read, np.zeros(len(picture), bool))
    decisions = model.classifier.decide(
        projected, {level: [names[at] for at in picture.tolist()] for level, names in given.items()}
    )
    status = np.where(read, NO_CONTOURS, UNREADABLE).astype(object)
    status[ranked], status[ranked & decisions.unfamiliar] = OK, UNFAMILIAR
    error = np.array([batch.errors.get(at) for at in picture.tolist()], object)
    node = np.where(ranked, decisions.node, -1)
    asked = np.asarray(projected[:, model.tree.width :].any(axis=1))
    return picture, read, Answers(decisions.probabilities * ranked[:, None], status, error, node, projected, asked)


def _of_leaves(model: Model, batch: Batch, given: dict[str, Names]) -> LeafPredictions:
    picture, read, answers = _decided(model, batch, given)
    leaf = _spread(batch, "leaf", read, np.full(len(picture), WHOLE_PICTURE))
    box = _spread(batch, "box", read, np.full((len(picture), len(BOX)), np.nan, np.float32))
    cause = _spread(batch, "cause", read, np.zeros(len(picture), np.int64))
    return LeafPredictions(**vars(answers), picture=picture, leaf=leaf, box=box, cause=cause)


def _of_pictures(model: Model, batch: Batch, given: dict[str, Names]) -> Predictions:
    picture, _, leaves = _decided(model, batch, given)
    starts = np.searchsorted(picture, range(batch.start, batch.stop + 1))
    answers = leaves[starts[:-1]]
    for at in np.flatnonzero(np.diff(starts) > 1).tolist():
        answers[at : at + 1] = _pooled(leaves[starts[at] : starts[at + 1]])
    fingerprints = _spread(batch, "fingerprints", batch.readable - batch.start, np.zeros(len(answers), FINGERPRINTS))
    counts = _spread(batch, "leaves", batch.readable - batch.start, np.zeros(len(answers), np.int64))
    return Predictions(**vars(answers), fingerprints=fingerprints, leaves=counts)


def _pooled(leaves: Answers) -> Answers:
    """One picture's answer, from those of its leaves that have the best status."""
    best = min(leaves.status, key=STATUSES.index)
    voters = leaves[leaves.status == best]
    if best == NO_CONTOURS:
        return voters[:1]
    probabilities = softmax(np.log(voters.probabilities + LEAST_PROBABILITY).mean(axis=0))
    answer = voters[[voters.probabilities[:, probabilities.argmax()].argmax()]]
    answer.asked[0] = leaves.asked.any()
    # An unfamiliar leaf that is sure of another species counts too: it is not this one's either.
    named = leaves.probabilities[leaves.node >= 0]
    others = named.max(axis=1) > OTHER_SPECIES * named[:, probabilities.argmax()]
    answer.probabilities[0], answer.status[0] = (
        probabilities,
        MIXED if best == OK and others.mean() >= MIXED_SHARE else best,
    )
    return answer


def stream_predictions(
    model: Model,
    sources: Sequence[PictureSource],
    execution: Execution = Execution(),  # noqa: B008
    *,
    backgrounds: Names | None = None,
    organs: Names | None = None,
    fingerprints: bool = False,
    listed: bool = False,
) -> Iterator[Predictions]:
    """Name the species in pictures a batch at a time, so that memory does not grow with their number.

    Parameters
    ----------
    model : Model
        From ``load_model``.
    sources : sequence of paths, Pillow images or arrays
        The pictures.
    execution : Execution, optional
        Where the work is done.
    backgrounds, organs : str or sequence of str, optional
        Each picture's route through the tree, or one for all. By default it comes from the pixels.
    fingerprints : bool, optional
        Also take each picture's fingerprints, which only ``evaluate`` needs.
    listed : bool, optional
        The sources are the samples of a data set. Otherwise a file of several pages is refused, unless its later pages
        are among the sources.

    Returns
    -------
    parts : iterator of Predictions
        For consecutive runs of the sources. ``probabilities`` is (pictures, classes) float32, in the order of
        ``model.tree.classes``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import load_model
    >>> from gpucontour.prediction import stream_predictions
    >>> paths = sorted(Path("leaves/test").glob("*/*.jpg"))
    >>> sum(len(part.status) for part in stream_predictions(load_model("leaves.model"), paths))
    16
    """
    if isinstance(sources, str | os.PathLike):
        raise DataError(f"sources must be a list of pictures; for one, pass [{os.fspath(sources)!r}]")
    if not listed:
        refuse_several_pages(sources, unless_all_follow=True)
    given = known_routes(model.tree, len(sources), backgrounds, organs)
    job = naming_job(model, fingerprints=fingerprints)
    return (_of_pictures(model, batch, given) for batch in run_batches(job, sources, execution, on_sheets(backgrounds)))


def stream_leaf_predictions(
    model: Model,
    sources: Sequence[PictureSource],
    execution: Execution = Execution(),  # noqa: B008
    *,
    backgrounds: Names | None = None,
    organs: Names | None = None,
) -> Iterator[LeafPredictions]:
    """As ``stream_predictions``, for each leaf. Raises ``SettingsError`` for a model of whole pictures."""
    require_leaves(model.settings.crop)
    given = known_routes(model.tree, len(sources), backgrounds, organs)
    job = naming_job(model, _LeafJob)
    return (_of_leaves(model, batch, given) for batch in run_batches(job, sources, execution, on_sheets(backgrounds)))


def require_leaves(crop: bool) -> None:
    if not crop:
        raise SettingsError(
            "with crop=false, as in the paper preset, the whole picture is one specimen; "
            "single leaves need a preset such as default"
        )


def predict(
    model: Model,
    sources: Sequence[PictureSource],
    execution: Execution = Execution(),  # noqa: B008
    *,
    backgrounds: Names | None = None,
    organs: Names | None = None,
    fingerprints: bool = True,
    listed: bool = False,
) -> Predictions:
    """All of ``stream_predictions`` at once, ready for ``evaluate``.

    Parameters
    ----------
    model, sources, execution, backgrounds, organs, fingerprints, listed
        As in ``stream_predictions``, but fingerprints are taken by default.

    Returns
    -------
    predictions : Predictions
        A row for each source. One that is unreadable or has no contours has that ``status``, and probabilities of 0.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import load_model
    >>> from gpucontour.prediction import predict
    >>> picture = min(Path("leaves/test").glob("*/*.jpg"))
    >>> predictions = predict(load_model("leaves.model"), [picture, "missing.jpg"])
    >>> predictions.probabilities.shape, predictions.status[1]
    ((2, 8), 'unreadable')
    """
    nothing = _of_pictures(model, Batch(0, 0, {}, {}), {})
    parts = stream_predictions(
        model, sources, execution, backgrounds=backgrounds, organs=organs, fingerprints=fingerprints, listed=listed
    )
    return Predictions.joined([nothing, *parts])


def by_plant(parts: Iterable[Predictions], plants: Iterable[Hashable]) -> dict[Hashable, PlantAnswer]:
    """Each plant's answer, in order of appearance, from the plant of each predicted picture.

    A plant takes the best status of its pictures, and only those that have it vote. They are far from independent,
    so their log probabilities are averaged rather than added.
    """
    totals: dict[Hashable, tuple[np.ndarray, int, str]] = {}
    asked_about: set[Hashable] = set()
    rows = (row for part in parts for row in zip(part.probabilities, part.status, part.asked, strict=True))
    for plant, (probabilities, status, asked) in zip(plants, rows, strict=True):
        if asked:
            asked_about.add(plant)
        if plant not in totals or STATUSES.index(status) < STATUSES.index(totals[plant][2]):
            totals[plant] = np.zeros_like(probabilities), 0, status
        total, count, best = totals[plant]
        if status == best and probabilities.any():
            totals[plant] = total + np.log(probabilities + LEAST_PROBABILITY), count + 1, best
    return {
        plant: PlantAnswer(softmax(total / count) if count else total, best, plant in asked_about)
        for plant, (total, count, best) in totals.items()
    }
