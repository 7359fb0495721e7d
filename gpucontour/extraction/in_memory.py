"""One picture's contours and measurement tables, in memory."""

from dataclasses import dataclass

import numpy as np

from gpucontour.backends.protocol import Contours
from gpucontour.backends.switch import get_backend
from gpucontour.data.pictures import PictureSource, read_picture
from gpucontour.descriptors.records import Canvas
from gpucontour.extraction.descriptors import Columns, contour_places, describe_tables, descriptor_rows
from gpucontour.extraction.outlines import DECODE_SIZE
from gpucontour.extraction.tables import PLAIN_PRESET, TableJob, check_dpi
from gpucontour.settings import settings_for


@dataclass(frozen=True)
class Contour:
    """Walking along it on screen, the darker side or the plant is on the right."""

    points: np.ndarray  # (points, 2) float32: x and y in pixels from the picture's top left corner
    closed: bool
    level: int  # of the pyramid


@dataclass(frozen=True)
class Description:
    """Each table maps a column's name to an array, as ``pandas.DataFrame`` takes it."""

    contours: list[Contour]  # those that the segments are cut from
    segments: Columns
    pairs: Columns


def describe(
    image: PictureSource,
    preset: str = PLAIN_PRESET,
    *,
    dpi: float | None = None,
    backend: str | None = None,
    **settings: object,
) -> Description:
    """The contours, segments and pairs of a path, a Pillow image, or a NumPy or CuPy array.

    ``settings`` change the preset, and ``dpi`` adds millimetres. A blank picture gives empty tables; an unreadable one
    raises ``UnreadablePictureError``.
    """
    check_dpi(dpi)
    chosen = settings_for(preset, settings)
    picture = read_picture(image, long_side=chosen.decode_size)
    described = describe_tables(get_backend(backend), [picture], chosen, "segments", "pairs")
    segments, pairs = (
        TableJob(table, chosen).columns(descriptor_rows(described, table)[1], dpi) for table in ("segments", "pairs")
    )
    lines = described.outline if chosen.segments_from == "outline" else described.edges
    return Description(_contours(described.canvas, lines), segments, pairs)


def measure_leaves(image: PictureSource, *, dpi: float | None = None, backend: str | None = None) -> Columns:
    """The ``outlines`` table of one picture: a row for each leaf on its sheet, largest first."""
    check_dpi(dpi)
    job = TableJob("outlines", settings_for())
    return job.columns(job(get_backend(backend), [read_picture(image, long_side=DECODE_SIZE)])["rows"], dpi)


def _contours(canvas: Canvas, lines: Contours) -> list[Contour]:
    contrast, offsets, closed, level = map(
        canvas.backend.to_host, (lines.contrast, lines.offsets, lines.closed, lines.tile)
    )
    if not contrast.any():
        return []
    places = contour_places(canvas, lines)
    points = np.split(np.column_stack([places.real, places.imag]).astype(np.float32), offsets[1:-1])
    return list(map(Contour, points, closed.tolist(), level.tolist()))
