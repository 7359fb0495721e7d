"""Pictures on the device, into a pyramid."""

import cupy
import numpy as np

from gpucontour.backends.gpu.launcher import countable, launch
from gpucontour.backends.gpu.transfers import send
from gpucontour.backends.gpu.upload import Uploaded
from gpucontour.backends.protocol import Plane, Pyramid, Resampling, tile_areas
from gpucontour.backends.residents import constant, resident


def largest_area(tiles: np.ndarray) -> int:
    return int(tile_areas(tiles).max())


def build(
    uploaded: Uploaded, resampling: Resampling, tiles: np.ndarray, dither: np.ndarray, gaussian: np.ndarray
) -> Pyramid:
    pictures, pixels = len(resampling.sources), countable(int(tile_areas(tiles).sum()))
    levels, area = len(tiles) // pictures, largest_area(tiles)
    sources = uploaded.table[resampling.sources]
    (_, target_heights, _), (_, _, source_widths) = tiles[::levels].T, sources.T
    strips = target_heights * source_widths
    room = countable(int(strips.sum()))
    planes = cupy.empty((len(Plane) if len(gaussian) else int(Plane.SMOOTH), pixels), np.float32)
    blended = cupy.empty((3, room), np.float32)

    layout = sources, resampling.boxes, strips.cumsum() - strips
    given = send([*layout, resampling.gains, resampling.colours, resampling.cleared, resampling.backdrops])
    table, (gains, colours, cleared, backdrops) = resident(cupy, tiles), given[len(layout) :]
    resizing = (pictures, levels, table, *given[: len(layout)], room, blended)
    filling = (resident(cupy, dither), len(dither), pixels, planes)
    launch("pyramid.resize_rows", pictures, int(strips.max()), *resizing)
    colouring = (gains.shape[-1], gains, resampling.flare, colours, len(cleared), cleared, backdrops)
    launch("pyramid.resize_columns", pictures, area, *resizing, *colouring, *filling)
    for level in range(1, levels):
        launch("pyramid.halve", pictures, largest_area(tiles[level::levels]), pictures, levels, level, table, *filling)
    if not len(gaussian):
        return Pyramid(planes, tiles, levels)

    count, taps = len(tiles), constant(cupy, gaussian)
    luma, smooth, gradient = (planes[int(plane)] for plane in (Plane.LUMA, Plane.SMOOTH, Plane.GRADIENT))
    # GRADIENT holds the first pass until it is due.
    launch("pyramid.blur", count, area, count, table, taps, 1, 0, luma, gradient)
    launch("pyramid.blur", count, area, count, table, taps, 0, 1, gradient, smooth)
    launch("pyramid.sobel_magnitude", count, area, count, table, smooth, gradient)
    return Pyramid(planes, tiles, levels)
