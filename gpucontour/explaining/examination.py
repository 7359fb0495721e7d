"""One picture described for a closer look: its descriptors as lines on the picture, and a model's view of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucontour.backends.protocol import Array, Contours
from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.classify.tree import Node
from gpucontour.data.pictures import PictureSource, is_file, read_picture
from gpucontour.data.samples import Sample
from gpucontour.descriptors.geometry import walk
from gpucontour.descriptors.records import Pairs, Stretches
from gpucontour.descriptors.steps import Described, describe_batch
from gpucontour.errors import DataError
from gpucontour.extraction.descriptors import contour_places
from gpucontour.model import Model
from gpucontour.routes import Routes, known_routes
from gpucontour.settings import Settings

# The places at which a stretch of contour is traced.
_STATIONS = tuple(np.linspace(-1, 1, 49))


@dataclass(frozen=True)
class View:
    """A picture to draw on. Places are complex, ``x + 1j * y`` in full-size pixels from its top left corner."""

    name: str
    pixels: np.ndarray  # (height, width, 3) uint8, perhaps decoded at a reduced size
    size: complex  # full width and height
    window: tuple[complex, complex]  # opposite corners of the part that was described


@dataclass(frozen=True)
class Examination:
    """A batch of one picture. Its methods return host arrays."""

    view: View
    described: Described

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


def examine(
    source: PictureSource, settings: Settings, wanted: Mapping[str, Sequence[str]], execution: Execution
) -> Examination:
    """Read and describe one picture. Raises ``DataError`` if it has no contours."""
    backend = get_backend(execution.backend)
    picture = read_picture(source, long_side=settings.decode_size, max_pixels=execution.max_pixels)
    described = describe_batch(backend, [picture], settings, wanted)
    name = str(source) if is_file(source) else "the picture"
    if not backend.to_host(described.has_contours())[0]:
        raise DataError(f"{name} has no contours: it is blank, or too small or too faint")
    canvas, (_, height, width) = described.canvas, described.canvas.pyramid.tiles[0]
    window = canvas.origin[0], canvas.origin[0] + complex(width, height) * canvas.scale[0]
    pixels = picture.pixels if isinstance(picture.pixels, np.ndarray) else picture.pixels.get()
    return Examination(View(name, pixels, complex(*picture.full_shape[::-1]), window), described)


def judge(model: Model, examination: Examination, background: str | None, organ: str | None) -> Verdict:
    """The answer that ``predict`` gives. The route comes from the pixels, unless a background or organ is given."""
    tree, xp = model.tree, examination.described.canvas.backend.xp
    given = known_routes(tree, 1, **Routes(background, organ).given(tree, [Sample(Path(examination.view.name))]))
    projected = examination.host(tree.project(xp, model.encoder.encode(xp, examination.described.tables)))
    decisions = tree.decide(projected, given)
    chances, index = decisions.probabilities[0], int(decisions.node[0])
    ranked = {tree.classes[at]: float(chances[at]) for at in np.argsort(-chances, kind="stable")}
    coordinates = tree.coordinates(projected, index)[0]
    return Verdict(ranked, bool(decisions.unfamiliar[0]), tree.nodes[index], index, coordinates)
