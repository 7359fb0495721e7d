"""Walking along contours, sampling planes at given places, and each segment's nearest partners."""

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint64

from gpucontour.backends.cpu.compiler import compiled
from gpucontour.backends.cpu.lanes import LANES, evens, load, load_pairs, odds, store


@compiled
def walk(
    contour: np.ndarray,
    starts: np.ndarray,
    closed: np.ndarray,
    point: np.ndarray,
    stride: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill ``out``, one vectorised row for each offset."""
    firsts, counts, wraps = np.empty_like(point), np.empty_like(point), np.empty_like(point)
    for at in range(point.size):
        owner = contour[point[at]]
        firsts[at], counts[at], wraps[at] = starts[owner], starts[owner + 1] - starts[owner], closed[owner]
    for k in range(offsets.size):
        offset, row = offsets[k], out[k]
        for at in range(point.size):
            # Whole numbers this small are exact in float32, whose division is vectorised.
            place = float32(point[at] - firsts[at]) + np.floor(stride[at] * offset + float32(0.5))
            count = float32(counts[at])
            wrapped = place - np.floor(place / count) * count
            row[at] = firsts[at] + int32(wrapped if wraps[at] else min(max(place, float32(0)), count - float32(1)))


@compiled
def _fetch(planes: np.ndarray, first: int, pixels: int, chosen: np.ndarray) -> float32:
    """Read a tile's much used planes in order, which brings them into the cache far sooner than scattered reads do."""
    total = float32(0)
    for plane in range(len(planes)):
        if (chosen == plane).sum() > 4:
            total += planes[plane, first : first + pixels : 16].sum()
    return total


@compiled
def _along_row(planes: np.ndarray, start: int, corners: np.ndarray, at: int, right: Any) -> Any:
    """A vector of values that lie the share ``right`` of the way from their corners to the next pixels."""
    near, far = load_pairs(planes, start, corners, at), load_pairs(planes, start, corners, at + LANES // 2)
    return evens(near, far) + right * (odds(near, far) - evens(near, far))


@compiled
def sample(
    planes: np.ndarray,
    tiles: np.ndarray,
    tile: np.ndarray,
    origin: np.ndarray,
    step: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    out: np.ndarray,
) -> float32:
    """Fill ``out``, in short stretches of one tile. The result only keeps the compiler from dropping ``_fetch``."""
    stretch = 256
    corners, rights, downs = np.empty(stretch, int32), np.empty(stretch, float32), np.empty(stretch, float32)
    flat, start, touched = planes.reshape(-1), 0, float32(0)
    while start < tile.size:
        end = start + 1
        while end < min(start + stretch, tile.size) and tile[end] == tile[start]:
            end += 1
        first, height, width = tiles[tile[start]]
        if end - start == stretch and (start == 0 or tile[start] != tile[start - 1]):
            touched += _fetch(planes, first, height * width, chosen)
        origins, steps = origin[start:end], step[start:end]
        last_x, last_y, stride = float32(width - 1), float32(height - 1), int32(width)
        inner_x, inner_y = float32(max(width - 2, 0)), float32(max(height - 2, 0))
        beside, under = uint64(width > 1), uint64(width if height > 1 else 0)
        in_vectors = (end - start) // LANES * LANES if beside else 0
        for k in range(offsets.size):
            if k == 0 or offsets[k] != offsets[k - 1]:
                along, across = offsets[k].real, offsets[k].imag
                for at in range(end - start):
                    x = origins[at].real + (steps[at].real * along - steps[at].imag * across)
                    y = origins[at].imag + (steps[at].real * across + steps[at].imag * along)
                    x, y = min(max(x, float32(0)), last_x), min(max(y, float32(0)), last_y)
                    column, row = min(np.floor(x), inner_x), min(np.floor(y), inner_y)
                    corners[at], rights[at], downs[at] = int32(row) * stride + int32(column), x - column, y - row
            plane = chosen[k] * planes.shape[1] + first
            for at in range(0, in_vectors, LANES):
                uppers = _along_row(planes, plane, corners, at, load(rights, at))
                lowers = _along_row(planes, plane + int64(under), corners, at, load(rights, at))
                store(out, k * tile.size + start + at, uppers + load(downs, at) * (lowers - uppers))
            for at in range(in_vectors, end - start):
                corner = uint64(plane + corners[at])
                upper, lower = flat[corner], flat[corner + under]
                upper += rights[at] * (flat[corner + beside] - upper)
                lower += rights[at] * (flat[corner + under + beside] - lower)
                out[k, start + at] = upper + downs[at] * (lower - upper)
        start = end
    return touched


@compiled
def partners(middle: np.ndarray, length: np.ndarray, group: np.ndarray, mismatch: float, out: np.ndarray) -> None:
    """Fill ``out`` from one row of the pair-distance matrix at a time."""
    pictures, slots, count = out.shape
    # A positive float's bits sort as it does; with the slot below them, one vectorised minimum finds each partner.
    distances = np.empty(slots, float32)
    bits, keys = distances.view(int32), np.empty(slots, np.int64)
    never = np.int64(1) << 62
    for picture in range(pictures):
        middles, lengths, groups = middle[picture], length[picture], group[picture]
        for slot in range(slots):
            own_group, own_middle, own_length = groups[slot], middles[slot], lengths[slot]
            if own_group < 0:
                continue
            for other in range(slots):
                dx, dy = middles[other].real - own_middle.real, middles[other].imag - own_middle.imag
                excess = lengths[other] - own_length
                distances[other] = ((dx * dx + dy * dy) + mismatch * (excess * excess)) / lengths[other]
            for other in range(slots):
                keys[other] = (np.int64(bits[other]) << 16) | other if groups[other] == own_group else never
            keys[slot] = never
            for rank in range(count):
                best = never
                for other in range(slots):
                    best = min(best, keys[other])
                if best == never:
                    break
                out[picture, slot, rank] = best & 0xFFFF
                keys[best & 0xFFFF] = never
