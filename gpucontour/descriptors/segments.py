"""Each picture's strongest segments, and their parameters."""

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Contours, Plane
from gpucontour.descriptors.appearance import SURROUNDINGS, surroundings
from gpucontour.descriptors.placement import in_own_axes, on_canvas, placement, within_hull
from gpucontour.descriptors.probes import probe_moments, walk
from gpucontour.descriptors.records import END, MIDDLE, START, Segments, Stack
from gpucontour.descriptors.scaling import TINY, half_angle, soft_root, unit
from gpucontour.descriptors.slots import strongest
from gpucontour.descriptors.space import HALF_WINDOWS, OCTAVE, Runs, Space
from gpucontour.specimens.canvas import Canvas, Pose

STATIONS = (-1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1)
HALFWAY = STATIONS.index(0)
AMPLITUDE_WINDOWS = (0, 2, 4, 6, 8)


def _shape(
    xp: ArrayModule, space: Space, stations: DeviceArray, window: DeviceArray, path: DeviceArray, length: DeviceArray
) -> dict[str, DeviceArray]:
    """Parameters that need only the segment itself. ``path`` holds its stations in the pixels of its level."""
    middle = stations[HALFWAY]
    chord = path[-1] - path[0]
    # With the chord along the real axis, the imaginary part is the bulge to the left.
    upright = ((path - path[0]) * unit(xp, chord).conj()).conj()
    bulge, span = upright.imag, upright.real[-1]
    amplitude = xp.abs(bulge).max(axis=0)
    own, half = (xp.maximum(space.left[row, middle], space.right[row, middle]) for row in (window, window - OCTAVE))
    fine = xp.maximum(window - 2 * OCTAVE, 0)
    lefts, rights = (xp.maximum(side[fine, stations], 0).mean(axis=0) for side in (space.left, space.right))
    steps = unit(xp, path[1:] - path[:-1])
    turns = xp.angle(steps[:-1] * steps[1:].conj())
    values = {
        "bendness": xp.sqrt(amplitude / length),
        "convexity": soft_root(xp, bulge[HALFWAY] / length, 0.01),
        "curvature": xp.sqrt(8 * amplitude) / length,
        "straightness": span / length,
        # Halving the window quarters an arc's amplitude, but only halves a corner's.
        "edginess": xp.clip((4 * half - own) / (own + 0.2), 0, 1.5),
        "alternation": 2 * xp.minimum(lefts, rights) / (lefts + rights + 0.1),
        "roughness": xp.sqrt((lefts + rights) / xp.asarray(HALF_WINDOWS.astype(np.float32))[fine]),
        "symmetry": 1 - xp.abs(bulge[:HALFWAY] - bulge[:HALFWAY:-1]).mean(axis=0) / (amplitude + 0.5),
        "fullness": xp.abs(bulge[1:-1]).mean(axis=0) / (amplitude + 0.1),
        "turning": xp.abs(turns.sum(axis=0)),
        "sharpest_turn": xp.abs(turns).max(axis=0),
        "end_turn": soft_root(xp, -(turns[0] + turns[-1]), 0.1),
    }
    for row in AMPLITUDE_WINDOWS:
        signed = (space.left[row, middle] - space.right[row, middle]) / int(HALF_WINDOWS[row])
        values[f"amplitude_{HALF_WINDOWS[row]}"] = soft_root(xp, signed, 0.02)
    return values


def _own_pose(xp: ArrayModule, place: DeviceArray, weight: DeviceArray) -> Pose:
    """The centre, main axis and spread of the segments themselves."""
    share = weight / (weight.sum(axis=1, keepdims=True) + TINY)
    centre = (share * place).sum(axis=1, keepdims=True)
    offset = place - centre
    axis = xp.exp(0.5j * xp.angle((share * offset * offset).sum(axis=1, keepdims=True)))
    return Pose(centre, axis, xp.sqrt((share * xp.square(xp.abs(offset))).sum(axis=1, keepdims=True)) + 1)


def _appearance(canvas: Canvas, tile: DeviceArray, path: DeviceArray) -> dict[str, DeviceArray]:
    xp = canvas.backend.xp
    # Sampled, because an outline's own contrast is a step in FIGURE rather than in luma.
    moments = probe_moments(canvas, tile, path, path, [[0]], [Plane.GRADIENT])
    mean, deviation = moments.reshape(2, *tile.shape)
    values = Stack(xp, SURROUNDINGS, mean.shape)
    behind, every_other, ahead = path[:-1:2], path[1::2], path[2::2]
    surroundings(canvas, tile, every_other, unit(xp, ahead - behind), values)
    return {"contrast": xp.log1p(mean), "contrast_deviation": deviation / (mean + TINY), **values}


def describe_segments(
    canvas: Canvas, lines: Contours, space: Space, runs: Runs, slots: int, appearance: bool
) -> Segments:
    """Keep the ``slots`` runs of each picture that have the most length and contrast, and measure them."""
    backend, levels = canvas.backend, canvas.pyramid.levels
    xp = backend.xp
    run_tile = lines.tile[lines.contour[runs.middle]]
    chosen, filled = strongest(xp, run_tile // levels, runs.strength, len(canvas), slots)
    middle, reach, window, tile = runs.middle[chosen], runs.reach[chosen], runs.window[chosen], run_tile[chosen]

    stations = walk(backend, lines, middle, reach, STATIONS)
    path, contrast, level = lines.position[stations], lines.contrast[stations], tile % levels
    ends = on_canvas(path[::HALFWAY], level)
    length = 2 * reach
    counts = filled & within_hull(xp, canvas.hull, ends[MIDDLE])
    weight = length * xp.sqrt(contrast.mean(axis=0)) * counts
    pose = _own_pose(xp, ends[MIDDLE], weight)
    direction = unit(xp, ends[END] - ends[START])
    contour = lines.contour[middle]
    canvas_length = length * (1 << level).astype(np.float32)
    values = {
        "level": level.astype(np.float32),
        "orientation": half_angle(xp, xp.square(direction.conj())),
        "length": xp.log2(canvas_length),
        "relative_length": xp.log2(canvas_length / pose.radius),
        "window": xp.asarray(np.log2(HALF_WINDOWS, dtype=np.float32))[window],
        "contour_length": xp.log2((lines.offsets[contour + 1] - lines.offsets[contour]).astype(np.float32)),
        **_shape(xp, space, stations, window, path, length),
        **placement(xp, *in_own_axes(pose, ends[MIDDLE], direction)),
    }
    if appearance:
        values |= _appearance(canvas, tile, path)
    return Segments(values, weight, lines, middle, reach, ends, tile, pose)
