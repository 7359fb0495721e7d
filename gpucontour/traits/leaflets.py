"""Leaflets: bodies of tissue that only a narrow neck joins to any wider one."""

from collections.abc import Sequence

import numpy as np

from gpucontour.specimens.shapes import TINY
from gpucontour.traits.curves import NO_POINTS, dot_products, squared_distances, starting_at

STATIONS = 320
# A leaflet is at least this wide, beside the widest; and its neck at most this wide, beside itself.
SMALLEST, NECK = 0.3, 0.5


def inscribed_discs(rings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The centre and radius of the largest disc that touches the outline from within, at evenly spread stations."""
    stride = sum(map(len, rings)) // STATIONS + 1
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


def bodies(rings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre and radius of each body's widest disc, and the radius of its neck."""
    centre, radius = inscribed_discs(rings)
    order = np.argsort(-radius)[: (radius > SMALLEST * NECK * radius.max(initial=0)).sum()]
    centre, radius = centre[order], radius[order]
    if not len(order):
        return centre, radius, radius
    own = centre - centre.mean()
    within = squared_distances(own, own) < (radius**2).astype(np.float32)
    np.fill_diagonal(within, True)
    # Each disc climbs to the widest that holds its centre, until it comes to one that none holds.
    peak = within.argmax(axis=1)
    for _ in range(6):
        peak = peak[peak]
    peaks, body = np.unique(peak, return_inverse=True)
    small, large = np.nonzero(within & (body != body[:, None]))
    passage = np.zeros((len(peaks), len(peaks)))
    np.maximum.at(passage, (body[small], body[large]), radius[np.maximum(small, large)])
    passage = np.maximum(passage, passage.T)
    for via in np.flatnonzero(passage.any(axis=0)):
        np.maximum(passage, np.minimum(passage[via], passage[via, :, None]), out=passage)
    return centre[peaks], radius[peaks], np.tril(passage, -1).max(axis=1)


def find_leaflets(margin: np.ndarray, holes: Sequence[np.ndarray]) -> np.ndarray:
    """The middle of each; none for a simple leaf."""
    centre, radius, neck = bodies([margin, *holes])
    leaflets = centre[(radius > SMALLEST * radius.max(initial=0)) & (neck < NECK * radius)]
    return leaflets if len(leaflets) > 1 else NO_POINTS
