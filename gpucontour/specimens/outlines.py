"""Each thing's outline, with its size, place and number in the picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.data.pictures import Picture
from gpucontour.specimens.finder import Survey, find_specimens
from gpucontour.specimens.findings import Finding
from gpucontour.specimens.records import Role
from gpucontour.specimens.shapes import contains, reach_of, swept
from gpucontour.specimens.touching import Contact
from gpucontour.specimens.tracing import trace_finely

# To be measured, a JPEG is decoded with at least this long side.
DECODE_SIZE = 3000
# Averaging along an outline takes out the pixels' staircase, which would add 5% to a silhouette's perimeter.
SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16
BOX = ("left", "top", "right", "bottom")


@dataclass(frozen=True)
class Outline:
    """A thing's measures. Lengths are in full-size pixels, and places in the source's own grid."""

    x: float  # the centroid
    y: float
    left: float
    top: float
    right: float
    bottom: float
    angle: float  # of the length, in degrees anticlockwise from level
    cut_by_frame: bool
    length_px: float
    width_px: float
    perimeter_px: float
    area_px2: float
    hole_area_px2: float
    touching: bool
    role: Role
    thing: int  # in its ``Finding``
    rings: tuple[np.ndarray, ...]  # in full-size pixels; a pale stalk may leave a leaf in several
    holes: tuple[np.ndarray, ...]


def survey_to_measure(backend: Backend, picture: Picture) -> Survey:
    """One picture, at the size at which its leaves get their numbers."""
    return find_specimens(backend, [picture.with_long_side(DECODE_SIZE)])


def numbered_leaves(survey: Survey) -> list[Outline]:
    """The leaves of ``survey_to_measure``, the largest first."""
    finding = survey.findings[0]
    return trace_outlines(survey, finding, finding.leaves) if finding else []


def trace_outlines(survey: Survey, finding: Finding, things: np.ndarray) -> list[Outline]:
    """The things, the largest first."""
    outlines = [_measured(finding, thing, rings) for thing, rings in trace_finely(survey, finding, things)]
    return sorted(outlines, key=lambda outline: -outline.area_px2)


def perimeter_of(ring: np.ndarray) -> float:
    steps = np.diff(np.convolve(np.pad(ring, (2, 3), "wrap"), SMOOTHING, "valid"))
    return float(np.abs(steps).sum())


def longest_chord(points: np.ndarray) -> complex:
    """Among the outermost points in many directions, and then among all for each of its ends."""
    toward = np.exp(2j * np.pi * np.arange(64) / 64)
    outermost = points[(np.column_stack([toward.real, toward.imag]) @ np.stack([points.real, points.imag])).argmax(1)]
    end = outermost[np.abs(outermost - outermost[:, None]).max(axis=1).argmax()]
    start = points[np.abs(points - end).argmax()]
    return points[np.abs(points - start).argmax()] - start


def _measured(finding: Finding, thing: int, traced: list[np.ndarray]) -> Outline:
    pieces, picture, own = finding.pieces, finding.picture, finding.pieces_of(thing)
    areas = [swept(ring).sum() for ring in traced]
    # What is too faint to be traced again keeps the ring by which it was found.
    if sum(areas) < 0.25 * pieces.shape.area[own].sum() * pieces.appearance.filled[thing] or max(areas, default=0) <= 0:
        traced, areas = [*pieces.ring[own]], [*pieces.shape.area[own]]
    order = np.argsort(areas)[::-1].tolist()
    outer = [traced[at] * picture.reduction for at in order if areas[at] > 0]
    holes = [traced[at] * picture.reduction for at in order if areas[at] < 0]
    firsts, island = np.array([ring[0] for ring in outer]), np.zeros(len(outer), bool)
    for at in range(min(len(outer) - 1, 8) if holes else 0):
        island[at + 1 :] |= contains(outer[at], firsts[at + 1 :])
    rings = [ring for ring, inside in zip(outer, island, strict=True) if not inside]
    points, area = np.concatenate(rings), sum(swept(ring).sum() for ring in rings)
    longest = longest_chord(points)
    centroid = sum(swept(ring) @ (ring + np.roll(ring, -1)) for ring in rings) / (3 * area)
    return Outline(
        x=centroid.real,
        y=centroid.imag / picture.stretch,
        left=points.real.min(),
        top=points.imag.min() / picture.stretch,
        right=points.real.max(),
        bottom=points.imag.max() / picture.stretch,
        angle=-np.angle(longest, deg=True) % 180,
        cut_by_frame=_is_cut(finding, points / picture.reduction),
        length_px=abs(longest),
        width_px=np.ptp((points * longest.conjugate()).imag) / abs(longest),
        perimeter_px=sum(map(perimeter_of, rings)),
        area_px2=area,
        hole_area_px2=max(round(area - sum(areas) * picture.reduction**2, 6), 0),
        touching=bool(pieces.contact[own].max() == Contact.LIKELY),
        role=Role(pieces.role[thing]),
        thing=thing,
        rings=tuple(rings),
        holes=tuple(holes),
    )


def _is_cut(finding: Finding, points: np.ndarray) -> bool:
    """Whether an outline reaches the edge of the picture, or goes beyond that of the sheet."""
    extent = finding.picture.extent
    near = max(extent.real, extent.imag, 1000) / 1000
    to_rim = min(points.real.min(), points.imag.min(), extent.real - points.real.max(), extent.imag - points.imag.max())
    sides = np.roll(finding.sheet, -1) - finding.sheet
    outward = -1j * np.exp(1j * np.angle(sides[np.abs(sides) > finding.pixel]))
    return bool(to_rim < near or (reach_of(points, outward) > reach_of(finding.sheet, outward)).any())


def reading_order(outlines: Sequence[Outline]) -> np.ndarray:
    """Each one's place from 0 in rows from the top, and within a row from the left."""
    row, first, rows = 0, None, np.zeros(len(outlines), np.int64)
    for at in sorted(range(len(outlines)), key=lambda at: outlines[at].y):
        own = outlines[at]
        if first is None or (own.y > first.bottom and own.top > first.y):
            row, first = row + 1, own
        rows[at] = row
    return np.argsort(np.lexsort((np.array([own.x for own in outlines]), rows)))
