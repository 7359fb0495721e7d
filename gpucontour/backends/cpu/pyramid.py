"""Resizing, halving and gradients. Inner loops run over slices from 0, which lets LLVM vectorise them."""

import numpy as np
from numpy import float32, uint32

from gpucontour.backends.cpu.compiler import compiled, inlined
from gpucontour.backends.cpu.lanes import add_pixel


@compiled
def _triangle(start: float, step: float, count: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """The source indices and weights of each target pixel: (count, taps) each."""
    radius = np.maximum(step, float32(1))
    taps = int(np.ceil(2 * radius))
    indices = np.empty((count, taps), uint32)
    weights = np.empty((count, taps), float32)
    for target in range(count):
        centre = start + (float32(target) + float32(0.5)) * step - float32(0.5)
        first = int(np.floor(centre - radius)) + 1
        total = float32(0)
        for tap in range(taps):
            indices[target, tap] = min(max(first + tap, 0), limit - 1)
            weights[target, tap] = max(float32(0), radius - abs(float32(first + tap) - centre))
            total += weights[target, tap]
        for tap in range(taps):
            weights[target, tap] /= total
    return indices, weights


@inlined
def _in_fours(taps: np.ndarray) -> np.ndarray:
    """(groups, 4 * pixels) from (pixels, taps), filled up with zeros: a loop of four is unrolled."""
    fours = np.zeros((-(-taps.shape[1] // 4), 4 * len(taps)), taps.dtype)
    for pixel in range(len(taps)):
        for tap in range(taps.shape[1]):
            fours[tap // 4, 4 * pixel + tap % 4] = taps[pixel, tap]
    return fours


@inlined
def _add_dither(row: np.ndarray, pattern: np.ndarray) -> None:
    for start in range(0, row.size, pattern.size):
        part = row[start : start + pattern.size]
        for x in range(part.size):
            part[x] += pattern[x]


@compiled
def _on_grid(start: float, step: float, count: int, size: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """For each target pixel, the grid's node before it, and its share of the way to the next."""
    nodes, shares = np.empty(count, uint32), np.empty(count, float32)
    for target in range(count):
        place = (start + (float32(target) + float32(0.5)) * step) * (float32(cells) / float32(size)) - float32(0.5)
        place = min(max(place, float32(0)), float32(cells - 1))
        nodes[target] = min(int(place), cells - 2)
        shares[target] = place - float32(nodes[target])
    return nodes, shares


@compiled
def _gains_by_column(gains: np.ndarray, start: float, step: float, width: int, size: int) -> np.ndarray:
    """(3, the grid's rows, width)."""
    cells = gains.shape[1]
    nodes, shares = _on_grid(start, step, width, size, cells)
    wide = np.empty((3, cells, width), float32)
    for colour in range(3):
        for row in range(cells):
            line, out = gains[colour, row], wide[colour, row]
            for x in range(width):
                out[x] = line[nodes[x]] + shares[x] * (line[nodes[x] + uint32(1)] - line[nodes[x]])
    return wide


@compiled
def resample(
    source: np.ndarray,
    box: np.ndarray,
    gains: np.ndarray,
    flare: float,
    colours: np.ndarray,
    cleared: np.ndarray,
    sheet: np.ndarray,
    dither: np.ndarray,
    tile: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Fill the first four planes of a level 0 tile from ``source``, (height, 3 * width) uint8."""
    first, height, width = tile[0], tile[1], tile[2]
    rows, row_weights = _triangle(box[0], box[2], height, source.shape[0])
    columns, column_weights = _triangle(box[1], box[3], width, source.shape[1] // 3)
    left, right = 3 * int(columns[0, 0]), 3 * int(columns[-1, -1]) + 3
    blended = np.zeros(source.shape[1] + 1, float32)
    used, starts, weights = blended[left:right], _in_fours((3 * columns).astype(uint32)), _in_fours(column_weights)
    reds, greens, blues = np.empty(width, float32), np.empty(width, float32), np.empty(width, float32)
    share = np.empty(width, float32)
    cells = gains.shape[1]
    wide = _gains_by_column(gains, box[1], box[3], width if cells else 0, source.shape[1] // 3)
    nodes, downs = _on_grid(box[0], box[2], height if cells else 0, source.shape[0], cells)
    for y in range(height):
        used[:] = 0
        # Four rows in a pass, added in their order, save three quarters of the loads and stores.
        fours = rows.shape[1] // 4 * 4
        for tap in range(0, fours, 4):
            a, b = source[rows[y, tap], left:right], source[rows[y, tap + 1], left:right]
            c, d = source[rows[y, tap + 2], left:right], source[rows[y, tap + 3], left:right]
            of_a, of_b, of_c, of_d = row_weights[y, tap : tap + 4]
            for x in range(used.size):
                total = (used[x] + of_a * float32(a[x])) + of_b * float32(b[x])
                used[x] = (total + of_c * float32(c[x])) + of_d * float32(d[x])
        for tap in range(fours, rows.shape[1]):
            weight, line = row_weights[y, tap], source[rows[y, tap], left:right]
            if weight > 0:
                for x in range(used.size):
                    used[x] += weight * float32(line[x])
        for group in range(len(starts)):
            at, weight = starts[group], weights[group]
            for x in range(width):
                sums = (reds[x], greens[x], blues[x]) if group else (float32(0), float32(0), float32(0))
                for tap in range(4):
                    sums = add_pixel(sums, blended, at[uint32(4 * x + tap)], weight[uint32(4 * x + tap)])
                reds[x], greens[x], blues[x] = sums
        for colour, values in enumerate((reds, greens, blues)):
            if cells:
                upper, lower, down = wide[colour, nodes[y]], wide[colour, nodes[y] + 1], downs[y]
                for x in range(width):
                    values[x] = (values[x] + flare) * (upper[x] + down * (lower[x] - upper[x])) - flare
        start = first + y * width
        for plane in range(3, -1, -1):
            out = planes[plane, start : start + width]
            of_red, of_green, of_blue, constant = colours[plane]
            for x in range(width):
                out[x] = of_red * reds[x] + of_green * greens[x] + of_blue * blues[x] + constant
            if plane == 3:
                offset, slope, clear = sheet[3], sheet[4], cleared[start : start + width]
                for x in range(clear.size):
                    out[x] = float32(0) if clear[x] else out[x]
                for x in range(width):
                    share[x] = min(max(offset + slope * out[x], float32(0)), float32(1))
            else:
                target = sheet[plane]
                for x in range(width):
                    out[x] += share[x] * (target - out[x])
        _add_dither(planes[0, start : start + width], dither[y % dither.shape[0]])


@compiled
def halve(planes: np.ndarray, fine: np.ndarray, coarse: np.ndarray, dither: np.ndarray) -> None:
    """Fill the first four planes of the tile ``coarse`` from the tile ``fine``."""
    height, width = fine[1], fine[2]
    for plane in range(4):
        source = planes[plane, fine[0] : fine[0] + height * width].reshape(height, width)
        for y in range(coarse[1]):
            upper, lower = source[2 * y], source[min(2 * y + 1, height - 1)]
            out = planes[plane, coarse[0] + y * coarse[2] : coarse[0] + (y + 1) * coarse[2]]
            for x in range(width // 2):
                out[x] = ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1])) * float32(0.25)
            if width % 2:
                out[-1] = (upper[-1] + lower[-1]) * float32(0.5)
            if plane == 0:
                _add_dither(out, dither[y % dither.shape[0]])


@compiled
def gradients(luma: np.ndarray, gaussian: np.ndarray, smooth: np.ndarray, gradient: np.ndarray) -> None:
    """The Gaussian, columns first, and its Sobel magnitude, for one (height, width) tile with the border repeated."""
    height, width = luma.shape
    g0, g1, g2, g3, g4 = gaussian[4], gaussian[3], gaussian[2], gaussian[1], gaussian[0]
    line = np.empty(width + 8, float32)
    inner = line[4:]
    last = height - 1
    for y in range(height):
        a, b, c, d = luma[max(y - 4, 0)], luma[max(y - 3, 0)], luma[max(y - 2, 0)], luma[max(y - 1, 0)]
        i, h, g, f = luma[min(y + 4, last)], luma[min(y + 3, last)], luma[min(y + 2, last)], luma[min(y + 1, last)]
        e, out = luma[y], smooth[y]
        for x in range(width):
            inner[x] = g0 * e[x] + g1 * (d[x] + f[x]) + g2 * (c[x] + g[x]) + g3 * (b[x] + h[x]) + g4 * (a[x] + i[x])
        for x in range(4):
            line[x], line[width + 4 + x] = inner[0], inner[width - 1]
        for x in range(width):
            near = g0 * line[x + 4] + g1 * (line[x + 3] + line[x + 5]) + g2 * (line[x + 2] + line[x + 6])
            out[x] = near + g3 * (line[x + 1] + line[x + 7]) + g4 * (line[x] + line[x + 8])

    sums, steps = np.empty(width + 2, float32), np.empty(width + 2, float32)
    for y in range(height):
        above, here, below, out = smooth[max(y - 1, 0)], smooth[y], smooth[min(y + 1, last)], gradient[y]
        for x in range(width):
            sums[x + 1] = (above[x] + below[x]) + float32(2) * here[x]
            steps[x + 1] = below[x] - above[x]
        sums[0], sums[width + 1], steps[0], steps[width + 1] = sums[1], sums[width], steps[1], steps[width]
        for x in range(width):
            across = sums[x + 2] - sums[x]
            down = (steps[x] + steps[x + 2]) + float32(2) * steps[x + 1]
            out[x] = np.sqrt(across * across + down * down)
