"""The form of a blade in a few numbers: its angles, solidity, circularity and asymmetry."""

import numpy as np

from gpucontour.specimens.shapes import TINY, swept
from gpucontour.traits.axis import Axis
from gpucontour.traits.curves import closed, dot_products, length_of, starting_at

HULL_DIRECTIONS = np.exp(2j * np.pi * np.arange(64) / 64)
# An angle's rays touch the margin at least this share of the axis away, or every rounded tip would have 180 degrees.
SHORTEST_RAY = 0.1


def angle_at(vertex: float, axis: Axis, width: float = 0) -> float:
    """In degrees, between the two rays that hold the blade, from either side of the base (0) or the apex (1)."""
    rays = (axis.straightened - vertex * axis.length) * (1 - 2 * vertex)
    rays = starting_at(rays, int(np.abs(rays).argmin()))
    rays = rays.real + 1j * np.copysign(np.maximum(np.abs(rays.imag) - width / 2, 0), rays.imag)
    # Followed along the margin, since a lobe may reach across the axis behind the vertex.
    bearings = np.unwrap(np.angle(rays[np.abs(rays) > SHORTEST_RAY * axis.length], deg=True), period=360)
    return min(float(np.ptp(bearings)), 360)


def solidity(margin: np.ndarray, axis: Axis) -> float:
    # A hull from few directions is close only if the shape is about as wide as long, and stretching keeps the share.
    upright = (margin - margin[0]) * np.conj(axis.points[-1] - margin[0])
    even = upright.real / (np.ptp(upright.real) + TINY) + 1j * upright.imag / (np.ptp(upright.imag) + TINY)
    reach = dot_products((HULL_DIRECTIONS.real, HULL_DIRECTIONS.imag), (even.real, even.imag))
    return min(float(swept(even).sum() / swept(even[reach.argmax(axis=1)]).sum()), 1)


def circularity(margin: np.ndarray, area: float) -> float:
    return 4 * np.pi * area / length_of(closed(margin)) ** 2


def asymmetry(margin: np.ndarray, axis: Axis) -> float:
    """About the straight line from base to apex."""
    upright = closed(margin - margin[0]) * np.conj(axis.points[-1] - margin[0])
    across, along = (upright.imag[1:] + upright.imag[:-1]) / 2, np.diff(upright.real)
    return float(abs((np.abs(across) @ along) / (across @ along)))
