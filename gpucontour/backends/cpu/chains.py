"""Linked points from a tile: Canny's maxima, or the crossings of one height."""

import numpy as np
from numpy import float32, int32, uint8, uint32

from gpucontour.backends.cpu.compiler import compiled, inlined


@inlined
def _flagged(flags: np.ndarray, columns: np.ndarray) -> int:
    """List the set bytes of ``flags``, whose size is a multiple of 8, and count them."""
    words = flags.view(np.uint64)
    count = uint32(0)
    for word in range(words.size):
        if words[word]:
            for x in range(8):
                columns[count] = 8 * word + x
                count += flags[uint32(8 * word + x)]
    return int(count)


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Numba's own assignment to a slice divides for each item."""
    for at in range(source.size):
        target[at] = source[at]


@inlined
def _pick(condition: bool, first: float, second: float) -> float:
    return first if condition else second


@compiled
def maxima(smooth: np.ndarray, gradient: np.ndarray, threshold: float, points: np.ndarray, pixels: np.ndarray) -> int:
    """Non-maximum suppression as scikit-image defines it. Returns the number of points.

    A row of ``points`` gets x, y, the unit tangent's x and y, and the gradient; ``pixels`` gets the flat index.
    """
    height, width = smooth.shape
    inner = max(width - 2, 0)
    flags = np.zeros((inner + 7) // 8 * 8, uint8)
    columns = np.empty(flags.size + 1, uint32)
    acrosses, downs = np.empty(inner, float32), np.empty(inner, float32)
    aheads, behinds = np.empty(inner, float32), np.empty(inner, float32)
    one, two = float32(1), float32(2)
    count = 0
    for y in range(1, height - 1):
        above, here, below = smooth[y - 1], smooth[y], smooth[y + 1]
        for x in range(inner):
            acrosses[x] = ((above[x + 2] + below[x + 2]) + two * here[x + 2]) - ((above[x] + below[x]) + two * here[x])
            downs[x] = ((below[x] - above[x]) + (below[x + 2] - above[x + 2])) + two * (below[x + 1] - above[x + 1])
        above, here, below = gradient[y - 1], gradient[y], gradient[y + 1]
        # Branch-free over the whole row: vectorised, that is cheaper than visiting only the strong pixels.
        for x in range(inner):
            across, down = abs(acrosses[x]), abs(downs[x])
            steep, falling = down > across, acrosses[x] * downs[x] >= 0
            share = _pick(steep, across, down) / _pick(steep, down, across)
            lower_corner, upper_corner = _pick(falling, below[x + 2], below[x]), _pick(falling, above[x], above[x + 2])
            lower_side = _pick(steep, below[x + 1], _pick(falling, here[x + 2], here[x]))
            upper_side = _pick(steep, above[x + 1], _pick(falling, here[x], here[x + 2]))
            aheads[x] = lower_corner * share + lower_side * (one - share)
            behinds[x] = upper_corner * share + upper_side * (one - share)
        for x in range(inner):
            flags[x] = (here[x + 1] >= threshold) & (aheads[x] <= here[x + 1]) & (behinds[x] <= here[x + 1])
        for found in range(_flagged(flags, columns)):
            x = columns[found]
            across, down, peak = acrosses[x], downs[x], here[x + uint32(1)]
            # "Ahead" is the side below, or to the right where the gradient is level.
            sign = _pick((down > 0) | ((down == 0) & (across > 0)), one, -one)
            curve = max((peak - aheads[x]) + (peak - behinds[x]), float32(1e-12))
            shift = sign * (aheads[x] - behinds[x]) / (two * curve * max(abs(across), abs(down)))
            at = uint32(count + found)
            points[at, 0] = float32(x + 1) + shift * across
            points[at, 1] = float32(y) + shift * down
            points[at, 2], points[at, 3], points[at, 4] = -down / peak, across / peak, peak
            pixels[at] = y * width + x + 1
        count += flags.sum()
    return count


@compiled
def link(points: np.ndarray, pixels: np.ndarray, width: int, min_alignment: float, base: int, out: np.ndarray) -> None:
    """Write each point's follower, counted from ``base``, to ``out``."""
    count = pixels.size
    # Slot 2 * point holds the choice ahead, the next slot the choice behind.
    choice = np.full(2 * count, -1, int32)
    nearest = np.full(2 * count, np.inf, float32)
    neighbours = np.empty(5, uint32)
    above = 0
    for point in range(count):
        # Each pair is met once, from its later point: up to three in the row above, and one to the left.
        corner = pixels[point] - width - 1
        while pixels[uint32(above)] < corner:
            above += 1
        found = uint32(0)
        for step in range(3):
            neighbours[found] = min(above + step, point)
            found += uint32(pixels[neighbours[found]] <= corner + 2)
        neighbours[found] = max(point - 1, 0)
        found += uint32(pixels[neighbours[found]] == pixels[point] - 1)
        for index in range(found):
            other = neighbours[index]
            if points[point, 2] * points[other, 2] + points[point, 3] * points[other, 3] <= min_alignment:
                continue
            dx, dy = points[other, 0] - points[point, 0], points[other, 1] - points[point, 1]
            along = dx * (points[point, 2] + points[other, 2]) + dy * (points[point, 3] + points[other, 3])
            distance = dx * dx + dy * dy
            mine, theirs = uint32(2 * point + (along <= 0)), uint32(2 * other + (along > 0))
            if distance < nearest[mine]:
                nearest[mine], choice[mine] = distance, other
            if distance < nearest[theirs]:
                nearest[theirs], choice[theirs] = distance, point
    for point in range(count):
        ahead = choice[2 * point]
        mutual = (ahead >= 0) & (choice[uint32(2 * max(ahead, 0) + 1)] == point)
        out[point] = base + ahead if mutual else -1


@compiled
def crossings(figure: np.ndarray, level: float, base: int, points: np.ndarray, follower: np.ndarray) -> int:
    """Marching squares. A row of ``points`` gets x, y and the step in value. Returns the number of points."""
    height, width = figure.shape
    flags = np.zeros((width + 7) // 8 * 8, uint8)
    columns = np.empty(flags.size + 1, uint32)
    # The point on each side of the cells between this row and the one above.
    tops, bottoms, sides = np.empty(width, int32), np.empty(width, int32), np.empty((2, width), int32)
    ring, inside = np.empty(4, int32), np.empty(4, np.bool_)
    count = 0
    # Bytes are compared 64 at a time, and in one long loop for the whole tile.
    values, over = figure.reshape(-1), np.zeros(figure.size + width + 1, uint8)
    for at in range(values.size):
        over[at] = values[at] > level
    _copy(over[values.size - width : values.size], over[values.size :])
    right, under, aslant = over[1:], over[width:], over[width + 1 :]
    crossed, cells = np.empty(values.size, uint8), np.empty(values.size, uint8)
    for at in range(values.size):
        crossed[at] = (over[at] ^ right[at]) | (over[at] ^ under[at])
        cells[at] = crossed[at] | (over[at] ^ aslant[at])
    for at in range(width - 1, values.size, width):
        crossed[at], cells[at] = over[at] ^ under[at], 0
    for y in range(height):
        here, below = figure[y], figure[min(y + 1, height - 1)]
        _copy(crossed[y * width : (y + 1) * width], flags)
        for found in range(_flagged(flags, columns)):
            x = int(columns[found])
            for down in range(2):
                other = below[x] if down else here[min(x + 1, width - 1)]
                if (here[x] > level) != (other > level):
                    share = (level - here[x]) / (other - here[x])
                    points[count, 0] = float32(x) + float32(1 - down) * share
                    points[count, 1] = float32(y) + float32(down) * share
                    points[count, 2], follower[count] = abs(other - here[x]), -1
                    (sides[y % 2] if down else bottoms)[x] = count
                    count += 1
        above, walls = figure[max(y - 1, 0)], sides[(y + 1) % 2]
        _copy(cells[max(y - 1, 0) * width : y * width], flags)
        for found in range(_flagged(flags, columns) if y else 0):
            x = int(columns[found])
            # Clockwise from the top left; side k joins corners k and k + 1.
            inside[0], inside[1] = above[x] > level, above[x + 1] > level
            inside[2], inside[3] = here[x + 1] > level, here[x] > level
            ring[0], ring[1], ring[2], ring[3] = tops[x], walls[x + 1], bottoms[x], walls[x]
            for side in range(4):
                if inside[side] and not inside[(side + 1) & 3]:
                    leave = (side + 1) & 3
                    while not inside[(leave + 1) & 3]:
                        leave = (leave + 1) & 3
                    follower[ring[side]] = base + ring[leave]
        tops, bottoms = bottoms, tops
    return count
