"""Each thing traced on a canvas of its own, halfway between its margin's colour and the ground's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Backend, Plane, Pyramid
from gpucontour.specimens.departure import LEAST_COLOUR, contrast_and_colour, departure_axes
from gpucontour.specimens.finder import Survey
from gpucontour.specimens.findings import Finding
from gpucontour.specimens.masks import LEEWAY, foreign_pixels
from gpucontour.specimens.pyramid import build_pyramid
from gpucontour.specimens.samples import DARKENING, DEPARTURES
from gpucontour.specimens.shapes import measure_rings, swept

# The most pixels along a canvas's long side. A picture is never enlarged.
LEAF_SIZE = 1200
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
SHORTEST_RING = 8.0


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


def trace_finely(survey: Survey, finding: Finding, things: np.ndarray) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Each of the things with its rings, holes among them, in decoded pixels."""
    for tracings in _together([_plan(finding, thing) for thing in things.tolist()], survey.backend.pixels_at_once):
        traced = _trace(survey, finding, tracings)
        # Pale patches are rare, so they are looked for only where a supposed hole does not show the ground.
        pale = {at: replace(tracings[at], tissue=tissue) for at, (_, tissue) in enumerate(traced) if tissue < np.inf}
        for at, again in zip(pale, _trace(survey, finding, [*pale.values()]) if pale else (), strict=True):
            traced[at] = again
        yield from ((own.thing, rings) for own, (rings, _) in zip(tracings, traced, strict=True))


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
    on_thing, on_ground = margin[:, Plane.FIGURE] > 1, (beside[:, Plane.FIGURE] < 1) & ~pieces.samples.on_edge[thing]
    plant = np.median(margin[on_thing if on_thing.any() else slice(None), DEPARTURES], axis=0)
    ground = np.median(beside[on_ground, DEPARTURES], axis=0) if on_ground.any() else np.zeros(3)
    direction = EMPHASIS * (plant - ground)
    direction /= max(direction @ (plant - ground), LEAST_DIFFERENCE**2)
    _, colour = contrast_and_colour(np, *margin[:, DEPARTURES].T)
    pale = on_thing & (colour > LEAST_COLOUR) & ((margin[:, DEPARTURES] - ground) @ direction < 0.6)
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
    for own, mask, (first, _, _) in zip(tracings, cleared, pyramid.tiles.tolist(), strict=True):
        planes = pyramid.planes[:, first : first + mask.size]
        if own.tissue < np.inf:
            _add_pale_tissue(xp, planes.reshape(-1, *mask.shape), xp.asarray(~mask), own)
    # Over 1, the figure would pull the outline toward a cleared pixel beside it.
    xp.minimum(pyramid.planes[int(Plane.FIGURE)], 1, out=pyramid.planes[int(Plane.FIGURE)])
    lines = backend.trace(backend.isolines(pyramid, 0.5), SHORTEST_RING, xp.zeros(count, np.float32))
    tile, offsets, position = backend.to_host([lines.tile, lines.offsets, lines.position])
    rings = np.split(position.astype(complex), offsets[1:-1])[: len(tile)]
    holes = np.flatnonzero([swept(ring).sum() < 0 for ring in rings])
    is_patch, colour = np.zeros(len(rings), bool), np.full(len(rings), np.inf)
    if len(holes):
        beside = np.array([own.beside for own in tracings])[tile[holes]]
        is_patch[holes], colour[holes] = _patches(backend, pyramid, tile[holes], [rings[at] for at in holes], beside)
    traced = []
    for at, (start, end) in enumerate(pairwise(np.searchsorted(tile, np.arange(count + 1)))):
        in_picture = [corner[at] + step[at] * (rings[k] + (0.5 + 0.5j)) for k in range(start, end) if not is_patch[k]]
        traced.append((in_picture, float(colour[start:end].min(initial=np.inf))))
    return traced


def _add_pale_tissue(xp: ArrayModule, planes: DeviceArray, allowed: DeviceArray, tracing: _Tracing) -> None:
    """Raise FIGURE on it. What lies only just beside the rest of the leaf is that leaf's own colour, spread by JPEG."""
    figure, steps = planes[int(Plane.FIGURE)], math.ceil(FRINGE / tracing.step)
    _, colour = contrast_and_colour(xp, *planes[DEPARTURES])
    paleness = colour * allowed / np.float32(tracing.tissue)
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
    unshaded = np.abs(beside[:, DARKENING]) < PATCH_CONTRAST / 5
    patch = (shapes.thickness > 4 * THINNEST_PATCH) & unshaded & (contrast > PATCH_CONTRAST)
    return tissue | patch, np.where(tissue, colour, np.inf)
