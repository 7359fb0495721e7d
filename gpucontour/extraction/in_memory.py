"""One picture's contours and measurement tables, in memory."""

import os
from dataclasses import dataclass, replace

import numpy as np

from gpucontour.backends.protocol import Contours
from gpucontour.backends.switch import get_backend
from gpucontour.batches.tasks import name_of
from gpucontour.classify.routes import is_sheet
from gpucontour.data.pictures import PictureSource, read_picture
from gpucontour.extraction.account import Account, summaries
from gpucontour.extraction.descriptors import DescriptorRows, DescriptorTable, contour_places, describe_tables
from gpucontour.extraction.millimetres import resolution, with_millimetres
from gpucontour.extraction.request import Request
from gpucontour.extraction.tables import PLAIN_PRESET, Columns
from gpucontour.model import Model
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
    """The contours, segments and pairs of one picture.

    Contours are cut into straight and bent segments by their local/global space, and near segments are paired.

    Parameters
    ----------
    image : path, Pillow image, or NumPy or CuPy array
        A blank one gives empty tables; an unreadable one raises ``UnreadablePictureError``.
    preset : str
        The settings to start from.
    dpi : float, optional
        Adds each length's twin in millimetres.
    backend : {"auto", "cpu", "gpu"}, optional
        By default, that of ``GPUCONTOUR_BACKEND``.
    **settings
        Changes to the preset.

    Returns
    -------
    Description
        Places and ``*_px`` are in pixels of the picture, and parameters in those of the canvas.

    Examples
    --------
    >>> import numpy as np
    >>> from gpucontour import describe
    >>> y, x = np.mgrid[-100:100, -100:100]
    >>> disc = np.where(np.hypot(x, y) < 60, 0, 255).astype(np.uint8)
    >>> found = describe(disc, backend="cpu")
    >>> found.contours[0].closed, round(float(found.segments["weight"].sum()), 3)
    (True, 1.0)
    """
    px_per_mm, chosen = resolution(dpi), settings_for(preset, settings)
    picture = read_picture(image, long_side=chosen.decode_size)
    tables, contours = {table: DescriptorRows(table, [picture]) for table in ("segments", "pairs")}, []
    for described in describe_tables(get_backend(backend), [picture], chosen, *tables):
        lines = described.outline if chosen.segments_from == "outline" else described.edges
        contours += _contours(described.canvas, lines, picture.stretch)
        for rows in tables.values():
            rows.add(described)
    columns = (DescriptorTable(name, chosen).columns(own.rows()) for name, own in tables.items())
    return Description(contours, *(with_millimetres(own, px_per_mm) for own in columns))


def measure_leaves(
    image: PictureSource,
    *,
    table: str = "outlines",
    dpi: float | None = None,
    scale: str | None = None,
    model: Model | str | os.PathLike | None = None,
    points: int | None = None,
    harmonics: int | None = None,
    objects: str = "leaves",
    background: str | None = None,
    backend: str | None = None,
) -> Columns:
    """Measure the leaves on one sheet, largest first.

    What was set aside, and why there is no leaf or no scale, goes to the logger ``gpucontour``.

    Parameters
    ----------
    image : path, Pillow image, or NumPy or CuPy array
    table : {"outlines", "shapes", "fourier"}
        Each leaf's size and traits, the points of its blade's outline, or their elliptic Fourier coefficients.
    dpi : float, optional
        The picture's resolution, which adds millimetres.
    scale : str, optional
        Or else the reference in it: ``square=MM``, ``disc=MM``, ``dots=MM``, ``ruler`` or ``ruler=inch``.
    model : Model or path, optional
        Adds ``species``, ``probability`` and ``species_status``.
    points, harmonics : int, optional
        How many, for ``shapes`` (200) and for ``fourier`` (20).
    objects : {"leaves", "all"}
        ``all`` adds rows for rulers, labels and all other things.
    background : {"sheet", "natural"}, optional
        ``sheet`` says that there is a ground to find.
    backend : {"auto", "cpu", "gpu"}, optional
        By default, that of ``GPUCONTOUR_BACKEND``.

    Returns
    -------
    dict of arrays
        The table's columns, as ``pandas.DataFrame`` takes them. An empty number is NaN, so counts are floats.

    Examples
    --------
    >>> import numpy as np
    >>> from gpucontour import measure_leaves
    >>> y, x = np.mgrid[:300, :400]
    >>> sheet = np.full((300, 400, 3), 245, np.uint8)
    >>> sheet[np.hypot((x - 220) / 120, (y - 150) / 60) < 1] = 60, 120, 50
    >>> sheet[30:80, 30:80] = 0
    >>> leaves = measure_leaves(sheet, scale="square=10", backend="cpu")
    >>> leaves["px_per_mm"].round().tolist(), leaves["length_mm"].round().tolist()
    ([5.0], [48.0])
    """
    request = Request(
        table=table,
        model=model,
        dpi=dpi,
        scale=scale,
        objects=objects,
        background=background,
        points=points,
        harmonics=harmonics,
    )
    job = request.leaf_job()
    picture = replace(read_picture(image, long_side=job.settings.decode_size), on_sheet=is_sheet(background))
    arrays, account = job(get_backend(backend), [picture]), Account(job.every_thing)
    account.add(next(summaries([name_of(image)], arrays, None)))
    account.log()
    return with_millimetres(job.columns(arrays["rows"]), resolution(dpi))


def _contours(canvas: Canvas, lines: Contours, stretch: float) -> list[Contour]:
    contrast, offsets, closed, tile = map(
        canvas.backend.to_host, (lines.contrast, lines.offsets, lines.closed, lines.tile)
    )
    if not contrast.any():
        return []
    places = contour_places(canvas, lines)
    points = np.split(np.column_stack([places.real, places.imag / stretch]).astype(np.float32), offsets[1:-1])
    return list(map(Contour, points, closed.tolist(), (tile % canvas.pyramid.levels).tolist()))
