"""Values brought to a common scale."""

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray

TINY = 1e-6


def unit(xp: ArrayModule, vector: DeviceArray) -> DeviceArray:
    """Complex numbers scaled to length 1; zero stays zero."""
    return vector * (1 / xp.maximum(xp.abs(vector), TINY))


def half_angle(xp: ArrayModule, square: DeviceArray) -> DeviceArray:
    """The orientation of a line, from 0 to 180 degrees, from the square of either of its directions."""
    return xp.angle(square) % (2 * np.pi) * (90 / np.pi)


def soft_root(xp: ArrayModule, value: DeviceArray, knee: float, out: DeviceArray | None = None) -> DeviceArray:
    """A signed square root that turns linear below ``knee``, so that it does not magnify noise round zero."""
    size = xp.abs(value)
    size += knee
    return xp.divide(value, xp.sqrt(size, out=size), out=size if out is None else out)
