"""The finder's passes over the pixels of views. ``planes`` is (4, pixels), and holds the views end to end."""

# Numba unifies the types of numbers that mypy keeps apart.
# mypy: disable-error-code="assignment"

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint64

from gpucontour.backends.cpu.compiler import compiled, inlined
from gpucontour.backends.cpu.lanes import (
    LANES,
    X,
    Y,
    bits,
    first_lanes,
    highest_bit,
    in_order,
    load,
    load_within,
    lowest_bit,
    padded,
    scratch,
    spread,
    store,
    store_first,
    where,
)
from gpucontour.backends.cpu.runs import empty_mask, runs_of, set_lanes
from gpucontour.backends.protocol import Limit, Plane, Probed, ThingRule

# A region's amounts, and its amounts and colours weighted by them.
_REGION_SUMS = np.dtype([(name, int64) for name in ("weight", "by_amount", "by_colour")])
# A view's planes, as plain numbers. It has its darkening in the place of luma.
_DARKENING, _RED, _YELLOW, _FIGURE = map(int, (Plane.LUMA, Plane.RED, Plane.YELLOW, Plane.FIGURE))


@inlined
def _departure(darkening: Any, red: Any, yellow: Any, rule: ThingRule) -> tuple[Any, Any, Any]:
    """Contrast, colour and amount, of one pixel or a vector."""
    contrast = abs(darkening)
    colour = max(yellow + rule.red_weight * abs(red), float32(0) - red) - rule.shadow_tint * contrast
    return contrast, colour, max(contrast, rule.colour_weight * colour)


@inlined
def _departures_from(planes: np.ndarray, at: int, rule: ThingRule) -> tuple[Any, Any, Any]:
    apart = planes.shape[1]
    return _departure(load(planes, at), load(planes, at + _RED * apart), load(planes, at + _YELLOW * apart), rule)


@inlined
def _ridge(own: Any, left: Any, right: Any, above: Any, below: Any, sign: float) -> Any:
    in_row, in_column = max(sign * left, sign * right), max(sign * above, sign * below)
    return sign * own - max(min(in_row, in_column), float32(0))


@compiled
def probe(
    planes: np.ndarray, side: int, rule: ThingRule, steps: int, signs: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """Fill ``out``."""
    darkening, red, yellow = planes[_DARKENING], planes[_RED], planes[_YELLOW]
    for index, place in enumerate(places):
        y, x = divmod(place, side)
        inner = steps <= min(x, y) and max(x, y) < side - steps
        across, down = steps * inner, steps * side * inner
        for view in range(len(signs)):
            at = view * side * side + place
            _, colour, amount = _departure(darkening[at], red[at], yellow[at], rule)
            out[Probed.AMOUNT.value, view, index], out[Probed.COLOUR.value, view, index] = amount, colour
            around = darkening[at - across], darkening[at + across], darkening[at - down], darkening[at + down]
            out[Probed.RIDGE.value, view, index] = _ridge(darkening[at], *around, signs[view]) if inner else 0


@compiled
def _ends_of_blocks(bare: np.ndarray, y: int) -> tuple[int, int]:
    """The first and last column of row ``y`` in the middle of 3 x 3 bits, or -1."""
    first = last = -1
    behind, here = uint64(0), bare[y - 1, 0] & bare[y, 0] & bare[y + 1, 0]
    for word in range(bare.shape[1]):
        more = word + 1 < bare.shape[1]
        ahead = bare[y - 1, word + 1] & bare[y, word + 1] & bare[y + 1, word + 1] if more else uint64(0)
        blocks = here & (here << uint64(1) | behind >> uint64(63)) & (here >> uint64(1) | ahead << uint64(63))
        if blocks:
            first = first if first >= 0 else 64 * word + int64(lowest_bit(blocks))
            last = 64 * word + int64(highest_bit(blocks))
        behind, here = here, ahead
    return first, last


@compiled
def bare_reach(
    planes: np.ndarray, side: int, rule: ThingRule, limits: np.ndarray, toward: np.ndarray, out: np.ndarray
) -> None:
    """Fill ``out``."""
    directions = toward.shape[1]
    for view in range(len(limits)):
        bare, reach = empty_mask(side, side), np.full(padded(directions), -np.inf, float32)
        for y in range(side):
            for x in range(0, side, LANES):
                _, _, amount = _departures_from(planes, (view * side + y) * side + x, rule)
                set_lanes(bare, y, x, bits(limits[view] > amount) & first_lanes(side - x))
        for y in range(1, side - 1):
            first, last = _ends_of_blocks(bare, y)
            for at in range(0, directions if first >= 0 else 0, LANES):
                across, down = load_within(toward, at), load_within(toward, directions + at)
                store(reach, at, max(load(reach, at), max(first * across, last * across) + y * down))
        out[view] = reach[:directions]


@compiled
def _spans(reach: np.ndarray, directions: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each row enters and leaves a hull."""
    firsts, lasts = scratch(padded(side)), scratch(padded(side))
    for y in range(0, side, LANES):
        leftward = rightward = spread(np.inf)
        for at in range(len(reach)):
            across, down = directions[X, at], directions[Y, at]
            room = (reach[at] - down * (y + in_order())) / max(abs(across), float32(1e-6))
            if across > -1e-6:
                rightward = min(rightward, room)
            else:
                leftward = min(leftward, room)
        store(firsts, y, 0 - leftward)
        store(lasts, y, rightward)
    return firsts, lasts


@inlined
def _between(spans: tuple[np.ndarray, np.ndarray], y: int, columns: Any) -> Any:
    firsts, lasts = spans
    return (columns >= firsts[y]) & (lasts[y] >= columns)


@inlined
def _greenish(planes: np.ndarray, at: int, rule: ThingRule) -> Any:
    red, yellow = load(planes, at + _RED * planes.shape[1]), load(planes, at + _YELLOW * planes.shape[1])
    return (rule.greenish > red) & (yellow > 0)


@compiled
def _green_on_rim(planes: np.ndarray, first: int, side: int, rule: ThingRule, within: tuple) -> int:
    red, yellow, count = planes[_RED], planes[_YELLOW], 0
    firsts, lasts = within
    for along in range(side):
        for y, x in ((0, along), (side - 1, along), (along, 0), (along, side - 1)):
            at = first + y * side + x
            count += (red[at] < rule.greenish) & (yellow[at] > 0) & ((x < firsts[y]) | (x > lasts[y]))
    return count


@compiled
def _ridges_and_mask(
    planes: np.ndarray,
    first: int,
    side: int,
    rule: ThingRule,
    steps: int,
    limit: np.ndarray,
    sheet: tuple,
    within: tuple,
) -> np.ndarray:
    """Put one view's ridges in FIGURE, and return the mask of what departs."""
    mask, figure = empty_mask(side, side), first + _FIGURE * planes.shape[1]
    beyond = spread(rule.green_rim * side) > _green_on_rim(planes, first, side, rule, within)
    floor, least_tint, sign = limit[Limit.FLOOR], limit[Limit.TINT], limit[Limit.SIGN]
    if_tinted, if_not = float32(1) / rule.least_departure, float32(1) / limit[Limit.RIDGE]
    for y in range(side):
        for x in range(0, side, LANES):
            at, columns = y * side + x, x + in_order()
            _, colour, amount = _departures_from(planes, first + at, rule)
            counted = _between(within, y, columns) | (_between(sheet, y, columns) & (colour > rule.least_colour))
            counted = counted | (_greenish(planes, first + at, rule) & beyond)
            counted = counted & (columns > 0) & ((side - 1) * (0 < y < side - 1) > columns)
            tinted = colour > least_tint
            set_lanes(mask, y, x, bits(counted & ((amount > floor) | (tinted & (amount > rule.least_departure)))))
            height = spread(0)
            if steps <= y < side - steps:
                left, right = load(planes, first + at - steps), load(planes, first + at + steps)
                above, below = load(planes, first + at - steps * side), load(planes, first + at + steps * side)
                ridge = _ridge(load(planes, first + at), left, right, above, below, sign)
                ridge = min(max(ridge * where(tinted, if_tinted, if_not), 0), rule.highest_ridge)
                height = where(counted & (columns >= steps) & (side - steps > columns), ridge, 0)
            store_first(planes, figure + at, height, side - x)
    return mask


@compiled
def mark(
    planes: np.ndarray,
    rule: ThingRule,
    steps: int,
    limits: np.ndarray,
    hulls: np.ndarray,
    directions: np.ndarray,
    label: np.ndarray,
) -> None:
    """Fill FIGURE, and ``label``, which holds zeros."""
    side, figure = label.shape[1], _FIGURE * planes.shape[1]
    outer_hulls, inner_hulls = hulls
    for view in range(len(label)):
        first, limit = view * side * side, limits[:, view]
        sheet, within = _spans(outer_hulls[view], directions, side), _spans(inner_hulls[view], directions, side)
        runs = runs_of(_ridges_and_mask(planes, first, side, rule, steps, limit, sheet, within))

        sums, numbers = np.zeros(runs.regions, _REGION_SUMS), np.zeros(runs.regions, int32)
        for run, region in enumerate(runs.region):
            start = first + runs.row[run] * side + runs.start[run]
            numbers[region] = numbers[region] or start + 1
            weight = by_amount = by_colour = 0
            for at in range(uint64(start), uint64(start + runs.end[run] - runs.start[run])):
                _, colour, amount = _departure(planes[_DARKENING, at], planes[_RED, at], planes[_YELLOW, at], rule)
                weight += int32(amount)
                by_amount += int32(amount * amount)
                by_colour += int32(amount * colour)
            sums[region].weight += weight
            sums[region].by_amount += by_amount
            sums[region].by_colour += by_colour

        for run, region in enumerate(runs.region):
            y, start, end = runs.row[run], runs.start[run], runs.end[run]
            label[view, y, start:end] = numbers[region]
            weight = float32(max(sums[region].weight, 1))
            own_amount = rule.own_share * float32(sums[region].by_amount) / weight
            own_colour = rule.own_share * float32(sums[region].by_colour) / weight
            per_contrast = float32(1) / max(min(own_amount, limit[Limit.MOST_CONTRAST]), limit[Limit.LEAST_CONTRAST])
            per_colour = float32(1) / max(own_colour - rule.least_colour, limit[Limit.LEAST_COLOUR])
            for x in range(start, end, LANES):
                at = first + y * side + x
                contrast, colour, _ = _departures_from(planes, at, rule)
                height = contrast * per_contrast + max(colour * per_colour, 0)
                store_first(planes, figure + at, max(height, load_within(planes, figure + at)), end - x)
