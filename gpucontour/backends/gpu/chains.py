"""Linked points from a whole pyramid, by count, prefix sum and fill: Canny's maxima, or the crossings of one height."""

import cupy
import numpy as np
from cucim.skimage.feature import canny
from numpy import complex64, float32, int32

from gpucontour.backends.gpu.launcher import countable, empty, launch, prefix_sums, total
from gpucontour.backends.gpu.pyramid import largest_area
from gpucontour.backends.protocol import Array, Chains, Plane, Pyramid

# In the mosaic every tile's threshold lies from 1 to 2; the exact one is applied afterwards.
MOSAIC_THRESHOLD = 0.99
# A shelf of the mosaic is this many of the widest tiles long, and one more may overhang.
SHELF = 8


def mosaic_layout(tiles: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """Shelve tiles with a pad of one pixel, tallest first. Returns their flat corners and the mosaic's shape."""
    order = np.argsort(-tiles[:, 1], kind="stable")
    heights, widths = (tiles[order, 1:] + 2).T
    shelf, left = np.divmod(widths.cumsum() - widths, SHELF * widths.max())
    shelf_heights = heights[np.flatnonzero(np.diff(shelf, prepend=-1))]
    pitch = int((left + widths).max())
    corners = np.empty(len(tiles), np.int64)
    corners[order] = (shelf_heights.cumsum() - shelf_heights)[shelf] * pitch + left
    return corners, (int(shelf_heights.sum()), pitch)


def _maxima(pyramid: Pyramid, table: Array, thresholds: Array) -> Array:
    """1 for each pixel that is an edge, from one call of cuCIM."""
    count, area = len(pyramid.tiles), largest_area(pyramid.tiles)
    corners, (height, pitch) = mosaic_layout(pyramid.tiles)
    mosaic = cupy.zeros(countable(height * pitch), float32).reshape(height, pitch)
    layout = (count, table, cupy.asarray(corners), pitch, thresholds)
    launch("edges.fill_mosaic", count, area, *layout, pyramid.planes[int(Plane.SMOOTH)], mosaic)
    # The mosaic is smooth already, by the Gaussian that both backends share. Hysteresis comes later, per contour.
    edge_map = canny(mosaic, sigma=0, low_threshold=MOSAIC_THRESHOLD, high_threshold=MOSAIC_THRESHOLD, mode="nearest")
    counts = cupy.empty(pyramid.planes.shape[1], int32)
    launch("edges.count_maxima", count, area, *layout, edge_map, pyramid.planes[int(Plane.GRADIENT)], counts)
    return counts


def edges(pyramid: Pyramid, thresholds: Array, min_alignment: float) -> Chains:
    count, area, table = len(pyramid.tiles), largest_area(pyramid.tiles), cupy.asarray(pyramid.tiles)
    sums = prefix_sums(_maxima(pyramid, table, thresholds))
    points = total(sums)
    position, tangent, contrast = empty(points, complex64, complex64, float32)
    tile, pixels, aheads, behinds, follower = empty(points, *[int32] * 5)
    planes = (pyramid.planes[int(plane)] for plane in (Plane.SMOOTH, Plane.GRADIENT))
    launch("edges.place_maxima", count, area, count, table, sums, *planes, position, tangent, contrast, tile, pixels)
    found = (points, table, sums, tile, pixels, position, tangent)
    launch("edges.choose_neighbours", 1, points, *found, float(min_alignment), aheads, behinds)
    launch("edges.link_mutual", 1, points, points, aheads, behinds, follower)
    return Chains(position, contrast, tile, follower)


def isolines(pyramid: Pyramid, height: float) -> Chains:
    count, area = len(pyramid.tiles), largest_area(pyramid.tiles)
    figure = (pyramid.levels, cupy.asarray(pyramid.tiles), pyramid.planes[int(Plane.FIGURE)], float(height))
    counts = cupy.empty(pyramid.planes.shape[1], int32)
    launch("isolines.count_crossings", count, area, count, *figure, counts)
    sums = prefix_sums(counts)
    found, pictures = empty(total(sums), complex64, float32, int32, int32), count // pyramid.levels
    launch("isolines.place_crossings", pictures, area, pictures, *figure, sums, *found)
    return Chains(*found)
