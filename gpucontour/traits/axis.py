"""The apex, and the axis that leads to it from the base."""

from dataclasses import dataclass

import numpy as np

from gpucontour.traits.curves import amplitude, length_of
from gpucontour.traits.sinuses import Sinuses

AXIS = np.linspace(0, 1, 17)
# Takes offsets from a chord to the nearest polynomial of degree 4 that is 0 at both ends, so that teeth do not count.
_BOWS = (AXIS * (1 - AXIS))[:, None] * np.vander(AXIS, 3)
SMOOTH_BOW = _BOWS @ np.linalg.pinv(_BOWS)
# The axis follows the middle of a blade whose area over its squared length is below the first of these, and is straight
# above the second: there an uneven margin would bend the middle, and not the midvein.
SLENDER, BROAD = 0.25, 0.4
# What a point's reach loses for its squared angle off the line through the centre, and gains for being a tip.
OFF_CENTRE, POINTED = 2.0, 0.15
STRAIGHT_AHEAD = 0.12  # radians
EVEN_LOBES = 0.88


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
    window = max(round(0.15 * area**0.5), 2)
    reach = distance / distance.max() * (1 - OFF_CENTRE * breadth * np.angle(ahead) ** 2)
    return int((reach + POINTED * amplitude(margin, window) / window).argmax())


def axis_of(margin: np.ndarray, apex: int, area: float, *, may_bend: bool) -> Axis:
    """Of a margin that starts at the base."""
    base, chord, count = margin[0], margin[apex] - margin[0], len(margin)
    straight = base + AXIS * chord
    middle = (
        margin[np.rint(AXIS * apex).astype(np.intp)] + margin[-np.rint(AXIS * (count - apex)).astype(np.intp)]
    ) / 2
    bow = SMOOTH_BOW @ (middle - straight)
    bend = may_bend * np.interp(area / length_of(straight + bow) ** 2, (SLENDER, BROAD), (1, 0))
    if not bend:
        return Axis(straight, abs(chord), (margin - base) * abs(chord) / chord)
    points = straight + bend * bow
    share = np.interp(np.arange(count), (0, apex, count), (0, 1, 0))
    walked = np.concatenate([[0], np.abs(np.diff(points)).cumsum()])
    heading = np.interp(share, AXIS, np.gradient(points))
    offset = (margin - np.interp(share, AXIS, points)) * heading.conj() / np.abs(heading)
    return Axis(points, float(walked[-1]), np.interp(share, AXIS, walked) + offset)


def notched_apex(margin: np.ndarray, apex: int, area: float, centre: complex, sinuses: Sinuses) -> int:
    """The apex, or the sinus that lies straight ahead in its stead: there ends the midvein of a bilobed blade."""
    if not len(sinuses) or area < SLENDER * abs(margin[apex] - margin[0]) ** 2:
        return apex
    ahead = (margin[np.append(sinuses.bottom, apex)] - margin[0]) / (centre - margin[0])
    aside = np.abs(np.angle(ahead))
    nearest = int(aside[:-1].argmin())
    is_ahead = aside[nearest] < min(STRAIGHT_AHEAD, aside[-1] / 3) and ahead[nearest].real > 0.5
    shorter, longer = np.sort(np.abs(margin[[sinuses.before[nearest], sinuses.after[nearest]]] - margin[0]))
    return int(sinuses.bottom[nearest]) if is_ahead and shorter > EVEN_LOBES * longer else apex
