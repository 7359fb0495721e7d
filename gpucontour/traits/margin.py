"""Lobes and teeth: convex arcs between concave ones, at a large and at a small window."""

import itertools
from dataclasses import dataclass

import numpy as np

from gpucontour.traits.curves import amplitude
from gpucontour.traits.sinuses import Sinuses, concave_points, measure_sinuses

LOBE_WINDOW = 0.07
LOBE_DEPTH = 0.04
TOOTH_WINDOW = 0.015
TOOTH_DEPTH = 0.002
LEAST_TOOTH = 0.4


@dataclass(frozen=True)
class Teeth:
    tips: np.ndarray
    heights: np.ndarray


def deep_sinuses(margin: np.ndarray, size: float) -> Sinuses:
    window = max(round(LOBE_WINDOW * size), 2)
    bottom = concave_points(margin, window, 0.08 * window)
    while True:
        sinuses = measure_sinuses(margin, bottom)
        strength = sinuses.depth / size * np.clip((160 - sinuses.opening) / 70, 0.01, 1)
        beside = np.concatenate([[np.inf], strength, [np.inf]])
        weak = (strength < LOBE_DEPTH) & (strength <= beside[:-2]) & (strength < beside[2:])
        if not weak.any():
            return sinuses
        bottom = bottom[~weak]


def lobe_tips(margin: np.ndarray, sinuses: Sinuses) -> np.ndarray:
    bounds = [0, *sinuses.bottom.tolist(), len(margin) - 1]
    arcs = itertools.pairwise(bounds)
    return np.array([a + np.abs(margin[a:b] - (margin[a] + margin[b]) / 2).argmax() for a, b in arcs], np.intp)


def find_teeth(margin: np.ndarray, size: float, apex: int, deep: Sinuses) -> Teeth:
    window = max(round(TOOTH_WINDOW * size), 3)
    bottom = concave_points(margin, window, 0.04 * window)
    sinuses = measure_sinuses(margin, bottom, 5 * window)
    sinuses = sinuses[(sinuses.depth > max(LEAST_TOOTH, TOOTH_DEPTH * size)) & ~np.isin(bottom, deep.bottom)]
    tips = np.where(sinuses.bottom < apex, sinuses.before, sinuses.after)
    pointed = amplitude(margin, window)[tips] > 0.1 * window
    return Teeth(tips[pointed], sinuses.depth[pointed])
