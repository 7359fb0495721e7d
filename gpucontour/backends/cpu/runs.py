"""Connected regions of a mask, as runs of pixels along rows that are joined to the runs above them."""

from typing import NamedTuple

import numpy as np
from numpy import int32, int64, uint64

from gpucontour.backends.cpu.compiler import compiled, inlined
from gpucontour.backends.cpu.lanes import LANES, bits, first_lanes, load_within, lowest_bit


class Runs(NamedTuple):
    """In raster order. Regions join pixels that share a side, and are numbered from 0 by their first pixels."""

    row: np.ndarray
    start: np.ndarray
    end: np.ndarray  # the column after its last
    region: np.ndarray
    regions: int


@compiled
def empty_mask(height: int, width: int) -> np.ndarray:
    """A bit for each pixel, in words of 64, with at least one to spare after each row."""
    return np.zeros((height, width // 64 + 1), uint64)


@inlined
def set_lanes(mask: np.ndarray, y: int, x: int, lanes: int) -> None:
    """Set the ``bits`` of the vector of pixels from ``x`` on."""
    mask[uint64(y), uint64(x >> 6)] |= uint64(lanes) << uint64(x & 63)


@compiled
def packed(flags: np.ndarray) -> np.ndarray:
    """The mask of a (height, width) bool array."""
    height, width = flags.shape
    mask = empty_mask(height, width)
    for y in range(height):
        for x in range(0, width, LANES):
            set_lanes(mask, y, x, bits(load_within(flags, y * width + x) > 0) & first_lanes(width - x))
    return mask


@inlined
def _root(parent: np.ndarray, run: int) -> int:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run


@compiled
def runs_of(mask: np.ndarray) -> Runs:
    height, words = mask.shape
    bounds = np.empty(64 * mask.size, int32)  # each run's start and end
    firsts, count = np.zeros(height + 1, int64), 0  # each row's first run
    for y in range(height):
        carry = uint64(0)
        for word in range(words):
            changes, carry = mask[y, word] ^ (mask[y, word] << uint64(1) | carry), mask[y, word] >> uint64(63)
            while changes:
                bounds[count] = 64 * word + int64(lowest_bit(changes))
                changes, count = changes & (changes - uint64(1)), count + 1
        firsts[y + 1] = count // 2
    start, end = bounds[0:count:2], bounds[1:count:2]

    parent, row = np.arange(count // 2), np.empty(count // 2, int32)
    for y in range(height):
        above, run = firsts[max(y - 1, 0)], firsts[y]
        row[run : firsts[y + 1]] = y
        while above < firsts[y] and run < firsts[y + 1]:
            if start[above] < end[run] and start[run] < end[above]:
                one, other = _root(parent, above), _root(parent, run)
                parent[max(one, other)] = min(one, other)
            ends_first = end[above] < end[run]
            above, run = above + ends_first, run + 1 - ends_first

    region, regions = np.empty(len(parent), int32), 0
    for run in range(len(parent)):
        region[run] = regions if parent[run] == run else region[parent[run]]
        regions += parent[run] == run
    return Runs(row, start, end, region, regions)
