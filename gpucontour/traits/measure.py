"""All traits of one leaf, from its outline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.shapes import swept
from gpucontour.traits.curves import (
    NO_POINTS,
    along,
    bridged,
    centroid_of,
    closed,
    evenly,
    left_of,
    length_of,
    starting_at,
    without_staircase,
)
from gpucontour.traits.leaflets import find_leaflets
from gpucontour.traits.margin import deep_sinuses, find_teeth, lobe_tips
from gpucontour.traits.parameters import TRAITS
from gpucontour.traits.stalk import narrow_ends, stalk_evidence

FEWEST_POINTS = 40


@dataclass(frozen=True)
class Traits:
    """One leaf's traits, and where they were measured. Places are complex, in the units of the rings."""

    values: dict[str, float]  # by the names of TRAITS, in its order; NaN is empty
    blade: np.ndarray  # the ring without the stalk, clockwise on screen from the base; its first point is not repeated
    axis: np.ndarray  # from base to apex
    stalk: np.ndarray  # from the base to its free end
    teeth: np.ndarray  # the tip of each
    lobes: np.ndarray  # likewise
    leaflets: np.ndarray  # the middle of each


def leaf_traits(rings: Sequence[np.ndarray], holes: Sequence[np.ndarray] = (), *, cut_by_frame: bool = False) -> Traits:
    """Measure a leaf from the ``rings`` and ``holes`` of its ``Outline``."""
    values = dict.fromkeys(TRAITS, np.nan)
    values["tissue_area_px2"] = sum(abs(swept(ring).sum()) for ring in rings) - sum(
        abs(swept(hole).sum()) for hole in holes
    )
    if len(rings[0]) < FEWEST_POINTS:
        return Traits(values, *[NO_POINTS] * 6)
    step = float(np.median(np.abs(np.diff(rings[0]))))
    ring = without_staircase(evenly(bridged(rings), step)) / step
    length = np.abs(ring - ring[np.abs(ring - ring.mean()).argmax()]).max()
    ends = narrow_ends(ring, length)
    end = ends[stalk_evidence(ends).argmax()]
    sides = ring.take(np.arange(int(end.first), int(end.last) + 1), mode="wrap")
    stalk = ((sides + sides[::-1]) / 2)[: len(sides) // 2 + 1]
    blade = starting_at(ring, end.last % len(ring))[: len(ring) - len(sides) + 2]
    blade = np.concatenate([stalk[:1], blade])
    base, area = blade[0], swept(blade).sum()
    size = abs(area) ** 0.5
    outward = (blade - base) / (centroid_of(blade) - base)
    apex = int((np.abs(outward) * (1 - np.abs(np.angle(outward)))).argmax())
    axis = along(blade[[0, apex]], np.linspace(0, 1, 17))
    deep = deep_sinuses(blade, size)
    leaflets = find_leaflets(blade, [hole / step for hole in holes]) if len(deep) else NO_POINTS
    lobes = blade[lobe_tips(blade, deep)] if len(deep) > 1 and not len(leaflets) else NO_POINTS
    teeth = find_teeth(blade, size, apex, deep)
    values |= {
        "base_x": base.real * step,
        "base_y": base.imag * step,
        "apex_x": blade[apex].real * step,
        "apex_y": blade[apex].imag * step,
        "blade_length_px": length_of(axis) * step,
        "blade_width_px": np.ptp(left_of(axis[-1] - base, blade)) * step,
        "blade_area_px2": area * step**2,
        "petiole_length_px": length_of(stalk) * step,
        "teeth": len(teeth.tips),
        "lobes": len(lobes),
        "leaflets": len(leaflets),
        "circularity": 4 * np.pi * area / length_of(closed(blade)) ** 2,
    }
    places = (blade, axis, stalk, blade[teeth.tips], lobes, leaflets)
    return Traits({name: float(value) for name, value in values.items()}, *(own * step for own in places))
