"""Single points of contours, each described by its own column of the local/global space and by its surroundings."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array, Contours, Plane
from gpucontour.descriptors.appearance import SIDE, surroundings
from gpucontour.descriptors.geometry import (
    TINY,
    in_own_axes,
    on_canvas,
    placement,
    probe,
    soft_root,
    unit,
    walk,
    within_hull,
)
from gpucontour.descriptors.parameters import EDGE_WINDOWS, LOBE_WINDOWS, MARGIN_WINDOWS, PROFILE
from gpucontour.descriptors.records import Stretches
from gpucontour.specimens.canvas import Canvas

# Where along its tangent a point's surroundings are sampled.
ALONG = (-5, 0, 5)
# A gradient beyond this adds no weight, so that the outline does not drown the veins.
FULL_CONTRAST = 100
# Likewise for the step in FIGURE across an outline.
FULL_STEP = 0.4


def _evenly_spread(xp: Any, lines: Contours, tile: Array, slots: int) -> tuple[Array, Array]:
    """(pictures, slots) points at equal steps along each tile's contours, and whether it has any."""
    begin, end = (lines.offsets[xp.searchsorted(lines.tile, tile, side=side)] for side in ("left", "right"))
    point = begin + (2 * xp.arange(slots) + 1) * (end - begin) // (2 * slots)
    return xp.minimum(point, len(lines.position) - 1).astype(np.int32), end > begin


def _windows(canvas: Canvas, lines: Contours, point: Array, half_windows: Sequence[int]) -> tuple[dict, Array]:
    """Each window's amplitude at its middle and the length of its chord, and the chords themselves."""
    xp = canvas.backend.xp
    offsets = [sign * half for sign in (-1, 1) for half in half_windows]
    reached = walk(canvas.backend, lines, point, xp.ones(point.shape, np.float32), offsets)
    behind, ahead = lines.position.take(reached).reshape(2, len(half_windows), *point.shape)
    chords = ahead - behind
    span = xp.abs(chords)
    half = xp.asarray(np.array(half_windows, np.float32))[:, None, None]
    bows = soft_root(xp, ((lines.position.take(point) - behind).conj() * chords).imag / ((span + 0.5) * half), 0.02)
    slack = xp.sqrt(xp.maximum(1 - span / (2 * half), 0) + 0.005)
    values = {f"bow_{half}": bow for half, bow in zip(half_windows, bows, strict=True)}
    return values | {f"slack_{half}": row for half, row in zip(half_windows, slack, strict=True)}, chords


def _place(canvas: Canvas, place: Array, tangent: Array) -> dict[str, Array]:
    xp, pose = canvas.backend.xp, canvas.pose
    offset, heading = in_own_axes(pose, place, tangent)
    return placement(xp, pose, place, tangent) | {
        "facing": -(heading.conj() * unit(xp, offset)).imag,
        "toward_tail": xp.clip(offset.real, -3, 3) * xp.tanh(8 * canvas.skew),
        "fanning": 2 * heading.real * heading.imag * xp.tanh(4 * offset.imag) * xp.tanh(8 * canvas.skew),
        "slimness": xp.broadcast_to(canvas.slimness, place.shape),
    }


def _profile(canvas: Canvas, tile: Array, position: Array, tangent: Array) -> dict[str, Array]:
    xp = canvas.backend.xp
    sides = {f"{side}_{far}": sign * far for side, sign in (("left", -1j), ("right", 1j)) for far in PROFILE}
    probes = [(offset, plane) for offset in (0, *sides.values()) for plane in (Plane.SMOOTH, Plane.GRADIENT)]
    samples = probe(canvas, tile, position, tangent, probes)
    luma, gradient = samples[0::2], samples[1::2]
    contrast = gradient[0]
    steps = soft_root(xp, (luma[1:] - luma[0]) / (contrast + 16), 0.1)
    grain = xp.log((gradient[1:] + 4) / (contrast + 4))
    values = {"contrast": xp.log1p(contrast)}
    values |= {f"step_{side}": step for side, step in zip(sides, steps, strict=True)}
    return values | {f"grain_{side}": row for side, row in zip(sides, grain, strict=True)}


def _orientation(canvas: Canvas, place: Array, tangent: Array) -> dict[str, Array]:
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
    half_windows = MARGIN_WINDOWS + LOBE_WINDOWS * ("lobes" in groups) if outline else EDGE_WINDOWS
    values, chords = _windows(canvas, lines, point, half_windows)
    tangent = unit(xp, chords[len(MARGIN_WINDOWS) - 1 if outline else 0])

    if "place" in groups:
        values |= _place(canvas, place, tangent)
    if "orientation" in groups:
        values |= _orientation(canvas, place, tangent)
    if "profile" in groups:
        values |= _profile(canvas, tile, position, tangent)
    if "texture" in groups or "colour" in groups:
        values |= surroundings(canvas, tile, position, tangent, ALONG)

    # Without a sheet to tell plant from ground, a point counts by its colour and its nearness to the middle.
    beside = probe(canvas, tile, position, tangent, [(sign * SIDE, Plane.FIGURE) for sign in (-1j, 1j)]).max(axis=0)
    likely = xp.clip(beside, 0.15, 1) * xp.exp(-0.3 * xp.square(xp.abs(place - pose.centre) / pose.radius))
    if outline:
        # In clutter, FIGURE also crosses the outline's height on gentle slopes that are no leaf's edge.
        strength = xp.where(canvas.on_sheet, xp.minimum(contrast, TINY) / TINY, xp.minimum(contrast, FULL_STEP))
    else:
        strength = xp.sqrt(xp.minimum(contrast, FULL_CONTRAST))
    weight = strength * xp.where(canvas.on_sheet, 1, likely) * (filled & within_hull(xp, canvas.hull, place))
    return Stretches(values, weight, lines, point, xp.full(point.shape, 2, np.float32))
