"""One picture described for a closer look: its descriptors as lines on the picture, and a model's view of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gpucontour.backends.protocol import Array, Contours
from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.classify.routes import Routes, is_sheet, known_routes
from gpucontour.classify.tree import Node
from gpucontour.data.pictures import PictureSource, is_file, read_picture
from gpucontour.data.pixels import on_host
from gpucontour.data.samples import Sample
from gpucontour.descriptors.probes import walk
from gpucontour.descriptors.records import Pairs, Stretches
from gpucontour.descriptors.steps import Described
from gpucontour.encode.vectors import VectorJob, describe_specimens
from gpucontour.errors import DataError, SettingsError
from gpucontour.extraction.descriptors import contour_places
from gpucontour.model import Model
from gpucontour.prediction import naming_job, require_leaves
from gpucontour.settings import Settings
from gpucontour.specimens.canvas import Specimen, specimens_of
from gpucontour.specimens.finder import Survey, find_specimens
from gpucontour.specimens.findings import CAUSES, Finding, cause_of
from gpucontour.specimens.outlines import numbered_leaves, survey_to_measure

# The places at which a stretch of contour is traced.
_STATIONS = tuple(np.linspace(-1, 1, 49))


@dataclass(frozen=True)
class View:
    """A picture to draw on. Places are complex, ``x + 1j * y`` in full-size pixels from its top left corner."""

    name: str
    pixels: np.ndarray  # (height, width, 3) uint8, perhaps decoded at a reduced size
    size: complex  # full width and height
    window: tuple[complex, complex]  # opposite corners of the part that was described
    leaf: int | None  # the number of the leaf that was described, if it was one
    leaves: int  # how many the picture holds


@dataclass(frozen=True)
class Examination:
    """A batch of one picture. Its methods return host arrays."""

    view: View
    described: Described
    survey: Survey
    finding: Finding | None
    leaves: list[int]  # the things of ``finding``, in the order of their numbers
    specimen: Specimen

    def host(self, array: Array) -> np.ndarray:
        return self.described.canvas.backend.to_host(array)

    def places(self, lines: Contours) -> np.ndarray:
        """(points,): where each point of the contours lies in the picture."""
        return contour_places(self.described.canvas, lines)

    def filled(self, table: str) -> np.ndarray:
        """The slots of a table that hold a descriptor."""
        return np.flatnonzero(self.host(self.described.tables[table].weight)[0] > 0)

    def traces(self, table: str) -> np.ndarray:
        """(descriptors, members, stations): the stretch of contour of each filled slot, or both of a pair."""
        own = self.described.tables[table]
        stretches = self.described.tables["segments"] if isinstance(own, Pairs) else own
        assert isinstance(stretches, Stretches)
        points = walk(self.described.canvas.backend, stretches.lines, stretches.middle, stretches.reach, _STATIONS)
        traced, slots = self.places(stretches.lines)[self.host(points)[:, 0].T], self.filled(table)
        return traced[self.host(own.members)[:, 0, slots].T if isinstance(own, Pairs) else slots[:, None]]


@dataclass(frozen=True)
class Verdict:
    """A model's answer for one picture, at the species node on the likeliest route."""

    probabilities: dict[str, float]  # likeliest first
    unfamiliar: bool
    node: Node
    node_index: int
    coordinates: np.ndarray  # in the node's discriminant space
    projected: np.ndarray  # (1, width): the row that ``Model.classifier`` decided on
    asked: bool  # the model's network had its say


def examine(
    source: PictureSource,
    settings: Settings,
    wanted: Mapping[str, Sequence[str]],
    execution: Execution,
    leaf: int | None = None,
    background: str | None = None,
    model: Model | None = None,
) -> Examination:
    """Read a picture and describe one leaf, the largest unless ``leaf`` is given, or else the picture.

    A ``model`` has it framed as for its own answer. Raises ``DataError`` if that has no contours, and
    ``SettingsError`` if there is no such leaf.
    """
    backend, name = get_backend(execution.backend), str(source) if is_file(source) else "the picture"
    if leaf is not None:
        require_leaves(settings.crop)
    picture = read_picture(source, long_side=settings.decode_size, max_pixels=execution.max_pixels)
    picture = replace(picture, on_sheet=is_sheet(background))
    survey = find_specimens(backend, [picture])
    finding = survey.findings[0]
    leaves = finding.leaves.tolist() if finding and settings.crop else []
    if len(leaves) > 1 or leaf:
        survey = survey_to_measure(backend, picture)
        finding, leaves = survey.findings[0], [outline.thing for outline in numbered_leaves(survey)]
    if leaf is not None and not 0 <= leaf < len(leaves):
        holds = f"its leaves are 0 to {len(leaves) - 1}" if leaves else CAUSES[cause_of(finding)]
        raise SettingsError(f"{name} has no leaf {leaf}: {holds}")
    specimens = [Specimen(0, leaves[leaf or 0])] if leaves else specimens_of(survey, each_leaf=False)
    if model:
        specimens = [*VectorJob(settings, model.encoder, model.tree, model.evened).framed(survey, specimens)]
    described = next(describe_specimens(survey, specimens, settings, wanted))
    if not backend.to_host(described.has_contours())[0]:
        raise DataError(f"{name} has no contours: it is blank, or too small or too faint")

    canvas, (_, height, width) = described.canvas, described.canvas.pyramid.tiles[0]
    window = canvas.origin[0], canvas.origin[0] + complex(width, height) * canvas.scale[0]
    shown = (finding.picture if finding else picture).with_long_side(max(picture.full_shape) / canvas.scale[0])
    size = complex(picture.full_shape[1], picture.full_shape[0] * picture.stretch)
    view = View(name, on_host(shown.pixels), size, window, leaf or 0 if leaves else None, len(leaves))
    return Examination(view, described, survey, finding, leaves, specimens[0])


def judge(model: Model, examination: Examination, background: str | None, organ: str | None) -> Verdict:
    """The answer that ``predict`` gives. The route comes from the pixels, unless a background or organ is given."""
    tree = model.tree
    given = known_routes(tree, 1, **Routes(background, organ).given(tree, [Sample(Path(examination.view.name))]))
    job = naming_job(model)
    projected = job.with_opinion(examination.survey, [examination.specimen], job.encode(examination.described))[
        "projected"
    ]
    asked = bool(model.opinion and model.opinion.panel.asked(projected)[0])
    decisions = model.classifier.decide(projected, given)
    chances, index = decisions.probabilities[0], int(decisions.node[0])
    ranked = {tree.classes[at]: float(chances[at]) for at in np.argsort(-chances, kind="stable")}
    coordinates = tree.coordinates(projected, index)[0]
    return Verdict(ranked, bool(decisions.unfamiliar[0]), tree.nodes[index], index, coordinates, projected, asked)
