"""What departs from the ground, each thing by its own threshold, as rings with the colours beside them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array, Backend, Plane, Pyramid, RegionSum
from gpucontour.specimens.departure import COLOUR_WEIGHT, LEAST_COLOUR, contrast_and_colour, departure_axes
from gpucontour.specimens.ground import PROBES, Grounds
from gpucontour.specimens.pyramid import build_pyramid, stacked_planes
from gpucontour.specimens.records import Rows
from gpucontour.specimens.shapes import Shapes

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
_CORNER = (np.abs(SHEET_DIRECTIONS.real) + np.abs(SHEET_DIRECTIONS.imag)).astype(np.float32)
# Rings shorter than this many pixels of the view are not traced.
SHORTEST_RING = 5.0
# How far inside and outside a ring its margin and the ground beside it are sampled, in pixels of the view.
MARGIN, BESIDE, AFAR = 2.0, 1.5, 4.0


@dataclass(frozen=True)
class Views:
    """Pictures stretched to one square, with a spare pixel on every side. FIGURE is over 1 on things."""

    pyramid: Pyramid
    pixel: np.ndarray  # (pictures,) complex: a pixel's width and height in decoded pixels
    sheet: np.ndarray  # (pictures, SHEET_DIRECTIONS): the reach of the ground, in pixels of the view
    region: Array  # (pictures, side, side) int32: numbers what hangs together by any departure, however faint

    def in_picture(self, picture: np.ndarray, places: np.ndarray) -> np.ndarray:
        pixel = self.pixel[picture]
        return (places.real - 0.5) * pixel.real + 1j * (places.imag - 0.5) * pixel.imag

    def in_view(self, picture: np.ndarray, places: np.ndarray) -> np.ndarray:
        pixel = self.pixel[picture]
        return places.real / pixel.real + 1j * places.imag / pixel.imag + (0.5 + 0.5j)


@dataclass(frozen=True)
class Samples(Rows):
    """At each station of each ring: (rings, STATIONS, 4) departures in light, red and yellow, and the figure."""

    margin: np.ndarray
    core: np.ndarray
    beside: np.ndarray
    afar: np.ndarray
    on_edge: np.ndarray  # (rings, STATIONS) bool: at the edge of the sheet or of the picture


def view_things(
    backend: Backend, uploaded: Any, sources: np.ndarray, extent: np.ndarray, grounds: Grounds, side: int
) -> Views:
    """Divide out the ground of the uploaded pictures ``sources``, and mark what lies on it."""
    xp, count, pixel = backend.xp, len(sources), extent / (side - 2)
    shapes, axes = np.full((count, 2), side), departure_axes(grounds.colour)
    pyramid = build_pyramid(
        backend, uploaded, sources, -pixel, pixel, shapes, colours=axes, gains=grounds.gains, gradients=False
    )
    darkening, red, yellow, figure = stacked_planes(pyramid)
    contrast, colour = contrast_and_colour(xp, darkening, red, yellow)
    values = xp.empty((3, count, side, side), np.float32)
    amount = xp.maximum(contrast, COLOUR_WEIGHT * colour, out=values[0])
    on_dark = grounds.colour[:, 0] < DARK_GROUND
    darkening_stalk = darkening * xp.asarray(np.where(on_dark, -1, 1).astype(np.float32))[:, None, None]
    ridge = _ridges(xp, darkening_stalk, min(2 + side // 192, 5))
    noise, colour_noise, ridge_noise = _noise(xp, grounds, (amount, colour, ridge))
    floor = xp.maximum(noise, LEAST_DEPARTURE)

    sheet = _hull(xp, amount < xp.maximum(noise, BARE))
    counted = _on_the_sheet(xp, sheet, colour > LEAST_COLOUR, (red < -1.2) & (yellow > 0))
    counted[:, :: side - 1] = counted[:, :, :: side - 1] = False

    xp.multiply(amount, amount, out=values[1])
    xp.multiply(amount, colour, out=values[2])
    # Print and ruled lines raise the ground's noise in light, but not in colour.
    tinted = colour > xp.maximum(colour_noise, LEAST_COLOUR / 3)
    regions = backend.regions(counted & ((amount > floor) | (tinted & (amount > LEAST_DEPARTURE))), values)
    # Weighted by the departure itself, so that a wide, faint shadow does not lower a leaf's threshold.
    weight, own_contrast, own_colour = regions.sums[:, len(RegionSum) :].T.astype(np.float32)
    picture = regions.sums[:, int(RegionSum.PICTURE)] // xp.maximum(regions.sums[:, int(RegionSum.AREA)], 1)
    is_thing, weight = weight > 0, xp.maximum(weight, 1)
    deepest = xp.asarray(np.where(on_dark, np.inf, DEEPEST_SHADOW).astype(np.float32))
    contrast_limit = xp.minimum(OWN_SHARE * own_contrast / weight, deepest[picture])
    # The smooth surface cannot follow the edge of a hard shadow, and leaves a band along it.
    band = xp.asarray(np.clip(BAND * (grounds.steepness - GENTLE), 0, DEEPEST_BAND).astype(np.float32))[:, None, None]
    contrast_limit = xp.maximum(contrast_limit, xp.maximum(floor, band).ravel()[picture])
    least_colour = xp.maximum(colour_noise, LEAST_COLOUR).ravel()[picture]
    colour_limit = xp.maximum(OWN_SHARE * own_colour / weight - LEAST_COLOUR, least_colour)
    contrast *= (is_thing / contrast_limit).take(regions.label)
    colour *= (is_thing / colour_limit).take(regions.label)
    # A faint stalk is thin on both sides, which the edge of a shadow is not.
    ridge_limit = xp.maximum(xp.maximum(1.5 * ridge_noise, band), LEAST_DEPARTURE)
    ridge *= xp.where(tinted, np.float32(1 / LEAST_DEPARTURE), 1 / ridge_limit)
    ridge *= counted
    contrast += xp.maximum(colour, 0, out=colour)
    xp.maximum(contrast, xp.minimum(ridge, 1.5, out=ridge), out=figure)
    return Views(pyramid, pixel, backend.to_host(sheet).astype(np.float64), regions.label)


def _ridges(xp: Any, plane: Array, steps: int) -> Array:
    """How far each pixel stands out from both of those ``steps`` away, along its row or its column."""
    ridge, inner = xp.zeros(plane.shape, np.float32), slice(steps, -steps)
    in_row = xp.maximum(plane[:, inner, : -2 * steps], plane[:, inner, 2 * steps :])
    in_column = xp.maximum(plane[:, : -2 * steps, inner], plane[:, 2 * steps :, inner])
    beside = xp.maximum(xp.minimum(in_row, in_column, out=in_row), 0, out=in_row)
    xp.subtract(plane[:, inner, inner], beside, out=ridge[:, inner, inner])
    return ridge


def _noise(xp: Any, grounds: Grounds, planes: tuple[Array, ...]) -> Array:
    """(planes, pictures, 1, 1): what each plane stays under on the calm ground.

    Ruled lines show in its extremes. Cloth or wood is rougher where it is not calm, which the median allows for.
    """
    count, side, _ = planes[0].shape
    rows, columns = (1 + PROBES * (side - 2)).astype(np.int64).T
    places = xp.asarray(rows * side + columns)
    found = xp.stack([plane.reshape(count, -1).take(places, axis=1) for plane in planes]) * xp.asarray(grounds.probed)
    above = (np.array([[NOISY_SHARE], [0.5]]) * grounds.probed.sum(axis=1)).astype(np.int64)
    rank = np.arange(1, count + 1) * len(PROBES) - 1 - above
    extreme, median = xp.sort(found, axis=2).reshape(len(planes), -1).take(xp.asarray(rank), axis=1).swapaxes(0, 1)
    return xp.maximum(NOISE_MARGIN * extreme, MEDIAN_MARGIN * median)[..., None, None]


def _hull(xp: Any, bare: Array) -> Array:
    """(pictures, SHEET_DIRECTIONS): the reach of the bare ground. A lone pixel of its colour does not count."""
    side = bare.shape[1]
    wide = bare[:, :-2] & bare[:, 1:-1] & bare[:, 2:]
    wide = wide[..., :-2] & wide[..., 1:-1] & wide[..., 2:]
    ends = xp.concatenate([1 + wide.argmax(axis=2), side - 2 - wide[..., ::-1].argmax(axis=2)], axis=1)
    rows = xp.broadcast_to(xp.asarray(np.tile(np.arange(1, side - 1), 2)), ends.shape)
    places = xp.stack([ends, rows, xp.tile(~wide.any(axis=2), 2)], axis=2).astype(np.float32)
    # Whole numbers, so that every backend gets the same hull. A row without ground is put far behind.
    toward = np.rint(1024 * np.stack([SHEET_DIRECTIONS.real, SHEET_DIRECTIONS.imag, np.full(48, -4.0 * side)]))
    return (places @ xp.asarray(toward.astype(np.float32))).max(axis=1) / 1024 + xp.asarray(1.1 * _CORNER)


def _within(xp: Any, reach: Array, side: int) -> Array:
    """The pixels of each hull. Its sides bound every row from the right or the left; top and bottom very steeply."""
    across, down = (
        xp.asarray(own.astype(np.float32))[:, None] for own in (SHEET_DIRECTIONS.real, SHEET_DIRECTIONS.imag)
    )
    columns = xp.arange(side, dtype=np.float32)
    room = (reach[..., None] - down * columns) / xp.maximum(xp.abs(across), 1e-6)
    quarter = len(SHEET_DIRECTIONS) // 4
    last = xp.minimum(room[:, : quarter + 1].min(axis=1), room[:, -quarter:].min(axis=1))
    first = -room[:, quarter + 1 : -quarter].min(axis=1)
    return (first[..., None] <= columns) & (columns <= last[..., None])


def _clear_of_the_frame(xp: Any, sheet: Array, side: int) -> Array:
    """The sheet's reach, less a margin wherever it falls short of the picture's."""
    whole = (side - 1) * (np.maximum(SHEET_DIRECTIONS.real, 0) + np.maximum(SHEET_DIRECTIONS.imag, 0))
    return sheet - (sheet < xp.asarray((whole - 0.5).astype(np.float32))) * np.float32(FRAME_MARGIN * side)


def _on_the_sheet(xp: Any, sheet: Array, coloured: Array, greenish: Array) -> Array:
    """The pixels that are not frame. A green leaf goes on beyond the sheet, unless all round the sheet is green."""
    side = coloured.shape[1]
    on_sheet, well_within = _within(xp, sheet, side), _within(xp, _clear_of_the_frame(xp, sheet, side), side)
    beyond = greenish & ~well_within
    on_rim = beyond[:, :: side - 1].sum(axis=(1, 2)) + beyond[:, :, :: side - 1].sum(axis=(1, 2))
    return well_within | (on_sheet & coloured) | (beyond & (on_rim < 1.2 * side)[:, None, None])


def trace_things(backend: Backend, views: Views) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """The rings round things in decoded pixels, each one's picture before them and its faint region after them."""
    xp = backend.xp
    lines = backend.trace(backend.isolines(views.pyramid, 1.0), SHORTEST_RING, xp.zeros(len(views.pixel), np.float32))
    if not len(lines.closed):
        return np.zeros(0, np.int64), [], np.zeros(0, np.int64)
    # A ring starts between a pixel of its thing and one outside.
    start = lines.position[lines.offsets[:-1]]
    beside = [[own(part).astype(np.int32) for part in (start.imag, start.real)] for own in (xp.floor, xp.ceil)]
    region = xp.maximum(*(views.region[lines.tile, row, column] for row, column in beside))
    region, picture, ends = backend.to_host(xp.stack([region, lines.tile, lines.offsets[1:]])).astype(np.int64)
    starts = np.append(0, ends[:-1])
    places = views.in_picture(picture.repeat(ends - starts), backend.to_host(lines.position).astype(complex))
    ahead = np.arange(1, len(places) + 1)
    ahead[ends - 1] = starts
    outer = np.flatnonzero(np.add.reduceat((places.conj() * places[ahead]).imag, starts) > 0)
    return picture[outer], [places[starts[at] : ends[at]] for at in outer.tolist()], region[outer]


def sample_things(backend: Backend, views: Views, picture: np.ndarray, shapes: Shapes) -> Samples:
    xp, pixel = backend.xp, np.sqrt(views.pixel.real * views.pixel.imag)[picture]
    # A narrow thing is sampled along its middle.
    core = shapes.thickness / 2
    depths = np.stack([np.minimum(MARGIN * pixel, core), core, -BESIDE * pixel, -AFAR * pixel])
    places = views.in_view(picture[:, None], shapes.stations + depths[..., None] * shapes.inward)
    tile = np.broadcast_to(picture[:, None], places.shape).astype(np.int32).ravel()
    origin, planes = xp.asarray(places.astype(np.complex64).ravel()), np.arange(Plane.FIGURE + 1, dtype=np.int32)
    found = backend.sample(views.pyramid, xp.asarray(tile), origin, origin, np.zeros(4, np.complex64), planes)
    values = np.moveaxis(backend.to_host(found).reshape(4, *places.shape), 0, -1)

    stations, side = views.in_view(picture[:, None], shapes.stations), views.pyramid.tiles[0, 1]
    along = np.stack([stations.real, stations.imag], axis=2) @ np.stack([SHEET_DIRECTIONS.real, SHEET_DIRECTIONS.imag])
    at_rim = np.maximum(np.abs(stations.real - (side - 1) / 2), np.abs(stations.imag - (side - 1) / 2)) > side / 2 - 2.5
    margin, core, beside, afar = values
    return Samples(
        margin,
        core,
        beside,
        afar,
        at_rim | (along > _clear_of_the_frame(np, views.sheet, side)[picture, None] - 1.5).any(axis=2),
    )
