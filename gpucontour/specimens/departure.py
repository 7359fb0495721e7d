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
# The rows and columns of the matrices between colours and departures; the last column multiplies a 1.
_LIGHT, _CHROMA, _OFFSET = 0, slice(1, 3), 3


def light_of(luma: np.ndarray) -> np.ndarray:
    """What differences from a ground of this luma are shares of."""
    return np.maximum(luma + FLARE, LEAST_LIGHT)


def departure_axes(ground: np.ndarray) -> np.ndarray:
    """(pictures, 3, 4): (luma, red, yellow, 1) to darkening, and the red and yellow that shade would not give."""
    luma, chroma = ground[:, _LIGHT], ground[:, _CHROMA]
    tint = chroma / (luma[:, None] + FLARE)
    axes = np.zeros((len(ground), 3, 4))
    axes[:, _LIGHT, _LIGHT], axes[:, _LIGHT, _OFFSET] = -1, luma
    axes[:, _CHROMA, _LIGHT], axes[:, _CHROMA, _CHROMA], axes[:, _CHROMA, _OFFSET] = -tint, np.eye(2), -FLARE * tint
    return axes * (100 / light_of(luma))[:, None, None]


def to_colours(axes: np.ndarray) -> np.ndarray:
    """(rows, 3, 3): departures to opponent colours less the ground's, which undoes ``departure_axes``."""
    per_luma = axes[:, _LIGHT, _LIGHT]
    inverse = np.zeros((len(axes), 3, 3))
    inverse[:, _LIGHT, _LIGHT] = 1 / per_luma
    inverse[:, _CHROMA, _LIGHT] = axes[:, _CHROMA, _LIGHT] / np.square(per_luma)[:, None]
    inverse[:, Plane.RED, Plane.RED] = inverse[:, Plane.YELLOW, Plane.YELLOW] = -1 / per_luma
    return inverse


def contrast_and_colour[A: (np.ndarray, DeviceArray)](xp: Any, darkening: A, red: A, yellow: A) -> tuple[A, A]:
    """The change in light, and how much greener, yellower or browner a pixel is than a shadow could be."""
    contrast = xp.abs(darkening)
    return contrast, xp.maximum(yellow + RED_WEIGHT * xp.abs(red), -red) - SHADOW_TINT * contrast
