"""Which pixels of a box round one thing belong to its neighbours or to the frame."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from gpucontour.specimens.findings import Finding
from gpucontour.specimens.records import Role
from gpucontour.specimens.shapes import contains

# A thing may reach this many pixels of the view beyond its ring.
LEEWAY = 1.5
# What is no leaf and shorter than this share of the thing's length does not disturb it.
LEAST_CLEARED = 0.08
# A ring that turns by more radians in one stroke has a tip there.
SHARP = 0.35


def foreign_pixels(
    finding: Finding, thing: int, corner: complex, step: float, shape: tuple[int, int], *, only_near: bool = False
) -> np.ndarray | None:
    """A mask of ``shape`` for the box from ``corner`` in pixels of ``step``, or None if it would be empty.

    ``only_near`` also takes in all the ground that is not right beside the thing.
    """
    pieces, leeway = finding.pieces, LEEWAY * finding.pixel
    far = corner + step * complex(shape[1], shape[0])
    low, high = pieces.shape.low - leeway * (1 + 1j), pieces.shape.high + leeway * (1 + 1j)
    in_box = (low.real < far.real) & (low.imag < far.imag) & (high.real > corner.real) & (high.imag > corner.imag)
    # The tip of a stalk or a tooth may have been taken for a speck.
    notable = (pieces.role == Role.LEAF) | (pieces.shape.length > LEAST_CLEARED * pieces.shape.length[thing])
    others = np.flatnonzero(in_box & (pieces.owner != thing) & (pieces.role != Role.SPECK) & notable)
    corners = np.array([corner, far, complex(corner.real, far.imag), complex(far.real, corner.imag)])
    inner = corners + 0.5 * finding.pixel * (1 + 1j) * np.array([1, -1, -1j, 1j])
    framed = not only_near and not contains(finding.sheet, inner).all()
    if not (len(others) or framed or only_near):
        return None

    mask = Image.new("L", shape[::-1], int(framed or only_near))
    draw = ImageDraw.Draw(mask)

    def paint(rings: Iterable[np.ndarray], value: int, margin: float, fill: bool = True) -> None:
        for ring in rings:
            if fill:
                draw.polygon(((ring[:: 1 + len(ring) // 400] - corner) / step).view(float).tolist(), value)
            if margin:
                # Strokes leave gaps at sharp bends, so the tips of the ring are rounded off as well.
                sparse = (ring[:: 1 + int(margin / finding.pixel)] - corner) / step
                draw.line(np.append(sparse, sparse[0]).view(float).tolist(), value, round(2 * margin / step) + 1)
                steps = np.diff(sparse, prepend=sparse[-1], append=sparse[0])
                for tip in sparse[np.angle(steps[1:] * steps[:-1].conj()) > SHARP].tolist():
                    draw.circle((tip.real, tip.imag), margin / step, value)

    own, centre = pieces.ring[pieces.owner == thing], pieces.shape.stations[thing, :1]
    # A border or a box that is drawn round the thing is only a line.
    around = np.array(
        [pieces.shape.area[at] > pieces.shape.area[thing] and contains(pieces.ring[at], centre)[0] for at in others],
        bool,
    )
    beside = pieces.ring[others[~around]]
    if framed:
        paint([finding.sheet], 0, 0)
    if not only_near:
        paint(pieces.ring[others[around]], 1, 2 * leeway, fill=False)
        paint(beside, 1, leeway)
    paint(own, 0, leeway)
    if len(beside):
        paint(beside, 1, 0)
        paint(own, 0, 0)
    return np.asarray(mask).view(bool)
