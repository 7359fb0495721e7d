"""One picture's contours and measurement tables, in memory."""

from dataclasses import dataclass, replace

import numpy as np

from gpucontour.backends.protocol import Contours
from gpucontour.backends.switch import get_backend
from gpucontour.batches.tasks import name_of
from gpucontour.data.pictures import PictureSource, read_picture
from gpucontour.extraction.descriptors import Columns, DescriptorRows, contour_places, describe_tables
from gpucontour.extraction.leaves import Account
from gpucontour.extraction.tables import PLAIN_PRESET, TableJob, check_dpi, outline_job
from gpucontour.routes import is_sheet
from gpucontour.settings import settings_for
from gpucontour.specimens.canvas import Canvas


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
    tables, contours = {table: DescriptorRows(table, [picture]) for table in ("segments", "pairs")}, []
    for described in describe_tables(get_backend(backend), [picture], chosen, *tables):
        lines = described.outline if chosen.segments_from == "outline" else described.edges
        contours += _contours(described.canvas, lines, picture.stretch)
        for rows in tables.values():
            rows.add(described)
    return Description(contours, *(TableJob(name, chosen).columns(own.rows(), dpi) for name, own in tables.items()))


def measure_leaves(
    image: PictureSource,
    *,
    dpi: float | None = None,
    objects: str = "leaves",
    background: str | None = None,
    backend: str | None = None,
) -> Columns:
    """The ``outlines`` table of one picture: a row for each leaf on its sheet, largest first.

    ``objects="all"`` adds rows for rulers, labels and all other things, and ``background="sheet"`` says that there is
    a ground to find. What was set aside, and why there is no leaf, goes to the logger ``gpucontour``.
    """
    check_dpi(dpi)
    job = outline_job(objects)
    picture = replace(read_picture(image, long_side=job.settings.decode_size), on_sheet=is_sheet(background))
    arrays, account = job(get_backend(backend), [picture]), Account(job.every_thing)
    account.add([name_of(image)], arrays)
    account.log()
    return job.columns(arrays["rows"], dpi)


def _contours(canvas: Canvas, lines: Contours, stretch: float) -> list[Contour]:
    contrast, offsets, closed, tile = map(
        canvas.backend.to_host, (lines.contrast, lines.offsets, lines.closed, lines.tile)
    )
    if not contrast.any():
        return []
    places = contour_places(canvas, lines)
    points = np.split(np.column_stack([places.real, places.imag / stretch]).astype(np.float32), offsets[1:-1])
    return list(map(Contour, points, closed.tolist(), (tile % canvas.pyramid.levels).tolist()))
