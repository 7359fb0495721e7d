"""How well a line through its centre mirrors a leaf."""

import numpy as np

from gpucontour.specimens.shapes import swept
from gpucontour.traits.axis import apex_of
from gpucontour.traits.curves import amplitude, centroid_of, squared_distances, thinned

MIRROR_POINTS = 160
ALL_LINES = np.exp(1j * np.pi * np.arange(18) / 18)
# A line is as good as the best if it, or one beside it, is at most this many times as lopsided.
BESIDE, AS_GOOD = np.exp(1j * np.array([-0.12, 0, 0.12])), 1.35
# What a tip's distance from the centre counts for against lopsidedness: an oval's short axis mirrors it too.
LENGTH_WEIGHT = 0.3


def lopsidedness(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each line through 0, how far the mirrored points lie from the points, as a root mean square."""
    mirrored = points.conj() * np.exp(2j * np.angle(directions))[:, None]
    gaps = squared_distances(points, mirrored.ravel()).min(axis=0).reshape(mirrored.shape)
    return np.sqrt(np.abs(gaps.mean(axis=1)))


def is_mirror_line(points: np.ndarray, direction: complex) -> bool:
    """Whether no other line through 0 mirrors the points much better."""
    errors = lopsidedness(points, np.concatenate([direction * BESIDE, direction * ALL_LINES[2:-1]]))
    return bool(errors[: len(BESIDE)].min() <= AS_GOOD * errors.min())


def end_of_mirror_line(ring: np.ndarray, tips: np.ndarray) -> int:
    """The blunter end of the longest line from one of these indices that mirrors the ring well."""
    centre = centroid_of(ring)
    rays = ring[tips] - centre
    errors = lopsidedness(thinned(ring, MIRROR_POINTS) - centre, rays)
    tip = int(tips[(errors - LENGTH_WEIGHT * np.abs(rays)).argmin()])
    other = apex_of(ring, ring[tip], swept(ring).sum(), centre)
    bulge = amplitude(ring, len(ring) // 12)
    return tip if bulge[tip] < bulge[other] else other
