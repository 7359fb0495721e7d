"""Appearance parameters: what the picture looks like on, beside and between contours."""

from collections.abc import Sequence
from typing import Any

from gpucontour.backends.protocol import Array, Plane
from gpucontour.descriptors.geometry import probe, soft_root
from gpucontour.specimens.canvas import Canvas

# The planes that `colour_and_texture` takes, in its order.
LOOKS = (Plane.SMOOTH, Plane.RED, Plane.YELLOW, Plane.GRADIENT)
# Added to luma before dividing by it, because the hue of near-black is noise.
DARK = 30
# How far to the side of a contour its surroundings are sampled, in pixels of its level.
SIDE = 3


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


def surroundings(
    canvas: Canvas, tile: Array, origin: Array, tangent: Array, along: Sequence[float] = (0,)
) -> dict[str, Array]:
    """Colour and texture on a contour and to both sides, over all (..., pictures, slots) origins and ``along`` each."""
    xp = canvas.backend.xp
    sides = {"left": -1j * SIDE, "contour": 0, "right": 1j * SIDE}
    probes = [(step + aside, plane) for aside in sides.values() for plane in LOOKS for step in along]
    samples = probe(canvas, tile, origin, tangent, probes)
    left, on, right = samples.reshape(len(sides), len(LOOKS), -1, *origin.shape[-2:])
    step = (left[:3] - right[:3]).mean(axis=1)
    values = {
        # The step from side to side over the steepest slope: the width of the edge, or near 0 for a thin line.
        "fuzziness": xp.clip(8 * step[0] / (on[LOOKS.index(Plane.GRADIENT)].mean(axis=0) + 1), -2, 8),
        "red_step": soft_root(xp, step[1], 2),
        "yellow_step": soft_root(xp, step[2], 2),
    }
    for side, looks in zip(sides, (left, on, right), strict=True):
        values |= colour_and_texture(xp, side, looks)
    return values
