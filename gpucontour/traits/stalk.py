"""Which narrow end is the base: it is blunt, runs on with parallel sides, and the teeth point away from it."""

import numpy as np

from gpucontour.specimens.shapes import TINY
from gpucontour.traits.curves import centroid_of, left_of, starting_at, thinned
from gpucontour.traits.ends import PARALLEL, Ends

# Half-windows as shares of the span: the margin's direction at the first is held against that at the second.
TEETH, LOBES = (0.004, 0.025), (0.012, 0.07)
AT_TIP = 0.012  # of the span: the walk at which a tip is blunt or pointed
# A logistic regression on `signs_of_base`, as `python -m bench.leaves.stalk_weights` fits it.
WEIGHTS = {
    "prior": 7.35,
    "rivals": -1.42,
    "width_at_tip": 5.26,
    "width_near_tip": -3.87,
    "width_halfway": -4.34,
    "width_at_joint": 2.26,
    "length": 1.22,
    "width_past_joint": 1.86,
    "thickness": 0.89,
    "plainly_a_stalk": 0.25,
    "taper": -1.97,
    "off_middle": -21.81,
    "teeth_point_away": 13.99,
    "lobes_point_away": 5.48,
}
# A stalk is thinner than this share of the leaf's thickness, and the blade soon this many times as wide as its joint.
STRIP, WIDENING = 0.38, 1.25
# An end that tapers may be a stub or a drawn-out apex. A stub is cut, and so blunt, and mostly a narrow blade's.
# These weights are added to such an end's log odds of being the base; under 0, it may well be an apex.
TAPERING = {"prior": 20.3, "parting": -2.0, "thickness": -7.0, "width_at_tip": 4.0}


def signs_of_base(ring: np.ndarray, ends: Ends) -> dict[str, np.ndarray]:
    """What speaks for or against each end. Lengths are logarithms; turns, mirrors and size change nothing."""
    centre, each = centroid_of(ring), np.ones(len(ends.tip))
    joint = (ring.take(ends.first, mode="wrap") + ring.take(ends.last, mode="wrap")) / 2 - centre
    aside = left_of(joint[:, None], thinned(ring, 128) - centre) / ends.span
    parting = ends.parting
    lengths = {
        "width_at_tip": ends.width_at(AT_TIP),
        "width_near_tip": ends.width_at(0.04),
        "width_halfway": ends.width_at(ends.walk / 2),
        "width_at_joint": ends.width_at(ends.walk),
        "length": np.maximum(ends.walk - ends.width_at(ends.walk / 2) / 2, 0),
        "width_past_joint": ends.width_at(ends.walk + 0.05),
        "thickness": ends.thickness * each,
    }
    return {
        "prior": each,
        "rivals": np.log(len(each)) * each,
        **{name: _logarithm(length) for name, length in lengths.items()},
        "plainly_a_stalk": np.minimum(ends.slenderness, 5) * np.clip(1 - parting / 0.15, 0, 1) * ~is_strip(ends),
        "taper": np.log(np.maximum(parting, 0) + 0.1),
        "off_middle": np.abs(aside.max(axis=1) + aside.min(axis=1)),
        "teeth_point_away": _lean(ring, ends, *TEETH),
        "lobes_point_away": _lean(ring, ends, *LOBES),
    }


def odds_of_base(ring: np.ndarray, ends: Ends) -> np.ndarray:
    """The log odds for each end."""
    signs = signs_of_base(ring, ends)
    return np.array([*WEIGHTS.values()]) @ np.array([signs[name] for name in WEIGHTS])


def may_be_apex(ends: Ends, odds: np.ndarray) -> np.ndarray:
    """Whether each end tapers to a point as an acuminate apex does, given its log odds of being the base."""
    signs: dict[str, np.ndarray | float] = {
        "prior": 1,
        "parting": ends.parting,
        "thickness": ends.thickness,
        "width_at_tip": _logarithm(ends.width_at(AT_TIP)),
    }
    return (ends.parting > PARALLEL) & (odds + sum(TAPERING[name] * signs[name] for name in TAPERING) < 0)


def is_strip(ends: Ends) -> np.ndarray:
    """Whether each end is a narrow blade's own: as wide as the rest, or hardly narrower than what it joins."""
    as_wide = ends.width_at(ends.walk / 2) > STRIP * ends.thickness
    return as_wide | (ends.width_at(ends.walk + 0.05) < WIDENING * ends.width_at(ends.walk))


def _logarithm(length: np.ndarray) -> np.ndarray:
    return np.log(length + 0.003)


def _lean(ring: np.ndarray, ends: Ends, fine: float, coarse: float) -> np.ndarray:
    """From -1 to 1. A serrate margin climbs slowly and drops steeply on the way to the apex, and the reverse after."""
    near = max(round(fine * ends.span), 1)
    far, count = max(round(coarse * ends.span), 4 * near), len(ring)
    fine_heading, heading = (starting_at(ring, reach) - starting_at(ring, -reach) for reach in (near, far))
    turn = fine_heading * heading.conj()
    slope = turn.imag / (np.abs(turn) + TINY)
    steep = slope * np.abs(slope)
    total = np.concatenate([[0], steep, steep]).cumsum()
    stalk, opposite = np.minimum((ends.last - ends.first) // 2 + far, count // 4), ends.tip + count // 2
    outward = total[opposite - far] - total[ends.tip + stalk]
    homeward = total[ends.tip + count - stalk] - total[opposite + far]
    # The floor keeps the noise on an entire margin from having a say.
    return (outward - homeward) / (slope @ slope + 0.003 * count)
