"""The uniform regions of thumbnails, with sums over each. The sums are of whole numbers, and so the same everywhere."""

# Numba unifies the types of numbers that mypy keeps apart.
# mypy: disable-error-code="assignment"

from dataclasses import dataclass

import numpy as np
from numpy import float32, int32, uint64

from gpucontour.backends.cpu.compiler import compiled
from gpucontour.backends.cpu.runs import packed, runs_of
from gpucontour.backends.protocol import Plane
from gpucontour.specimens.departure import light_of

# A pixel is uniform if its differences from its four neighbours add up to under this share of its light, plus NOISE.
UNIFORM, NOISE = 0.09, 3.0
# Colours are summed in these steps of a grey level.
STEPS = 16
# Pooled cells hold the three colours, and in this row their number of pixels.
PIXELS = 3
_LUMA, _RED, _YELLOW = map(int, (Plane.LUMA, Plane.RED, Plane.YELLOW))
# What is summed over a region: its pixels, their places, their colours, and how far their luma lies from the mean of
# their neighbours'; and the pixels on the thumbnail's rim and in its corners.
SUMS = np.dtype(
    [
        *((name, float) for name in ("area", "x", "y", "xx", "xy", "yy")),
        ("colour", float, 3),
        *((name, float) for name in ("roughness", "on_rim", "in_corners")),
    ]
)


@dataclass(frozen=True)
class UniformRegions:
    """Regions are numbered through all pictures."""

    colours: np.ndarray  # (3, pictures, side, side)
    label: np.ndarray  # (pictures, side, side) int32: 1 + the region, or 0
    picture: np.ndarray  # (regions,) ascending
    sums: np.ndarray  # (regions,) SUMS

    def pooled(self, chosen: np.ndarray, cells: int) -> np.ndarray:
        """(pictures, 4, cells, cells): the summed colours of the ``chosen`` regions' pixels, and their number."""
        totals = _pooled(self.colours, self.label, np.append(False, chosen), cells)
        totals[:, :PIXELS] /= STEPS
        return totals


def uniform_regions(colours: np.ndarray) -> UniformRegions:
    """Of (3, pictures, side, side) opponent colours."""
    colours = np.ascontiguousarray(colours)
    label, light = np.zeros(colours.shape[1:], int32), light_of(colours[_LUMA])
    room = np.empty(label.size // 2 + len(label), SUMS)
    picture = _label_and_sum(colours, light, label, room)
    return UniformRegions(colours, label, picture, room[: len(picture)].copy())


def added(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``weights @ sums``, for (..., n) SUMS and (..., k, n) weights."""
    return (weights @ sums[..., None].view(float)).view(SUMS)[..., 0]


@compiled
def _steps(colours: np.ndarray, picture: int, apart: int, out: np.ndarray) -> None:
    """The difference of each pixel from the one that lies ``apart`` after it."""
    luma, red, yellow = (
        colours[_LUMA, picture].ravel(),
        colours[_RED, picture].ravel(),
        colours[_YELLOW, picture].ravel(),
    )
    for at in range(uint64(len(luma) - apart)):
        to = at + uint64(apart)
        out[at] = abs(luma[to] - luma[at]) + abs(red[to] - red[at]) + abs(yellow[to] - yellow[at])


@compiled
def _uniform(colours: np.ndarray, picture: int, light: np.ndarray) -> np.ndarray:
    side = len(light)
    leftward, upward = np.zeros(light.size + 1, float32), np.zeros(light.size + side, float32)
    rightward, downward = leftward[1:], upward[side:]
    _steps(colours, picture, 1, rightward)
    _steps(colours, picture, side, downward)
    leftward[::side] = 0
    uniform, lights = np.empty(light.size, np.bool_), light.ravel()
    for at in range(light.size):
        differences = rightward[at] + leftward[at] + downward[at] + upward[at]
        uniform[at] = differences < float32(UNIFORM) * lights[at] + float32(NOISE)
    return uniform.reshape(side, side)


@compiled
def _roughness(luma: np.ndarray) -> np.ndarray:
    side, flat, found = len(luma), luma.ravel(), np.zeros(luma.size, int32)
    above, own, below, out = flat, flat[side:], flat[2 * side :], found[side:]
    left, right = flat[side - 1 :], flat[side + 1 :]
    for at in range(len(below)):
        around = (above[at] + below[at]) + (left[at] + right[at])
        out[at] = int32(abs(own[at] * float32(STEPS) - around * float32(STEPS / 4)))
    found[::side] = 0
    found[side - 1 :: side] = 0
    return found.reshape(side, side)


@compiled
def _label_and_sum(colours: np.ndarray, light: np.ndarray, label: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Fill ``label`` and the first rows of ``sums``, and return each region's picture."""
    side, count = label.shape[1], 0
    pictures, corner, steps = np.empty(len(sums), np.int64), side // 20, float32(STEPS)
    for picture in range(len(label)):
        runs, rough = runs_of(packed(_uniform(colours, picture, light[picture]))), _roughness(colours[_LUMA, picture])
        sums[count : count + runs.regions].view(np.uint8)[:] = 0
        pictures[count : count + runs.regions] = picture
        for run, region in enumerate(runs.region):
            y, start, end, own = runs.row[run], runs.start[run], runs.end[run], sums[count + region]
            luma = red = yellow = roughness = 0
            for x in range(uint64(start), uint64(end)):
                label[picture, y, x] = count + region + 1
                luma += int32(colours[_LUMA, picture, y, x] * steps)
                red += int32(colours[_RED, picture, y, x] * steps)
                yellow += int32(colours[_YELLOW, picture, y, x] * steps)
                roughness += rough[y, x]
            area = end - start
            xs = (start + end - 1) * area // 2
            own.area += area
            own.x += xs
            own.y += area * y
            own.xx += ((end - 1) * end * (2 * end - 1) - (start - 1) * start * (2 * start - 1)) // 6
            own.xy += xs * y
            own.yy += area * y * y
            for channel, total in enumerate((luma, red, yellow)):
                own.colour[channel] += total
            own.roughness += roughness
            own.on_rim += area if y in (0, side - 1) else (start == 0) + (end == side)
            if not corner <= y < side - corner:
                own.in_corners += max(min(end, corner) - start, 0) + max(end - max(start, side - corner), 0)
        count += runs.regions
    return pictures[:count]


@compiled
def _pooled(colours: np.ndarray, label: np.ndarray, chosen: np.ndarray, cells: int) -> np.ndarray:
    side = label.shape[1]
    width, totals = side // cells, np.zeros((len(label), 4, cells, cells))
    bare, columns = np.empty(side, float32), np.empty((4, side), float32)
    for picture in range(len(label)):
        for cell in range(cells):
            columns[:] = 0
            for y in range(cell * width, (cell + 1) * width):
                for x in range(side):
                    bare[x] = chosen[uint64(label[picture, y, x])]
                    columns[PIXELS, x] += bare[x]
                for channel in range(3):
                    for x in range(side):
                        columns[channel, x] += np.rint(colours[channel, picture, y, x] * float32(STEPS)) * bare[x]
            for channel in range(4):
                for offset in range(width):
                    for across in range(cells):
                        totals[picture, channel, cell, across] += columns[channel, uint64(across * width + offset)]
    return totals
