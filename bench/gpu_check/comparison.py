"""How far two results differ. Points are matched by position, since one more or less shifts all that follow."""

from collections import Counter
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gpucontour.backends.protocol import Chains, Contours

# Values are the same within this much, in grey levels or pixels, and within this share of the largest of their array.
TOLERANCE, RELATIVE_TOLERANCE = 0.01, 1e-3


class Differences:
    """Counts over many calls, for each array of a result apart, so that a large one cannot hide a small one."""

    def __init__(self) -> None:
        self._differing: Counter[str] = Counter()
        self._compared: Counter[str] = Counter()

    def add(self, found: Any, expected: Any, name: str = "") -> None:
        """Both are on the host."""
        if isinstance(expected, Chains | Contours):
            self._count(name, *_differing_points(_as_chains(found), _as_chains(expected)))
        elif isinstance(expected, np.ndarray):
            self._count(name, *_differing_values(found, expected))
        elif is_dataclass(expected):
            self.add(vars(found), vars(expected), name)
        elif isinstance(expected, list | tuple):
            self.add(dict(enumerate(found)), dict(enumerate(expected)), name)
        elif isinstance(expected, dict):
            for key in expected:
                self.add(found[key], expected[key], f"{name} {key}".strip())
        elif isinstance(expected, int | float):
            self._count(name, int(found != expected), 1)

    def _count(self, name: str, differing: int, compared: int) -> None:
        self._differing[name] += differing
        self._compared[name] += compared

    @property
    def share(self) -> float:
        """Of the values of the array in which most differ."""
        return max(map(self._share, self._compared), default=0)

    def _share(self, name: str) -> float:
        return self._differing[name] / max(self._compared[name], 1)

    def __str__(self) -> str:
        return f"{self.share:.4%} of {max(self._compared, key=self._share)}" if self.share else "none"


def _close(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    if expected.dtype.kind not in "fc":
        return found == expected
    largest = float(np.abs(expected).max(initial=0, where=np.isfinite(expected)))
    tolerance = min(TOLERANCE, RELATIVE_TOLERANCE * largest)
    # Where both are NaN, neither side has written to that part of an output.
    return np.isclose(found, expected, rtol=1e-5, atol=tolerance, equal_nan=True)


def _differing_values(found: np.ndarray, expected: np.ndarray) -> tuple[int, int]:
    if found.shape != expected.shape:
        return (size := max(found.size, expected.size, 1)), size
    return 0 if np.array_equal(found, expected) else int((~_close(found, expected)).sum()), expected.size


def _as_chains(lines: Chains | Contours) -> Chains:
    """A contour whose own records contradict one another has no position."""
    if isinstance(lines, Chains):
        return lines
    points, lengths = len(lines.position), np.diff(lines.offsets)
    owners = np.arange(len(lengths)).repeat(lengths) if (lengths > 0).all() and lengths.sum() == points else None
    if owners is None or lines.offsets[0] != 0 or not np.array_equal(owners, lines.contour):
        return Chains(np.full(points, np.nan, np.complex64), lines.contrast, *np.zeros((2, points), int))
    follower = np.arange(1, points + 1)
    follower[lines.offsets[1:] - 1] = np.where(lines.closed, lines.offsets[:-1], -1)
    return Chains(lines.position, lines.contrast, lines.tile[owners], follower)


def _matches(found: Chains, expected: Chains) -> np.ndarray:
    """For each point found, the expected one at its place in its tile, or -1. None is matched twice."""
    ours, theirs = (
        np.nan_to_num(np.column_stack([own.tile, own.position.real, own.position.imag]), nan=nowhere)
        for own, nowhere in ((found, -1e9), (expected, 1e9))
    )
    if ours.shape == theirs.shape and (np.abs(ours - theirs) <= TOLERANCE).all():
        return np.arange(len(ours))
    distance, nearest = KDTree(theirs).query(ours, p=np.inf, distance_upper_bound=TOLERANCE)
    first_claims = np.unique(np.where(np.isfinite(distance), nearest, -1), return_index=True)
    matches = np.full(len(ours), -1)
    matches[first_claims[1]] = first_claims[0]
    return matches


def _differing_points(found: Chains, expected: Chains) -> tuple[int, int]:
    """A point agrees if its match has its contrast, is followed by its follower's match, and comes in order."""
    matches = _matches(found, expected)
    ours = np.flatnonzero(matches >= 0)
    theirs, follower = matches[ours], found.follower[ours]
    is_point = (follower >= 0) & (follower < len(matches))
    followers_match = np.where(is_point, matches[np.where(is_point, follower, 0)], -1)
    agrees = _close(found.contrast[ours], expected.contrast[theirs])
    agrees &= (followers_match == expected.follower[theirs]) & ((followers_match >= 0) | (follower == -1))
    agrees &= np.diff(theirs, prepend=-1) > 0
    either = len(found.tile) + len(expected.tile) - len(ours)
    return either - int(agrees.sum()), either
