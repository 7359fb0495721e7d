"""Single points of contours, each described by its own column of the local/global space and by its surroundings."""

from collections.abc import Collection, Sequence

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Contours, Plane
from gpucontour.backends.residents import constant
from gpucontour.descriptors.appearance import SIDE, surroundings
from gpucontour.descriptors.placement import in_own_axes, on_canvas, placement, within_hull
from gpucontour.descriptors.probes import probe, walk
from gpucontour.descriptors.records import Stack, Stretches
from gpucontour.descriptors.scaling import TINY, soft_root, unit
from gpucontour.parameters import (
    BREADTHS,
    EDGE_WINDOWS,
    GAPS,
    LOBE_WINDOWS,
    MARGIN_WINDOWS,
    PARAMETERS,
    PROFILE,
)
from gpucontour.specimens.canvas import Canvas

# Where along its tangent a point's surroundings are sampled.
ALONG = (-5, 0, 5)
# A gradient beyond this adds no weight, so that the outline does not drown the veins.
FULL_CONTRAST = 100
# Likewise for the step in FIGURE across an outline.
FULL_STEP = 0.4
_THIS_AND_NEXT = np.arange(2, dtype=np.int32)[:, None, None]


def _evenly_spread(xp: ArrayModule, lines: Contours, tile: DeviceArray, slots: int) -> tuple[DeviceArray, DeviceArray]:
    """(pictures, slots) points at equal steps along each tile's contours, and whether it has any."""
    first_contours = xp.searchsorted(lines.tile, tile + constant(xp, _THIS_AND_NEXT))
    begin, end = lines.offsets.take(first_contours)
    # A quarter keeps the product clear of whole numbers, where rounding would decide.
    steps = (end - begin) * constant(xp, (2 * np.arange(slots) + 1) / (2 * slots)) + 0.25 / slots
    return xp.minimum(begin + steps.astype(np.int32), len(lines.position) - 1), end > begin


def _windows(canvas: Canvas, lines: Contours, point: DeviceArray, half_windows: Sequence[int], values: Stack) -> None:
    """Each window's amplitude at its middle, and how much shorter its chord is than itself."""
    xp, halves = canvas.backend.xp, np.array(half_windows, np.int32)
    rows = values.add(*(f"{name}_{half}" for name in ("bow", "slack") for half in half_windows))
    canvas.backend.chords(lines, point.ravel(), halves, rows.reshape(2, len(halves), -1))
    lengths = constant(xp, 2 * halves.astype(np.float32))
    (bow, slack), length = rows.reshape(2, -1, *point.shape), lengths[:, None, None]
    # Until they are scaled here, in place, the rows hold a cross product and the chord's length.
    bow /= (slack + 0.5) * (length / 2)
    soft_root(xp, bow, 0.02, out=bow)
    slack /= length
    xp.minimum(slack, 1, out=slack)
    xp.subtract(1.005, slack, out=slack)
    xp.sqrt(slack, out=slack)


def _tangent(canvas: Canvas, lines: Contours, point: DeviceArray, half_window: int) -> DeviceArray:
    xp = canvas.backend.xp
    ends = walk(canvas.backend, lines, point, xp.ones(point.shape, np.float32), (-half_window, half_window))
    behind, ahead = lines.position.take(ends)
    return unit(xp, ahead - behind)


def _place(canvas: Canvas, place: DeviceArray, tangent: DeviceArray) -> dict[str, DeviceArray]:
    xp = canvas.backend.xp
    offset, heading = in_own_axes(canvas.pose, place, tangent)
    tail = xp.tanh(8 * canvas.skew)
    return placement(xp, offset, heading) | {
        "toward_tail": xp.clip(offset.real, -3, 3) * tail,
        "fanning": (heading * heading).imag * xp.tanh(4 * offset.imag) * tail,
        "slimness": canvas.slimness,
    }


def _profile(canvas: Canvas, tile: DeviceArray, position: DeviceArray, tangent: DeviceArray, values: Stack) -> None:
    xp = canvas.backend.xp
    sides = {f"{side}_{far}": sign * far for side, sign in (("left", -1j), ("right", 1j)) for far in PROFILE}
    probes = [(offset, plane) for offset in (0, *sides.values()) for plane in (Plane.SMOOTH, Plane.GRADIENT)]
    samples = probe(canvas, tile, position, tangent, probes)
    luma, gradient = samples[0::2], samples[1::2]
    contrast = gradient[0]
    xp.log1p(contrast, out=values.add("contrast")[0])
    steps = xp.subtract(luma[1:], luma[0], out=values.add(*(f"step_{side}" for side in sides)))
    steps /= contrast + 16
    soft_root(xp, steps, 0.1, out=steps)
    grain = xp.add(gradient[1:], 4, out=values.add(*(f"grain_{side}" for side in sides)))
    grain /= contrast + 4
    xp.log(grain, out=grain)


def _breadth(canvas: Canvas, tile: DeviceArray, position: DeviceArray, tangent: DeviceArray, values: Stack) -> None:
    """Tells a stalk from a blade, a leaflet from a lobe, and a narrow sinus from an open one."""
    inward = {f"breadth_{far}": 1j * far for far in BREADTHS}
    offsets = inward | {f"neighbour_{far}": -1j * far for far in GAPS}
    figure = probe(canvas, tile, position, tangent, [(offset, Plane.FIGURE) for offset in offsets.values()])
    canvas.backend.xp.clip(2 * figure - 0.5, 0, 1, out=values.add(*offsets))


def _orientation(canvas: Canvas, place: DeviceArray, tangent: DeviceArray) -> dict[str, DeviceArray]:
    """Plants stand upright in a scene, but lie at any angle on a sheet, where these are 0."""
    xp, pose, in_scene = canvas.backend.xp, canvas.pose, (~canvas.on_sheet).astype(np.float32)
    return {
        "lit_from_above": in_scene * tangent.real,
        "steepness": in_scene * xp.abs(tangent.imag),
        "height": in_scene * xp.clip((pose.centre - place).imag / pose.radius, -2, 2),
    }


def describe_points(
    canvas: Canvas, lines: Contours, level: int, slots: int, groups: Collection[str], *, outline: bool
) -> Stretches:
    """Measure the parameter ``groups`` at ``slots`` evenly spread points of each picture's contours on one level."""
    xp, pose = canvas.backend.xp, canvas.pose
    tile = (xp.arange(len(canvas), dtype=np.int32) * canvas.pyramid.levels + level)[:, None]
    point, filled = _evenly_spread(xp, lines, tile, slots)
    position, contrast = lines.position.take(point), lines.contrast.take(point)
    place = on_canvas(position, level)
    lobe_windows = LOBE_WINDOWS if "lobes" in groups else ()
    half_windows = MARGIN_WINDOWS + lobe_windows if outline else EDGE_WINDOWS
    values = Stack(xp, len(PARAMETERS["outline" if outline else "edges"]), point.shape)
    _windows(canvas, lines, point, half_windows, values)
    tangent = _tangent(canvas, lines, point, MARGIN_WINDOWS[-1] if outline else EDGE_WINDOWS[0])
    tile = xp.broadcast_to(tile, point.shape).copy()

    if "place" in groups:
        values.update(_place(canvas, place, tangent))
    if "breadth" in groups:
        _breadth(canvas, tile, position, tangent, values)
    if "orientation" in groups:
        values.update(_orientation(canvas, place, tangent))
    if "profile" in groups:
        _profile(canvas, tile, position, tangent, values)
    if "texture" in groups or "colour" in groups:
        surroundings(canvas, tile, position, tangent, values, ALONG)

    # Without a sheet to tell plant from ground, a point counts by its colour and its nearness to the middle.
    beside = probe(canvas, tile, position, tangent, [(sign * SIDE, Plane.FIGURE) for sign in (-1j, 1j)]).max(axis=0)
    radii_out = xp.abs(place - pose.centre) / pose.radius
    likely = xp.clip(beside, 0.15, 1) * xp.exp(-0.3 * xp.square(radii_out))
    if outline:
        # In clutter, FIGURE also crosses the outline's height on gentle slopes that are no leaf's edge.
        strength = xp.where(canvas.on_sheet, xp.minimum(contrast, TINY) / TINY, xp.minimum(contrast, FULL_STEP))
    else:
        strength = xp.sqrt(xp.minimum(contrast, FULL_CONTRAST))
    weight = strength * xp.where(canvas.on_sheet, 1, likely) * (filled & within_hull(xp, canvas.hull, place))
    return Stretches(values, weight, lines, point, xp.full(point.shape, 2, np.float32))
