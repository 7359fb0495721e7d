"""Connected regions, as runs of pixels along rows that are joined to the runs above them."""

import numpy as np
from numpy import int32, int64, uint32

from gpucontour.backends.cpu.compiler import compiled, inlined
from gpucontour.backends.protocol import RegionSum

_LEADING = len(RegionSum)


@inlined
def _root(parent: np.ndarray, run: int) -> int:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run


@inlined
def _squares(end: int) -> int:
    """The sum of the squares below ``end``."""
    return (end - 1) * end * (2 * end - 1) // 6


@compiled
def label_and_sum(masks: np.ndarray, values: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Fill ``label``, which holds zeros, and return the sums."""
    pictures, height, width = masks.shape
    bounds = np.empty(pictures * height * (width + 1) + 1, uint32)  # each run's first column, and the one after it
    firsts = np.zeros(pictures * height + 1, int64)  # each row's first run
    count = 0
    for row, mask in enumerate(masks.reshape(-1, width)):
        inside = False
        for x in range(width):
            bounds[count] = x
            count += mask[x] != inside
            inside = mask[x]
        bounds[count] = width
        count += inside
        firsts[row + 1] = count // 2
    starts, ends = bounds[0:count:2], bounds[1:count:2]

    parent = np.arange(count // 2)
    for row in range(pictures * height):
        above, run = firsts[row - 1] if row % height else firsts[row], firsts[row]
        while above < firsts[row] and run < firsts[row + 1]:
            if starts[above] < ends[run] and starts[run] < ends[above]:
                one, other = _root(parent, above), _root(parent, run)
                parent[max(one, other)] = min(one, other)
            if ends[above] < ends[run]:
                above += 1
            else:
                run += 1

    numbers, regions = np.empty(len(parent), int32), 0
    for run in range(len(parent)):
        regions += parent[run] == run
        numbers[run] = regions if parent[run] == run else numbers[parent[run]]
    sums = np.zeros((regions + 1, _LEADING + len(values)), int64)
    for row in range(pictures * height):
        picture, y = divmod(row, height)
        for run in range(firsts[row], firsts[row + 1]):
            start, end, own = int64(starts[run]), int64(ends[run]), sums[numbers[run]]
            label[picture, y, start:end] = numbers[run]
            area = end - start
            xs = (start + end - 1) * area // 2
            squares = _squares(end) - _squares(start)
            for column, total in enumerate((area, area * picture, xs, area * y, squares, xs * y, area * y * y)):
                own[column] += total
            for k in range(len(values)):
                part, total = values[k, picture, y, start:end], 0
                for x in range(part.size):
                    total += int32(part[x])
                own[_LEADING + k] += total
    return sums
