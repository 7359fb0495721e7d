"""A batch's segments and pairs as named columns, in the pixels of the full-size pictures."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from gpucontour.backends.protocol import Backend, Contours
from gpucontour.data.pictures import Picture
from gpucontour.descriptors.geometry import on_canvas
from gpucontour.descriptors.parameters import PARAMETERS
from gpucontour.descriptors.records import Canvas, Pairs, Segments, Table
from gpucontour.descriptors.steps import Described, describe_batch
from gpucontour.settings import Settings

Columns = dict[str, np.ndarray]

# What stands before a table's parameters.
LEADING = {
    "segments": (
        *("segment", "start_x", "start_y", "middle_x", "middle_y", "end_x", "end_y"),
        *("length_px", "scale", "weight"),
    ),
    "pairs": (
        *("pair", "first_segment", "second_segment", "first_x", "first_y", "second_x", "second_y"),
        *("distance_px", "scale", "weight"),
    ),
}


def describe_tables(backend: Backend, pictures: Sequence[Picture], settings: Settings, *tables: str) -> Described:
    """Describe with every parameter of ``tables``, whichever of them the settings encode."""
    return describe_batch(backend, pictures, settings, {table: tuple(PARAMETERS[table]) for table in tables})


def contour_places(canvas: Canvas, lines: Contours) -> np.ndarray:
    """For a batch of one picture, each point of the contours as ``x + 1j * y`` in its full-size pixels."""
    level = lines.tile[lines.contour] % canvas.pyramid.levels
    return canvas.origin[0] + canvas.backend.to_host(on_canvas(lines.position, level)) * canvas.scale[0]


def descriptor_rows(described: Described, table: str) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's number of segments or pairs, and their (rows, ``LEADING`` and parameters) float32."""
    canvas, segments = described.canvas, cast(Segments, described.tables["segments"])
    to_host = canvas.backend.to_host
    ends = canvas.origin[:, None] + to_host(segments.ends) * canvas.scale[:, None]
    numbers = _numbers(canvas, segments)
    if table == "segments":
        length = np.exp2(to_host(segments.values["length"])) * canvas.scale[:, None]
        leading = [numbers, *_coordinates(ends), length]
    else:
        pairs = cast(Pairs, described.tables["pairs"])
        members = np.arange(len(canvas))[:, None], to_host(pairs.members)
        middles = ends[1][members]
        leading = [_numbers(canvas, pairs), *numbers[members], *_coordinates(middles), np.abs(middles[0] - middles[1])]

    own = described.tables[table]
    weight = to_host(own.weight)
    share = weight / np.maximum(weight.sum(axis=1, keepdims=True), 1e-12)
    parameters = to_host(canvas.backend.xp.stack([own.values[name] for name in PARAMETERS[table]]))
    columns = [*leading, np.broadcast_to(canvas.scale[:, None], weight.shape), share, *parameters]
    return (weight > 0).sum(axis=1), np.stack(columns, axis=2, dtype=np.float32)[weight > 0]


def _numbers(canvas: Canvas, table: Table) -> np.ndarray:
    """Each filled slot's row within its picture."""
    return np.cumsum(canvas.backend.to_host(table.weight) > 0, axis=1) - 1


def _coordinates(places: np.ndarray) -> list[np.ndarray]:
    return [part for place in places for part in (place.real, place.imag)]
