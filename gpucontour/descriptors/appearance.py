"""Appearance parameters: what the picture looks like on, beside and between contours."""

from collections.abc import Sequence

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Plane
from gpucontour.descriptors.probes import probe_moments
from gpucontour.descriptors.records import Stack
from gpucontour.descriptors.scaling import soft_root
from gpucontour.specimens.canvas import Canvas

# The planes that `colour_and_texture` takes, in its order.
APPEARANCE_PLANES = (Plane.SMOOTH, Plane.RED, Plane.YELLOW, Plane.GRADIENT)
_LUMA, _CHROMA, _TEXTURE = 0, slice(1, 3), 3
# Added to luma before dividing by it, because the hue of near-black is noise.
DARK = 30
# How far to the side of a contour its surroundings are sampled, in pixels of its level.
SIDE = 3
# The parameters that ``surroundings`` adds.
SURROUNDINGS = 27


def colour_and_texture(xp: ArrayModule, places: Sequence[str], moments: DeviceArray, values: Stack) -> None:
    """Add the (2, planes, places, pictures, slots) means and deviations, named for where they were taken."""

    def rows(*names: str) -> DeviceArray:
        added = values.add(*(f"{place}_{name}" for name in names for place in places))
        return added.reshape(len(names), *moments.shape[2:])

    means, deviations = moments
    luma, chroma, texture = means[_LUMA], means[_CHROMA], means[_TEXTURE]
    rows("luma")[0] = luma
    # Chroma relative to brightness, which shade leaves nearly unchanged.
    soft_root(xp, chroma / (luma + DARK), 0.05, out=rows("red", "yellow"))
    xp.log1p(texture, out=rows("texture")[0])
    xp.log1p(deviations, out=rows("luma_deviation", "red_deviation", "yellow_deviation", "texture_deviation"))


def surroundings(
    canvas: Canvas,
    tile: DeviceArray,
    origin: DeviceArray,
    tangent: DeviceArray,
    values: Stack,
    along: Sequence[float] = (0,),
) -> None:
    """Colour and texture on a contour and to both sides, over all (..., pictures, slots) origins and ``along`` each."""
    xp = canvas.backend.xp
    sides = {"left": -1j * SIDE, "contour": 0, "right": 1j * SIDE}
    offsets = [[step + aside for step in along] for aside in sides.values()]
    means, _ = moments = probe_moments(canvas, tile, origin, tangent, offsets, APPEARANCE_PLANES)
    left, on, right = means.swapaxes(0, 1)
    step = left[:_TEXTURE] - right[:_TEXTURE]
    # The step from side to side over the steepest slope: the width of the edge, or near 0 for a thin line.
    xp.clip(8 * step[_LUMA] / (on[_TEXTURE] + 1), -2, 8, out=values.add("fuzziness")[0])
    soft_root(xp, step[_CHROMA], 2, out=values.add("red_step", "yellow_step"))
    colour_and_texture(xp, [*sides], moments, values)
