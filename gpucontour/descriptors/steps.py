"""The description of a batch of specimens, step by step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Contours
from gpucontour.descriptors.contours import canny_contours, figure_contours
from gpucontour.descriptors.pairs import describe_pairs
from gpucontour.descriptors.points import describe_points
from gpucontour.descriptors.records import Table
from gpucontour.descriptors.segments import describe_segments
from gpucontour.descriptors.space import local_global_space, partition
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import Settings
from gpucontour.specimens.canvas import Canvas

# The outline runs where FIGURE has this value; shorter loops are specks and holes.
OUTLINE_HEIGHT, MIN_OUTLINE_LENGTH = 0.45, 40.0


@dataclass(frozen=True)
class Described:
    """A batch's contours and descriptor tables, on the backend's device."""

    canvas: Canvas
    edges: Contours
    outline: Contours
    tables: dict[str, Table]

    def has_contours(self) -> DeviceArray:
        """(specimens,) bool."""
        weight: Any = sum(table.weight.sum(axis=1) for table in self.tables.values())
        return weight > 0


def describe_batch(canvas: Canvas, settings: Settings, wanted: Mapping[str, Sequence[str]]) -> Described:
    """Fill the tables that ``wanted`` names with at least the parameters that it lists for them."""
    groups = {table: {PARAMETERS[table][name].group for name in names} for table, names in wanted.items()}
    backend = canvas.backend
    edges = canny_contours(backend, canvas.pyramid)
    outline = figure_contours(backend, canvas.pyramid, OUTLINE_HEIGHT, MIN_OUTLINE_LENGTH)
    tables: dict[str, Table] = {}

    # The paper's descriptors: partition the local/global space into segments, and group them into pairs.
    if structural := groups.get("segments", set()) | groups.get("pairs", set()):
        appearance = bool(structural & {"texture", "colour"})
        lines = outline if settings.segments_from == "outline" else edges
        space = local_global_space(backend, lines)
        runs = partition(backend, lines, space)
        tables["segments"] = segments = describe_segments(canvas, lines, space, runs, settings.segments, appearance)
        if "pairs" in groups:
            tables["pairs"] = describe_pairs(canvas, segments, settings.paired_segments, appearance)

    # Ours: single points, which unlike segments do not jump when noise moves a contour's breaks.
    for table, lines, level in (("outline", outline, 0), ("edges", edges, 0), ("coarse_edges", edges, 1)):
        if table in groups:
            slots = settings.outline_points if lines is outline else settings.points >> level
            tables[table] = describe_points(canvas, lines, level, slots, groups[table], outline=lines is outline)
    return Described(canvas, edges, outline, tables)
