"""Pixels that are not square, as from a scan at 100 x 200 dpi. Their *stretch* is their height over their width."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

# No scanner goes further than 1200 x 9600 dpi, so tags such as 72 x 1 are placeholders.
MOST_STRETCH = 8.0
# Rounding to whole dots a metre parts equal resolutions by less than this.
_ROUNDING = 0.002


def stretch_of(resolutions: Sequence[Any], *, turned: bool) -> float:
    """From the resolutions across and down as stored, in any unit. Missing or absurd ones give 1."""
    try:
        across, down = map(float, resolutions)
        stretch = down / across if turned else across / down
    except (TypeError, ValueError, ZeroDivisionError):
        return 1.0
    is_plausible = 1 / MOST_STRETCH <= round(stretch, 3) <= MOST_STRETCH
    return stretch if is_plausible and abs(stretch - 1) > _ROUNDING else 1.0


def square_height(height: int, stretch: float) -> int:
    return max(1, round(height * stretch))


def squared(pixels: np.ndarray, stretch: float) -> np.ndarray:
    """The picture in square pixels, as many across as before."""
    if stretch == 1:
        return pixels
    height, width = pixels.shape[:2]
    return np.array(Image.fromarray(pixels).resize((width, square_height(height, stretch)), Image.Resampling.BICUBIC))
