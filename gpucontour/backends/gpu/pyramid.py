"""Pictures onto the device, and into a pyramid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cupy
import cupyx
import numpy as np

from gpucontour.backends.gpu.launcher import countable, launch
from gpucontour.backends.protocol import Array, Plane, Pyramid, Resampling


@dataclass(frozen=True)
class Uploaded:
    """Pictures wherever they lie on the device, so that one which was there already is not copied."""

    table: np.ndarray  # (pictures, 3) int64: address, height, width
    owners: tuple[Array, ...]  # keep the addresses valid


def _staged(pictures: list[np.ndarray]) -> Array:
    """Host pictures end to end, by one copy from pinned memory that the host does not wait for."""
    try:
        pinned = cupyx.empty_pinned(sum(pixels.size for pixels in pictures), np.uint8)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise MemoryError(f"no pinned memory for {len(pictures)} pictures: {error}") from error
    return cupy.asarray(np.concatenate([pixels.reshape(-1) for pixels in pictures], out=pinned))


def upload(pictures: Sequence[Array]) -> Uploaded:
    on_host = np.array([isinstance(pixels, np.ndarray) for pixels in pictures])
    table = np.array([(0, *pixels.shape[:2]) for pixels in pictures], np.int64)
    owners = [cupy.ascontiguousarray(cupy.asarray(pixels)) for pixels in compress(pictures, ~on_host)]
    table[~on_host, 0] = [pixels.data.ptr for pixels in owners]
    if on_host.any():
        owners.append(_staged(list(compress(pictures, on_host))))
        sizes = 3 * table[on_host, 1] * table[on_host, 2]
        table[on_host, 0] = owners[-1].data.ptr + sizes.cumsum() - sizes
    return Uploaded(table, tuple(owners))


def largest_area(tiles: np.ndarray) -> int:
    return int((tiles[:, 1] * tiles[:, 2]).max())


def build(
    uploaded: Uploaded, resampling: Resampling, tiles: np.ndarray, dither: np.ndarray, gaussian: np.ndarray
) -> Pyramid:
    pictures, pixels = len(resampling.sources), countable(int(tiles[:, 1] @ tiles[:, 2]))
    levels, area = len(tiles) // pictures, largest_area(tiles)
    sources = uploaded.table[resampling.sources]
    strips = tiles[::levels, 1] * sources[:, 2]
    room = countable(int(strips.sum()))
    planes = cupy.empty((len(Plane) if len(gaussian) else int(Plane.SMOOTH), pixels), np.float32)
    blended = cupy.empty((3, room), np.float32)

    table = cupy.asarray(tiles)
    layout = (cupy.asarray(array) for array in (sources, resampling.boxes, strips.cumsum() - strips))
    resizing = (pictures, levels, table, *layout, room, blended)
    filling = (cupy.asarray(dither), len(dither), pixels, planes)
    launch("pyramid.resize_rows", pictures, int(strips.max()), *resizing)
    light = (resampling.gains.shape[-1], resampling.gains, resampling.flare)
    colouring = (resampling.colours, len(resampling.cleared), resampling.cleared, resampling.sheets)
    launch("pyramid.resize_columns", pictures, area, *resizing, *light, *colouring, *filling)
    for level in range(1, levels):
        launch("pyramid.halve", pictures, largest_area(tiles[level::levels]), pictures, levels, level, table, *filling)
    if not len(gaussian):
        return Pyramid(planes, tiles, levels)

    count, taps = len(tiles), cupy.asarray(gaussian)
    luma, smooth, gradient = (planes[int(plane)] for plane in (Plane.LUMA, Plane.SMOOTH, Plane.GRADIENT))
    # GRADIENT holds the first pass until it is due.
    launch("pyramid.blur", count, area, count, table, taps, 1, 0, luma, gradient)
    launch("pyramid.blur", count, area, count, table, taps, 0, 1, gradient, smooth)
    launch("pyramid.sobel_magnitude", count, area, count, table, smooth, gradient)
    return Pyramid(planes, tiles, levels)
