"""Linked points from a tile: Canny's maxima, or the crossings of one height."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint32, uint64

from gpucontour.backends.cpu.compiler import compiled, inlined
from gpucontour.backends.cpu.lanes import (
    FAR_AHEAD,
    LANES,
    X,
    Y,
    bits,
    first_lanes,
    load,
    load_within,
    lowest_bit,
    prefetch,
    scratch,
    store,
    where,
)
from gpucontour.backends.cpu.runs import empty_mask, set_lanes

# The maxima of this many pixels are the bits of one word.
_WORD = 64
# The columns of the loops' tables: strong runs, recent pixels, pairs of neighbours, and lines through a cell.
_ROW, _COLUMN, _STRONG = range(3)
_PIXEL, _POINT = range(2)
_EARLIER, _LATER = range(2)
_ENTER, _LEAVE = range(2)
# Where a crossing lies from its pixel.
_TO_RIGHT, _BELOW = range(2)
# The rows of what ``maxima`` holds for a word's pixels.
_SHIFT_X, _SHIFT_Y, _TANGENT_X, _TANGENT_Y, _PEAK = range(5)


def _lines_through(corners: int) -> list[tuple[int, int]]:
    """The sides by which lines enter and leave a cell, for a bit on each corner inside. A single line is given twice.

    Corners go clockwise from the top left, and side k joins corners k and k + 1.
    """
    inside = [corners >> corner % 4 & 1 for corner in range(9)]
    lines = [(side, inside.index(1, side + 1) - 1) for side in range(4) if inside[side] > inside[side + 1]]
    return [(enter, leave % 4) for enter, leave in (2 * lines or [(0, 0)] * 2)[:2]]


_LINES = np.array([_lines_through(corners) for corners in range(16)], np.uint8)


@compiled
def _strong_runs(gradient: np.ndarray, threshold: float) -> np.ndarray:
    """The row, column and bits of each vector of inner pixels of which some reach the threshold."""
    height, width = gradient.shape
    runs, count = np.empty((height * (width // LANES + 1), 3), int32), uint64(0)
    for y in range(1, height - 1):
        for x in range(1, width - 1, LANES):
            prefetch(gradient, y * width + x + FAR_AHEAD)
            strong = bits(load_within(gradient, y * width + x) >= threshold) & first_lanes(width - 1 - x)
            runs[count, _ROW], runs[count, _COLUMN], runs[count, _STRONG] = y, x, strong
            count += uint64(strong != 0)
    return runs[:count]


class _Three(NamedTuple):
    """A vector of pixels, with their neighbours along the row."""

    left: Any
    middle: Any
    right: Any


@inlined
def _three(plane: np.ndarray, at: int) -> _Three:
    if at + 1 + LANES <= plane.size:
        return _Three(load(plane, at - 1), load(plane, at), load(plane, at + 1))
    return _Three(load_within(plane, at - 1), load_within(plane, at), load_within(plane, at + 1))


@compiled
def maxima(
    smooth: np.ndarray,
    gradient: np.ndarray,
    threshold: float,
    xy: np.ndarray,
    contrast: np.ndarray,
    tangent: np.ndarray,
    pixels: np.ndarray,
) -> int:
    """Non-maximum suppression as scikit-image defines it. Returns the number of points.

    A point's ``tangent`` has length 1, and ``pixels`` gets its flat index.
    """
    width, runs = smooth.shape[1], _strong_runs(gradient, threshold)
    held, count = scratch(5 * _WORD).reshape(5, _WORD), uint64(0)
    for first in range(0, len(runs), _WORD // LANES):
        found = 0
        for run in range(first, min(first + _WORD // LANES, len(runs))):
            soon = min(run + 16, len(runs) - 1)
            prefetch(smooth, (runs[soon, _ROW] + 1) * width + runs[soon, _COLUMN] + LANES // 2)
            at, slot = runs[run, _ROW] * width + runs[run, _COLUMN], (run - first) * LANES
            above, here, below = _three(smooth, at - width), _three(smooth, at), _three(smooth, at + width)
            across = ((above.right + below.right) + 2 * here.right) - ((above.left + below.left) + 2 * here.left)
            down = ((below.left - above.left) + (below.right - above.right)) + 2 * (below.middle - above.middle)
            above, here, below = _three(gradient, at - width), _three(gradient, at), _three(gradient, at + width)
            steep, falling = abs(down) > abs(across), across * down >= 0
            larger, peak = max(abs(across), abs(down)), here.middle
            share = min(abs(across), abs(down)) / larger
            lower_side = where(steep, below.middle, where(falling, here.right, here.left))
            upper_side = where(steep, above.middle, where(falling, here.left, here.right))
            ahead = where(falling, below.right, below.left) * share + lower_side * (1 - share)
            behind = where(falling, above.left, above.right) * share + upper_side * (1 - share)
            found |= (runs[run, _STRONG] & bits(peak >= ahead) & bits(peak >= behind)) << slot
            # "Ahead" is the side below, or to the right where the gradient is level.
            sign = where(where(abs(down) > 0, down, across) > 0, 1, -1)
            shift = sign * (ahead - behind) / (2 * max((peak - ahead) + (peak - behind), 1e-12) * larger)
            store(held, _SHIFT_X * _WORD + slot, shift * across)
            store(held, _SHIFT_Y * _WORD + slot, shift * down)
            store(held, _TANGENT_X * _WORD + slot, -1 * down / peak)
            store(held, _TANGENT_Y * _WORD + slot, across / peak)
            store(held, _PEAK * _WORD + slot, peak)
        while found:
            bit = lowest_bit(found)
            owner = uint64(first) + bit // uint64(LANES)
            y, x = runs[owner, _ROW], runs[owner, _COLUMN] + int64(bit % uint64(LANES))
            xy[count, X], xy[count, Y] = float32(x) + held[_SHIFT_X, bit], float32(y) + held[_SHIFT_Y, bit]
            tangent[count, X], tangent[count, Y] = held[_TANGENT_X, bit], held[_TANGENT_Y, bit]
            contrast[count], pixels[count] = held[_PEAK, bit], y * width + x
            found, count = found & (found - 1), count + uint64(1)
    return int(count)


@compiled
def _neighbours(pixels: np.ndarray, width: int) -> np.ndarray:
    """Each pair of points that touch, found from the later one: up to three in the row above, and one to the left."""
    wrap = 1
    while wrap <= width:
        wrap = 2 * wrap + 1
    # The latest pixel with these low bits, and its point.
    recent, pairs = np.full((wrap + 1, 2), -1, int32), np.empty((4 * pixels.size, 2), uint32)
    count = uint64(0)
    for point in range(pixels.size):
        own = pixels[point]
        for back in (width + 1, width, width - 1, 1):
            slot = uint64((own - back) & wrap)
            pairs[count, _EARLIER], pairs[count, _LATER] = recent[slot, _POINT], point
            count += uint64(recent[slot, _PIXEL] == own - back)
        recent[uint64(own & wrap), _PIXEL], recent[uint64(own & wrap), _POINT] = own, point
    return pairs[:count]


@compiled
def link(
    xy: np.ndarray,
    tangent: np.ndarray,
    pixels: np.ndarray,
    width: int,
    min_alignment: float,
    base: int,
    out: np.ndarray,
) -> None:
    """Write each point's follower, counted from ``base``, to ``out``. No branch depends on the points."""
    pairs, count = _neighbours(pixels, width), pixels.size
    # A positive float's bits sort as it does; with the point below them, a minimum is the nearest and then earliest.
    # Slot 2 * point holds the choice ahead, the next slot the choice behind. The point ``count`` stands for none.
    none = (0x7FFFFFFF << 32) | count
    choice = np.full(2 * count + 2, none, int64)
    for pair in range(len(pairs)):
        other, point = pairs[pair, _EARLIER], pairs[pair, _LATER]
        aligned = tangent[point, X] * tangent[other, X] + tangent[point, Y] * tangent[other, Y] > min_alignment
        dx, dy = xy[other, X] - xy[point, X], xy[other, Y] - xy[point, Y]
        along = dx * (tangent[point, X] + tangent[other, X]) + dy * (tangent[point, Y] + tangent[other, Y])
        distance = int64(float32(dx * dx + dy * dy).view(int32)) << 32 | none * (1 - aligned)
        mine, theirs = uint64(2 * point + (along <= 0)), uint64(2 * other + (along > 0))
        choice[mine], choice[theirs] = min(choice[mine], distance | other), min(choice[theirs], distance | point)
    for point in range(count):
        ahead = uint32(choice[2 * point])
        out[point] = (base + ahead + 1) * (uint32(choice[uint64(2 * ahead + 1)]) == point) - 1


@compiled
def _above(figure: np.ndarray, level: float) -> np.ndarray:
    height, width = figure.shape
    mask = empty_mask(height, width)
    for y in range(height):
        for x in range(0, width, LANES):
            prefetch(figure, y * width + x + FAR_AHEAD)
            set_lanes(mask, y, x, bits(load_within(figure, y * width + x) > level) & first_lanes(width - x))
    return mask


@inlined
def _shifted(mask: np.ndarray, y: int, word: int) -> Any:
    """The bits of the pixels to the right of a word's."""
    return int64(mask[y, word] >> uint64(1) | mask[y, min(word + 1, mask.shape[1] - 1)] << uint64(63))


@inlined
def _first_bits(count: int) -> int:
    return -1 if count >= _WORD else (1 << count) - 1


@compiled
def crossings(
    figure: np.ndarray, level: float, base: int, xy: np.ndarray, contrast: np.ndarray, follower: np.ndarray
) -> int:
    """Marching squares. The contrast is the step in value. Returns the number of points."""
    height, width = figure.shape
    # The points to the right of each pixel and below it, for even and for odd rows.
    sides = np.empty((2, 2, width), uint32)
    # The columns of the cells that a line crosses, below this row and below the one above.
    cells, waiting = np.empty((2, width), int32), 0
    ring, count, over = np.empty(4, uint32), uint64(0), _above(figure, level)
    for y in range(height):
        now, before, lower, listed = y % 2, (y + 1) % 2, min(y + 1, height - 1), 0
        for word in range(-(-width // _WORD)):
            first, row = word * _WORD, int64(over[y, word])
            right = (row ^ _shifted(over, y, word)) & _first_bits(width - 1 - first)
            below, aslant = row ^ int64(over[lower, word]), row ^ _shifted(over, lower, word)
            crossed, cut = right | below, (right | below | aslant) & _first_bits(width - 1 - first)
            while cut:
                cells[now, listed] = first + int64(lowest_bit(cut))
                cut, listed = cut & (cut - 1), listed + 1
            while crossed:
                lane = int64(lowest_bit(crossed))
                x, down = first + lane, 1 - (right >> lane & 1)
                # A pixel's crossing to the right comes first, and it stays listed if it has one below too.
                right &= ~(1 << lane)
                below &= ~(down << lane)
                crossed = right | below
                here = figure[uint64(y), uint64(x)]
                step = figure[uint64(y + down), uint64(x + 1 - down)] - here
                share = (level - here) / step
                xy[count, X] = float32(x) + float32(1 - down) * share
                xy[count, Y] = float32(y) + float32(down) * share
                contrast[count], follower[count], sides[down, now, uint64(x)] = abs(step), -1, count
                count += uint64(1)
        for cell in range(waiting):
            own, beside = uint64(cells[before, cell]), uint64(cells[before, cell] + 1)
            inside = (figure[y - 1, own] > level) + 2 * (figure[y - 1, beside] > level)
            inside += 4 * (figure[y, beside] > level) + 8 * (figure[y, own] > level)
            # The cell's sides, clockwise from the top.
            ring[0], ring[1] = sides[_TO_RIGHT, before, own], sides[_BELOW, before, beside]
            ring[2], ring[3] = sides[_TO_RIGHT, now, own], sides[_BELOW, before, own]
            for line in range(2):
                follower[ring[_LINES[inside, line, _ENTER]]] = base + ring[_LINES[inside, line, _LEAVE]]
        waiting = listed
    return int(count)


@compiled
def _room(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For the arrays of ``Chains``."""
    return np.empty((count, 2), float32), np.empty(count, float32), np.empty(count, int32), np.empty(count, int32)


@compiled
def _with_room(found: tuple, used: int, more: int) -> tuple:
    old_xy, old_contrast, old_tile, old_follower = found
    if used + more <= len(old_xy):
        return found
    xy, contrast, tile, follower = _room(2 * used + more)
    for at in range(used):
        xy[at, X], xy[at, Y] = old_xy[at, X], old_xy[at, Y]
        contrast[at], tile[at], follower[at] = old_contrast[at], old_tile[at], old_follower[at]
    return xy, contrast, tile, follower


@compiled
def _largest_area(tiles: np.ndarray) -> int:
    _, heights, widths = tiles.T
    return (heights * widths).max()


@compiled
def edges(
    smooth: np.ndarray, gradient: np.ndarray, tiles: np.ndarray, thresholds: np.ndarray, min_alignment: float
) -> tuple:
    most = _largest_area(tiles)
    (xy, contrast, tile, follower), base = _room(most + len(smooth) // 6), 0
    tangent, pixels = np.empty((most, 2), float32), np.empty(most, int32)
    for index, (first, height, width) in enumerate(tiles):
        own, shape = slice(first, first + height * width), (height, width)
        xy, contrast, tile, follower = _with_room((xy, contrast, tile, follower), base, most)
        found = xy[base:], contrast[base:], tangent, pixels
        count = maxima(smooth[own].reshape(shape), gradient[own].reshape(shape), thresholds[index], *found)
        link(xy[base:], tangent, pixels[:count], width, min_alignment, base, follower[base:])
        tile[base : base + count], base = index, base + count
    return xy[:base], contrast[:base], tile[:base], follower[:base]


@compiled
def isolines(figure: np.ndarray, tiles: np.ndarray, levels: int, level: float) -> tuple:
    most = 2 * _largest_area(tiles)
    (xy, contrast, tile, follower), base = _room(most + len(figure) // 16), 0
    for index in range(0, len(tiles), levels):
        first, height, width = tiles[index]
        own = figure[first : first + height * width].reshape(height, width)
        xy, contrast, tile, follower = _with_room((xy, contrast, tile, follower), base, most)
        count = crossings(own, level, base, xy[base:], contrast[base:], follower[base:])
        tile[base : base + count], base = index, base + count
    return xy[:base], contrast[:base], tile[:base], follower[:base]
