"""Ordering chains into contours, and the windowed amplitude along them."""

import numpy as np
from numpy import float32, int32, uint8, uint32, uint64

from gpucontour.backends.cpu.compiler import compiled
from gpucontour.backends.cpu.lanes import X, Y

# A chain's first point, the span that it takes in walking order, whether it is closed, and its number of even steps.
_CHAIN = np.dtype([(name, int32) for name in ("head", "start", "end", "closed", "steps")])
# Where a contour's windows begin in the scratch line and in the results, and how many they are.
_PLACED = np.dtype([(name, int32) for name in ("source", "target", "count")])


@compiled
def order(
    xy: np.ndarray,
    contrast: np.ndarray,
    tile: np.ndarray,
    follower: np.ndarray,
    min_length: float,
    min_peaks: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walk every chain.

    Returns the points in walking order, the distance walked to each, and the chains that are kept. A closed chain
    ends on its first point again.
    """
    count = follower.size
    followed = np.zeros(count + 1, uint8)
    for index in range(count):
        followed[uint32(follower[index] + 1)] = 1
    seen, heads = np.zeros(count, uint8), np.empty(count + 1, uint32)
    path, walked = np.empty(count + count // 2 + 2, uint32), np.empty(count + count // 2 + 2, float32)
    kept = np.empty(count // 2 + 1, _CHAIN)
    used = chains = 0
    # Open chains first: what is then unseen lies on a loop, and is met at the loop's earliest point.
    for closed in range(2):
        # Listed first, since no branch could foresee which points they are.
        listed = uint64(0)
        for at in range(count):
            heads[listed] = at
            listed += uint64((seen[at] == 0) & (follower[at] >= 0) & (followed[at + 1] == closed))
        for head in heads[:listed]:
            if seen[head]:
                continue
            point, end, length, peak = uint32(head), used + 1, float32(0), contrast[head]
            path[used], walked[used], seen[head] = head, 0, 1
            while follower[point] >= 0:
                ahead = uint32(follower[point])
                dx, dy = xy[ahead, X] - xy[point, X], xy[ahead, Y] - xy[point, Y]
                length += np.sqrt(dx * dx + dy * dy)
                peak = max(peak, contrast[ahead])
                path[uint32(end)], walked[uint32(end)], seen[ahead] = ahead, length, 1
                point, end = ahead, end + 1
                if ahead == head:
                    break
            if length >= min_length and peak >= min_peaks[tile[head]]:
                own = kept[chains]
                own.head, own.start, own.end, own.closed = head, used, end, closed
                own.steps = int(length + float32(0.5))
                used, chains = end, chains + 1
    return path, walked, kept[:chains]


@compiled
def space_evenly(
    xy: np.ndarray, contrast: np.ndarray, tile: np.ndarray, path: np.ndarray, walked: np.ndarray, kept: np.ndarray
) -> tuple:
    """The arrays of ``Contours``: each chain that ``order`` kept, interpolated at equal steps of its length."""
    kept = kept[np.argsort(kept["head"], kind="mergesort")]
    offsets = np.zeros(len(kept) + 1, int32)
    offsets[1:] = (kept["steps"] + 1 - kept["closed"]).cumsum()
    even_xy, even_contrast = np.empty((offsets[-1], 2), float32), np.empty(offsets[-1], float32)
    owner, one = np.empty(offsets[-1], int32), uint64(1)
    for number, chain in enumerate(kept):
        at, last = uint64(chain.start), uint64(chain.end - 1)
        step = walked[last] / float32(chain.steps)
        for index in range(offsets[number + 1] - offsets[number]):
            distance = float32(index) * step
            # Nearly every point lies up to two links on, which no branch could foresee.
            near, far = min(at + one, last), min(at + one + one, last)
            at += uint64((near < last) & (walked[near] < distance)) + uint64((far < last) & (walked[far] < distance))
            while (at + one < last) & (walked[at + one] < distance):
                at += one
            share = min((distance - walked[at]) / max(walked[at + one] - walked[at], float32(1e-6)), float32(1))
            start, end, out = path[at], path[at + one], uint32(offsets[number] + index)
            even_xy[out, X] = xy[start, X] + share * (xy[end, X] - xy[start, X])
            even_xy[out, Y] = xy[start, Y] + share * (xy[end, Y] - xy[start, Y])
            even_contrast[out], owner[out] = contrast[start] + share * (contrast[end] - contrast[start]), number
    return even_xy, even_contrast, owner, offsets, kept["closed"] == 1, tile[kept["head"]]


@compiled
def amplitudes(
    xy: np.ndarray,
    offsets: np.ndarray,
    closed: np.ndarray,
    half_windows: np.ndarray,
    probes: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> None:
    """Fill ``left`` and ``right`` where a window fits.

    For each window size, the contours that it fits are laid end to end, closed ones with their wrapped ends, so
    that one long vectorised loop measures them all. Windows that straddle two contours are discarded.
    """
    room = 4096 + 2 * int(np.max(offsets[1:] - offsets[:-1]))
    xs, ys = np.zeros(room, float32), np.zeros(room, float32)
    highs, lows = np.empty(room, float32), np.empty(room, float32)
    placed = np.empty(room, _PLACED)
    for window in range(half_windows.size):
        half = int(half_windows[window])
        contour = 0
        while contour < closed.size:
            used = waiting = 0
            while contour < closed.size and used < 2048:
                first, count = offsets[contour], offsets[contour + 1] - offsets[contour]
                wrap = half if closed[contour] else 0
                if count > 2 * (half + wrap):
                    for index in range(wrap):
                        before, after = first + count - wrap + index, used + wrap + count + index
                        xs[used + index], ys[used + index] = xy[before, X], xy[before, Y]
                        xs[after], ys[after] = xy[first + index, X], xy[first + index, Y]
                    for index in range(count):
                        source, target = uint32(first + index), uint32(used + wrap + index)
                        xs[target], ys[target] = xy[source, X], xy[source, Y]
                    own = placed[waiting]
                    own.source, own.target, own.count = used, first + half - wrap, count + 2 * (wrap - half)
                    used, waiting = used + count + 2 * wrap, waiting + 1
                contour += 1
            _measure(xs[:used], ys[:used], half, probes[window], highs, lows)
            for own in placed[:waiting]:
                for index in range(own.count):
                    source, target = uint32(own.source + index), uint32(own.target + index)
                    left[window, target], right[window, target] = lows[source], highs[source]


@compiled
def _measure(
    xs: np.ndarray, ys: np.ndarray, half: int, probes: np.ndarray, highs: np.ndarray, lows: np.ndarray
) -> None:
    count = max(xs.size - 2 * half, 0)
    end_xs, end_ys = xs[2 * half :], ys[2 * half :]
    for at in range(count):
        highs[at] = lows[at] = 0
    for probe in probes:
        probe_xs, probe_ys = xs[half + probe :], ys[half + probe :]
        for at in range(count):
            cross = (end_xs[at] - xs[at]) * (probe_ys[at] - ys[at]) - (end_ys[at] - ys[at]) * (probe_xs[at] - xs[at])
            highs[at], lows[at] = max(highs[at], cross), max(lows[at], -cross)
    for at in range(count):
        dx, dy = end_xs[at] - xs[at], end_ys[at] - ys[at]
        chord = max(np.sqrt(dx * dx + dy * dy), float32(1e-6))
        highs[at], lows[at] = highs[at] / chord, lows[at] / chord
