"""Whether a calm region is a ground that leaves lie on, or the sky, a petal, or the table under the real one."""

import numpy as np

from gpucontour.specimens.findings import Finding
from gpucontour.specimens.ground import Grounds, tint_of
from gpucontour.specimens.records import Role
from gpucontour.specimens.shapes import swept

# Paper has at least this much luma, or is black, or has a strong colour that no garden has.
PAPER_LUMA, BLACK_LUMA, PAPER_BLUE = 85.0, 30.0, -0.3
# A ground that is this even and fine was made so.
EVEN, FINE = 0.025, 0.003
# Of the ground between the things on a sheet, this share is calm. On white paper it may be less, beside many edges.
CALM_SHARE, WHITE_LUMA = 0.67, 170.0
# A sheet or a dish covers at least this share of the picture.
LEAST_HOLDER = 0.08


def _is_clean(grounds: Grounds) -> np.ndarray:
    return (grounds.unevenness < EVEN) & (grounds.grain < FINE)


def _is_paper(grounds: Grounds) -> np.ndarray:
    tint = tint_of(grounds.colour)
    foliage = (np.abs(tint) > 0.15) & (tint.imag > 0) & (tint.real < -0.25 * tint.imag)
    black = (grounds.colour[:, 0] < BLACK_LUMA) & (np.abs(tint) < 0.1)
    return ((grounds.colour[:, 0] > PAPER_LUMA) & ~foliage) | black | (tint.imag < PAPER_BLUE)


def may_be_sheets(grounds: Grounds) -> np.ndarray:
    """Paper need only be wide. A dark or green ground is more often a blurred garden, so it must be clean too."""
    bare = grounds.bare
    wide = (bare > 0.2) & (grounds.reach > 0.5)
    in_the_corners = (grounds.rim > 0.3) & (bare > 0.03) & (grounds.reach > 1)
    clean = _is_clean(grounds) & (bare > 0.05) & (grounds.reach > 0.5)
    return (
        (_is_paper(grounds) & (wide | in_the_corners)) | clean | (wide & (grounds.rim > 0.85) & (grounds.reach > 0.7))
    )


def is_scene(finding: Finding) -> bool:
    """Plants grow into a scene from its sides, while most of a sheet's edge is bare."""
    pieces, ground = finding.pieces, finding.ground
    if not len(finding.leaves) and _share(finding, pieces.shape.area[pieces.looks.filled > 0.25].max(initial=0)) > 0.5:
        return True  # a photograph with a border
    if _is_busy(finding):
        return True
    if ground.rim[0] > 0.7:
        return False
    plants = (pieces.role == Role.LEAF) | ((pieces.looks.green > 0.45) & (pieces.shape.thickness > 4 * finding.pixel))
    edge = np.abs(finding.sheet - np.roll(finding.sheet, 1)).sum()
    crowding = (pieces.looks.contact * pieces.shape.perimeter)[plants].sum() / max(edge, 1)
    sheet, neutral = _share(finding, swept(finding.sheet).sum()), abs(tint_of(ground.colour)[0]) < 0.05
    if _is_clean(ground)[0] or (neutral and _is_paper(ground)[0] and ground.grain[0] < FINE and sheet > 0.9):
        return bool(crowding > 0.6 or (sheet < 0.6 and crowding > 0.1))
    return bool(crowding > 0.2 or (sheet < 0.6 and (crowding > 0.03 or not len(finding.leaves))))


def _share(finding: Finding, area: float) -> float:
    return area / (finding.picture.extent.real * finding.picture.extent.imag)


def _is_busy(finding: Finding) -> bool:
    """Much of what lies between the things is not calm, and neither white paper nor a clear green leaf excuses that."""
    pieces, ground = finding.pieces, finding.ground
    between = _share(finding, swept(finding.sheet).sum() - pieces.shape.area[pieces.looks.filled > 0.25].sum())
    white = ground.colour[0, 0] > WHITE_LUMA and ground.unevenness[0] < 2 * EVEN and ground.grain[0] < 2 * FINE
    if white or ground.bare[0] > CALM_SHARE * between or (ground.rim[0] > 0.8 and ground.bare[0] > 0.2):
        return False
    looks = pieces.looks[finding.leaves[:1]]
    return not ((looks.green > 0.45) & (looks.sharpness > 0.7) & (looks.contact < 0.1)).any()


def holder_colour(finding: Finding) -> np.ndarray | None:
    """The colour of a sheet, a card or a dish that lies on what was taken for the ground, if there is one."""
    pieces, extent = finding.pieces, finding.picture.extent
    if pieces.shape.area.max(initial=0) < LEAST_HOLDER * extent.real * extent.imag:
        return None
    at = pieces.shape.area.argmax()
    shape, looks = pieces.shape, pieces.looks
    made = shape.is_rectangle[at] or pieces.role[at] in (Role.SCALE, Role.FRAME)
    cut_sheet = looks.contact[at] > 0.1 and looks.darkening[at] < 0 and shape.solidity[at] > 0.95
    solid = looks.filled[at] > 0.25 and shape.solidity[at] > 0.8
    return looks.margin_colour[at] if solid and (made or (cut_sheet and looks.green[at] < 0.3)) else None


def holds_the_leaves(inner: Finding, outer: Finding) -> bool:
    """Whether the holder's own ground fills it, and shows a leaf that is larger than any beside the holder."""
    if not len(inner.leaves):
        return False
    leaf, areas = inner.leaves[0], outer.pieces.shape.area
    beside = areas[outer.leaves[outer.leaves != areas.argmax()]].max(initial=0)
    fills = swept(inner.sheet).sum() > 0.6 * areas.max() and (_is_paper(inner.ground) | _is_clean(inner.ground))[0]
    on_it = inner.pieces.looks.contact[leaf] < 0.5 and beside < inner.pieces.shape.area[leaf] < 0.9 * areas.max()
    return bool(fills and on_it) and not _is_busy(inner)


def may_be_crowded(patches: Grounds) -> np.ndarray:
    """Whether an even ground shows all over a patch of a picture, between many things."""
    even = _is_paper(patches) & (patches.unevenness < 2 * EVEN)
    return even & (patches.reach > 0.5) & (patches.bare > 0.02)
