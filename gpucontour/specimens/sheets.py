"""Whether a uniform region is a ground that leaves lie on, or the sky, a petal, or the table under the real one."""

import numpy as np

from gpucontour.specimens.findings import Finding, Look
from gpucontour.specimens.ground import Grounds, tint_of
from gpucontour.specimens.records import Role
from gpucontour.specimens.shapes import swept

# Paper has at least this much luma, or is black, or has a strong colour that no garden has.
PAPER_LUMA, BLACK_LUMA, PAPER_BLUE = 85.0, 30.0, -0.3
# A ground that is this even and fine was made so.
EVEN, FINE = 0.025, 0.003
# Of the ground between the things on a sheet, this share is uniform. On white paper it may be less, beside many edges.
UNIFORM_SHARE, WHITE_LUMA = 0.67, 170.0
# A sheet or a dish covers at least this share of the picture.
LEAST_HOLDER = 0.08


def _is_clean(grounds: Grounds) -> np.ndarray:
    return (grounds.unevenness < EVEN) & (grounds.grain < FINE)


def _is_paper(grounds: Grounds) -> np.ndarray:
    tint = tint_of(grounds.colour)
    foliage = (np.abs(tint) > 0.15) & (tint.imag > 0) & (tint.real < -0.25 * tint.imag)
    black = (grounds.luma < BLACK_LUMA) & (np.abs(tint) < 0.1)
    return ((grounds.luma > PAPER_LUMA) & ~foliage) | black | (tint.imag < PAPER_BLUE)


def may_be_sheets(grounds: Grounds) -> np.ndarray:
    """Paper need only be wide. A dark or green ground is more often a blurred garden, so it must be clean too."""
    bare = grounds.bare
    wide = (bare > 0.2) & (grounds.reach > 0.5)
    in_the_corners = (grounds.rim > 0.3) & (bare > 0.03) & (grounds.reach > 1)
    clean = _is_clean(grounds) & (bare > 0.05) & (grounds.reach > 0.5)
    all_round = wide & (grounds.rim > 0.85) & (grounds.reach > 0.7)
    return (_is_paper(grounds) & (wide | in_the_corners)) | clean | all_round


def are_scenes(look: Look) -> np.ndarray:
    """Plants grow into a scene from its sides, while most of a sheet's edge is bare."""
    pieces, grounds, leafless = look.pieces, look.grounds, look.leaf_counts == 0
    solid_share = pieces.shape.area * (pieces.appearance.filled > 0.25) / _areas(look)[look.picture]
    bordered = leafless & (look.total(solid_share > 0.5) > 0)
    scenes = bordered | _are_busy(look)
    if not (doubtful := ~scenes & (grounds.rim <= 0.7)).any():
        return scenes
    green = (pieces.appearance.green > 0.45) & (pieces.shape.thickness > 4 * look.pixel[look.picture])
    plants = (pieces.role == Role.LEAF) | green
    edge = np.abs(look.sheets - np.roll(look.sheets, 1, axis=1)).sum(axis=1)
    crowding = look.total(pieces.appearance.edge_share * pieces.shape.perimeter * plants) / np.maximum(edge, 1)
    sheet, neutral = _sheet_areas(look) / _areas(look), np.abs(tint_of(grounds.colour)) < 0.05
    made = _is_clean(grounds) | (neutral & _is_paper(grounds) & (grounds.grain < FINE) & (sheet > 0.9))
    if_made = (crowding > 0.6) | ((sheet < 0.6) & (crowding > 0.1))
    if_not = (crowding > 0.2) | ((sheet < 0.6) & ((crowding > 0.03) | leafless))
    return scenes | (doubtful & np.where(made, if_made, if_not))


def _areas(look: Look) -> np.ndarray:
    return look.extent.real * look.extent.imag


def _sheet_areas(look: Look) -> np.ndarray:
    return swept(look.sheets.T).sum(axis=0)


def _are_busy(look: Look) -> np.ndarray:
    """Much between the things is not uniform, and neither white paper nor a clear green leaf excuses that."""
    appearance, grounds = look.pieces.appearance, look.grounds
    between = (_sheet_areas(look) - look.total(look.pieces.shape.area * (appearance.filled > 0.25))) / _areas(look)
    white = (grounds.luma > WHITE_LUMA) & (grounds.unevenness < 2 * EVEN) & (grounds.grain < 2 * FINE)
    uniform = (grounds.bare > UNIFORM_SHARE * between) | ((grounds.rim > 0.8) & (grounds.bare > 0.2))
    clear_leaf = (appearance.green > 0.45) & (appearance.sharpness > 0.7) & (appearance.edge_share < 0.1)
    return ~(white | uniform | look.of_largest_leaf(clear_leaf))


def holder_colours(look: Look) -> dict[int, np.ndarray]:
    """By row, the colour of a sheet, a card or a dish that lies on what was taken for the ground."""
    shape, appearance, role = look.pieces.shape, look.pieces.appearance, look.pieces.role
    made = shape.is_rectangle | (role == Role.SCALE) | (role == Role.FRAME)
    pale = (appearance.darkening < 0) & (appearance.green < 0.3)
    cut_sheet = pale & (appearance.edge_share > 0.1) & (shape.solidity > 0.95)
    solid = (appearance.filled > 0.25) & (shape.solidity > 0.8)
    large = shape.area >= LEAST_HOLDER * _areas(look)[look.picture]
    holders = {}
    for piece in np.flatnonzero(solid & large & (made | cut_sheet)).tolist():
        row = int(look.picture[piece])
        if piece == look.starts[row] + shape.area[look.starts[row] : look.starts[row + 1]].argmax():
            holders[row] = appearance.margin_colour[piece]
    return holders


def holds_the_leaves(inner: Finding, outer: Finding) -> bool:
    """Whether the holder's own ground fills it, and shows a leaf that is larger than any beside the holder."""
    if not len(inner.leaves):
        return False
    leaf, areas = inner.leaves[0], outer.pieces.shape.area
    beside = areas[outer.leaves[outer.leaves != areas.argmax()]].max(initial=0)
    fills = swept(inner.sheet).sum() > 0.6 * areas.max() and (_is_paper(inner.ground) | _is_clean(inner.ground))[0]
    on_it = inner.pieces.appearance.edge_share[leaf] < 0.5
    largest = beside < inner.pieces.shape.area[leaf] < 0.9 * areas.max()
    return bool(fills and on_it and largest) and not _are_busy(inner.look)[inner.row]


def may_be_crowded(patches: Grounds) -> np.ndarray:
    """Whether an even ground shows all over a patch of a picture, between many things."""
    even = _is_paper(patches) & (patches.unevenness < 2 * EVEN)
    return even & (patches.reach > 0.5) & (patches.bare > 0.02)
