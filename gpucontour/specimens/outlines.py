"""Each thing traced on a canvas of its own, halfway between its margin's colour and the ground's, and measured."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Backend, Plane, Pyramid
from gpucontour.data.pictures import Picture
from gpucontour.specimens.departure import LEAST_COLOUR, contrast_and_colour, departure_axes
from gpucontour.specimens.finder import Survey, find_specimens
from gpucontour.specimens.findings import Finding
from gpucontour.specimens.masks import LEEWAY, foreign_pixels
from gpucontour.specimens.pyramid import build_pyramid
from gpucontour.specimens.records import Role
from gpucontour.specimens.shapes import contains, measure_rings, reach_of, swept
from gpucontour.specimens.touching import Contact

# The most pixels along a canvas's long side. A picture is never enlarged.
LEAF_SIZE = 1200
# To be measured, a JPEG is decoded with at least this long side.
DECODE_SIZE = 3000
# What light, red and yellow count for in a squared difference of colours. A shadow changes the light alone.
EMPHASIS = np.array([1, 9, 9])
# In percent of the ground's light: colours that differ by less make no outline.
LEAST_DIFFERENCE = 5.0
# A margin is pale in part if this share of it is tissue that its usual colour would leave out.
PALE_SHARE = 0.08
# A JPEG spreads a colour this many pixels beyond its edge.
FRINGE = 4
# A gap that is thinner, in pixels of the canvas, takes on its leaf's colour, and is a hole whatever that colour is.
THINNEST_PATCH = 3.0
# A patch that is this much darker or lighter than the ground beside the leaf does not show the ground.
PATCH_CONTRAST = 15.0
# Averaging along an outline takes out the pixels' staircase, which would add 5% to a silhouette's perimeter.
SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16
SHORTEST_RING = 8.0
BOX = ("left", "top", "right", "bottom")


@dataclass(frozen=True)
class Outline:
    """A thing's measures. Lengths are in full-size pixels, and places in the source's own grid."""

    x: float  # the centroid
    y: float
    left: float
    top: float
    right: float
    bottom: float
    angle: float  # of the length, in degrees anticlockwise from level
    cut_by_frame: bool
    length_px: float
    width_px: float
    perimeter_px: float
    area_px2: float
    hole_area_px2: float
    touching: bool
    role: Role
    thing: int  # in its ``Finding``
    rings: tuple[np.ndarray, ...]  # in full-size pixels; a pale stalk may leave a leaf in several
    holes: tuple[np.ndarray, ...]


@dataclass(frozen=True)
class _Tracing:
    """How one thing is traced. Places are in decoded pixels, and colours are departures from the ground."""

    thing: int
    corner: complex
    step: float
    shape: tuple[int, int]  # with a spare pixel on every side, which closes the rings
    beside: np.ndarray
    direction: np.ndarray  # from 0 beside the thing to 1 on its margin
    tissue: float  # the colour of its pale tissue, or infinity if it has none


def survey_to_measure(backend: Backend, picture: Picture) -> Survey:
    """One picture, at the size at which its leaves get their numbers."""
    return find_specimens(backend, [picture.with_long_side(DECODE_SIZE)])


def numbered_leaves(survey: Survey) -> list[Outline]:
    """The leaves of ``survey_to_measure``, the largest first."""
    finding = survey.findings[0]
    return trace_outlines(survey, finding, finding.leaves) if finding else []


def trace_outlines(survey: Survey, finding: Finding, things: np.ndarray) -> list[Outline]:
    """The things, the largest first."""
    outlines: list[Outline] = []
    for tracings in _together([_plan(finding, thing) for thing in things.tolist()], survey.backend.pixels_at_once):
        traced = _trace(survey, finding, tracings)
        # Pale patches are rare, so they are looked for only where a supposed hole does not show the ground.
        pale = {at: replace(tracings[at], tissue=tissue) for at, (_, tissue) in enumerate(traced) if tissue < np.inf}
        for at, again in zip(pale, _trace(survey, finding, [*pale.values()]) if pale else (), strict=True):
            traced[at] = again
        outlines += (_measured(finding, own.thing, rings) for own, (rings, _) in zip(tracings, traced, strict=True))
    return sorted(outlines, key=lambda outline: -outline.area_px2)


def _together(tracings: list[_Tracing], most_pixels: int) -> Iterator[list[_Tracing]]:
    part: list[_Tracing] = []
    pixels = 0
    for tracing in tracings:
        part.append(tracing)
        pixels += tracing.shape[0] * tracing.shape[1]
        if pixels >= most_pixels or tracing is tracings[-1]:
            yield part
            part, pixels = [], 0


def _plan(finding: Finding, thing: int) -> _Tracing:
    pieces, extent, room = finding.pieces, finding.picture.extent, LEEWAY * finding.pixel + 1
    low, high = finding.box_of(thing)
    low = complex(max(np.floor(low.real - room), 0), max(np.floor(low.imag - room), 0))
    high = complex(min(np.ceil(high.real + room), extent.real), min(np.ceil(high.imag + room), extent.imag))
    box = high - low
    step = max(box.real / LEAF_SIZE, box.imag / LEAF_SIZE, 1)
    height, width = (int(np.ceil(side / step - 1e-6)) + 2 for side in (box.imag, box.real))

    margin, beside = pieces.samples.margin[thing], pieces.samples.beside[thing]
    on_thing, on_ground = margin[:, 3] > 1, (beside[:, 3] < 1) & ~pieces.samples.on_edge[thing]
    plant = np.median(margin[on_thing if on_thing.any() else slice(None), :3], axis=0)
    ground = np.median(beside[on_ground, :3], axis=0) if on_ground.any() else np.zeros(3)
    direction = EMPHASIS * (plant - ground)
    direction /= max(direction @ (plant - ground), LEAST_DIFFERENCE**2)
    colour = contrast_and_colour(np, *margin[:, :3].T)[1]
    pale = on_thing & (colour > LEAST_COLOUR) & ((margin[:, :3] - ground) @ direction < 0.6)
    tissue = np.median(colour[pale]) if pale.mean() > PALE_SHARE else np.inf
    return _Tracing(thing, low - step * (1 + 1j), step, (height, width), ground, direction, tissue)


def _trace(survey: Survey, finding: Finding, tracings: Sequence[_Tracing]) -> list[tuple[list[np.ndarray], float]]:
    """Each one's rings, and the colour of the pale tissue that was first taken for a hole, or infinity."""
    backend, count, xp = survey.backend, len(tracings), survey.backend.xp
    axes = departure_axes(finding.ground.colour)[0]
    figure = np.array([own.direction @ axes - [0, 0, 0, own.direction @ own.beside] for own in tracings])
    corner, step = np.array([own.corner for own in tracings]), np.array([own.step for own in tracings])
    masks = [foreign_pixels(finding, own.thing, own.corner, own.step, own.shape, only_near=True) for own in tracings]
    cleared = [np.pad(mask[1:-1, 1:-1], 1, constant_values=True) for mask in masks if mask is not None]
    pyramid = build_pyramid(
        backend,
        *survey.upload([finding.picture] * count),
        corner,
        step * (1 + 1j),
        np.array([own.shape for own in tracings]),
        colours=axes,
        figure=figure,
        gains=finding.ground.gains.repeat(count, axis=0),
        cleared=cleared,
        gradients=False,
    )
    for own, mask, first in zip(tracings, cleared, pyramid.tiles[:, 0].tolist(), strict=True):
        planes = pyramid.planes[:, first : first + mask.size]
        if own.tissue < np.inf:
            _add_pale_tissue(xp, planes.reshape(-1, *mask.shape), xp.asarray(~mask), own)
    # Over 1, the figure would pull the outline toward a cleared pixel beside it.
    xp.minimum(pyramid.planes[int(Plane.FIGURE)], 1, out=pyramid.planes[int(Plane.FIGURE)])
    lines = backend.trace(backend.isolines(pyramid, 0.5), SHORTEST_RING, xp.zeros(count, np.float32))
    tile, offsets, position = map(backend.to_host, (lines.tile, lines.offsets, lines.position))
    rings = np.split(position.astype(complex), offsets[1:-1])[: len(tile)]
    holes = np.flatnonzero([swept(ring).sum() < 0 for ring in rings])
    is_patch, colour = np.zeros(len(rings), bool), np.full(len(rings), np.inf)
    if len(holes):
        beside = np.array([own.beside for own in tracings])[tile[holes]]
        is_patch[holes], colour[holes] = _patches(backend, pyramid, tile[holes], [rings[at] for at in holes], beside)
    starts = np.searchsorted(tile, np.arange(count + 1))
    return [
        (
            [corner[at] + step[at] * (rings[k] + (0.5 + 0.5j)) for k in range(*starts[at : at + 2]) if not is_patch[k]],
            float(colour[starts[at] : starts[at + 1]].min(initial=np.inf)),
        )
        for at in range(count)
    ]


def _add_pale_tissue(xp: ArrayModule, planes: DeviceArray, allowed: DeviceArray, tracing: _Tracing) -> None:
    """Raise FIGURE on it. What lies only just beside the rest of the leaf is that leaf's own colour, spread by JPEG."""
    figure, steps = planes[int(Plane.FIGURE)], math.ceil(FRINGE / tracing.step)
    paleness = contrast_and_colour(xp, *planes[:3])[1] * allowed / np.float32(tracing.tissue)
    beyond_the_fringe = (paleness > 0.75) & ~_widened(figure > 0.5, steps)
    xp.maximum(figure, paleness * _widened(beyond_the_fringe, steps + 2), out=figure)


def _widened(mask: DeviceArray, steps: int) -> DeviceArray:
    """By so many pixels along rows and columns."""
    for _ in range(2):
        narrow, mask = mask, mask.copy(order="K")
        for step in range(1, steps + 1):
            mask[step:] |= narrow[:-step]
            mask[:-step] |= narrow[step:]
        mask = mask.T
    return mask


def _patches(
    backend: Backend, pyramid: Pyramid, tile: np.ndarray, holes: list[np.ndarray], beside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which supposed holes do not show the ground, and the colour of those that show tissue; else infinity."""
    shapes, xp = measure_rings([hole[::-1] for hole in holes]), backend.xp
    places = (shapes.stations + 0.5 * shapes.thickness[:, None] * shapes.inward)[:, ::4]
    origin, tiles = xp.asarray(places.astype(np.complex64).ravel()), xp.asarray(tile.repeat(places.shape[1]))
    found = backend.sample(pyramid, tiles, origin, origin, np.zeros(3, np.complex64), np.arange(3, dtype=np.int32))
    inside = np.median(backend.to_host(found).reshape(3, *places.shape), axis=2)
    contrast, colour = contrast_and_colour(np, *(inside - beside.T))
    wide = shapes.thickness > THINNEST_PATCH
    # In a small hole, the leaf's own colour spreads further than its darkness.
    tissue = wide & (colour > LEAST_COLOUR * (1 + 2 * THINNEST_PATCH / shapes.thickness))
    unshaded = np.abs(beside[:, 0]) < PATCH_CONTRAST / 5
    patch = (shapes.thickness > 4 * THINNEST_PATCH) & unshaded & (contrast > PATCH_CONTRAST)
    return tissue | patch, np.where(tissue, colour, np.inf)


def perimeter_of(ring: np.ndarray) -> float:
    steps = np.diff(np.convolve(np.pad(ring, (2, 3), "wrap"), SMOOTHING, "valid"))
    return float(np.abs(steps).sum())


def longest_chord(points: np.ndarray) -> complex:
    """Among the outermost points in many directions, and then among all for each of its ends."""
    toward = np.exp(2j * np.pi * np.arange(64) / 64)
    outermost = points[(np.column_stack([toward.real, toward.imag]) @ np.stack([points.real, points.imag])).argmax(1)]
    end = outermost[np.abs(outermost - outermost[:, None]).max(axis=1).argmax()]
    start = points[np.abs(points - end).argmax()]
    return points[np.abs(points - start).argmax()] - start


def _measured(finding: Finding, thing: int, traced: list[np.ndarray]) -> Outline:
    pieces, picture, own = finding.pieces, finding.picture, finding.pieces_of(thing)
    areas = [swept(ring).sum() for ring in traced]
    # What is too faint to be traced again keeps the ring by which it was found.
    if sum(areas) < 0.25 * pieces.shape.area[own].sum() * pieces.looks.filled[thing] or max(areas, default=0) <= 0:
        traced, areas = [*pieces.ring[own]], [*pieces.shape.area[own]]
    order = np.argsort(areas)[::-1].tolist()
    outer = [traced[at] * picture.reduction for at in order if areas[at] > 0]
    holes = [traced[at] * picture.reduction for at in order if areas[at] < 0]
    firsts, island = np.array([ring[0] for ring in outer]), np.zeros(len(outer), bool)
    for at in range(min(len(outer) - 1, 8) if holes else 0):
        island[at + 1 :] |= contains(outer[at], firsts[at + 1 :])
    rings = [ring for ring, inside in zip(outer, island, strict=True) if not inside]
    points, area = np.concatenate(rings), sum(swept(ring).sum() for ring in rings)
    longest = longest_chord(points)
    centroid = sum(swept(ring) @ (ring + np.roll(ring, -1)) for ring in rings) / (3 * area)
    return Outline(
        x=centroid.real,
        y=centroid.imag / picture.stretch,
        left=points.real.min(),
        top=points.imag.min() / picture.stretch,
        right=points.real.max(),
        bottom=points.imag.max() / picture.stretch,
        angle=-np.angle(longest, deg=True) % 180,
        cut_by_frame=_is_cut(finding, points / picture.reduction),
        length_px=abs(longest),
        width_px=np.ptp((points * longest.conjugate()).imag) / abs(longest),
        perimeter_px=sum(map(perimeter_of, rings)),
        area_px2=area,
        hole_area_px2=max(round(area - sum(areas) * picture.reduction**2, 6), 0),
        touching=bool(pieces.contact[own].max() == Contact.LIKELY),
        role=Role(pieces.role[thing]),
        thing=thing,
        rings=tuple(rings),
        holes=tuple(holes),
    )


def _is_cut(finding: Finding, points: np.ndarray) -> bool:
    """Whether an outline reaches the edge of the picture, or goes beyond that of the sheet."""
    extent = finding.picture.extent
    near = max(extent.real, extent.imag, 1000) / 1000
    to_rim = min(points.real.min(), points.imag.min(), extent.real - points.real.max(), extent.imag - points.imag.max())
    sides = np.roll(finding.sheet, -1) - finding.sheet
    outward = -1j * np.exp(1j * np.angle(sides[np.abs(sides) > finding.pixel]))
    return bool(to_rim < near or (reach_of(points, outward) > reach_of(finding.sheet, outward)).any())


def reading_order(outlines: Sequence[Outline]) -> np.ndarray:
    """Each one's place from 0 in rows from the top, and within a row from the left."""
    row, first, rows = 0, None, np.zeros(len(outlines), np.int64)
    for at in sorted(range(len(outlines)), key=lambda at: outlines[at].y):
        own = outlines[at]
        if first is None or (own.y > first.bottom and own.top > first.y):
            row, first = row + 1, own
        rows[at] = row
    return np.argsort(np.lexsort((np.array([own.x for own in outlines]), rows)))
