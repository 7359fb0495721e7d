"""Resizing, halving and gradients."""

from typing import Any

import numpy as np
from numpy import float32, int32, uint32

from gpucontour.backends.cpu.compiler import compiled, inlined
from gpucontour.backends.cpu.lanes import (
    FAR_AHEAD,
    LANES,
    evens,
    load,
    load_pairs,
    load_within,
    odds,
    padded,
    prefetch,
    scratch,
    spread,
    sqrt,
    store,
    store_first,
    transpose,
    where,
)
from gpucontour.backends.protocol import Plane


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


@compiled
def _on_grid(start: float, step: float, count: int, size: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """For each target pixel, the grid's node before it, and its share of the way to the next."""
    nodes, shares = np.zeros(padded(count), int32), np.zeros(padded(count), float32)
    for target in range(count):
        place = (start + (float32(target) + float32(0.5)) * step) * (float32(cells) / float32(size)) - float32(0.5)
        place = min(max(place, float32(0)), float32(cells - 1))
        nodes[target] = min(int(place), cells - 2)
        shares[target] = place - float32(nodes[target])
    return nodes, shares


@compiled
def _gains_by_column(gains: np.ndarray, start: float, step: float, width: int, size: int) -> np.ndarray:
    """(3, the grid's rows, padded width)."""
    cells = gains.shape[1]
    nodes, shares = _on_grid(start, step, width, size, cells)
    wide = np.empty((3, cells, padded(width)), float32)
    for row in range(3 * cells):
        for x in range(0, width, LANES):
            near = load_pairs(gains, row * cells, 1, nodes, x)
            far = load_pairs(gains, row * cells, 1, nodes, x + LANES // 2)
            before, after = evens(near, far), odds(near, far)
            store(wide, row * wide.shape[2] + x, before + load(shares, x) * (after - before))
    return wide


@compiled
def _blend_rows(source: np.ndarray, rows: np.ndarray, weights: np.ndarray, left: int, out: np.ndarray) -> None:
    """Each row of ``out``, a multiple of four vectors long, from its taps' ``rows`` of the source from ``left`` on."""
    pitch, ahead = out.shape[1], rows.shape[1] * source.shape[1]
    for y in range(len(rows)):
        for x in range(0, pitch, 4 * LANES):
            a = b = c = d = spread(0)
            for tap in range(rows.shape[1]):
                at, weight = rows[y, tap] * source.shape[1] + left + x, weights[y, tap]
                prefetch(source, at + ahead)
                a += weight * load_within(source, at)
                b += weight * load_within(source, at + LANES)
                c += weight * load_within(source, at + 2 * LANES)
                d += weight * load_within(source, at + 3 * LANES)
            store(out, y * pitch + x, a)
            store(out, y * pitch + x + LANES, b)
            store(out, y * pitch + x + 2 * LANES, c)
            store(out, y * pitch + x + 3 * LANES, d)


@compiled
def _blend_columns(
    blended: np.ndarray, columns: np.ndarray, weights: np.ndarray, left: int, turned: np.ndarray, out: np.ndarray
) -> None:
    """(3, LANES, padded width) from ``LANES`` blended rows. Turned, a column is a vector, and a tap is one product."""
    width, pitch, square = len(columns), out.shape[2], LANES * LANES
    # The first three squares of ``turned`` collect the results.
    done = 0
    for first in range(0, width, LANES):
        last = min(first + LANES, width) - 1
        while left + done < 3 * columns[last, -1] + 3:
            transpose(blended, done, blended.shape[1], turned, 3 * square + done * LANES, LANES)
            done += LANES
        for lane in range(last + 1 - first):
            red = green = blue = spread(0)
            x = uint32(first + lane)
            for tap in range(columns.shape[1]):
                at, weight = 3 * square + (3 * columns[x, tap] - left) * LANES, weights[x, tap]
                red += weight * load(turned, at)
                green += weight * load(turned, at + LANES)
                blue += weight * load(turned, at + 2 * LANES)
            store(turned, lane * LANES, red)
            store(turned, lane * LANES + square, green)
            store(turned, lane * LANES + 2 * square, blue)
        for colour in range(3):
            transpose(turned, colour * square, LANES, out, colour * LANES * pitch + first, pitch)


@inlined
def _gained(values: Any, upper: Any, lower: Any, down: float, flare: float) -> Any:
    return (values + flare) * (upper + down * (lower - upper)) - flare


@inlined
def _mixed(mix: tuple, red: Any, green: Any, blue: Any) -> Any:
    of_red, of_green, of_blue, offset = mix
    return of_red * red + of_green * green + of_blue * blue + offset


@inlined
def _row_of_four(table: np.ndarray, row: int) -> tuple:
    """As a tuple, which stays in registers."""
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3]


@compiled
def resample(
    source: np.ndarray,
    box: np.ndarray,
    gains: np.ndarray,
    flare: float,
    colours: np.ndarray,
    cleared: np.ndarray,
    backdrop: np.ndarray,
    dither: np.ndarray,
    tile: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Fill the first four planes of a level 0 tile from ``source``, (height, 3 * width) uint8.

    ``dither`` is at least as wide as the tile.
    """
    (first, height, width), (box_top, box_left, pixel_height, pixel_width) = tile, box
    rows, row_weights = _triangle(box_top, pixel_height, height, source.shape[0])
    columns, column_weights = _triangle(box_left, pixel_width, width, source.shape[1] // 3)
    left, right = 3 * np.int64(columns[0, 0]), 3 * np.int64(columns[-1, -1]) + 3
    span, pitch, plane = 4 * padded(-((left - right) // 4)), padded(width), planes.shape[1]
    blended, turned = scratch(LANES * span).reshape(LANES, span), scratch(LANES * (3 * LANES + span))
    resized = scratch(3 * LANES * pitch).reshape(3, LANES, pitch)
    cells = gains.shape[1]
    wide = _gains_by_column(gains, box_left, pixel_width, width if cells else 0, source.shape[1] // 3)
    nodes, downs = _on_grid(box_top, pixel_height, height if cells else 0, source.shape[0], cells)
    to_luma, to_red = _row_of_four(colours, 0), _row_of_four(colours, 1)
    to_yellow, to_figure = _row_of_four(colours, 2), _row_of_four(colours, 3)
    back_luma, back_red, back_yellow, fade_offset, fade_slope = backdrop
    for top in range(0, height, LANES):
        _blend_rows(source, rows[top : top + LANES], row_weights[top : top + LANES], left, blended)
        _blend_columns(blended, columns, column_weights, left, turned, resized)
        for y in range(top, min(top + LANES, height)):
            node, down = (np.int64(nodes[y]), downs[y]) if cells else (0, float32(0))
            noise = y % dither.shape[0] * dither.shape[1]
            for x in range(0, width, LANES):
                at, apart = (y - top) * pitch + x, LANES * pitch
                r, g, b = load(resized, at), load(resized, at + apart), load(resized, at + 2 * apart)
                if cells:
                    at, apart = node * pitch + x, cells * pitch
                    r = _gained(r, load(wide, at), load(wide, at + pitch), down, flare)
                    g = _gained(g, load(wide, at + apart), load(wide, at + apart + pitch), down, flare)
                    b = _gained(b, load(wide, at + 2 * apart), load(wide, at + 2 * apart + pitch), down, flare)
                at, figure = first + y * width + x, _mixed(to_figure, r, g, b)
                for index in range(4):
                    prefetch(planes, at + index * plane + FAR_AHEAD)
                if cleared.size:
                    prefetch(cleared, at + FAR_AHEAD)
                    figure = where(load_within(cleared, at) > 0, 0, figure)
                share = min(max(fade_offset + fade_slope * figure, 0), 1)
                luma, red, yellow = _mixed(to_luma, r, g, b), _mixed(to_red, r, g, b), _mixed(to_yellow, r, g, b)
                luma += share * (back_luma - luma)
                store_first(planes, at, luma + load_within(dither, noise + x), width - x)
                store_first(planes, at + plane, red + share * (back_red - red), width - x)
                store_first(planes, at + 2 * plane, yellow + share * (back_yellow - yellow), width - x)
                store_first(planes, at + 3 * plane, figure, width - x)


@compiled
def halve(planes: np.ndarray, fine: np.ndarray, coarse: np.ndarray, dither: np.ndarray) -> None:
    """Fill the first four planes of the tile ``coarse`` from the tile ``fine``."""
    (fine_first, height, width), (coarse_first, coarse_height, coarse_width) = fine, coarse
    flat = planes.reshape(-1)
    for plane in range(4):
        source, target = plane * planes.shape[1] + fine_first, plane * planes.shape[1] + coarse_first
        for y in range(coarse_height):
            upper, lower = source + 2 * y * width, source + min(2 * y + 1, height - 1) * width
            out, noise = target + y * coarse_width, y % dither.shape[0]
            for x in range(0, width // 2, LANES):
                near = load_within(flat, upper + 2 * x) + load_within(flat, lower + 2 * x)
                far = load_within(flat, upper + 2 * x + LANES) + load_within(flat, lower + 2 * x + LANES)
                mean = (evens(near, far) + odds(near, far)) * 0.25
                if plane == 0:
                    mean += load_within(dither, noise * dither.shape[1] + x)
                store_first(flat, out + x, mean, width // 2 - x)
            if width % 2:
                last = (flat[upper + width - 1] + flat[lower + width - 1]) * float32(0.5)
                flat[out + width // 2] = last if plane else last + dither[noise, width // 2]


@inlined
def _blurred(taps: tuple, middle: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """From the middle value and the sums of those at each distance from it."""
    return taps[0] * middle + taps[1] * first + taps[2] * second + taps[3] * third + taps[4] * fourth


@inlined
def _both_rows(planes: np.ndarray, at: int, width: int, up: int, down: int, distance: int) -> Any:
    return load_within(planes, at - min(distance, up) * width) + load_within(planes, at + min(distance, down) * width)


@inlined
def _both_sides(line: np.ndarray, at: int, distance: int) -> Any:
    return load(line, at - distance) + load(line, at + distance)


@compiled
def gradients(planes: np.ndarray, tile: np.ndarray, gaussian: np.ndarray) -> None:
    """The Gaussian, columns first, and its Sobel magnitude, with the border repeated.

    Each pass runs a row behind the one before, so that it never waits for what was only just stored.
    """
    first, height, width = tile
    smooth, gradient = first + Plane.SMOOTH.value * planes.shape[1], first + Plane.GRADIENT.value * planes.shape[1]
    taps, pitch = (gaussian[4], gaussian[3], gaussian[2], gaussian[1], gaussian[0]), padded(width) + 2 * LANES
    # The latest two rows of the first pass, and four of the second.
    lines, rows = scratch(2 * pitch), scratch(4 * pitch)
    for y in range(height + 3):
        if y < height:
            line, below = y % 2 * pitch + LANES, height - 1 - y
            for x in range(0, width, LANES):
                at = first + y * width + x
                near = _both_rows(planes, at, width, y, below, 1), _both_rows(planes, at, width, y, below, 2)
                far = _both_rows(planes, at, width, y, below, 3), _both_rows(planes, at, width, y, below, 4)
                store(lines, line + x, _blurred(taps, load_within(planes, at), *(near + far)))
            store(lines, line - LANES, spread(lines[line]))
            store(lines, line + width, spread(lines[line + width - 1]))
        if 1 <= y <= height:
            line, row = (y - 1) % 2 * pitch + LANES, (y - 1) % 4 * pitch + LANES
            for x in range(0, width, LANES):
                near = _both_sides(lines, line + x, 1), _both_sides(lines, line + x, 2)
                far = _both_sides(lines, line + x, 3), _both_sides(lines, line + x, 4)
                values = _blurred(taps, load(lines, line + x), *(near + far))
                store(rows, row + x, values)
                prefetch(planes, smooth + (y - 1) * width + x + FAR_AHEAD)
                store_first(planes, smooth + (y - 1) * width + x, values, width - x)
            rows[row - 1], rows[row + width] = rows[row], rows[row + width - 1]
        if y >= 3:
            own = y - 3
            above, here, under = max(own - 1, 0) % 4 * pitch, own % 4 * pitch, min(own + 1, height - 1) % 4 * pitch
            for x in range(LANES, width + LANES, LANES):
                top_left, top_right = load(rows, above + x - 1), load(rows, above + x + 1)
                low_left, low_right = load(rows, under + x - 1), load(rows, under + x + 1)
                right = (top_right + low_right) + 2 * load(rows, here + x + 1)
                across = right - ((top_left + low_left) + 2 * load(rows, here + x - 1))
                straight_down = load(rows, under + x) - load(rows, above + x)
                down = ((low_left - top_left) + (low_right - top_right)) + 2 * straight_down
                at = gradient + own * width + x - LANES
                prefetch(planes, at + FAR_AHEAD)
                store_first(planes, at, sqrt(across * across + down * down), width + LANES - x)


@compiled
def fill(
    source: np.ndarray,
    box: np.ndarray,
    gains: np.ndarray,
    flare: float,
    colours: np.ndarray,
    cleared: np.ndarray,
    backdrop: np.ndarray,
    dither: np.ndarray,
    gaussian: np.ndarray,
    tiles: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Every plane of one picture's tiles."""
    resample(source, box, gains, flare, colours, cleared, backdrop, dither, tiles[0], planes)
    for level in range(len(tiles)):
        if level:
            halve(planes, tiles[level - 1], tiles[level], dither)
        if len(gaussian):
            gradients(planes, tiles[level], gaussian)
