"""The finder's passes over a stack of views, with no wait for the device."""

import cupy
import numpy as np
from numpy import complex64, float32, int32, int64

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.gpu.launcher import launch
from gpucontour.backends.protocol import Probed, Pyramid, ThingRule
from gpucontour.backends.residents import constant


def _stack(views: Pyramid, rule: ThingRule) -> tuple[int, int, DeviceArray, DeviceArray]:
    """The arguments that these kernels begin with."""
    return len(views.tiles), views.side, views.planes, constant(cupy, np.array(rule, float32))


def probe(views: Pyramid, rule: ThingRule, steps: int, signs: DeviceArray, places: np.ndarray) -> DeviceArray:
    count, found = len(signs), cupy.empty((len(Probed), len(signs), len(places)), float32)
    where = (len(places), constant(cupy, places))
    launch("things.probe_views", count, len(places), *_stack(views, rule), steps, signs, *where, found)
    return found


def bare_reach(views: Pyramid, rule: ThingRule, limits: DeviceArray, toward: np.ndarray) -> DeviceArray:
    count, side, *_ = stack = _stack(views, rule)
    directions = toward.shape[1]
    ends, reach = cupy.empty((count, 2, side), int32), cupy.empty((count, directions), float32)
    launch("things.find_bare_ends", count, 2 * side, *stack, limits, ends)
    launch("things.reach_of_ends", count, directions, count, side, ends, directions, constant(cupy, toward), reach)
    return reach


def mark(
    views: Pyramid, rule: ThingRule, steps: int, limits: DeviceArray, hulls: DeviceArray, directions: np.ndarray
) -> DeviceArray:
    count, side, *_ = stack = _stack(views, rule)
    spans, green_on_rim = cupy.empty((count, side, 2), complex64), cupy.zeros(count, int64)
    sides = (hulls, directions.shape[1], constant(cupy, directions))
    launch("things.span_rows", count, side, *stack, *sides, spans, green_on_rim)
    parent, label = cupy.empty((2, count, side, side), int32)
    sums = cupy.empty((label.size, 3), int64)
    launch("things.mark_ridges", count, side, *stack, steps, limits, spans, green_on_rim, parent, sums)
    launch("things.join_runs", 1, label.size, label.size, side, parent)
    launch("things.sum_regions", count, side, *stack, parent, label, sums)
    launch("things.raise_regions", count, side * side, *stack, limits, label, sums)
    return label
