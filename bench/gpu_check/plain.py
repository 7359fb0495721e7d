"""Each primitive as plain, batched array code: the yardstick for its kernels. Pictures must be of one size."""

import numpy as np
from numpy import complex64, float32, int32, int64

from bench.gpu_check.plain_things import bare_reach as bare_reach
from bench.gpu_check.plain_things import mark_things as mark_things
from bench.gpu_check.plain_things import probe_views as probe_views
from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Chains, Contours, Plane, Pyramid, Resampling


def _shifted(xp: ArrayModule, planes: DeviceArray, by: int, axis: int) -> DeviceArray:
    size = planes.shape[axis]
    return planes.take(xp.clip(xp.arange(size) + by, 0, size - 1), axis=axis)


def _sobel(xp: ArrayModule, smooth: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    above, below = _shifted(xp, smooth, -1, -2), _shifted(xp, smooth, 1, -2)
    sums, steps = above + below + 2 * smooth, below - above
    across = _shifted(xp, sums, 1, -1) - _shifted(xp, sums, -1, -1)
    return across, _shifted(xp, steps, -1, -1) + _shifted(xp, steps, 1, -1) + 2 * steps


def _triangles(
    xp: ArrayModule, start: np.ndarray, step: np.ndarray, count: int, size: int, widest: float = np.inf
) -> DeviceArray:
    """(pictures, count, size) weights, with those beyond the border added to it."""
    pad = int(np.abs(start).max() + max(count * step.max() - size, 0) + step.max()) + 2
    starts, steps = xp.asarray(start)[:, None, None], xp.asarray(step)[:, None, None]
    centres = starts + (xp.arange(count, dtype=float32)[:, None] + 0.5) * steps - 0.5
    weights = xp.maximum(xp.clip(steps, 1, widest) - xp.abs(xp.arange(-pad, size + pad, dtype=float32) - centres), 0)
    weights /= weights.sum(axis=2, keepdims=True)
    weights[..., pad] += weights[..., :pad].sum(axis=2)
    weights[..., -pad - 1] += weights[..., -pad:].sum(axis=2)
    return weights[..., pad:-pad]


def pyramid(
    xp: ArrayModule,
    pictures: DeviceArray,
    resampling: Resampling,
    tiles: np.ndarray,
    dither: np.ndarray,
    gaussian: np.ndarray,
) -> Pyramid:
    boxes, count = resampling.boxes, len(resampling.sources)
    rgb = pictures[xp.asarray(resampling.sources)].transpose(0, 3, 1, 2).astype(float32)
    down, across = (_triangles(xp, boxes[:, k], boxes[:, k + 2], tiles[0, k + 1], rgb.shape[k + 2]) for k in (0, 1))
    rgb = down[:, None] @ rgb @ across.swapaxes(1, 2)[:, None]
    if cells := resampling.gains.shape[-1]:
        nodes = [(boxes[:, k], boxes[:, k + 2], cells / pictures.shape[k + 1]) for k in (0, 1)]
        down, across = (
            _triangles(xp, at * zoom, step * zoom, tiles[0, k + 1], cells, 1)
            for k, (at, step, zoom) in enumerate(nodes)
        )
        gains = down[:, None] @ xp.asarray(resampling.gains) @ across.swapaxes(1, 2)[:, None]
        rgb = (rgb + resampling.flare) * gains - resampling.flare
    mix, sheets = xp.asarray(resampling.colours), xp.asarray(resampling.backdrops)[..., None]
    colours = mix[..., :3] @ rgb.reshape(count, 3, -1) + mix[..., 3:]
    if len(resampling.cleared):
        colours[:, 3] *= ~xp.asarray(resampling.cleared).reshape(count, -1)[:, : colours.shape[2]]
    colours[:, :3] += xp.clip(sheets[:, 3:4] + sheets[:, 4:] * colours[:, 3:], 0, 1) * (sheets[:, :3] - colours[:, :3])
    colours = colours.reshape(count, 4, *rgb.shape[2:])
    levels: list[DeviceArray] = []
    for _, height, width in tiles[: len(tiles) // count]:
        if levels:
            colours = (colours + _shifted(xp, colours, 1, 2))[:, :, ::2]
            colours = (colours + _shifted(xp, colours, 1, 3))[..., ::2] / 4
        colours[:, 0] += xp.asarray(dither)[xp.arange(height)[:, None] % len(dither), xp.arange(width) % len(dither)]
        smooth = colours[:, :1]
        for axis in (2, 3) if len(gaussian) else ():
            smooth = sum(tap * _shifted(xp, smooth, k - 4, axis) for k, tap in enumerate(gaussian.tolist()))
        planes = xp.concatenate([colours, smooth, xp.hypot(*_sobel(xp, smooth))], axis=1) if len(gaussian) else colours
        levels.append(planes.reshape(*planes.shape[:2], -1))
    return Pyramid(xp.concatenate(levels, axis=2).swapaxes(0, 1).reshape(planes.shape[1], -1), tiles, len(levels))


def _level(pyramid: Pyramid, plane: Plane, level: int) -> DeviceArray:
    first, height, width = pyramid.tiles[level].tolist()
    by_picture = pyramid.planes[int(plane)].reshape(len(pyramid.tiles) // pyramid.levels, -1)
    return by_picture[:, first : first + height * width].reshape(-1, height, width)


def edges(xp: ArrayModule, pyramid: Pyramid, thresholds: DeviceArray, min_alignment: float) -> Chains:
    slopes, strong = [], []
    for level in range(pyramid.levels):
        across, down = _sobel(xp, _level(pyramid, Plane.SMOOTH, level))
        passing = _level(pyramid, Plane.GRADIENT, level) >= thresholds[level :: pyramid.levels, None, None]
        passing[:, 0] = passing[:, -1] = passing[..., 0] = passing[..., -1] = False
        slopes.append((across + 1j * down).reshape(len(down), -1))
        strong.append(passing.reshape(len(down), -1))
    pixel, gradient = xp.flatnonzero(xp.concatenate(strong, axis=1)), pyramid.planes[int(Plane.GRADIENT)]
    first, _, widths = xp.asarray(pyramid.tiles.T.copy())
    tile = xp.searchsorted(first, pixel, side="right") - 1
    slope, peak, width = xp.concatenate(slopes, axis=1).ravel()[pixel], gradient[pixel], widths[tile]
    step = slope / xp.maximum(xp.abs(slope.real), xp.abs(slope.imag))
    share, beside, under = xp.abs(step.real * step.imag), xp.where(step.real > 0, 1, -1), xp.where(step.imag > 0, 1, -1)
    corner, side = under * width + beside, xp.where(xp.abs(step.imag) > xp.abs(step.real), under * width, beside)
    ahead, behind = (gradient[pixel + k * corner] * share + gradient[pixel + k * side] * (1 - share) for k in (1, -1))
    shift = step * (ahead - behind) / (2 * xp.maximum(2 * peak - ahead - behind, 1e-12))
    position = ((pixel - first[tile]) % width + 1j * ((pixel - first[tile]) // width) + shift).astype(complex64)
    kept = xp.flatnonzero((peak >= ahead) & (peak >= behind))
    pixel, position, tangent, width = pixel[kept], position[kept], (1j * slope / peak)[kept], width[kept]

    points, number = xp.arange(len(kept)), xp.full(len(gradient), -1)
    number[pixel] = points
    other = xp.stack([number[pixel + y * width + x] for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])
    gap, aligned = position[other] - position, (other >= 0) & ((tangent[other] * tangent.conj()).real > min_alignment)
    along = (gap * (tangent + tangent[other]).conj()).real
    forward, backward = (
        xp.where(usable.any(axis=0), other[xp.where(usable, xp.abs(gap), 9).argmin(axis=0), points], -1)
        for usable in (aligned & (along > 0), aligned & (along <= 0))
    )
    follower = xp.where(backward[forward] == points, forward, -1)
    return Chains(position, peak[kept], tile[kept].astype(int32), follower.astype(int32))


def isolines(xp: ArrayModule, pyramid: Pyramid, height: float) -> Chains:
    figure = _level(pyramid, Plane.FIGURE, 0)
    other, inside = xp.stack([_shifted(xp, figure, 1, 2), _shifted(xp, figure, 1, 1)], axis=3), figure > height
    crossed = (other > height) != inside[..., None]
    picture, y, x, down = found = xp.nonzero(crossed)
    step = other[found] - figure[picture, y, x]
    position = x + 1j * y + xp.where(down > 0, 1j, 1) * ((height - figure[picture, y, x]) / step)
    number = xp.full(crossed.shape, -1, int32)
    number[found] = xp.arange(len(x), dtype=int32)
    sides = xp.stack([number[:, :-1, :-1, 0], number[:, :-1, 1:, 1], number[:, 1:, :-1, 0], number[:, :-1, :-1, 1]])
    corners = xp.stack([inside[:, :-1, :-1], inside[:, :-1, 1:], inside[:, 1:, 1:], inside[:, 1:, :-1]])
    side, *cell = entered = xp.nonzero(corners & (sides >= 0))
    first, second, third = (sides[((side + k) % 4, *cell)] for k in (1, 2, 3))
    follower = xp.full(len(x), -1, int32)
    follower[sides[entered]] = xp.where(first >= 0, first, xp.where(second >= 0, second, third))
    return Chains(position.astype(complex64), xp.abs(step), (picture * pyramid.levels).astype(int32), follower)


def trace(xp: ArrayModule, chains: Chains, min_length: float, min_peaks: DeviceArray) -> Contours:
    """Pointer doubling, with as many rounds as a chain of 65,536 points needs. Lengths are in fixed point."""
    points, rounds, unit = xp.arange(len(chains.follower)), range(16), 1 << 20
    leader, linked = points.copy(), xp.flatnonzero(chains.follower >= 0)
    leader[chains.follower[linked]] = linked
    back, lowest = leader, points
    for _ in rounds:
        back, lowest = back[back], xp.minimum(lowest, lowest[back])
    closed = leader[back] != back
    root = xp.where(closed, lowest, back)
    back, rank = xp.where(root == points, points, leader), (root != points).astype(int64)
    peak = chains.contrast
    for _ in rounds:
        back, rank, peak = back[back], rank + rank[back], xp.maximum(peak, peak[back])
    path = xp.argsort(root * len(points) + rank)
    ahead = xp.where(chains.follower >= 0, chains.follower, points)[path]
    steps = (xp.abs(chains.position[ahead] - chains.position[path]) * unit).astype(int64)
    walked, last = xp.cumsum(steps), xp.flatnonzero((ahead == path) | (ahead == root[path]))
    head = root[path[last]]
    begin = (walked - steps)[last - rank[path[last]]]
    length = walked[last] - begin
    kept = xp.flatnonzero((length >= min_length * unit) & (peak[path[last]] >= min_peaks[chains.tile[head]]))
    head, begin, length, last = head[kept], begin[kept], length[kept], last[kept]
    even = (length + unit // 2) // unit
    offsets = xp.concatenate([xp.zeros(1, int64), xp.cumsum(even + ~closed[head])])
    index = xp.arange(int(offsets[-1]))
    owner = xp.searchsorted(offsets, index, side="right") - 1
    distance = begin[owner] + (index - offsets[owner]) * length[owner] // even[owner]
    at = xp.minimum(xp.searchsorted(walked, distance, side="right"), last[owner])
    share = (1 - (walked[at] - distance) / xp.maximum(steps[at], 1)).astype(float32)
    position, contrast = (
        v[path[at]] + share * (v[ahead[at]] - v[path[at]]) for v in (chains.position, chains.contrast)
    )
    return Contours(position, contrast, owner.astype(int32), offsets.astype(int32), closed[head], chains.tile[head])


def amplitudes(
    xp: ArrayModule, lines: Contours, half_windows: np.ndarray, probes: np.ndarray
) -> tuple[DeviceArray, DeviceArray]:
    first, count = lines.offsets[lines.contour], xp.diff(lines.offsets)[lines.contour]
    index, half = xp.arange(len(first), dtype=int32) - first, xp.asarray(half_windows)[:, None]
    start, end = (lines.position[first + (index + sign * half) % count] for sign in (-1, 1))
    probed = lines.position[first + (index + xp.asarray(probes.T)[..., None]) % count]
    aside = ((probed - start) * (end - start).conj()).imag / xp.maximum(xp.abs(end - start), 1e-6)
    fits = xp.where(lines.closed[lines.contour], count > 4 * half, (index >= half) & (index + half < count))
    left, right = (xp.where(fits, xp.maximum(side, 0), -1) for side in (-aside.min(axis=0), aside.max(axis=0)))
    return left, right


def walk(xp: ArrayModule, lines: Contours, point: DeviceArray, stride: DeviceArray, offsets: np.ndarray) -> DeviceArray:
    owner = lines.contour[point]
    first, count = lines.offsets[owner], xp.diff(lines.offsets)[owner]
    place = point - first + xp.floor(stride * xp.asarray(offsets)[:, None] + 0.5).astype(int32)
    return first + xp.where(lines.closed[owner], place % count, xp.minimum(xp.maximum(place, 0), count - 1))


def chords(xp: ArrayModule, lines: Contours, point: DeviceArray, half_windows: np.ndarray, out: DeviceArray) -> None:
    halves, stride = half_windows.astype(float32), xp.ones(len(point), float32)
    behind, ahead = (lines.position[walk(xp, lines, point, stride, way * halves)] for way in (-1, 1))
    out[0], out[1] = ((lines.position[point] - behind).conj() * (ahead - behind)).imag, xp.abs(ahead - behind)


def sample(
    xp: ArrayModule,
    pyramid: Pyramid,
    tile: DeviceArray,
    origin: DeviceArray,
    step: DeviceArray,
    offsets: np.ndarray,
    planes: np.ndarray,
) -> DeviceArray:
    first, height, width = xp.asarray(pyramid.tiles.astype(int32))[tile].T
    place, plane = origin + step * xp.asarray(offsets)[:, None], xp.asarray(planes)[:, None]
    x = xp.minimum(xp.maximum(place.real, 0), (width - 1).astype(float32))
    y = xp.minimum(xp.maximum(place.imag, 0), (height - 1).astype(float32))
    left, top, across, down = x.astype(int32), y.astype(int32), x % 1, y % 1
    right, bottom = xp.minimum(left + 1, width - 1), xp.minimum(top + 1, height - 1)
    upper, lower = (
        pyramid.planes[plane, start + left] * (1 - across) + pyramid.planes[plane, start + right] * across
        for start in (first + top * width, first + bottom * width)
    )
    return upper + down * (lower - upper)


def sample_moments(
    xp: ArrayModule,
    pyramid: Pyramid,
    tile: DeviceArray,
    origin: DeviceArray,
    step: DeviceArray,
    offsets: np.ndarray,
    planes: np.ndarray,
) -> DeviceArray:
    places = (xp.broadcast_to(own, origin.shape).ravel() for own in (tile, origin, step))
    values = sample(xp, pyramid, *places, np.tile(offsets.ravel(), len(planes)), planes.repeat(offsets.size))
    values = values.reshape(len(planes), len(offsets), offsets.shape[1] * len(origin), len(tile))
    return xp.stack([values.mean(axis=2), values.std(axis=2)])


def partners(
    xp: ArrayModule, middle: DeviceArray, length: DeviceArray, group: DeviceArray, count: int, mismatch: float
) -> DeviceArray:
    gap, excess = middle[:, None] - middle[..., None], length[:, None] - length[..., None]
    distance = (xp.square(gap.real) + xp.square(gap.imag) + mismatch * xp.square(excess)) / length[:, None]
    usable = (group[:, None] == group[..., None]) & (group[..., None] >= 0) & ~xp.eye(group.shape[1], dtype=bool)
    nearest = xp.argsort(xp.where(usable, distance, np.inf), axis=2, kind="stable")[..., :count]
    return xp.where(xp.take_along_axis(usable, nearest, axis=2), nearest, -1).astype(int32)


def word_sums(
    xp: ArrayModule,
    values: DeviceArray,
    rows: np.ndarray,
    share: DeviceArray,
    slopes: np.ndarray,
    offsets: np.ndarray,
    lowest: float,
) -> DeviceArray:
    values = values.take(xp.asarray(rows), axis=0).swapaxes(0, 1)
    odds = xp.asarray(slopes) @ values + xp.asarray(offsets)[:, None]
    parts = xp.exp(xp.maximum(odds - odds.max(axis=1, keepdims=True), lowest))
    parts *= share[:, None] / parts.sum(axis=1, keepdims=True)
    return xp.concatenate([parts @ values.swapaxes(1, 2), parts.sum(axis=2, keepdims=True)], axis=2)
