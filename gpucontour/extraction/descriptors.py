"""A batch's segments and pairs as named columns, in the pixels of the full-size pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from gpucontour.backends.protocol import Backend, Contours
from gpucontour.data.pictures import Picture
from gpucontour.descriptors.placement import on_canvas
from gpucontour.descriptors.records import Pairs, Segments, Table
from gpucontour.descriptors.steps import Described
from gpucontour.encode.vectors import describe_specimens
from gpucontour.extraction.tables import Columns
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import Settings
from gpucontour.specimens.canvas import Canvas, specimens_of
from gpucontour.specimens.finder import find_specimens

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
_WHOLE_NUMBERS = ("segment", "pair", "first_segment", "second_segment", "level")


@dataclass(frozen=True)
class DescriptorTable:
    """The job of ``segments`` or ``pairs``."""

    table: str
    settings: Settings
    title: ClassVar[str] = "Extracting"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        gathered = DescriptorRows(self.table, pictures)
        for described in describe_tables(backend, pictures, self.settings, self.table):
            gathered.add(described)
        return {"counts": gathered.counts, "rows": gathered.rows()}

    def no_rows(self) -> np.ndarray:
        return np.empty(0, _row_type(self.table))

    def columns(self, rows: np.ndarray) -> Columns:
        return {
            name: rows[name].astype(np.int32 if name in _WHOLE_NUMBERS else np.float32)
            for name in rows.dtype.names or ()
        }


def _row_type(table: str) -> np.dtype:
    return np.dtype([(name, np.float32) for name in (*LEADING[table], *PARAMETERS[table])])


class DescriptorRows:
    """Gathers the rows of segments or pairs. A picture's leaves follow each other, and their numbers go on."""

    def __init__(self, table: str, pictures: Sequence[Picture]) -> None:
        self.table, self._stretch = table, np.array([picture.stretch for picture in pictures])
        self.counts = np.zeros(len(pictures), np.int64)
        self._segments, self._leaves = np.zeros_like(self.counts), np.zeros_like(self.counts)
        self._parts: list[np.ndarray] = []

    def add(self, described: Described) -> None:
        canvas, segments = described.canvas, cast(Segments, described.tables["segments"])
        to_host, own = canvas.backend.to_host, described.tables[self.table]
        ends = canvas.origin[:, None] + to_host(segments.ends) * canvas.scale[:, None]
        numbers = _numbers(canvas, segments, self._segments)
        stretch = self._stretch[canvas.picture, None]
        if isinstance(own, Pairs):
            members = np.arange(len(canvas))[:, None], to_host(own.members)
            _, middle, _ = ends
            first, second = middles = middle[members]
            leading = [*numbers[members], *_coordinates(middles, stretch), np.abs(first - second)]
        else:
            length = np.exp2(to_host(segments.values["length"])) * canvas.scale[:, None]
            leading = [*_coordinates(ends, stretch), length]

        weight = to_host(own.weight)
        share = weight / np.maximum(weight.sum(axis=1, keepdims=True), 1e-12)
        np.add.at(self._leaves, canvas.picture, weight.any(axis=1))
        parameters = to_host(canvas.backend.xp.stack([own.values[name] for name in PARAMETERS[self.table]]))
        scale = np.broadcast_to(canvas.scale[:, None], weight.shape)
        columns = [_numbers(canvas, own, self.counts), *leading, scale, share, *parameters]
        self._parts.append(np.stack(columns, axis=2, dtype=np.float32)[weight > 0])

    def rows(self) -> np.ndarray:
        """With ``LEADING`` and the parameters by name. Each leaf has an equal share of its picture's weight."""
        rows = unstructured_to_structured(np.concatenate(self._parts), _row_type(self.table))
        rows["weight"] /= self._leaves.repeat(self.counts)
        return rows


def describe_tables(
    backend: Backend, pictures: Sequence[Picture], settings: Settings, *tables: str
) -> Iterator[Described]:
    """Describe with every parameter of ``tables``, whichever of them the settings encode."""
    survey, wanted = find_specimens(backend, pictures), {table: tuple(PARAMETERS[table]) for table in tables}
    return describe_specimens(survey, specimens_of(survey, each_leaf=settings.crop), settings, wanted)


def contour_places(canvas: Canvas, lines: Contours) -> np.ndarray:
    """Each point of the contours as ``x + 1j * y`` in the full-size pixels of its picture."""
    tile = lines.tile[lines.contour]
    row = canvas.backend.to_host(tile) // canvas.pyramid.levels
    places = canvas.backend.to_host(on_canvas(lines.position, tile % canvas.pyramid.levels))
    return canvas.origin[row] + places * canvas.scale[row]


def _numbers(canvas: Canvas, table: Table, so_far: np.ndarray) -> np.ndarray:
    """Each filled slot's row within its picture. ``so_far`` counts each picture's rows, and is brought up to date."""
    numbers = np.cumsum(canvas.backend.to_host(table.weight) > 0, axis=1)
    for own, picture in zip(numbers, canvas.picture.tolist(), strict=True):
        own += so_far[picture]
        so_far[picture] = own[-1]
    return numbers - 1


def _coordinates(places: np.ndarray, stretch: np.ndarray) -> list[np.ndarray]:
    return [part for place in places for part in (place.real, place.imag / stretch)]
