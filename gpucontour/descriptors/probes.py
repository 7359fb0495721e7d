"""Reading along a contour or round a place, for arrays of any shape."""

from collections.abc import Sequence

import numpy as np

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Backend, Contours, Plane
from gpucontour.specimens.canvas import Canvas


def walk(
    backend: Backend, lines: Contours, point: DeviceArray, stride: DeviceArray, offsets: Sequence[float]
) -> DeviceArray:
    """``Backend.walk`` for points of any shape: (offsets, *shape)."""
    reached = backend.walk(lines, point.ravel(), stride.ravel(), np.array(offsets, np.float32))
    return reached.reshape(len(offsets), *point.shape)


def probe(
    canvas: Canvas, tile: DeviceArray, origin: DeviceArray, step: DeviceArray, probes: Sequence[tuple[complex, Plane]]
) -> DeviceArray:
    """``Backend.sample`` for (offset, plane) pairs and origins of any shape: (probes, *shape)."""
    offsets, planes = zip(*probes, strict=True)
    tiles = _each_slot(canvas, tile, origin.shape)
    values = canvas.backend.sample(
        canvas.pyramid, tiles, origin.ravel(), step.ravel(), np.array(offsets, np.complex64), np.array(planes, np.int32)
    )
    return values.reshape(len(probes), *origin.shape)


def probe_moments(
    canvas: Canvas,
    tile: DeviceArray,
    origin: DeviceArray,
    step: DeviceArray,
    offsets: Sequence[Sequence[complex]],
    planes: Sequence[Plane],
) -> DeviceArray:
    """``Backend.sample_moments`` over (..., pictures, slots) origins: (2, planes, groups, pictures, slots)."""
    shape = origin.shape[-2:]
    tiles = _each_slot(canvas, tile, shape)
    places = origin.reshape(-1, len(tiles)), step.reshape(-1, len(tiles))
    moments = canvas.backend.sample_moments(
        canvas.pyramid, tiles, *places, np.array(offsets, np.complex64), np.array(planes, np.int32)
    )
    return moments.reshape(*moments.shape[:3], *shape)


def _each_slot(canvas: Canvas, tile: DeviceArray, shape: tuple[int, ...]) -> DeviceArray:
    return canvas.backend.xp.broadcast_to(tile, shape).astype(np.int32, order="C", copy=False).ravel()
