"""One picture described for a closer look, with its descriptors as lines on the picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Contours
from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.classify.routes import is_sheet
from gpucontour.data.pictures import PictureSource, is_file, read_picture
from gpucontour.data.pixels import on_host
from gpucontour.descriptors.probes import walk
from gpucontour.descriptors.records import Pairs, Stretches
from gpucontour.descriptors.steps import Described
from gpucontour.encode.vectors import VectorJob, describe_specimens
from gpucontour.errors import DataError, SettingsError
from gpucontour.extraction.descriptors import contour_places
from gpucontour.prediction import require_leaves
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

    def host(self, array: DeviceArray) -> np.ndarray:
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
        by_slot, slots = self.host(points)[:, 0].T, self.filled(table)
        members = self.host(own.members)[:, 0, slots].T if isinstance(own, Pairs) else slots[:, None]
        return self.places(stretches.lines)[by_slot[members]]


def examine(
    source: PictureSource,
    settings: Settings,
    wanted: Mapping[str, Sequence[str]],
    execution: Execution,
    leaf: int | None = None,
    background: str | None = None,
    job: VectorJob | None = None,
) -> Examination:
    """Read a picture and describe one leaf, the largest unless ``leaf`` is given, or else the picture.

    A model's ``job`` has it framed as for its own answer. Raises ``DataError`` if that has no contours, and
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
    if job:
        specimens = [*job.framed(survey, specimens)]
    described = next(describe_specimens(survey, specimens, settings, wanted))
    if not backend.to_host(described.has_contours())[0]:
        raise DataError(f"{name} has no contours: it is blank, or too small or too faint")

    canvas, (_, height, width) = described.canvas, described.canvas.pyramid.tiles[0]
    window = canvas.origin[0], canvas.origin[0] + complex(width, height) * canvas.scale[0]
    shown = (finding.picture if finding else picture).with_long_side(max(picture.full_shape) / canvas.scale[0])
    size = complex(picture.full_shape[1], picture.full_shape[0] * picture.stretch)
    number = (leaf or 0) if leaves else None
    view = View(name, on_host(shown.pixels), size, window, number, len(leaves))
    return Examination(view, described, survey, finding, leaves, specimens[0])
