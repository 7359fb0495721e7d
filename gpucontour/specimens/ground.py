"""The ground as a smooth surface: the uniform region that encloses most, and the uniform regions that continue it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gpucontour.backends.protocol import Plane
from gpucontour.specimens.departure import light_of
from gpucontour.specimens.pyramid import FLARE, TO_RGB
from gpucontour.specimens.records import Rows
from gpucontour.specimens.uniform import PIXELS, STEPS, SUMS, UniformRegions, added

# The surface is kept on a grid of this many cells a side.
CELLS = 20
# How many of a picture's largest uniform regions may seed its ground.
SEEDS = 8
# Regions are of one ground if their log luma and their tint differ by less than this.
SAME_LIGHT, SAME_TINT = 0.1, 0.035
# One that fills a corner of the picture may also be that ground in shade or in fuller light.
SHADED_LIGHT, SHADED_TINT = 1.1, 0.08
# Widths, in cells, over which the ground is averaged, and what each counts for where a narrower one has pixels.
SMOOTHING = ((0.7, 1.0), (2.0, 0.02), (6.0, 4e-4), (100.0, 1e-7))
# Rows and columns, as shares of the picture, that spread evenly and fall in step with no ruled paper.
PROBES = np.arange(1, 385)[:, None] * [0.7548776662466927, 0.5698402909980532] % 1


@dataclass(frozen=True)
class Grounds(Rows):
    """A row for each picture. Colours are opponent."""

    colour: np.ndarray  # (pictures, 3)
    gains: np.ndarray  # (pictures, 3, CELLS, CELLS): they bring red, green and blue of the ground to that colour
    probed: np.ndarray  # (pictures, PROBES) bool: which lie on uniform ground
    bare: np.ndarray  # the share of the picture that is uniform ground
    rim: np.ndarray  # the share of the picture's edge that is uniform ground
    reach: np.ndarray  # the share of the picture that a rectangle would cover if it spread as widely as the ground
    grain: np.ndarray  # how far a pixel of it lies from the mean of its neighbours, as a share of its light
    unevenness: np.ndarray  # the deviation of its luma, likewise
    steepness: np.ndarray  # the largest step in its log light from one cell to the next

    @property
    def luma(self) -> np.ndarray:
        return self.colour[:, Plane.LUMA]


def tint_of(colours: np.ndarray) -> np.ndarray:
    """Red + 1j * yellow over the light, which shade leaves alone, for (..., 3) opponent colours."""
    return (colours[..., Plane.RED] + 1j * colours[..., Plane.YELLOW]) / (colours[..., Plane.LUMA] + FLARE)


def find_grounds(uniform: UniformRegions, expected: np.ndarray | None = None) -> Grounds:
    """The ground of each thumbnail, or the one nearest to its ``expected`` colour."""
    count, side, _ = uniform.label.shape
    chosen = _of_the_ground(uniform.sums, uniform.picture, count, expected)
    cells = uniform.pooled(chosen, CELLS)
    probed = np.append(False, chosen)[uniform.label.reshape(count, -1).take(_probes(side), axis=1)]

    total = np.zeros(count, SUMS)
    np.add.at(total[:, None].view(float), uniform.picture[chosen], uniform.sums[chosen, None].view(float))
    area = np.maximum(total["area"], 1)
    colour = total["colour"] / (STEPS * area[:, None])
    surface = _surface(cells)
    luma, local_luma = colour[:, Plane.LUMA], surface[:, Plane.LUMA]
    relative = (local_luma - luma[:, None, None]) / light_of(luma[:, None, None])
    light = np.log(light_of(local_luma))
    flat, uneven = colour @ TO_RGB.T, (TO_RGB @ surface.reshape(count, 3, -1)).reshape(surface.shape)
    return Grounds(
        colour=colour,
        gains=((flat[..., None, None] + FLARE) / (uneven + FLARE)).astype(np.float32),
        probed=probed,
        bare=total["area"] / side**2,
        rim=total["on_rim"] / (4 * side - 4),
        reach=_spread(total) / side**2,
        grain=total["roughness"] / (STEPS * area * light_of(luma)),
        unevenness=np.sqrt((cells[:, PIXELS] * relative**2).sum(axis=(1, 2)) / area),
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
    """Whether each uniform region is ground. Leaves may cut it into pieces, which are judged together."""
    if not len(sums):
        return np.zeros(0, bool)
    area, on_rim = sums["area"], sums["on_rim"]
    colour = sums["colour"] / (STEPS * area[:, None])
    light, tint = np.log(light_of(colour[:, Plane.LUMA])), tint_of(colour)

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
        off_in_light = np.abs(light[largest] - np.log(light_of(expected[:, Plane.LUMA, None])))
        off_in_tint = np.abs(tint[largest] - tint_of(expected)[:, None])
        score = score * np.exp(-8 * (off_in_light + 3 * off_in_tint))
    best = np.where(present, score, -1).argmax(axis=1)
    seed = largest[np.arange(count), best][picture]
    return alike(np.arange(len(area)), seed)


@cache
def _blurs() -> np.ndarray:
    """(CELLS, blurs * CELLS): a matrix for each width, side by side."""
    apart = np.arange(CELLS) - np.arange(CELLS)[:, None]
    return np.hstack([np.exp(-0.5 * (apart / width) ** 2) * (weight**0.5 / width) for width, weight in SMOOTHING])


def _surface(cells: np.ndarray) -> np.ndarray:
    """(pictures, 3, CELLS, CELLS) means of the ground nearby. Under a leaf, wider means fill in."""
    along_rows = (cells.reshape(-1, CELLS) @ _blurs()).reshape(*cells.shape[:2], -1, CELLS)
    blurred = _blurs().reshape(CELLS, -1, CELLS).swapaxes(1, 2).reshape(CELLS, -1) @ along_rows
    return blurred[:, :PIXELS] / (blurred[:, PIXELS:] + 1e-30)
