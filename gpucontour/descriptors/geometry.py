"""Small pieces of array code that several steps share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array, Backend, Contours, Plane
from gpucontour.specimens.canvas import Canvas, Pose

TINY = 1e-6


def unit(xp: Any, vector: Array) -> Array:
    """Complex numbers scaled to length 1; zero stays zero."""
    return vector * (1 / xp.maximum(xp.abs(vector), TINY))


def soft_root(xp: Any, value: Array, knee: float) -> Array:
    """A signed square root that turns linear below ``knee``, so that it does not magnify noise round zero."""
    return value / xp.sqrt(xp.abs(value) + knee)


def on_canvas(position: Array, level: Array) -> Array:
    """Positions in a level's pixels, as distances from the canvas's top left corner in pixels of level 0."""
    return (position + (0.5 + 0.5j)) * (1 << level if isinstance(level, int) else (1 << level).astype(np.float32))


def walk(backend: Backend, lines: Contours, point: Array, stride: Array, offsets: Sequence[float]) -> Array:
    """``Backend.walk`` for points of any shape: (offsets, *shape)."""
    reached = backend.walk(lines, point.ravel(), stride.ravel(), np.array(offsets, np.float32))
    return reached.reshape(len(offsets), *point.shape)


def probe(canvas: Canvas, tile: Array, origin: Array, step: Array, probes: Sequence[tuple[complex, Plane]]) -> Array:
    """``Backend.sample`` for (offset, plane) pairs and origins of any shape: (probes, *shape)."""
    offsets, planes = zip(*probes, strict=True)
    tiles = canvas.backend.xp.broadcast_to(tile, origin.shape).astype(np.int32, order="C").ravel()
    values = canvas.backend.sample(
        canvas.pyramid, tiles, origin.ravel(), step.ravel(), np.array(offsets, np.complex64), np.array(planes, np.int32)
    )
    return values.reshape(len(probes), *origin.shape)


def within_hull(xp: Any, hull: Array, place: Array) -> Array:
    """Whether each (specimen, slot) place lies inside the hull round its leaf."""
    return (hull[..., :2] @ xp.stack([place.real, place.imag], axis=1) <= -hull[..., 2:]).all(axis=1)


def strongest(xp: Any, picture: Array, strength: Array, pictures: int, slots: int) -> tuple[Array, Array]:
    """Indices of each picture's strongest candidates as (pictures, slots), and which slots are filled."""
    # One integer key, with strength in coarse steps and ties in list order, sorts alike on every backend.
    most = (1 << 20) - 1
    weakness = most - xp.clip(strength * 16, 0, most).astype(np.int64)
    keys = xp.sort((picture.astype(np.int64) << 48) | (weakness << 28) | xp.arange(len(picture)))
    starts = xp.searchsorted(keys, xp.arange(pictures + 1) << 48)
    rank = starts[:-1, None] + xp.arange(slots)
    chosen = keys[xp.minimum(rank, len(keys) - 1)] & ((1 << 28) - 1)
    return chosen, (rank < starts[1:, None]) & (strength[chosen] > 0)


def in_own_axes(pose: Pose, place: Array, direction: Array) -> tuple[Array, Array]:
    """A place, in radii from the centre, and a direction, both with the plant's main axis as the real axis."""
    return (place - pose.centre) * (pose.axis.conj() / pose.radius), direction * pose.axis.conj()


def placement(xp: Any, pose: Pose, place: Array, direction: Array) -> dict[str, Array]:
    """Where a descriptor lies and points, told so that a turn, a mirror or a change of size does not alter it."""
    offset, heading = in_own_axes(pose, place, direction)
    return {
        "radius": xp.minimum(xp.abs(offset), 3),
        "along_axis": xp.minimum(xp.abs(offset.real), 3),
        "off_axis": xp.minimum(xp.abs(offset.imag), 3),
        "axis_alignment": xp.abs(heading.real),
        "radial_alignment": xp.abs((heading * unit(xp, offset).conj()).real),
    }
