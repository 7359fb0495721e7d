"""What a backend provides: an array module and the few per-pixel and per-point loops.

Positions are complex64, ``column + 1j * row``, with pixel centres on whole numbers, so that a turn is a product.
A *tile* is one pyramid level of one picture; tile ``picture * levels + level``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol, TypeAlias

import numpy as np

# An array of the backend's own module. Records say np.ndarray where an array always lives on the host.
Array: TypeAlias = Any


class Plane(IntEnum):
    """The rows of ``Pyramid.planes``. Colours are in grey levels, 0 to 255 for luma."""

    LUMA = 0
    RED = 1  # red against green
    YELLOW = 2  # yellow against blue
    FIGURE = 3  # 0 at the ground's colour, 1 at the plant's
    SMOOTH = 4  # luma after Canny's Gaussian
    GRADIENT = 5  # Sobel magnitude of SMOOTH; 8 times the slope


@dataclass(frozen=True)
class Pyramid:
    """Every tile of a batch, row by row, end to end."""

    planes: Array  # (len(Plane), pixels) float32
    tiles: np.ndarray  # (tiles, 3) int64: first pixel, height, width
    levels: int


@dataclass(frozen=True)
class Resampling:
    """How pictures become level 0 of a pyramid: a row for each."""

    sources: np.ndarray  # (pictures,) int32: which of the uploaded pictures
    boxes: np.ndarray  # (pictures, 4) float32, in source pixels: the top and left edge, a pixel's height and width
    colours: np.ndarray  # (pictures, 4, 4) float32: (red, green, blue, 1) to the first four planes
    sheets: np.ndarray  # (pictures, 5) float32: a luma, red and yellow, and a line (offset, slope) over FIGURE
    gains: np.ndarray  # (pictures, 3, n, n) float32: for red, green and blue, at the centres of a grid over the source
    flare: float  # grey levels that are added before a gain and taken off after it
    cleared: np.ndarray  # (pixels of all tiles,) bool, or empty for none: where FIGURE is 0 whatever the colour


@dataclass(frozen=True)
class Regions:
    """The connected regions of a stack of masks, numbered from 1 in the order of their first pixels."""

    label: Array  # (pictures, rows, columns) int32; 0 outside the masks
    sums: Array  # (regions + 1, len(RegionSum) + values) int64; row 0 holds zeros


class RegionSum(IntEnum):
    """The leading columns of ``Regions.sums``: what is summed over a region's pixels."""

    AREA = 0
    PICTURE = 1
    X = 2
    Y = 3
    XX = 4
    XY = 5
    YY = 6


@dataclass(frozen=True)
class Chains:
    """Unordered points, each linked to at most one follower and followed from at most one."""

    position: Array  # (points,) complex64, in the pixels of the point's tile
    contrast: Array  # (points,) float32
    tile: Array  # (points,) int32, ascending
    follower: Array  # (points,) int32; -1 at an end


@dataclass(frozen=True)
class Contours:
    """Ordered points about one pixel apart. Walking along on screen, the darker side or the figure is on the right."""

    position: Array  # (points,) complex64, in the pixels of the contour's tile
    contrast: Array  # (points,) float32
    contour: Array  # (points,) int32: the contour of each point
    offsets: Array  # (contours + 1,) int32
    closed: Array  # (contours,) bool
    tile: Array  # (contours,) int32, ascending


class Backend(Protocol):
    """The primitives. They are mechanical: every constant and threshold is passed in."""

    name: str
    xp: Any
    pixels_at_once: int  # how many pixels of views or canvases it is best given together

    def to_host(self, array: Array) -> np.ndarray:
        """The array as a NumPy array."""

    def upload(self, pictures: Sequence[Array]) -> Any:
        """Bring (height, width, 3) uint8 pictures, from the host or the device, to where ``pyramid`` reads them."""

    def pyramid(
        self, uploaded: Any, resampling: Resampling, tiles: np.ndarray, dither: np.ndarray, gaussian: np.ndarray
    ) -> Pyramid:
        """Resize pictures and fill every plane.

        Level 0 is a triangle filter as wide as the larger of a source and a target pixel, with the source's border
        repeated; then the bilinear ``gains``, unless their grid is empty; then ``colours`` and ``cleared``. Each
        pixel's colour is then blended into the ``sheets`` colour by ``clip(offset + slope * FIGURE, 0, 1)``. A further
        level holds the 2 x 2 means of the one before, border repeated. The square ``dither`` is tiled over each
        level's luma. ``gaussian`` holds nine taps, or none for a pyramid that ends with FIGURE.
        """

    def regions(self, masks: Array, values: Array) -> Regions:
        """Join the pixels of (pictures, rows, columns) bool ``masks`` that share a side, and sum over each region.

        ``values`` is (k, pictures, rows, columns) float32. Each is cut to a whole number, so that the sums are exact.
        """

    def edges(self, pyramid: Pyramid, thresholds: Array, min_alignment: float) -> Chains:
        """Canny's maxima of GRADIENT that reach their tile's threshold, in raster order, none on a tile's border.

        A parabola across the gradient gives the position. Of the 8 neighbours whose unit tangent has a dot product
        over ``min_alignment`` with its own, a point picks the nearest ahead and the nearest behind along the sum of
        both tangents, the earlier on a tie. Mutual choices are links. The contrast is GRADIENT.
        """

    def isolines(self, pyramid: Pyramid, height: float) -> Chains:
        """Where FIGURE crosses ``height`` between neighbouring pixels of level 0: marching squares.

        Points come in the raster order of the first pixel, the crossing to its right before the one below it.
        Pixels over ``height`` that touch at a corner are joined. The contrast is the step in FIGURE.
        """

    def trace(self, chains: Chains, min_length: float, min_peaks: Array) -> Contours:
        """Order the chains and resample them evenly, with ``round(length)`` steps each.

        A chain is kept if it is ``min_length`` pixels long and its highest contrast reaches its tile's entry of
        ``min_peaks``, which is Canny's hysteresis. A closed chain starts at its earliest point, and contours come in
        the order of their first points.
        """

    def amplitudes(self, lines: Contours, half_windows: np.ndarray, probes: np.ndarray) -> tuple[Array, Array]:
        """The largest distance from each window's chord, to its left and to its right: (windows, points) float32.

        ``probes`` (windows, n) int32 holds the offsets from the centre at which a window is measured. Both distances
        are -1 where the window runs off an open contour or spans more than half of a closed one.
        """

    def walk(self, lines: Contours, point: Array, stride: Array, offsets: np.ndarray) -> Array:
        """The point ``floor(stride * offsets[k] + 0.5)`` steps on from each ``point``: (k, n) int32.

        A walk wraps round a closed contour and stops at the end of an open one. ``point`` is (n,) int32, ``stride``
        is (n,) float32 and ``offsets`` is float32.
        """

    def sample(
        self, pyramid: Pyramid, tile: Array, origin: Array, step: Array, offsets: np.ndarray, planes: np.ndarray
    ) -> Array:
        """Bilinear values of ``planes[k]`` at ``origin + step * offsets[k]``, clamped to the tile: (k, n) float32.

        ``tile`` is (n,) int32, ``origin`` and ``step`` are (n,) complex64, ``offsets`` is complex64, ``planes`` int32.
        """

    def partners(self, middle: Array, length: Array, group: Array, count: int, mismatch: float) -> Array:
        """For each (picture, slot), the ``count`` nearest other slots of its group: (pictures, slots, count) int32.

        The distance is ``(|middle_i - middle_j|**2 + mismatch * (length_i - length_j)**2) / length_j``, nearest
        first, the earlier on a tie. A negative group is an empty slot. Missing partners are -1.
        """

    def word_sums(self, values: Array, share: Array, slopes: np.ndarray, offsets: np.ndarray, lowest: float) -> Array:
        """Split each slot's ``share`` among the words, and sum for each: (pictures, words, parameters + 1) float32.

        ``values`` is (pictures, parameters, slots). A slot's log odds are ``slopes @ values + offsets``, raised to no
        less than the highest plus ``lowest``, which is from -87 to 0. A word sums its parts times each parameter, and
        last its parts alone. As in any product of matrices, the order of the sums is the backend's own.
        """

    def principal_axes(self, samples: Array, count: int) -> Array:
        """The ``count`` leading principal axes of (samples, features) float32, as rows."""
