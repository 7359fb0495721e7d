"""What a backend provides: an array module and the few per-pixel and per-point loops.

Positions are complex64, ``column + 1j * row``, with pixel centres on whole numbers, so that a turn is a product.
A *tile* is one pyramid level of one picture; tile ``picture * levels + level``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, overload

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray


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

    planes: DeviceArray  # (len(Plane), pixels) float32
    tiles: np.ndarray  # (tiles, 3) int64: first pixel, height, width
    levels: int

    @property
    def side(self) -> int:
        """Of each tile in a stack of views, which are equal squares."""
        _, height, _ = self.tiles[0].tolist()
        return height


def tile_areas(tiles: np.ndarray) -> np.ndarray:
    """The pixels in each row of ``Pyramid.tiles``."""
    _, height, width = tiles.T
    return height * width


@dataclass(frozen=True)
class Resampling:
    """How pictures become level 0 of a pyramid: a row for each."""

    sources: np.ndarray  # (pictures,) int32: which of the uploaded pictures
    boxes: np.ndarray  # (pictures, 4) float32, in source pixels: the top and left edge, a pixel's height and width
    colours: np.ndarray  # (pictures, 4, 4) float32: (red, green, blue, 1) to the first four planes
    backdrops: np.ndarray  # (pictures, 5) float32: a luma, red and yellow, and the fade's offset and slope over FIGURE
    gains: np.ndarray  # (pictures, 3, n, n) float32: for red, green and blue, at the centres of a grid over the source
    flare: float  # grey levels that are added before a gain and taken off after it
    cleared: np.ndarray  # (pixels of all tiles,) bool, or empty for none: where FIGURE is 0 whatever the colour


class ThingRule(NamedTuple):
    """The float32 constants by which things are marked in *views*: pyramids of one level, with equal square tiles.

    A view's first three planes are a pixel's darkening, red and yellow. Its *contrast* is ``|darkening|``, its *colour*
    ``max(yellow + red_weight * |red|, -red) - shadow_tint * contrast``, and its *amount* the larger of the contrast and
    ``colour_weight * colour``. Its *ridge* is how far the darkening, times the view's sign, stands above 0 and above
    both pixels some steps away, along its row or else its column; 0 where those lie outside.
    """

    red_weight: np.float32
    shadow_tint: np.float32
    colour_weight: np.float32
    least_departure: np.float32
    least_colour: np.float32
    greenish: np.float32  # a pixel is greenish with less red than this, and any yellow
    green_rim: np.float32  # in sides of the view
    own_share: np.float32
    highest_ridge: np.float32


class Probed(IntEnum):
    """The rows of what ``Backend.probe_views`` finds."""

    AMOUNT = 0
    COLOUR = 1
    RIDGE = 2


class Limit(IntEnum):
    """The rows of the limits that each view has of its own; see ``Backend.mark_things``."""

    SIGN = 0
    FLOOR = 1
    TINT = 2
    RIDGE = 3
    LEAST_CONTRAST = 4
    MOST_CONTRAST = 5
    LEAST_COLOUR = 6


@dataclass(frozen=True)
class Chains:
    """Unordered points, each linked to at most one follower and followed from at most one."""

    position: DeviceArray  # (points,) complex64, in the pixels of the point's tile
    contrast: DeviceArray  # (points,) float32
    tile: DeviceArray  # (points,) int32, ascending
    follower: DeviceArray  # (points,) int32; -1 at an end


@dataclass(frozen=True)
class Contours:
    """Ordered points about one pixel apart. Walking along on screen, the darker side or the figure is on the right."""

    position: DeviceArray  # (points,) complex64, in the pixels of the contour's tile
    contrast: DeviceArray  # (points,) float32
    contour: DeviceArray  # (points,) int32: the contour of each point
    offsets: DeviceArray  # (contours + 1,) int32
    closed: DeviceArray  # (contours,) bool
    tile: DeviceArray  # (contours,) int32, ascending


class Backend(Protocol):
    """The primitives. They are mechanical: every constant and threshold is passed in."""

    name: str
    xp: ArrayModule
    pixels_at_once: int  # how many pixels of views or canvases it is best given together

    @overload
    def to_host(self, arrays: DeviceArray, /) -> np.ndarray: ...
    @overload
    def to_host(self, arrays: list[DeviceArray], /) -> list[np.ndarray]: ...
    def to_host(self, arrays: DeviceArray | list[DeviceArray], /) -> np.ndarray | list[np.ndarray]:
        """An array, or a list of them, as NumPy's, after one wait for the device."""

    def send(self, *arrays: np.ndarray) -> list[DeviceArray]:
        """The arrays on the device, by one upload."""

    def upload(self, pictures: Sequence[np.ndarray | DeviceArray]) -> Any:
        """Bring (height, width, 3) uint8 pictures, from the host or the device, to where ``pyramid`` reads them."""

    def pyramid(
        self, uploaded: Any, resampling: Resampling, tiles: np.ndarray, dither: np.ndarray, gaussian: np.ndarray
    ) -> Pyramid:
        """Resize pictures and fill every plane.

        Level 0 is a triangle filter as wide as the larger of a source and a target pixel, with the source's border
        repeated; then the bilinear ``gains``, unless their grid is empty; then ``colours`` and ``cleared``. Each
        pixel's colour is then blended into its backdrop's by ``clip(offset + slope * FIGURE, 0, 1)``. A further
        level holds the 2 x 2 means of the one before, border repeated. The square ``dither`` is tiled over each
        level's luma. ``gaussian`` holds nine taps, or none for a pyramid that ends with FIGURE.
        """

    def probe_views(
        self, views: Pyramid, rule: ThingRule, steps: int, signs: DeviceArray, places: np.ndarray
    ) -> DeviceArray:
        """The amount, colour and ridge at the int32 flat ``places`` of each view: (Probed, views, places) float32."""

    def bare_reach(self, views: Pyramid, rule: ThingRule, limits: DeviceArray, toward: np.ndarray) -> DeviceArray:
        """How far the bare pixels reach along each column of ``toward``, (2, n) x and y: (views, n) float32.

        A pixel is bare if it and its 8 neighbours have an amount under their view's limit. Without any, it is -inf.
        """

    def mark_things(
        self,
        views: Pyramid,
        rule: ThingRule,
        steps: int,
        limits: DeviceArray,
        hulls: DeviceArray,
        directions: np.ndarray,
    ) -> DeviceArray:
        """Fill FIGURE, and return each pixel's region as 1 + the flat index of its first pixel, or 0: int32.

        ``limits`` is (Limit, views), and ``hulls`` (2, views, n) the reach of an outer and an inner hull along the
        (2, n) unit ``directions``. A pixel off the border *counts* in the inner hull, in the outer with over
        ``least_colour``, and anywhere if it is greenish and fewer than ``green_rim`` of the border's pixels outside
        the inner hull are. It is *tinted* with a colour over TINT. FIGURE is 0 where it does not count, and else its
        ridge over ``least_departure`` if tinted or else over RIDGE, from 0 to ``highest_ridge``.

        Regions join pixels that count, share a side, and have an amount over FLOOR or, if tinted, over
        ``least_departure``. A region's own amount and colour are ``own_share`` of their means, weighted by the amount,
        with each term cut to a whole number. In it, FIGURE is at least the contrast over the own amount, held from
        LEAST_CONTRAST to MOST_CONTRAST, plus any colour over the own colour less ``least_colour``, at least
        LEAST_COLOUR.
        """

    def edges(self, pyramid: Pyramid, thresholds: DeviceArray, min_alignment: float) -> Chains:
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

    def trace(self, chains: Chains, min_length: float, min_peaks: DeviceArray) -> Contours:
        """Order the chains and resample them evenly, with ``round(length)`` steps each.

        A chain is kept if it is ``min_length`` pixels long and its highest contrast reaches its tile's entry of
        ``min_peaks``, which is Canny's hysteresis. A closed chain starts at its earliest point, and contours come in
        the order of their first points.
        """

    def amplitudes(
        self, lines: Contours, half_windows: np.ndarray, probes: np.ndarray
    ) -> tuple[DeviceArray, DeviceArray]:
        """The largest distance from each window's chord, to its left and to its right: (windows, points) float32.

        ``probes`` (windows, n) int32 holds the offsets from the centre at which a window is measured. Both distances
        are -1 where the window runs off an open contour or spans more than half of a closed one.
        """

    def walk(self, lines: Contours, point: DeviceArray, stride: DeviceArray, offsets: np.ndarray) -> DeviceArray:
        """The point ``floor(stride * offsets[k] + 0.5)`` steps on from each ``point``: (k, n) int32.

        A walk wraps round a closed contour and stops at the end of an open one. ``point`` is (n,) int32, ``stride``
        is (n,) float32 and ``offsets`` is float32.
        """

    def chords(self, lines: Contours, point: DeviceArray, half_windows: np.ndarray, out: DeviceArray) -> None:
        """Fill ``out``, (2, windows, n) float32, for the chords between the points that a ``walk`` reaches each way.

        The first half gets the imaginary part of ``conj(point - behind) * (ahead - behind)``, the second the length.
        """

    def sample(
        self,
        pyramid: Pyramid,
        tile: DeviceArray,
        origin: DeviceArray,
        step: DeviceArray,
        offsets: np.ndarray,
        planes: np.ndarray,
    ) -> DeviceArray:
        """Bilinear values of ``planes[k]`` at ``origin + step * offsets[k]``, clamped to the tile: (k, n) float32.

        ``tile`` is (n,) int32, ``origin`` and ``step`` are (n,) complex64, ``offsets`` is complex64, ``planes`` int32.
        """

    def sample_moments(
        self,
        pyramid: Pyramid,
        tile: DeviceArray,
        origin: DeviceArray,
        step: DeviceArray,
        offsets: np.ndarray,
        planes: np.ndarray,
    ) -> DeviceArray:
        """The mean and the standard deviation of what ``sample`` finds: (2, planes, groups, n) float32.

        Both are over a group's row of (groups, k) ``offsets`` from each of the (m, n) ``origin`` with their ``step``.
        """

    def partners(
        self, middle: DeviceArray, length: DeviceArray, group: DeviceArray, count: int, mismatch: float
    ) -> DeviceArray:
        """For each (picture, slot), the ``count`` nearest other slots of its group: (pictures, slots, count) int32.

        The distance is ``(|middle_i - middle_j|**2 + mismatch * (length_i - length_j)**2) / length_j``, nearest
        first, the earlier on a tie. A negative group is an empty slot. Missing partners are -1.
        """

    def word_sums(
        self,
        values: DeviceArray,
        rows: np.ndarray,
        share: DeviceArray,
        slopes: np.ndarray,
        offsets: np.ndarray,
        lowest: float,
    ) -> DeviceArray:
        """Split each slot's ``share`` among the words, and sum for each: (pictures, words, parameters + 1) float32.

        The parameters are the int32 ``rows`` of (all rows, pictures, slots) ``values``. A slot's log odds are
        ``slopes @ parameters + offsets``, raised to no less than the highest plus ``lowest``, which is from -87 to 0.
        A word sums its parts times each parameter, and last its parts alone, in an order that is the backend's own.
        """

    def principal_axes(self, samples: DeviceArray, count: int) -> DeviceArray:
        """The ``count`` leading principal axes of (samples, features) float32, as rows."""
