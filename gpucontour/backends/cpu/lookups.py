"""Walking along contours, sampling planes at given places, and each segment's nearest partners."""

from typing import Any

import numpy as np
from numpy import float32, int32, uint64

from gpucontour.backends.cpu.compiler import compiled, inlined
from gpucontour.backends.cpu.lanes import (
    LANES,
    evens,
    gather,
    load,
    load_pairs,
    odds,
    padded,
    scratch,
    spread,
    sqrt,
    store_first,
)

# So many points are taken together.
_STRETCH = 256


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
def chords(
    xy: np.ndarray,
    contour: np.ndarray,
    starts: np.ndarray,
    closed: np.ndarray,
    point: np.ndarray,
    half_windows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill ``out``, for a stretch of the points at a time."""
    windows, count = len(half_windows), len(point)
    offsets, ones = np.concatenate((-half_windows, half_windows)).astype(float32), np.ones(_STRETCH, float32)
    own, reached = np.zeros(_STRETCH, int32), np.zeros((2 * windows, _STRETCH), int32)
    for start in range(0, count, _STRETCH):
        size = min(_STRETCH, count - start)
        walk(contour, starts, closed, point[start : start + size], ones, offsets, reached)
        for at in range(size):
            own[at] = point[uint64(start + at)]
        for at in range(0, size, LANES):
            x, y = _points(xy, own, at)
            for window in range(windows):
                behind_x, behind_y = _points(xy, reached, window * _STRETCH + at)
                ahead_x, ahead_y = _points(xy, reached, (windows + window) * _STRETCH + at)
                dx, dy, to = ahead_x - behind_x, ahead_y - behind_y, window * count + start + at
                store_first(out, to, (x - behind_x) * dy - (y - behind_y) * dx, size - at)
                store_first(out, to + windows * count, sqrt(dx * dx + dy * dy), size - at)


@inlined
def _points(xy: np.ndarray, indices: np.ndarray, at: int) -> tuple[Any, Any]:
    near, far = load_pairs(xy, 0, 2, indices, at), load_pairs(xy, 0, 2, indices, at + LANES // 2)
    return evens(near, far), odds(near, far)


@compiled
def _warm(planes: np.ndarray, plane: int, first: int, pixels: int) -> float32:
    """Read a tile's plane in order, which brings it into the cache far sooner than scattered reads do."""
    return planes[plane, first : first + pixels : 16].sum()


@compiled
def _stretch_end(tile: np.ndarray, start: int) -> int:
    end = start + 1
    while end < min(start + _STRETCH, tile.size) and tile[end] == tile[start]:
        end += 1
    return end


@compiled
def _unlocated(stretches: int) -> tuple:
    return np.zeros(stretches * _STRETCH, int32), scratch(stretches * _STRETCH), scratch(stretches * _STRETCH)


@compiled
def _locate(
    origins: np.ndarray, steps: np.ndarray, offset: complex, height: int, width: int, located: tuple, k: int
) -> None:
    """Fill the stretch ``k`` with each place's pixel above and to the left, and its shares of the way to the next."""
    (corners, rights, downs), start = located, k * _STRETCH
    corners, rights, downs = corners[start:], rights[start:], downs[start:]
    last_x, last_y, stride = float32(width - 1), float32(height - 1), int32(width)
    inner_x, inner_y = float32(max(width - 2, 0)), float32(max(height - 2, 0))
    for at in range(len(origins)):
        x = origins[at].real + (steps[at].real * offset.real - steps[at].imag * offset.imag)
        y = origins[at].imag + (steps[at].real * offset.imag + steps[at].imag * offset.real)
        x, y = min(max(x, float32(0)), last_x), min(max(y, float32(0)), last_y)
        column, row = min(np.floor(x), inner_x), min(np.floor(y), inner_y)
        corners[at], rights[at], downs[at] = int32(row) * stride + int32(column), x - column, y - row
    for at in range(len(origins), padded(len(origins))):
        corners[at] = 0


@inlined
def _along_row(planes: np.ndarray, start: int, corners: np.ndarray, at: int, right: Any) -> Any:
    near, far = load_pairs(planes, start, 1, corners, at), load_pairs(planes, start, 1, corners, at + LANES // 2)
    return evens(near, far) + right * (odds(near, far) - evens(near, far))


@inlined
def _bilinear(planes: np.ndarray, start: int, height: int, width: int, located: tuple, at: int) -> Any:
    """A vector of the located values in the tile that has its first pixel at ``start``."""
    (corners, rights, downs), under = located, width if height > 1 else 0
    if width > 1:
        upper = _along_row(planes, start, corners, at, load(rights, at))
        lower = _along_row(planes, start + under, corners, at, load(rights, at))
    else:
        upper, lower = gather(planes, start, corners, at), gather(planes, start + under, corners, at)
    return upper + load(downs, at) * (lower - upper)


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
    """Fill ``out``, in stretches of one tile. The result only keeps the compiler from dropping ``_warm``."""
    located = _unlocated(1)
    start, touched, much_used = 0, float32(0), [plane for plane in range(len(planes)) if (chosen == plane).sum() > 4]
    while start < tile.size:
        end, (first, height, width) = _stretch_end(tile, start), tiles[tile[start]]
        if end - start == _STRETCH and (start == 0 or tile[start] != tile[start - 1]):
            for plane in much_used:
                touched += _warm(planes, plane, first, height * width)
        for k in range(offsets.size):
            if k == 0 or offsets[k] != offsets[k - 1]:
                _locate(origin[start:end], step[start:end], offsets[k], height, width, located, 0)
            for at in range(0, end - start, LANES):
                values = _bilinear(planes, chosen[k] * planes.shape[1] + first, height, width, located, at)
                store_first(out, k * tile.size + start + at, values, end - start - at)
        start = end
    return touched


@compiled
def sample_moments(
    planes: np.ndarray,
    tiles: np.ndarray,
    tile: np.ndarray,
    origin: np.ndarray,
    step: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    out: np.ndarray,
) -> float32:
    """Likewise. Sums are taken from the first sample, so that a small deviation is not lost beside a large mean."""
    each = offsets.shape[1]
    samples, start, touched = len(origin) * each, 0, float32(0)
    located = _unlocated(samples)
    share = float32(1) / float32(samples)
    while start < tile.size:
        end, (first, height, width) = _stretch_end(tile, start), tiles[tile[start]]
        if end - start == _STRETCH and (start == 0 or tile[start] != tile[start - 1]):
            for plane in chosen:
                touched += _warm(planes, plane, first, height * width)
        for group in range(len(offsets)):
            for k in range(samples):
                origins, steps = origin[k // each, start:end], step[k // each, start:end]
                _locate(origins, steps, offsets[group, k % each], height, width, located, k)
            for index, plane in enumerate(chosen):
                plane_start, to = plane * planes.shape[1] + first, (index * len(offsets) + group) * tile.size + start
                for at in range(0, end - start, LANES):
                    base = total = squares = spread(0)
                    for k in range(samples):
                        values = _bilinear(planes, plane_start, height, width, located, k * _STRETCH + at)
                        base = base if k else values
                        total, squares = total + (values - base), squares + (values - base) * (values - base)
                    mean = total * share
                    store_first(out, to + at, base + mean, end - start - at)
                    deviation = sqrt(max(squares * share - mean * mean, 0))
                    store_first(out, out.size // 2 + to + at, deviation, end - start - at)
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
