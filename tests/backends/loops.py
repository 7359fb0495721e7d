"""Each primitive as a slow, obvious loop in double precision. They are the definition that both backends must meet."""

import itertools
import math

import numpy as np
from scipy import ndimage

from gpucontour.backends.protocol import Limit, Plane


def at(plane, y, x):
    return plane[min(max(y, 0), plane.shape[0] - 1), min(max(x, 0), plane.shape[1] - 1)].astype(float)


def each_pixel(shape, value):
    return np.array([[value(y, x) for x in range(shape[1])] for y in range(shape[0])])


def _triangle(start, step, target):
    centre, radius = start + (target + 0.5) * step - 0.5, max(step, 1)
    near = range(math.floor(centre - radius), math.ceil(centre + radius) + 1)
    weights = {index: max(radius - abs(index - centre), 0) for index in near}
    return [(index, weight / sum(weights.values())) for index, weight in weights.items()]


def sobel(smooth, y, x):
    across = sum(w * (at(smooth, y + k, x + 1) - at(smooth, y + k, x - 1)) for k, w in ((-1, 1), (0, 2), (1, 1)))
    down = sum(w * (at(smooth, y + 1, x + k) - at(smooth, y - 1, x + k)) for k, w in ((-1, 1), (0, 2), (1, 1)))
    return complex(across, down)


def _finished(colours, dither, gaussian):
    shape = colours.shape[:2]
    colours[..., 0] += each_pixel(shape, lambda y, x: dither[y % len(dither), x % len(dither)])
    tall = each_pixel(shape, lambda y, x: sum(g * at(colours, y + k - 4, x)[0] for k, g in enumerate(gaussian)))
    smooth = each_pixel(shape, lambda y, x: sum(g * at(tall, y, x + k - 4) for k, g in enumerate(gaussian)))
    return np.dstack([colours, smooth, each_pixel(shape, lambda y, x: abs(sobel(smooth, y, x)))])


def levels_of(picture, box, gains, cleared, colours, sheet, shapes, flare, dither, gaussian):
    """(height, width, planes) for each level of one picture."""

    def gain(y, x):
        cells = gains.shape[-1]
        places = (
            (box[axis] + (own + 0.5) * box[axis + 2]) * cells / picture.shape[axis] for axis, own in enumerate((y, x))
        )
        taps = itertools.product(*(_triangle(place - 0.5, 1, 0) for place in places))
        return sum(down * across * at(gains.transpose(1, 2, 0), row, column) for (row, down), (column, across) in taps)

    def resized(y, x):
        taps = itertools.product(_triangle(box[0], box[2], y), _triangle(box[1], box[3], x))
        rgb = sum(down * across * at(picture, row, column) for (row, down), (column, across) in taps)
        values = colours @ [*((rgb + flare) * gain(y, x) - flare if gains.size else rgb), 1]
        values[3] *= not (cleared.size and cleared[y * shapes[0][1] + x])
        values[:3] += np.clip(sheet[3] + sheet[4] * values[3], 0, 1) * (sheet[:3] - values[:3])
        return values

    def halved(y, x):
        return sum(at(levels[-1], 2 * y + dy, 2 * x + dx)[:4] for dy in (0, 1) for dx in (0, 1)) / 4

    levels = []
    for shape in shapes:
        levels.append(_finished(each_pixel(shape, halved if levels else resized), dither, gaussian))
    return levels


def departures(view, rule, steps, sign):
    """Contrast, colour, amount and ridge for each pixel of one view's (planes, side, side)."""
    side, signed = view.shape[1], sign * view[0].astype(float)

    def departure(y, x):
        darkening, red, yellow = view[:3, y, x].astype(float)
        colour = max(yellow + rule.red_weight * abs(red), -red) - rule.shadow_tint * abs(darkening)
        ridge = 0
        if steps <= min(y, x) and max(y, x) < side - steps:
            pairs = signed[y, [x - steps, x + steps]], signed[[y - steps, y + steps], x]
            ridge = max(signed[y, x] - max(*pair, 0) for pair in pairs)
        return abs(darkening), colour, max(abs(darkening), rule.colour_weight * colour), ridge

    return np.moveaxis(each_pixel((side, side), departure), 2, 0)


def bare_reach(amount, limit, toward):
    inner = itertools.product(range(1, len(amount) - 1), repeat=2)
    bare = [(x, y) for y, x in inner if (amount[y - 1 : y + 2, x - 1 : x + 2] < limit).all()]
    return [max((np.dot(place, direction) for place in bare), default=-np.inf) for direction in toward.T]


def mark_things(view, rule, steps, limit, hulls, directions):
    """One view's FIGURE and regions."""
    contrast, colour, amount, ridge = departures(view, rule, steps, limit[Limit.SIGN])
    outer, inner = (
        each_pixel(amount.shape, lambda y, x, hull=hull: all([x, y] @ directions <= hull)) for hull in hulls
    )
    greenish = (view[1] < rule.greenish) & (view[2] > 0) & ~inner
    on_rim = greenish[[0, -1]].sum() + greenish[:, [0, -1]].sum()
    counts = inner | (outer & (colour > rule.least_colour)) | (greenish & (on_rim < rule.green_rim * len(amount)))
    counts, tinted = np.pad(counts[1:-1, 1:-1], 1), colour > limit[Limit.TINT]
    figure = counts * np.clip(ridge / np.where(tinted, rule.least_departure, limit[Limit.RIDGE]), 0, rule.highest_ridge)
    regions, count = ndimage.label(
        counts & ((amount > limit[Limit.FLOOR]) | (tinted & (amount > rule.least_departure)))
    )
    label = np.zeros_like(regions)
    for own in (regions == number + 1 for number in range(count)):
        label[own] = 1 + own.argmax()
        own_amount, own_colour = (
            rule.own_share * np.trunc(amount * values)[own].sum() / np.trunc(amount)[own].sum()
            for values in (amount, colour)
        )
        height = contrast / max(min(own_amount, limit[Limit.MOST_CONTRAST]), limit[Limit.LEAST_CONTRAST])
        height += np.maximum(colour, 0) / max(own_colour - rule.least_colour, limit[Limit.LEAST_COLOUR])
        figure[own] = np.maximum(figure, height)[own]
    return figure, label


def tile_of(pyramid, index, plane):
    first, height, width = pyramid.tiles[index]
    return pyramid.planes[plane, first : first + height * width].reshape(height, width)


def bilinear(plane, place):
    x, y = np.clip(place.real, 0, plane.shape[1] - 1), np.clip(place.imag, 0, plane.shape[0] - 1)
    corners = itertools.product((int(y), int(y) + 1), (int(x), int(x) + 1))
    return sum((1 - abs(y - row)) * (1 - abs(x - column)) * at(plane, row, column) for row, column in corners)


def _dot(first, second):
    return (first * second.conjugate()).real


def edges(pyramid, thresholds, min_alignment):
    """Rows of position, contrast, tile and follower."""
    points = {}
    for tile, (_, height, width) in enumerate(pyramid.tiles):
        smooth, gradient = tile_of(pyramid, tile, Plane.SMOOTH), tile_of(pyramid, tile, Plane.GRADIENT)
        for y, x in itertools.product(range(1, height - 1), range(1, width - 1)):
            if (peak := float(gradient[y, x])) < thresholds[tile]:
                continue
            slope, place = sobel(smooth, y, x), complex(x, y)
            step = slope / max(abs(slope.real), abs(slope.imag))
            ahead, behind = bilinear(gradient, place + step), bilinear(gradient, place - step)
            if peak >= max(ahead, behind):
                top = place + step * (ahead - behind) / (2 * (2 * peak - ahead - behind))
                points[tile, y, x] = top, 1j * slope / abs(slope), peak

    def choice(key, direction):
        (tile, y, x), (place, tangent, _), found = key, points[key], []
        for other in itertools.product([tile], (y - 1, y, y + 1), (x - 1, x, x + 1)):
            if other != key and other in points and _dot(tangent, points[other][1]) > min_alignment:
                gap = points[other][0] - place
                found += [(abs(gap), other)] * (direction * _dot(gap, tangent + points[other][1]) > 0)
        return min(found)[1] if found else None

    number = {key: index for index, key in enumerate(points)}
    follower = {key: number[ahead] for key in points if (ahead := choice(key, 1)) and choice(ahead, -1) == key}
    return [(place, peak, key[0], follower.get(key, -1)) for key, (place, _, peak) in points.items()]


def isolines(pyramid, level):
    """Rows of position, contrast, tile and follower."""
    rows = []
    for tile in range(0, len(pyramid.tiles), pyramid.levels):
        figure, number = tile_of(pyramid, tile, Plane.FIGURE).astype(float), {}
        height, width = figure.shape
        for y, x, (dy, dx) in itertools.product(range(height), range(width), ((0, 1), (1, 0))):
            here, there = figure[y, x], at(figure, y + dy, x + dx)
            if (here > level) != (there > level):
                number[frozenset([(y, x), (y + dy, x + dx)])] = len(rows)
                place = complex(x, y) + complex(dx, dy) * (level - here) / (there - here)
                rows.append([place, abs(there - here), tile, -1])
        for y, x in itertools.product(range(height - 1), range(width - 1)):
            clockwise = [(y, x), (y, x + 1), (y + 1, x + 1), (y + 1, x)]
            sides = [side for side in itertools.pairwise(clockwise + clockwise[:1]) if frozenset(side) in number]
            # A line cuts off the corners outside the figure, from where they begin to where they end.
            for side, following in itertools.pairwise(sides + sides[:1]):
                if figure[side[0]] > level:
                    rows[number[frozenset(side)]][3] = number[frozenset(following)]
    return rows


def trace(chains, min_length, min_peaks):
    """Rows of positions, contrasts, whether it is closed, and tile."""
    follower, rows = chains.follower.tolist(), []
    followed, seen = set(follower), set()
    for head in sorted(range(len(follower)), key=lambda point: point in followed):
        if head in seen:
            continue
        path = [head]
        while follower[path[-1]] >= 0 and (len(path) == 1 or path[-1] != head):
            path.append(follower[path[-1]])
        seen.update(path)
        position, contrast, tile = chains.position[path].astype(complex), chains.contrast[path], chains.tile[head]
        walked, closed = np.cumsum([0, *abs(np.diff(position))]), head in followed
        if walked[-1] >= min_length and contrast.max() >= min_peaks[tile]:
            stations = np.linspace(0, walked[-1], round(walked[-1]) + 1)[: -1 if closed else None]
            rows.append(
                (head, np.interp(stations, walked, position), np.interp(stations, walked, contrast), closed, tile)
            )
    return [row[1:] for row in sorted(rows, key=lambda row: row[0])]


def amplitudes(lines, half_windows, probes):
    left, right = np.full((2, len(half_windows), len(lines.position)), -1.0)
    for (first, end), closed in zip(itertools.pairwise(lines.offsets), lines.closed, strict=True):
        line, count = lines.position[first:end].astype(complex), end - first
        for (window, half), index in itertools.product(enumerate(half_windows), range(count)):
            if 2 * half < count / 2 if closed else half <= index < count - half:
                start, stop = line[(index - half) % count], line[(index + half) % count]
                # Rows run down the screen, so a positive imaginary part is to the right.
                aside = ((line[(index + probes[window]) % count] - start) / (stop - start)).imag * abs(stop - start)
                left[window, first + index], right[window, first + index] = max(0, *-aside), max(0, *aside)
    return left, right


def walk(lines, point, stride, offset):
    contour = lines.contour[point]
    first, end = lines.offsets[contour : contour + 2]
    reached = point + math.floor(float(stride) * float(offset) + 0.5)
    return first + (reached - first) % (end - first) if lines.closed[contour] else min(max(reached, first), end - 1)


def partners(middle, length, group, count, mismatch):
    """For one picture."""
    rows = []
    for own in range(len(middle)):
        others = [other for other in range(len(middle)) if other != own and group[other] == group[own] >= 0]
        gaps = (middle - middle[own]).astype(complex)
        distance = (gaps.real**2 + gaps.imag**2 + mismatch * (length - length[own]) ** 2) / length
        rows.append((sorted(others, key=distance.__getitem__) + [-1] * count)[:count])
    return rows


def word_sums(values, share, slopes, offsets, lowest):
    """For one picture."""
    sums = np.zeros((len(slopes), len(values) + 1))
    for descriptor, own in zip(values.T.astype(float), share, strict=True):
        odds = slopes @ descriptor + offsets
        likelihoods = np.exp(np.maximum(odds - odds.max(), lowest))
        sums += np.outer(own * likelihoods / likelihoods.sum(), [*descriptor, 1])
    return sums
