"""How a pixel departs from its ground, in percent of the ground's light, and when that makes it part of a thing."""

from typing import Any

import numpy as np

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Plane
from gpucontour.specimens.pyramid import FLARE

# A dark ground counts as having this much light.
LEAST_LIGHT = 64.0
# A shadow may take on this much colour for each percent that it darkens.
SHADOW_TINT = 0.1
# Red counts for this much beside yellow, which makes brown a colour.
RED_WEIGHT = 0.5
# Colour counts this many times as much as darkening.
COLOUR_WEIGHT = 2.0
# Pale tissue has at least this much colour beyond a shadow's.
LEAST_COLOUR = 3.0


def light_of(luma: np.ndarray) -> np.ndarray:
    """What differences from a ground of this luma are shares of."""
    return np.maximum(luma + FLARE, LEAST_LIGHT)


def departure_axes(ground: np.ndarray) -> np.ndarray:
    """(pictures, 3, 4): (luma, red, yellow, 1) to darkening, and the red and yellow that shade would not give."""
    luma, chroma = ground[:, Plane.LUMA], ground[:, Plane.RED :]
    tint = chroma / (luma[:, None] + FLARE)
    axes = np.zeros((len(ground), 3, 4))
    axes[:, 0, 0], axes[:, 0, 3] = -1, luma
    axes[:, 1:, 0], axes[:, 1:, 1:3], axes[:, 1:, 3] = -tint, np.eye(2), -FLARE * tint
    return axes * (100 / light_of(luma))[:, None, None]


def to_colours(axes: np.ndarray) -> np.ndarray:
    """(rows, 3, 3): departures to opponent colours less the ground's, which undoes ``departure_axes``."""
    per_luma = axes[:, 0, 0]
    inverse = np.zeros((len(axes), 3, 3))
    inverse[:, 0, 0] = 1 / per_luma
    inverse[:, 1:, 0] = axes[:, 1:, 0] / np.square(per_luma)[:, None]
    inverse[:, 1, 1] = inverse[:, 2, 2] = -1 / per_luma
    return inverse


def contrast_and_colour[A: (np.ndarray, DeviceArray)](xp: Any, darkening: A, red: A, yellow: A) -> tuple[A, A]:
    """The change in light, and how much greener, yellower or browner a pixel is than a shadow could be."""
    contrast = xp.abs(darkening)
    return contrast, xp.maximum(yellow + RED_WEIGHT * xp.abs(red), -red) - SHADOW_TINT * contrast
