"""Leaflets: bodies of tissue that only a narrow neck joins to any wider one."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gpucontour.specimens.shapes import TINY, swept
from gpucontour.traits.curves import NO_POINTS, centroid_of, dot_products, squared_distances, starting_at
from gpucontour.traits.lobes import deep_sinuses

# Beside the widest body: thinner discs are left out, and thinner bodies are no leaflets.
THINNEST, SMALLEST = 0.08, 0.3
# A neck's width beside its body's. Three bodies with necks make a leaf compound, and so do two with a plain one.
NECK, PLAIN_NECK = 0.5, 0.25
# A passage that is this wide, beside a disc, is no neck at all.
EASY = 0.9
# An arc with less than this share of the usual area is a piece of the rachis, or a leaflet's lobe.
SLIGHT = 0.08
# Seen from the base, a pair of leaflets lies farther apart than this, in radians.
IN_LINE = 0.3
FEWEST_STATIONS, MOST_STATIONS = 128, 512
# Holes in a finely divided leaf: at least so many, so many for each sinus, and this share of its area.
LACE, LACE_PER_SINUS, LACE_SHARE = 20, 1.5, 0.02
# A needle is this many times as long as wide, and in a bundle it parts from the next at a smaller angle in degrees.
NEEDLE, FORK = 14, 60


def inscribed_discs(rings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The centre and radius of the largest disc that touches the outline from within, at evenly spread stations."""
    # A much divided leaf needs more stations, lest a disc slip through between them.
    length, area = sum(map(len, rings)), sum(swept(ring).sum() for ring in rings)
    stride = int(length / np.clip(0.6 * length**2 / max(area, 1), FEWEST_STATIONS, MOST_STATIONS)) + 1
    coarse = [ring[::stride] for ring in rings if len(ring) > 3 * stride]
    if not coarse:
        return NO_POINTS, np.zeros(0)
    points = np.concatenate(coarse)
    tangent = np.concatenate([starting_at(ring, 1) - starting_at(ring, -1) for ring in coarse])
    inward, middle = 1j * tangent / (np.abs(tangent) + TINY), points.mean()
    own = points - middle
    ahead = dot_products(
        (inward.real, inward.imag, -(inward.conj() * own).real), (own.real, own.imag, np.ones(len(own)))
    )
    # The circle that touches at one point and passes through another has this curvature, halved.
    bends = ahead / (squared_distances(own, own) + np.float32(1))
    opposite = bends.argmax(axis=1)
    bend = bends[np.arange(len(own)), opposite]
    radius = 0.5 / np.maximum(bend, TINY)
    centre = points + radius * inward
    # Where the sides of a thin stalk cross, a disc lies outside, and meets the outline from there.
    inside = (radius < np.abs(own).max()) & (((centre - points[opposite]) * inward[opposite].conj()).real > 0)
    return centre[inside], radius[inside]


def _passages(centre: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """(discs, discs): the radius of the widest disc that can slide from one into the other."""
    own, square = centre - centre.mean(), (radius**2).astype(np.float32)
    apart = np.maximum(squared_distances(own, own), np.float32(0.01))
    # Where the common chord lies between the two centres, it is the narrowest place; else the smaller disc is.
    beyond = np.maximum(apart - np.abs(square - square[:, None]), 0)
    return np.sqrt(np.maximum(np.minimum(square, square[:, None]) - beyond**2 / (4 * apart), 0))


def necks(rings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each body's width beside the widest's, and the width of its neck toward any wider one beside its own."""
    centre, radius = inscribed_discs(rings)
    order = np.argsort(-radius)[: (radius > THINNEST * radius.max(initial=0)).sum()]
    centre, radius = centre[order], radius[order]
    if not len(order):
        return radius, radius
    passages = _passages(centre, radius)
    # Each disc climbs to the widest that it slides into with ease, until it comes to the widest of its body.
    peak = (passages > EASY * radius[:, None]).argmax(axis=1)
    for _ in range(6):
        peak = peak[peak]
    by_body = np.argsort(peak, kind="stable")
    peaks, starts = np.unique(peak[by_body], return_index=True)
    for _ in range(2):
        passages = np.maximum.reduceat(passages[by_body], starts).T
    for via in range(len(peaks)):
        np.maximum(passages, np.minimum(passages[via], passages[via, :, None]), out=passages)
    return radius[peaks] / radius[0], np.tril(passages, -1).max(axis=1) / radius[peaks]


def is_compound(margin: np.ndarray, holes: Sequence[np.ndarray]) -> bool:
    width, neck = necks([margin, *holes])
    neck = neck[width > SMALLEST]
    return bool((neck < NECK).sum() >= 3 or (neck < PLAIN_NECK).sum() >= 2)


def leaflet_middles(margin: np.ndarray, sinuses: np.ndarray) -> np.ndarray:
    """Of a compound leaf. Leaflets overlap, but their tips stand free: each is an arc between two sinuses."""
    arcs = [margin[first : last + 1] for first, last in pairwise([0, *sinuses.tolist(), len(margin) - 1])]
    areas = np.array([swept(arc).sum() for arc in arcs])
    usual = (areas.clip(0) ** 2).sum() / areas.clip(TINY).sum()
    return np.array([centroid_of(arc) for arc, area in zip(arcs, areas, strict=True) if area > SLIGHT * usual], complex)


def is_bitten_through(margin: np.ndarray, sinuses: np.ndarray) -> bool:
    """Whether the supposed leaflets are two in a row: the halves of a blade that is eaten down to its midvein."""
    rays = leaflet_middles(margin, sinuses) - margin[0]
    return len(rays) == 2 and abs(np.angle(rays[0] * rays[1].conj())) < IN_LINE


def is_lace(holes: int, hole_share: float, sinuses: int) -> bool:
    """Whether a divided leaf is so full of gaps that its outline does not show its parts, as a twice pinnate one is."""
    return sinuses > 3 and hole_share > LACE_SHARE and holes > max(LACE, LACE_PER_SINUS * sinuses)


def is_fascicle(ring: np.ndarray) -> bool:
    """Whether a ring with steps of 1 is that of a bundle of needles, which has neither one blade nor a stalk."""
    area = swept(ring).sum()
    slenderness = len(ring) ** 2 / (4 * area)  # of a strip with this perimeter and area
    if slenderness < 2 * NEEDLE:
        return False
    from_tip = starting_at(ring, int(np.abs(ring - ring.mean()).argmax()))
    sinuses = deep_sinuses(from_tip, area**0.5)
    return bool((sinuses.opening < FORK).any() and slenderness > NEEDLE * (len(sinuses) + 1))
