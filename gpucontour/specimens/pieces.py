"""Separate rings that are one leaf: a stalk or a leaflet that came off, an island in a hole, or two halves."""

import numpy as np

from gpucontour.specimens.records import Role
from gpucontour.specimens.roles import Things
from gpucontour.specimens.shapes import Shapes, contains, gaps_to, near_pairs
from gpucontour.specimens.touching import STALK, Parts, is_whole

# Pieces are this near each other, as a share of the larger one's length: with nothing between them, with a faint
# stalk between them, and with a strap across the leaf.
BROKEN, FAINT, STRAP = 0.015, 0.12, 0.12
# Any gap of this many pixels of the view may be the view's own doing.
BLUR = 2.5
# The squared perimeter over the area from which a leaf counts as divided.
DIVIDED = 90.0


def join_pieces(
    things: Things, rings: list[np.ndarray], role: np.ndarray, source: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each ring, the largest ring of its thing, and whether something hides a part of that thing.

    Rings with one ``source`` were cut apart.
    """
    picture, shapes, pixel, region = things.picture, things.shape, things.pixel, things.region
    owner, covered = np.arange(len(rings)), np.zeros(len(rings), bool)
    is_leaf = role == Role.LEAF
    free = np.flatnonzero((role != Role.FRAME) & (role != Role.SCALE))
    room = (max(FAINT, STRAP) * shapes.length * is_leaf + BLUR * pixel)[free] * (1 + 1j)
    first, second = (free[own] for own in near_pairs(picture[free], shapes.low[free] - room, shapes.high[free] + room))
    large, small = np.where(shapes.area[first] > shapes.area[second], (first, second), (second, first))
    linked = (region[large] == region[small]) & (region[large] > 0)
    of_a_leaf = is_leaf[large] | is_leaf[small] | (linked & np.isin(region[large], region[is_leaf]))
    kept = of_a_leaf & (source[large] != source[small]) & (linked | (role[small] != Role.SPECK))

    def root(piece: int) -> int:
        while owner[piece] != piece:
            piece = owner[piece]
        return piece

    def join(one: int, other: int) -> None:
        lesser, greater = sorted((root(one), root(other)), key=lambda piece: (is_leaf[piece], shapes.area[piece]))
        owner[lesser] = greater

    for one, other, faintly in zip(large[kept].tolist(), small[kept].tolist(), linked[kept].tolist(), strict=True):
        lesser, greater = sorted((root(one), root(other)), key=lambda piece: shapes.area[piece])
        if lesser == greater or (is_leaf[lesser] and _is_a_smaller_leaf(shapes, lesser, greater)):
            continue
        gaps = gaps_to(rings[one], shapes.stations[other])
        halves = is_leaf[one] and is_leaf[other] and _are_halves(shapes, one, other, gaps)
        if halves or _belongs(shapes, rings, one, other, gaps, faintly, is_leaf, pixel[one]):
            join(one, other)
            # Two whole blades that hang together by their stalks may as well be two leaves.
            comparable = is_leaf[other] and shapes.area[other] > 0.3 * shapes.area[one]
            blades = comparable and is_whole(shapes[[one, other]]).all()
            covered[one] |= halves or (blades and np.count_nonzero(is_leaf & (region == region[one])) == 2)
    # Where one part of a cut ring is a leaflet of something larger, so are the others.
    for piece in np.flatnonzero(np.bincount(source)[source] > 1).tolist():
        if source[root(piece)] != source[piece] and not covered[root(piece)]:
            for sibling in np.flatnonzero(source == source[piece]).tolist():
                join(piece, sibling)
    owner = np.array([root(piece) for piece in range(len(rings))], np.int64)
    return owner, np.isin(owner, owner[covered])


def _is_a_smaller_leaf(shapes: Shapes, small: int, large: int) -> bool:
    """A leaflet is about as thick as its compound leaf, and a stalk is slender; a small leaf is neither."""
    broad = shapes.thickness[large] > max(0.06 * shapes.length[large], 1.4 * shapes.thickness[small])
    blade = is_whole(shapes[small]) and shapes.width[small] > 0.2 * shapes.length[small]
    undivided = shapes.perimeter[large] ** 2 < DIVIDED * shapes.area[large]
    return bool(broad and undivided and blade and shapes.squareness[small] < 0.8)


def _are_halves(shapes: Shapes, one: int, other: int, gaps: np.ndarray) -> bool:
    """The smaller faces the larger along an even gap that spans its width, across the length of the two."""
    if gaps.min() > STRAP * shapes.length[one]:
        return False
    facing = shapes.stations[other, gaps < 1.15 * gaps.min() + 0.012 * shapes.length[one]]
    chords = (facing - facing[:, None]).ravel()
    cut = chords[np.abs(chords).argmax()]
    if len(facing) < 7 or abs(cut) < 2 * gaps.min():
        return False
    upright = shapes.stations[[one, other]] * cut.conj() / abs(cut)
    (one_span, other_span), across = np.ptp(upright.real, axis=1), np.ptp(upright.imag)
    return bool(abs(cut) > 0.75 * other_span and abs(cut) > 0.45 * one_span and across > max(one_span, other_span))


def _belongs(
    shapes: Shapes,
    rings: list[np.ndarray],
    one: int,
    other: int,
    gaps: np.ndarray,
    faintly: bool,
    is_leaf: np.ndarray,
    pixel: float,
) -> bool:
    gap, length = gaps.min(), shapes.length[one]
    thin = shapes.thickness[other] < STALK * shapes.thickness[one]
    if gap < max(BROKEN * length, BLUR * pixel) and is_leaf[one] and (thin or shapes.area[other] < 20 * pixel**2):
        return True
    if faintly and gap < max(FAINT * length, BLUR * pixel):
        place = shapes.stations[other, gaps.argmin()]
        pair = Parts.of(shapes[[one, other]], place).in_pairs()
        return not (pair.two_leaves[0] and is_leaf[one] and is_leaf[other] and not thin)
    # The more a leaf is divided, the thinner are the stalks that the view may have lost.
    divided = shapes.perimeter[one] ** 2 / (DIVIDED * shapes.area[one])
    leaflet = divided > 1 and shapes.area[other] < 0.3 * shapes.area[one] and not is_whole(shapes[one])
    if leaflet and gap < max(min(divided, 2.5) * 2 * BROKEN * length, BLUR * pixel):
        return True
    return bool(shapes.area[other] < 0.1 * shapes.area[one] and contains(rings[one], shapes.stations[other, :1])[0])
