"""Where a descriptor lies: on the canvas, and in its plant's own axes."""

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.descriptors.scaling import TINY
from gpucontour.specimens.canvas import Pose


def on_canvas(position: DeviceArray, level: DeviceArray | int) -> DeviceArray:
    """Positions in a level's pixels, as distances from the canvas's top left corner in pixels of level 0."""
    scale = 1 << level if isinstance(level, int) else (1 << level).astype(np.float32)
    return (position + (0.5 + 0.5j)) * scale


def within_hull(xp: ArrayModule, hull: DeviceArray, place: DeviceArray) -> DeviceArray:
    """Whether each (specimen, slot) place lies inside the hull round its leaf."""
    places = xp.ones((len(place), 3, place.shape[1]), np.float32)
    places[:, 0], places[:, 1] = place.real, place.imag
    return (hull @ places).max(axis=1) <= 0


def in_own_axes(pose: Pose, place: DeviceArray, direction: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    """A place, in radii from the centre, and a direction, both with the plant's main axis as the real axis."""
    return (place - pose.centre) * (pose.axis.conj() / pose.radius), direction * pose.axis.conj()


def placement(
    xp: ArrayModule, offset: DeviceArray, heading: DeviceArray, *, sided: bool = True
) -> dict[str, DeviceArray]:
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
