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


def soft_root(xp: Any, value: Array, knee: float, out: Array = None) -> Array:
    """A signed square root that turns linear below ``knee``, so that it does not magnify noise round zero."""
    size = xp.abs(value)
    size += knee
    return xp.divide(value, xp.sqrt(size, out=size), out=size if out is None else out)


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
    tiles = _each_slot(canvas, tile, origin.shape)
    values = canvas.backend.sample(
        canvas.pyramid, tiles, origin.ravel(), step.ravel(), np.array(offsets, np.complex64), np.array(planes, np.int32)
    )
    return values.reshape(len(probes), *origin.shape)


def probe_moments(
    canvas: Canvas,
    tile: Array,
    origin: Array,
    step: Array,
    offsets: Sequence[Sequence[complex]],
    planes: Sequence[Plane],
) -> Array:
    """``Backend.sample_moments`` over (..., pictures, slots) origins: (2, planes, groups, pictures, slots)."""
    shape = origin.shape[-2:]
    tiles = _each_slot(canvas, tile, shape)
    places = origin.reshape(-1, len(tiles)), step.reshape(-1, len(tiles))
    moments = canvas.backend.sample_moments(
        canvas.pyramid, tiles, *places, np.array(offsets, np.complex64), np.array(planes, np.int32)
    )
    return moments.reshape(*moments.shape[:3], *shape)


def _each_slot(canvas: Canvas, tile: Array, shape: tuple[int, ...]) -> Array:
    return canvas.backend.xp.broadcast_to(tile, shape).astype(np.int32, order="C", copy=False).ravel()


def within_hull(xp: Any, hull: Array, place: Array) -> Array:
    """Whether each (specimen, slot) place lies inside the hull round its leaf."""
    places = xp.ones((len(place), 3, place.shape[1]), np.float32)
    places[:, 0], places[:, 1] = place.real, place.imag
    return (hull @ places).max(axis=1) <= 0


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


def placement(xp: Any, offset: Array, heading: Array, *, sided: bool = True) -> dict[str, Array]:
    """Where a descriptor lies and points ``in_own_axes``, so that no turn, mirror or change of size alters it."""
    radius = xp.abs(offset)
    outward = offset.conj() * heading
    per_radius = 1 / xp.maximum(radius, TINY)
    return {
        "radius": xp.minimum(radius, 3),
        "along_axis": xp.minimum(xp.abs(offset.real), 3),
        "off_axis": xp.minimum(xp.abs(offset.imag), 3),
        "axis_alignment": xp.abs(heading.real),
        "radial_alignment": xp.abs(outward.real) * per_radius,
    } | ({"facing": outward.imag * per_radius} if sided else {})
