"""The finder's primitives as plain, batched array code; see ``plain``."""

from importlib import import_module

import numpy as np
from numpy import float32, int32, int64

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Limit, Pyramid, ThingRule

_SIDES_WITHIN_A_VIEW = np.pad([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], ((1, 1), (0, 0), (0, 0)))


def _planes(views: Pyramid) -> DeviceArray:
    """Darkening, red, yellow and FIGURE: (4, views, side, side)."""
    side = int(views.tiles[0, 1])
    return views.planes.reshape(4, -1, side, side)


def _departures(xp: ArrayModule, planes: DeviceArray, rule: ThingRule) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    """Contrast, colour and amount."""
    contrast, red, yellow = xp.abs(planes[0]), planes[1], planes[2]
    colour = xp.maximum(yellow + rule.red_weight * xp.abs(red), -red) - rule.shadow_tint * contrast
    return contrast, colour, xp.maximum(contrast, rule.colour_weight * colour)


def _ridges(xp: ArrayModule, darkening: DeviceArray, steps: int, signs: DeviceArray) -> DeviceArray:
    signed, ridges = darkening * signs[:, None, None], xp.zeros_like(darkening)
    before, inner, after = slice(-2 * steps), slice(steps, -steps), slice(2 * steps, None)
    in_row = xp.maximum(signed[:, inner, before], signed[:, inner, after])
    in_column = xp.maximum(signed[:, before, inner], signed[:, after, inner])
    ridges[:, inner, inner] = signed[:, inner, inner] - xp.maximum(xp.minimum(in_row, in_column), 0)
    return ridges


def probe_views(
    xp: ArrayModule, views: Pyramid, rule: ThingRule, steps: int, signs: DeviceArray, places: np.ndarray
) -> DeviceArray:
    planes, chosen = _planes(views), xp.asarray(places)
    _, colour, amount = _departures(xp, planes.reshape(4, len(signs), -1).take(chosen, axis=2), rule)
    ridge = _ridges(xp, planes[0], steps, signs).reshape(len(signs), -1).take(chosen, axis=1)
    return xp.stack([amount, colour, ridge])


def bare_reach(
    xp: ArrayModule, views: Pyramid, rule: ThingRule, limits: DeviceArray, toward: np.ndarray
) -> DeviceArray:
    bare = _departures(xp, _planes(views), rule)[2] < limits[:, None, None]
    bare = bare[:, :-2] & bare[:, 1:-1] & bare[:, 2:]
    bare = bare[..., :-2] & bare[..., 1:-1] & bare[..., 2:]
    places, (across, down) = xp.arange(1, bare.shape[1] + 1, dtype=float32), xp.asarray(toward)
    first, last = (places[::way][bare[..., ::way].argmax(axis=2)][..., None] for way in (1, -1))
    reach = xp.maximum(first * across, last * across) + places[:, None] * down
    return xp.where(bare.any(axis=2)[..., None], reach, -np.inf).max(axis=1)


def _inside(xp: ArrayModule, hulls: DeviceArray, directions: np.ndarray, side: int) -> DeviceArray:
    """(hulls, views, side, side) bool."""
    places, (across, down) = xp.arange(side, dtype=float32), xp.asarray(directions)
    room = (hulls[..., None, :] - down * places[:, None]) / xp.maximum(xp.abs(across), 1e-6)
    rightward = xp.where(across > -1e-6, room, np.inf).min(axis=3, keepdims=True)
    leftward = xp.where(across > -1e-6, np.inf, room).min(axis=3, keepdims=True)
    return (places >= -leftward) & (places <= rightward)


def _counted(
    xp: ArrayModule,
    planes: DeviceArray,
    colour: DeviceArray,
    rule: ThingRule,
    hulls: DeviceArray,
    directions: np.ndarray,
) -> DeviceArray:
    side = planes.shape[2]
    outer, inner = _inside(xp, hulls, directions, side)
    greenish = (planes[1] < rule.greenish) & (planes[2] > 0)
    stray = greenish & ~inner
    on_rim = stray[:, :: side - 1].sum(axis=(1, 2)) + stray[:, :, :: side - 1].sum(axis=(1, 2))
    counted = inner | (outer & (colour > rule.least_colour))
    counted |= greenish & (on_rim < rule.green_rim * side)[:, None, None]
    counted[:, :: side - 1] = counted[:, :, :: side - 1] = False
    return counted


def _regions(xp: ArrayModule, masks: DeviceArray, terms: DeviceArray) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    """The library's labels; and for each label, 1 + its first pixel and the sums of the terms, from running totals."""
    ndimage = import_module("scipy.ndimage" if xp is np else "cupyx.scipy.ndimage")
    label, count = ndimage.label(masks, _SIDES_WITHIN_A_VIEW)
    pixels = xp.flatnonzero(masks)
    pixels = pixels[xp.argsort(label.ravel()[pixels], kind="stable")]
    ends = xp.searchsorted(label.ravel()[pixels], xp.arange(-1, count + 1, dtype=int32), side="right")
    whole = terms.reshape(len(terms), -1).take(pixels, axis=1).astype(int64)
    totals = xp.cumsum(xp.concatenate([xp.zeros((len(terms), 1), int64), whole], axis=1), axis=1)
    numbers = xp.concatenate([xp.zeros(1, int64), pixels[ends[1:-1]] + 1]).astype(int32)
    return label, numbers, xp.diff(totals[:, ends], axis=1).astype(float32)


def mark_things(
    xp: ArrayModule,
    views: Pyramid,
    rule: ThingRule,
    steps: int,
    limits: DeviceArray,
    hulls: DeviceArray,
    directions: np.ndarray,
) -> DeviceArray:
    planes, limit = _planes(views), {name: limits[int(name), :, None, None] for name in Limit}
    contrast, colour, amount = _departures(xp, planes, rule)
    counted, tinted = _counted(xp, planes, colour, rule, hulls, directions), colour > limit[Limit.TINT]
    ridge = _ridges(xp, planes[0], steps, limits[int(Limit.SIGN)])
    ridge = counted * xp.clip(ridge / xp.where(tinted, rule.least_departure, limit[Limit.RIDGE]), 0, rule.highest_ridge)

    masks = counted & ((amount > limit[Limit.FLOOR]) | (tinted & (amount > rule.least_departure)))
    label, numbers, sums = _regions(xp, masks, xp.stack([amount, amount * amount, amount * colour]))
    own_amount, own_colour = (rule.own_share * sums[1:] / xp.maximum(sums[0], 1)).take(label, axis=1)
    full_contrast = xp.maximum(xp.minimum(own_amount, limit[Limit.MOST_CONTRAST]), limit[Limit.LEAST_CONTRAST])
    full_colour = xp.maximum(own_colour - rule.least_colour, limit[Limit.LEAST_COLOUR])
    planes[3] = xp.maximum(ridge, masks * (contrast / full_contrast + xp.maximum(colour / full_colour, 0)))
    return numbers[label]
