"""The ground as a smooth surface: the calm region that encloses most, and the calm regions that continue it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gpucontour.specimens.calm import STEPS, SUMS, CalmRegions, added
from gpucontour.specimens.departure import light_of
from gpucontour.specimens.pyramid import FLARE, OPPONENT
from gpucontour.specimens.records import Rows

# The surface is kept on a grid of this many cells a side.
CELLS = 20
# How many of a picture's largest calm regions may seed its ground.
SEEDS = 8
# Regions are of one ground if their log luma and their tint differ by less than this.
SAME_LIGHT, SAME_TINT = 0.1, 0.035
# One that fills a corner of the picture may also be that ground in shade or in fuller light.
SHADED_LIGHT, SHADED_TINT = 1.1, 0.08
# Widths, in cells, over which the ground is averaged, and what each counts for where a narrower one has pixels.
SMOOTHING = ((0.7, 1.0), (2.0, 0.02), (6.0, 4e-4), (100.0, 1e-7))
# Rows and columns, as shares of the picture, that spread evenly and fall in step with no ruled paper.
PROBES = np.arange(1, 385)[:, None] * [0.7548776662466927, 0.5698402909980532] % 1
_TO_RGB = np.linalg.inv(OPPONENT)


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


def find_grounds(calm: CalmRegions, expected: np.ndarray | None = None) -> Grounds:
    """The ground of each thumbnail, or the one nearest to its ``expected`` colour."""
    count, side, _ = calm.label.shape
    chosen = _of_the_ground(calm.sums, calm.picture, count, expected)
    cells = calm.pooled(chosen, CELLS)
    probed = np.append(False, chosen)[calm.label.reshape(count, -1).take(_probes(side), axis=1)]

    total = np.zeros(count, SUMS)
    np.add.at(total[:, None].view(float), calm.picture[chosen], calm.sums[chosen, None].view(float))
    area = np.maximum(total["area"], 1)
    colour = total["colour"] / (STEPS * area[:, None])
    surface = _surface(cells)
    relative = (surface[:, 0] - colour[:, :1, None]) / light_of(colour[:, :1, None])
    light = np.log(light_of(surface[:, 0]))
    flat, uneven = colour @ _TO_RGB.T, (_TO_RGB @ surface.reshape(count, 3, -1)).reshape(surface.shape)
    return Grounds(
        colour=colour,
        gains=((flat[..., None, None] + FLARE) / (uneven + FLARE)).astype(np.float32),
        probed=probed,
        bare=total["area"] / side**2,
        rim=total["on_rim"] / (4 * side - 4),
        reach=_spread(total) / side**2,
        grain=total["roughness"] / (STEPS * area * light_of(colour[:, 0])),
        unevenness=np.sqrt((cells[:, 3] * relative**2).sum(axis=(1, 2)) / area),
        steepness=np.maximum(*(np.abs(np.diff(light, axis=axis)).max(axis=(1, 2)) for axis in (1, 2))),
    )


@cache
def _probes(side: int) -> np.ndarray:
    return (PROBES * side).astype(np.int64) @ [side, 1]


def _spread(sums: np.ndarray) -> np.ndarray:
    """The area of the rectangle that has the same second moments."""
    area = np.maximum(sums["area"], 1)
    x, y = sums["x"] / area, sums["y"] / area
    xx, xy, yy = sums["xx"] / area - x * x, sums["xy"] / area - x * y, sums["yy"] / area - y * y
    return 12 * np.sqrt(np.maximum(xx * yy - xy * xy, 0))


def _of_the_ground(sums: np.ndarray, picture: np.ndarray, count: int, expected: np.ndarray | None) -> np.ndarray:
    """Whether each calm region is ground. Leaves may cut it into pieces, which are judged together."""
    if not len(sums):
        return np.zeros(0, bool)
    area, on_rim = sums["area"], sums["on_rim"]
    colour = sums["colour"] / (STEPS * area[:, None])
    light, tint = np.log(light_of(colour[:, 0])), tint_of(colour)

    along_the_edge = (on_rim > 0.7 * np.sqrt(area)) & (sums["in_corners"] > 0)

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
    together = added(sums[largest], joins)
    score = _spread(together) * together["area"] ** 0.3
    if expected is not None:
        unlike = np.abs(light[largest] - np.log(light_of(expected[:, :1]))) + 3 * np.abs(
            tint[largest] - tint_of(expected)[:, None]
        )
        score = score * np.exp(-8 * unlike)
    seed = largest[np.arange(count), np.where(present, score, -1).argmax(axis=1)][picture]
    return alike(np.arange(len(area)), seed)


@cache
def _blurs() -> np.ndarray:
    """(CELLS, blurs * CELLS): a matrix for each width, side by side."""
    apart = np.arange(CELLS) - np.arange(CELLS)[:, None]
    return np.hstack([np.exp(-0.5 * (apart / width) ** 2) * (say**0.5 / width) for width, say in SMOOTHING])


def _surface(cells: np.ndarray) -> np.ndarray:
    """(pictures, 3, CELLS, CELLS) means of the ground nearby. Under a leaf, wider means fill in."""
    along_rows = (cells.reshape(-1, CELLS) @ _blurs()).reshape(*cells.shape[:2], -1, CELLS)
    blurred = _blurs().reshape(CELLS, -1, CELLS).swapaxes(1, 2).reshape(CELLS, -1) @ along_rows
    return blurred[:, :3] / (blurred[:, 3:] + 1e-30)
