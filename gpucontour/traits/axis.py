"""The apex, and the axis that leads to it from the base."""

from dataclasses import dataclass

import numpy as np

from gpucontour.traits.curves import amplitude, distances_along, length_of

AXIS = np.linspace(0, 1, 17)
# Takes offsets from a chord to the nearest polynomial of degree 4 that is 0 at both ends, so that teeth do not count.
_BOWS = (AXIS * (1 - AXIS))[:, None] * np.vander(AXIS, 3)
SMOOTH_BOW = _BOWS @ np.linalg.pinv(_BOWS)
# The axis follows the middle of a blade whose width over its length is below the first of these, and is straight
# above the second: there an uneven margin would bend the middle, and not the midvein.
SLENDER, BROAD = 0.35, 0.55
# What a point's reach loses for its squared angle off the line through the centre, and gains for being a tip.
OFF_CENTRE, POINTED = 2.0, 0.15
LEVER = 0.5  # the way from the base to the centre, as a share of the farthest reach
# A twin lies this far aside in radians and reaches nearly as far, and nothing between the two stands out by this share
# of their distance.
STRAIGHT_AHEAD, EVEN_TWINS, TRUNCATE = 0.15, 0.9, 0.04
# A strip is narrower than this share of its length. One width from a pointed end, its sides are nearer than this share.
STRIP, POINTED_END = 0.2, 0.9


@dataclass(frozen=True)
class Axis:
    """A polyline from base to apex, and the blade as it would lie if that were straight."""

    points: np.ndarray
    length: float
    straightened: np.ndarray  # for each point of the margin, its way along the axis + 1j * its distance from it


def apex_of(margin: np.ndarray, base: complex, area: float, centre: complex, *, broad: bool = False) -> int:
    """The point that is far from the base, pointed, and in a broad blade straight ahead."""
    ahead = (margin - base) * np.conj(centre - base)
    distance = np.abs(margin - base)
    breadth = 1 if broad else min(area / distance.max() ** 2, 1)
    # A base near the centre gives a poor bearing.
    breadth *= min(abs(centre - base) / (LEVER * distance.max()), 1) ** 2
    window = max(round(0.15 * area**0.5), 2)
    reach = distance / distance.max() * (1 - OFF_CENTRE * breadth * np.angle(ahead) ** 2)
    return int((reach + POINTED * amplitude(margin, window) / window).argmax())


def axis_of(margin: np.ndarray, apex: int, *, may_bend: bool) -> Axis:
    """Of a margin that starts at the base."""
    base, chord, count = margin[0], margin[apex] - margin[0], len(margin)
    straight = base + AXIS * chord
    outward, homeward = (margin[np.rint(AXIS * steps).astype(np.intp)] for steps in (apex, apex - count))
    bow = SMOOTH_BOW @ ((outward + homeward) / 2 - straight)
    breadth = np.abs(outward - homeward).max() / length_of(straight + bow)
    bend = may_bend * np.interp(breadth, (SLENDER, BROAD), (1, 0))
    if not bend:
        return Axis(straight, abs(chord), (margin - base) * abs(chord) / chord)
    points = straight + bend * bow
    share = np.interp(np.arange(count), (0, apex, count), (0, 1, 0))
    walked = distances_along(points)
    heading = np.interp(share, AXIS, np.gradient(points))
    offset = (margin - np.interp(share, AXIS, points)) * heading.conj() / np.abs(heading)
    return Axis(points, float(walked[-1]), np.interp(share, AXIS, walked) + offset)


def between_twins(margin: np.ndarray, base: complex, tip: int, centre: complex) -> int:
    """The tip, unless it has a twin across the middle: a truncate or bilobed blade's midvein ends between them."""
    ahead = (margin - base) / (centre - base)
    aside, distance = np.angle(ahead), np.abs(ahead)
    if abs(aside[tip]) < STRAIGHT_AHEAD:
        return tip
    twin = int((distance * (np.abs(aside / aside[tip] + 1) < 0.45)).argmax())
    first, last = sorted((tip, twin))
    if not first or distance[twin] < EVEN_TWINS * distance[tip] or last - first > len(margin) / 2:
        return tip
    # With the chord between them from 0 to 1, and the outside below it.
    arc = (margin[first : last + 1] - margin[first]) / (margin[last] - margin[first])
    off_middle = np.abs(arc.real - 0.5)
    if (-arc.imag[off_middle < 0.25]).max(initial=0) > TRUNCATE:
        return tip
    return first + int((off_middle - arc.imag).argmin())


def middle_of_end(ring: np.ndarray, tip: int, area: float) -> int:
    """The tip, unless it is a corner of a strip that is cut across: then the middle of the cut."""
    length = np.abs(ring - ring[tip]).max()
    width = round(area / length)
    if not 2 < width < STRIP * length or len(ring) > 2.5 * length:
        return tip

    def chords(middles: np.ndarray, walk: int) -> np.ndarray:
        return np.abs(ring.take(middles + walk, mode="wrap") - ring.take(middles - walk, mode="wrap"))

    if chords(np.array([tip]), width) < POINTED_END * width:
        return tip
    # From the middle, equal walks along the two sides end straight across from each other.
    near = np.arange(tip - width, tip + width + 1)
    return int(near[chords(near, 2 * width).argmin()]) % len(ring)
