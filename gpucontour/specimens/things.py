"""What departs from the ground, each thing by its own threshold, as rings."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.cpu import CpuBackend
from gpucontour.backends.cpu.compiler import compiled
from gpucontour.backends.protocol import Backend, Limit, Pyramid, ThingRule
from gpucontour.backends.residents import constant, resident
from gpucontour.specimens.departure import COLOUR_WEIGHT, LEAST_COLOUR, RED_WEIGHT, SHADOW_TINT, departure_axes
from gpucontour.specimens.ground import PROBES, Grounds
from gpucontour.specimens.pyramid import build_pyramid

# In percent of the ground's light: what is less than this is ground, however clean the ground is.
LEAST_DEPARTURE = 7.0
# What departs by less than this may be ground where the sheet's edge is looked for.
BARE = 22.0
# A thing ends at this share of its own contrast. Its colour may fall a little further, where its margin is pale.
OWN_SHARE = 0.45
# No shadow is darker than this, so a pale leaf is kept beside a black thing.
DEEPEST_SHADOW = 36.0
# Where the ground is steeper than GENTLE, it is missed by this many percent for each unit more, up to a limit.
GENTLE, BAND, DEEPEST_BAND = 0.12, 300.0, 45.0
# A ground with less luma is darker than the stalks on it.
DARK_GROUND = 70.0
# A frame's edge is seldom straight, so this share of the picture within it belongs to it, unless a plant lies there.
FRAME_MARGIN = 0.012
# The ground's noise is what all but this share of it stays under, times a margin; or its median times another.
NOISY_SHARE, NOISE_MARGIN, MEDIAN_MARGIN = 0.02, 1.3, 4.0
# The sheet is kept as its reach in each of these directions.
SHEET_DIRECTIONS = np.exp(2j * np.pi * np.arange(48) / 48)
SHEET_NORMALS = np.array([SHEET_DIRECTIONS.real, SHEET_DIRECTIONS.imag], np.float32)
# In whole 1,024ths, so that every backend gets exactly the same hull.
_TOWARD = np.rint(1024 * SHEET_NORMALS) / 1024
_BEYOND_CENTRES = 1.1 * np.abs(SHEET_NORMALS).sum(axis=0)
# Rings shorter than this many pixels of the view are not traced.
SHORTEST_RING = 5.0
RULE = ThingRule(
    red_weight=np.float32(RED_WEIGHT),
    shadow_tint=np.float32(SHADOW_TINT),
    colour_weight=np.float32(COLOUR_WEIGHT),
    least_departure=np.float32(LEAST_DEPARTURE),
    least_colour=np.float32(LEAST_COLOUR),
    # A green leaf goes on beyond the sheet, unless all round the sheet is green.
    greenish=np.float32(-1.2),
    green_rim=np.float32(1.2),
    own_share=np.float32(OWN_SHARE),
    highest_ridge=np.float32(1.5),
)
# The host judges every ring, so it follows them too. That costs it less than waiting for a device to do so.
HOST = CpuBackend()


@dataclass(frozen=True)
class Views:
    """Pictures stretched to one square, with a spare pixel on every side. FIGURE is over 1 on things."""

    pyramid: Pyramid  # the CPU backend's
    pixel: np.ndarray  # (pictures,) complex: a pixel's width and height in decoded pixels
    sheet: np.ndarray  # (pictures, SHEET_DIRECTIONS): the reach of the ground, in pixels of the view
    clear_of_frame: np.ndarray  # likewise, less FRAME_MARGIN
    region: np.ndarray  # (pictures, side, side) int32: numbers what hangs together by any departure, however faint

    def part(self, rows: slice) -> "Views":
        pyramid = replace(self.pyramid, tiles=self.pyramid.tiles[rows])
        return Views(pyramid, self.pixel[rows], self.sheet[rows], self.clear_of_frame[rows], self.region[rows])

    def in_picture(self, picture: np.ndarray, places: np.ndarray) -> np.ndarray:
        pixel = self.pixel[picture]
        return (places.real - 0.5) * pixel.real + 1j * (places.imag - 0.5) * pixel.imag


def view_things(
    backend: Backend, uploaded: Any, sources: np.ndarray, extent: np.ndarray, grounds: Grounds, side: int
) -> Views:
    """Divide out the ground of the uploaded pictures ``sources``, and mark what lies on it."""
    xp, count, pixel = backend.xp, len(sources), extent / (side - 2)
    shapes, axes = np.full((count, 2), side), departure_axes(grounds.colour)
    views = build_pyramid(
        backend, uploaded, sources, -pixel, pixel, shapes, colours=axes, gains=grounds.gains, gradients=False
    )
    on_dark, steps = grounds.luma < DARK_GROUND, min(2 + side // 192, 5)
    # The smooth surface cannot follow the edge of a hard shadow, and leaves a band along it.
    band = np.clip(BAND * (grounds.steepness - GENTLE), LEAST_DEPARTURE, DEEPEST_BAND)
    known = np.array([np.where(on_dark, -1, 1), np.where(on_dark, np.inf, DEEPEST_SHADOW), band], np.float32)
    (sign, deepest, band), probed, ranks = backend.send(known, grounds.probed, _noise_ranks(grounds))

    found = backend.probe_views(views, RULE, steps, sign, _probes(side)) * probed
    extreme, median = xp.sort(found, axis=2).reshape(len(found), -1).take(ranks, axis=1).swapaxes(0, 1)
    noise, colour_noise, ridge_noise = xp.maximum(NOISE_MARGIN * extreme, MEDIAN_MARGIN * median)
    limits = {
        Limit.SIGN: sign,
        Limit.FLOOR: xp.maximum(noise, LEAST_DEPARTURE),
        # Print and ruled lines raise the ground's noise in light, but not in colour.
        Limit.TINT: xp.maximum(colour_noise, LEAST_COLOUR / 3),
        # A faint stalk is thin on both sides, which the edge of a shadow is not.
        Limit.RIDGE: xp.maximum(1.5 * ridge_noise, band),
        Limit.LEAST_CONTRAST: xp.maximum(noise, band),
        Limit.MOST_CONTRAST: deepest,
        Limit.LEAST_COLOUR: xp.maximum(colour_noise, LEAST_COLOUR),
    }
    reach = backend.bare_reach(views, RULE, xp.maximum(noise, BARE), _TOWARD)
    sheet = xp.maximum(reach, -3.0 * side) + resident(xp, _BEYOND_CENTRES)
    hulls = xp.stack([sheet, _clear_of_the_frame(xp, sheet, side)])
    region = backend.mark_things(views, RULE, steps, xp.stack([limits[row] for row in Limit]), hulls, SHEET_NORMALS)
    planes, labels, reaches = backend.to_host([views.planes, region, hulls])
    whole, clear = reaches.astype(np.float64)
    return Views(Pyramid(HOST.send(planes)[0], views.tiles, views.levels), pixel, whole, clear, labels)


@cache
def _probes(side: int) -> np.ndarray:
    rows, columns = (1 + PROBES * (side - 2)).astype(np.int32).T
    return rows * side + columns


def _noise_ranks(grounds: Grounds) -> np.ndarray:
    """(2, pictures): where an extreme and the median of the uniform ground stand among all pictures' sorted probes.

    Ruled lines show in its extremes. Cloth or wood is rougher where it is not uniform, which the median allows for.
    """
    above = (np.array([[NOISY_SHARE], [0.5]]) * grounds.probed.sum(axis=1)).astype(np.int64)
    return np.arange(1, len(grounds) + 1) * len(PROBES) - 1 - above


def _clear_of_the_frame(xp: ArrayModule, sheet: DeviceArray, side: int) -> DeviceArray:
    """The sheet's reach, less a margin wherever it falls short of the picture's."""
    whole = (side - 1) * np.maximum(SHEET_NORMALS, 0).sum(axis=0)
    return sheet - (sheet < constant(xp, whole - 0.5)) * np.float32(FRAME_MARGIN * side)


def trace_things(views: Views) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """The rings round things in decoded pixels, each one's picture before them and its faint region after them."""
    lines = HOST.trace(HOST.isolines(views.pyramid, 1.0), SHORTEST_RING, np.zeros(len(views.pixel), np.float32))
    position, offsets, tile = HOST.to_host([lines.position, lines.offsets, lines.tile])
    places, outer, region = _rings(position, offsets, tile, views.pixel, views.region)
    bounds = offsets.tolist()
    return tile[outer].astype(np.int64), [places[bounds[at] : bounds[at + 1]] for at in outer.tolist()], region


@compiled
def _rings(
    position: np.ndarray, offsets: np.ndarray, tile: np.ndarray, pixel: np.ndarray, label: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All points in decoded pixels, the rings that are no holes, and the regions of those."""
    places, outer, region = np.empty(len(position), np.complex128), np.empty(len(tile), np.int64), np.empty_like(tile)
    count = 0
    for ring, view in enumerate(tile):
        size, area, behind = pixel[view], 0.0, position[offsets[ring + 1] - 1]
        for at in range(offsets[ring], offsets[ring + 1]):
            here = position[at]
            places[at] = complex((here.real - 0.5) * size.real, (here.imag - 0.5) * size.imag)
            area, behind = area + np.float64(behind.real) * here.imag - np.float64(behind.imag) * here.real, here
        # A ring starts between a pixel of its thing and one outside.
        x, y = position[offsets[ring]].real, position[offsets[ring]].imag
        outer[count], region[count] = ring, max(label[view, int(y), int(x)], label[view, math.ceil(y), math.ceil(x)])
        count += area > 0
    return places, outer[:count], region[:count]
