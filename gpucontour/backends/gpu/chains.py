"""Linked points from a whole pyramid, by flag, prefix sum and fill: Canny's maxima, or the crossings of one height."""

import cupy
import numpy as np
from cucim.skimage.feature import canny
from numpy import complex64, float32, int32

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.gpu.launcher import countable, empty, launch, prefix_sums, total
from gpucontour.backends.gpu.pyramid import largest_area
from gpucontour.backends.protocol import Chains, Plane, Pyramid
from gpucontour.backends.residents import resident

# In the mosaic every tile's threshold lies from 1 to 2; the exact one is applied afterwards.
MOSAIC_THRESHOLD = 0.99
# A shelf of the mosaic is this many of the widest tiles long, and one more may overhang.
SHELF = 8


def mosaic_layout(tiles: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """Shelve tiles with a pad of one pixel, tallest first. Returns their flat corners and the mosaic's shape."""
    _, heights, widths = tiles.T
    order = np.argsort(-heights, kind="stable")
    heights, widths = heights[order] + 2, widths[order] + 2
    shelf, left = np.divmod(widths.cumsum() - widths, SHELF * widths.max())
    shelf_heights = heights[np.flatnonzero(np.diff(shelf, prepend=-1))]
    pitch = int((left + widths).max())
    corners = np.empty(len(tiles), np.int64)
    corners[order] = (shelf_heights.cumsum() - shelf_heights)[shelf] * pitch + left
    return corners, (int(shelf_heights.sum()), pitch)


def _no_flags(count: int) -> DeviceArray:
    return cupy.zeros(countable(count // 2) // 16 + 1, np.uint32)


def _ranks(words: DeviceArray) -> tuple[tuple[DeviceArray, DeviceArray], int]:
    """The arrays of the kernels' ``Ranks``, and how many flags are set."""
    counts = cupy.empty(len(words), int32)
    launch("flags.count_flags", 1, len(words), len(words), words, counts)
    sums = prefix_sums(counts)
    return (words, sums), total(sums)


def _maxima(pyramid: Pyramid, table: DeviceArray, thresholds: DeviceArray) -> DeviceArray:
    """A flag for each pixel that is an edge, from one call of cuCIM."""
    count, area = len(pyramid.tiles), largest_area(pyramid.tiles)
    corners, (height, pitch) = mosaic_layout(pyramid.tiles)
    mosaic = cupy.zeros(countable(height * pitch), float32).reshape(height, pitch)
    layout = (count, table, cupy.asarray(corners), pitch, thresholds)
    launch("edges.fill_mosaic", count, area, *layout, pyramid.planes[int(Plane.SMOOTH)], mosaic)
    # The mosaic is smooth already, by the Gaussian that both backends share. Hysteresis comes later, per contour.
    edge_map = canny(mosaic, sigma=0, low_threshold=MOSAIC_THRESHOLD, high_threshold=MOSAIC_THRESHOLD, mode="nearest")
    words = _no_flags(pyramid.planes.shape[1])
    launch("edges.flag_maxima", count, area, *layout, edge_map, pyramid.planes[int(Plane.GRADIENT)], words)
    return words


def edges(pyramid: Pyramid, thresholds: DeviceArray, min_alignment: float) -> Chains:
    count, area, table = len(pyramid.tiles), largest_area(pyramid.tiles), resident(cupy, pyramid.tiles)
    ranks, points = _ranks(_maxima(pyramid, table, thresholds))
    position, tangent, contrast = empty(points, complex64, complex64, float32)
    tile, pixels, aheads, behinds, follower = empty(points, *[int32] * 5)
    planes = (pyramid.planes[int(plane)] for plane in (Plane.SMOOTH, Plane.GRADIENT))
    launch("edges.place_maxima", count, area, count, table, *ranks, *planes, position, tangent, contrast, tile, pixels)
    found = (points, table, *ranks, tile, pixels, position, tangent)
    launch("edges.choose_neighbours", 1, points, *found, float(min_alignment), aheads, behinds)
    launch("edges.link_mutual", 1, points, points, aheads, behinds, follower)
    return Chains(position, contrast, tile, follower)


def isolines(pyramid: Pyramid, height: float) -> Chains:
    pictures, area = len(pyramid.tiles) // pyramid.levels, largest_area(pyramid.tiles)
    figure = (pictures, pyramid.levels, resident(cupy, pyramid.tiles), pyramid.planes[int(Plane.FIGURE)], float(height))
    words = _no_flags(2 * pyramid.planes.shape[1])
    launch("isolines.flag_crossings", pictures, area, *figure, words)
    ranks, points = _ranks(words)
    found = empty(points, complex64, float32, int32, int32)
    launch("isolines.place_crossings", pictures, area, *figure, *ranks, *found)
    return Chains(*found)
