"""The scale from a square or a disc that lies on the ground."""

from collections.abc import Sequence

import numpy as np

from gpucontour.specimens.findings import Finding
from gpucontour.specimens.outlines import Outline
from gpucontour.specimens.records import Role
from gpucontour.specimens.shapes import swept
from gpucontour.traits.curves import along, closed
from gpucontour.traits.references import Doubt, Reference, Scale, agree

# A smaller reference, in decoded pixels or as a share of the picture's long side, would give too coarse a scale.
LEAST_PIXELS, LEAST_SHARE = 14, 0.012
MOST_TRACED = 40
# The long side or axis over the short one: of a true reference, and of one that is out of shape.
TRUE_ASPECT, DISTORTED_ASPECT = 1.07, 1.45
# How far an outline may lie from the ideal one: as a share of its size, and in decoded pixels on top.
ROUGHNESS, BLUR = 0.013, 0.12
# Some leaves are nearly round, so what looks like a leaf must be a finer disc.
LEAF_ROUGHNESS = 0.004
STATIONS = 256


def worth_tracing(finding: Finding) -> np.ndarray:
    """The things besides the leaves that are compact, or too small for the finder's view to say."""
    shape, things = finding.pieces.shape, np.setdiff1d(finding.things, finding.leaves)
    compact = (shape.solidity > 0.7) & (shape.aspect < 1.2 * DISTORTED_ASPECT)
    large_enough = shape.length > 0.6 * _least_size(finding)
    things = things[((compact | (shape.length < 8 * finding.pixel)) & large_enough)[things]]
    return things[np.argsort(-shape.area[things])[:MOST_TRACED]]


def scale_of_token(finding: Finding, outlines: Sequence[Outline], reference: Reference) -> Scale:
    """From the traced things, whatever the finder took them for."""
    pixel, least = finding.picture.reduction, _least_size(finding) * finding.picture.reduction
    true, cut, distorted = [], [], []
    for outline in outlines:
        ring = outline.rings[0]
        size = np.sqrt(swept(ring).sum() * (1 if reference.kind == "square" else 4 / np.pi))
        is_letter = outline.role == Role.LABEL and size < 3 * least
        if size < least or is_letter or outline.perimeter_px > 6 * size:
            continue
        roughness, aspect = (_as_square if reference.kind == "square" else _as_disc)(_stations(ring))
        allowed = LEAF_ROUGHNESS if (reference.kind, outline.role) == ("disc", Role.LEAF) else ROUGHNESS
        if roughness > allowed * size + BLUR * pixel or aspect > DISTORTED_ASPECT:
            continue
        if outline.cut_by_frame:
            cut.append(ring)
        elif aspect < TRUE_ASPECT + pixel / size:
            true.append((ring, size))
        elif outline.role != Role.LEAF:
            distorted.append(ring)
    if not true:
        doubt = Doubt.CUT_OFF if cut else Doubt.DISTORTED if distorted else Doubt.NOT_FOUND
        return Scale(doubt=doubt, marks=tuple(cut or distorted))
    rings, sizes = zip(*true, strict=True)
    if not agree(np.array(sizes)):
        return Scale(doubt=Doubt.DISAGREEMENT, marks=rings)
    return Scale(np.mean(sizes) / reference.millimetres, marks=rings)


def _least_size(finding: Finding) -> float:
    return max(LEAST_PIXELS, LEAST_SHARE * max(finding.picture.pixels.shape[:2]))


def _stations(ring: np.ndarray) -> np.ndarray:
    """Evenly spaced points about their centre."""
    points = along(closed(ring), np.arange(STATIONS) / STATIONS)
    return points - points.mean()


def _as_square(points: np.ndarray) -> tuple[float, float]:
    """The root mean square distance from a rectangle, and that rectangle's aspect."""
    steps = np.roll(points, -STATIONS // 32) - points
    upright = points * np.exp(-0.25j * np.angle((steps**4).sum()))
    reach = np.abs([upright.real, upright.imag])
    halves = np.quantile(reach, 0.78, axis=1)
    beyond = (reach - halves[:, None]).max(axis=0)
    return float(np.sqrt(np.mean(beyond**2))), halves.max() / halves.min()


def _as_disc(points: np.ndarray) -> tuple[float, float]:
    """The root mean square distance from an ellipse, and that ellipse's aspect."""
    x, y, radius = points.real, points.imag, np.abs(points).mean()
    terms = np.column_stack([x * x, 2 * x * y, y * y, x, y])
    conic = np.linalg.lstsq(terms, np.ones(len(points)))[0]
    flattest, sharpest = np.linalg.eigvalsh([conic[:2], conic[1:3]])
    return float(np.std(terms @ conic) * radius / 2), np.sqrt(sharpest / flattest) if flattest > 0 else np.inf
