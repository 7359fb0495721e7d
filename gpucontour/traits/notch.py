"""The base of a cordate blade without its stalk: the sinus on its mirror line."""

from collections.abc import Sequence

import numpy as np

from gpucontour.specimens.shapes import swept
from gpucontour.traits.axis import apex_of
from gpucontour.traits.curves import bridged, centroid_of, evenly, starting_at
from gpucontour.traits.leaflets import is_compound
from gpucontour.traits.lobes import deep_sinuses
from gpucontour.traits.mirror import MIRROR_POINTS, is_mirror_line, lopsidedness

MOST_NOTCHES = 8
# Lengths are shares of the square root of the area.
# A leaf with a longer span has no basal sinus that is open, or that is closed to a hole.
SLENDER_WITH_NOTCH, SLENDER_WITH_SLIT = 2.1, 1.65
SHORTEST_GAP = 0.08
LOPSIDED = 0.08
PLACE_WEIGHT, NEAR_CENTRE = 0.1, 0.22
# A sinus that ends farther from the centre is the base only if no other is nearly as deep.
DEEP_NOTCH = 0.4
# As a share of the farthest point's: opposite a bite in the side of a leaf, the margin reaches less far.
APEX_REACH = 0.75
# The blade reaches back this far on both sides of a basal sinus, unlike beside a tooth or a drawn-out apex.
BASAL_LOBES = 0.03


def from_notch(
    ring: np.ndarray, span: float, holes: Sequence[np.ndarray]
) -> tuple[np.ndarray, Sequence[np.ndarray]] | None:
    """The margin from that sinus, and the holes; None if there is none.

    Overlapping basal lobes close the sinus to a hole, which then becomes a part of the margin.
    """
    area, centre = swept(ring).sum(), centroid_of(ring)
    size = area**0.5
    if span > SLENDER_WITH_NOTCH * size:
        return None
    ring = starting_at(ring, int(np.abs(ring - centre).argmax()))
    radius = np.abs(ring - centre)
    sinuses = deep_sinuses(ring, size)
    sinuses = sinuses[np.argsort(-sinuses.depth)[:MOST_NOTCHES]]
    notches = [first + radius[first:last].argmin() for first, last in zip(sinuses.before, sinuses.after, strict=True)]
    gaps = [hole for hole in holes[:MOST_NOTCHES] if len(hole) > SHORTEST_GAP * size]
    slits = [gap for gap in gaps if span < SLENDER_WITH_SLIT * size and _points_at(gap, centre)]
    bases = np.array([*ring[notches], *(slit[np.abs(slit - centre).argmin()] for slit in slits)], complex)
    if not len(bases):
        return None

    stride = len(ring) // (4 * MIRROR_POINTS) + 1
    coarse = ring[::stride] / stride
    apexes = stride * coarse[[apex_of(coarse, base / stride, area / stride**2, centre / stride) for base in bases]]
    points = np.concatenate([own[:: len(ring) // MIRROR_POINTS + 1] for own in (ring, *gaps)])
    error = lopsidedness(points - centre, apexes - bases) / size
    # The basal sinus comes near the centre, and the apex opposite it lies far out.
    inward, outward = np.abs(bases - centre), np.abs(apexes - centre)
    misplacement = np.maximum(inward / size, NEAR_CENTRE) - outward / size
    best = int((error + PLACE_WEIGHT * misplacement).argmin())
    rivals = np.delete(sinuses.depth, best).max(initial=0) if best < len(sinuses) else 0
    stands_out = inward[best] < DEEP_NOTCH * size or (best < len(sinuses) and sinuses.depth[best] > 1.5 * rivals)
    if error[best] > LOPSIDED or outward[best] < APEX_REACH * radius.max() or not stands_out:
        return None
    if _basal_extension(ring, bases[best], apexes[best]) < BASAL_LOBES * size:
        return None
    if not is_mirror_line(points - centre, apexes[best] - bases[best]) or is_compound(ring, holes):
        return None
    if best < len(notches):
        return starting_at(ring, notches[best]), holes
    slit = slits[best - len(notches)]
    opened = bridged([ring, slit])
    margin = evenly(starting_at(opened, int(np.abs(opened - bases[best]).argmin())), 1)
    return margin, [hole for hole in holes if hole is not slit]


def _basal_extension(ring: np.ndarray, base: complex, apex: complex) -> float:
    """How far the ring reaches behind the base, on the side where that is less."""
    upright = (ring - base) * abs(apex - base) / (apex - base)
    return min(float(-upright.real[side * upright.imag > 0].min(initial=0)) for side in (-1, 1))


def _points_at(hole: np.ndarray, centre: complex) -> bool:
    radial = hole * np.conj(hole.mean() - centre)
    return bool(np.ptp(radial.real) > 1.2 * np.ptp(radial.imag))
