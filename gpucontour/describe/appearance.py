"""Appearance parameters: what the picture looks like on, beside and between contours."""

from typing import Any

from gpucontour.backends.protocol import Array, Plane
from gpucontour.describe.geometry import soft_root

# The planes that `colour_and_texture` takes, in its order.
LOOKS = (Plane.SMOOTH, Plane.RED, Plane.YELLOW, Plane.GRADIENT)
# Added to luma before dividing by it, because the hue of near-black is noise.
DARK = 30


def tint(xp: Any, chroma: Array, luma: Array) -> Array:
    """Chroma relative to brightness, which shade leaves nearly unchanged."""
    return soft_root(xp, chroma / (luma + DARK), 0.05)


def mean_and_deviation(xp: Any, samples: Array) -> tuple[Array, Array]:
    """Over the first axis."""
    mean = samples.mean(axis=0)
    return mean, xp.sqrt(xp.square(samples - mean).mean(axis=0))


def colour_and_texture(xp: Any, place: str, samples: Array) -> dict[str, Array]:
    """Means and deviations of (LOOKS, samples, pictures, slots), named for the ``place`` where they were taken."""
    (luma, red, yellow, texture), spread = mean_and_deviation(xp, samples.swapaxes(0, 1))
    return {
        f"{place}_luma": luma,
        f"{place}_red": tint(xp, red, luma),
        f"{place}_yellow": tint(xp, yellow, luma),
        f"{place}_texture": xp.log1p(texture),
        f"{place}_luma_deviation": xp.log1p(spread[0]),
        f"{place}_red_deviation": xp.log1p(spread[1]),
        f"{place}_yellow_deviation": xp.log1p(spread[2]),
        f"{place}_texture_deviation": xp.log1p(spread[3]),
    }
