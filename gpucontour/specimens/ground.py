"""The ground as a smooth surface: the calm region that encloses most, and the calm regions that continue it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array, Backend, RegionSum
from gpucontour.specimens.departure import light_of
from gpucontour.specimens.pyramid import FLARE, OPPONENT
from gpucontour.specimens.records import Rows

# The surface is kept on a grid of this many cells a side.
CELLS = 20
# A pixel is calm if its differences from its four neighbours add up to less than this share of its light, plus NOISE.
CALM, NOISE = 0.09, 3.0
# How many of a picture's largest calm regions may seed its ground.
SEEDS = 8
# Regions are of one ground if their log luma and their tint differ by less than this.
SAME_LIGHT, SAME_TINT = 0.1, 0.035
# One that fills a corner of the picture may also be that ground in shade or in fuller light.
SHADED_LIGHT, SHADED_TINT = 1.1, 0.08
# Widths, in cells, over which the ground is averaged, and what each counts for where a narrower one has pixels.
SMOOTHING = ((0.7, 1.0), (2.0, 0.02), (6.0, 4e-4), (100.0, 1e-7))
# Colours are summed in these steps of a grey level.
STEPS = 16
# Rows and columns, as shares of the picture, that spread evenly and fall in step with no ruled paper.
PROBES = np.arange(1, 385)[:, None] * [0.7548776662466927, 0.5698402909980532] % 1


@dataclass(frozen=True)
class Grounds(Rows):
    """A row for each picture. Colours are opponent."""

    colour: np.ndarray  # (pictures, 3)
    gains: np.ndarray  # (pictures, 3, CELLS, CELLS): they bring red, green and blue of the ground to that colour
    probed: np.ndarray  # (pictures, PROBES) bool: which lie on calm ground
    bare: np.ndarray  # the share of the picture that is calm ground
    rim: np.ndarray  # the share of the picture's edge that is calm ground
    reach: np.ndarray  # the share of the picture that a rectangle would cover if it spread as widely as the ground
    grain: np.ndarray  # how far a pixel of it lies from the mean of its neighbours, as a share of its light
    unevenness: np.ndarray  # the deviation of its luma, likewise
    steepness: np.ndarray  # the largest step in its log light from one cell to the next


def tint_of(colours: np.ndarray) -> np.ndarray:
    """Red + 1j * yellow over the light, which shade leaves alone, for (..., 3) opponent colours."""
    return (colours[..., 1] + 1j * colours[..., 2]) / (colours[..., 0] + FLARE)


def find_grounds(backend: Backend, colours: Array, expected: np.ndarray | None = None) -> Grounds:
    """The ground of each of (3, pictures, side, side) thumbnails, or the one nearest to its ``expected`` colour."""
    xp, (_, count, side, _) = backend.xp, colours.shape
    luma = colours[0]
    values = xp.zeros((6, count, side, side), np.float32)
    xp.multiply(colours, STEPS, out=values[:3])
    values[3] = 1
    values[3, :, 1:-1, 1:-1] = 0
    near_a_side = (np.arange(side) < side // 20) | (np.arange(side) >= side - side // 20)
    values[5] = xp.asarray(np.outer(near_a_side, near_a_side).astype(np.float32))
    around = (luma[:, :-2, 1:-1] + luma[:, 2:, 1:-1]) + (luma[:, 1:-1, :-2] + luma[:, 1:-1, 2:])
    values[4, :, 1:-1, 1:-1] = xp.abs(values[0, :, 1:-1, 1:-1] - around * (STEPS / 4))
    regions = backend.regions(_change(xp, colours) < CALM * light_of(xp, luma) + NOISE, values)
    sums = backend.to_host(regions.sums)[1:].astype(np.float64)
    picture = (sums[:, RegionSum.PICTURE] / sums[:, RegionSum.AREA]).astype(np.int64)
    chosen = _of_the_ground(sums, picture, count, expected)

    bare = xp.asarray(np.append(0, chosen).astype(np.float32)).take(regions.label)
    # Sums of whole numbers are exact, so every backend gives the same surface.
    values[:3], values[3] = xp.rint(values[:3]) * bare, bare
    pooling = xp.asarray(np.eye(CELLS, dtype=np.float32).repeat(side // CELLS, axis=1))
    cells = (pooling @ values[:4] @ pooling.T).swapaxes(0, 1).reshape(count, -1)
    probed = bare.reshape(count, -1).take(xp.asarray((PROBES * side).astype(np.int64) @ [side, 1]), axis=1)
    cells, probed = np.split(backend.to_host(xp.concatenate([cells, probed], axis=1)), [-len(PROBES)], axis=1)
    cells = cells.reshape(count, 4, CELLS, CELLS).astype(np.float64)

    total = np.zeros((count, sums.shape[1]))
    np.add.at(total, picture[chosen], sums[chosen])
    area = np.maximum(total[:, RegionSum.AREA], 1)
    *means, on_rim, rough, _ = total[:, len(RegionSum) :].T
    colour = np.column_stack(means) / (STEPS * area[:, None])
    surface = _surface(cells[:, :3] / STEPS, cells[:, 3:])
    relative = (surface[:, 0] - colour[:, :1, None]) / light_of(np, colour[:, :1, None])
    light = np.log(light_of(np, surface[:, 0]))
    to_rgb = np.linalg.inv(OPPONENT)
    flat, uneven = colour @ to_rgb.T, (to_rgb @ surface.reshape(count, 3, -1)).reshape(surface.shape)
    return Grounds(
        colour=colour,
        gains=((flat[..., None, None] + FLARE) / (uneven + FLARE)).astype(np.float32),
        probed=probed > 0,
        bare=total[:, RegionSum.AREA] / side**2,
        rim=on_rim / (4 * side - 4),
        reach=_spread(total) / side**2,
        grain=rough / (STEPS * area * light_of(np, colour[:, 0])),
        unevenness=np.sqrt((cells[:, 3] * relative**2).sum(axis=(1, 2)) / area),
        steepness=np.maximum(*(np.abs(np.diff(light, axis=axis)).max(axis=(1, 2)) for axis in (1, 2))),
    )


def _change(xp: Any, colours: Array) -> Array:
    """Each pixel's summed differences from its four neighbours."""
    change = xp.zeros(colours.shape[1:], np.float32)
    for behind, ahead in ((np.s_[..., :-1], np.s_[..., 1:]), (np.s_[..., :-1, :], np.s_[..., 1:, :])):
        luma, red, yellow = xp.abs(colours[ahead] - colours[behind])
        step = luma + red + yellow
        change[behind] += step
        change[ahead] += step
    return change


def _spread(sums: np.ndarray) -> np.ndarray:
    """The area of the rectangle that has the same second moments."""
    mean = np.moveaxis(sums, -1, 0) / np.maximum(sums[..., RegionSum.AREA], 1)
    x, y = mean[RegionSum.X], mean[RegionSum.Y]
    xx, xy, yy = mean[RegionSum.XX] - x * x, mean[RegionSum.XY] - x * y, mean[RegionSum.YY] - y * y
    return 12 * np.sqrt(np.maximum(xx * yy - xy * xy, 0))


def _of_the_ground(sums: np.ndarray, picture: np.ndarray, count: int, expected: np.ndarray | None) -> np.ndarray:
    """Whether each calm region is ground. Leaves may cut it into pieces, which are judged together."""
    if not len(sums):
        return np.zeros(0, bool)
    area = sums[:, RegionSum.AREA]
    *totals, on_rim, _, in_corners = sums[:, len(RegionSum) :].T
    colour = np.column_stack(totals) / (STEPS * area[:, None])
    light, tint = np.log(light_of(np, colour[:, 0])), tint_of(colour)

    along_the_edge = (on_rim > 0.7 * np.sqrt(area)) & (in_corners > 0)

    def alike(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Whether ``one`` continues the ground ``other``. The tint of coloured paper varies more than that of white."""
        in_light = np.abs(light[one] - light[other])
        shift = (tint[one] - tint[other]) / (1 + 4 * np.abs(tint[other]))
        in_tint, greener = np.abs(shift), (shift.imag > 0) & (shift.imag - shift.real > SAME_TINT) & (shift.real < 0)
        shaded = along_the_edge[one] & (in_light < SHADED_LIGHT) & (in_tint < SHADED_TINT) & ~greener
        return shaded | ((in_light < SAME_LIGHT) & (in_tint < SAME_TINT))

    by_size = np.lexsort((-area, picture))
    rank = np.searchsorted(picture, np.arange(count))[:, None] + np.arange(SEEDS)
    largest = by_size[np.minimum(rank, len(area) - 1)]
    present = (rank < len(area)) & (picture[largest] == np.arange(count)[:, None])
    # A leaf in the middle does not gain the corners round it by being a shade of them.
    joins = alike(largest[:, None], largest[:, :, None]) & present[:, None]
    joins &= (on_rim[largest] > 0)[..., None] | alike(largest[:, :, None], largest[:, None])
    together = joins @ sums[largest]
    score = _spread(together) * together[..., RegionSum.AREA] ** 0.3
    if expected is not None:
        unlike = np.abs(light[largest] - np.log(light_of(np, expected[:, :1]))) + 3 * np.abs(
            tint[largest] - tint_of(expected)[:, None]
        )
        score = score * np.exp(-8 * unlike)
    seed = largest[np.arange(count), np.where(present, score, -1).argmax(axis=1)][picture]
    return alike(np.arange(len(area)), seed)


@cache
def _blurs() -> list[np.ndarray]:
    apart = np.arange(CELLS) - np.arange(CELLS)[:, None]
    return [np.exp(-0.5 * (apart / width) ** 2) * (say**0.5 / width) for width, say in SMOOTHING]


def _surface(totals: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(pictures, 3, CELLS, CELLS) means of the ground nearby. Under a leaf, wider means fill in."""
    both = np.concatenate([totals, weight], axis=1)
    blurred = np.sum([blur @ both @ blur for blur in _blurs()], axis=0)
    return blurred[:, :3] / (blurred[:, 3:] + 1e-30)
