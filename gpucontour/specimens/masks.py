"""Which pixels of a box round one thing belong to its neighbours or to the frame."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from gpucontour.backends.cpu.compiler import compiled, rehearsal
from gpucontour.specimens.findings import Finding, Pieces
from gpucontour.specimens.records import Role
from gpucontour.specimens.shapes import contains

# A thing may reach this many pixels of the view beyond its ring.
LEEWAY = 1.5
# What is no leaf and shorter than this share of the thing's length does not disturb it.
LEAST_CLEARED = 0.08
# A ring that turns by more radians in one stroke has a tip there.
SHARP = 0.35


@compiled
def _overlapping(lows: np.ndarray, highs: np.ndarray, low: complex, high: complex) -> np.ndarray:
    """Which of the boxes overlap another."""
    found, count = np.empty(len(lows), np.int64), 0
    for at in range(len(lows)):
        found[count], across = at, lows[at].real < high.real and highs[at].real > low.real
        count += across and lows[at].imag < high.imag and highs[at].imag > low.imag
    return found[:count]


@rehearsal
def _without_boxes() -> None:
    _overlapping(np.zeros(0, complex), np.zeros(0, complex), 0j, 0j)


def _disturbs(pieces: Pieces, piece: int, thing: int) -> bool:
    """The tip of a stalk or a tooth may have been taken for a speck."""
    role, length = pieces.role.item(piece), pieces.shape.length
    return role == Role.LEAF or (role != Role.SPECK and length[piece] > LEAST_CLEARED * length[thing])


def foreign_pixels(
    finding: Finding, thing: int, corner: complex, step: float, shape: tuple[int, int], *, only_near: bool = False
) -> np.ndarray | None:
    """A mask of ``shape`` for the box from ``corner`` in pixels of ``step``, or None if it would be empty.

    ``only_near`` also takes in all the ground that is not right beside the thing.
    """
    look, leeway, span = finding.look, LEEWAY * finding.pixel, finding.span
    pieces, thing, far = look.pieces, finding.first + thing, corner + step * complex(shape[1], shape[0])
    boxes = pieces.shape.low[span], pieces.shape.high[span]
    in_the_box = finding.first + _overlapping(*boxes, corner - leeway * (1 + 1j), far + leeway * (1 + 1j))
    others = [at for at in in_the_box.tolist() if pieces.owner[at] != thing and _disturbs(pieces, at, thing)]
    near, far = corner + 0.5 * finding.pixel * (1 + 1j), far - 0.5 * finding.pixel * (1 + 1j)
    corners = np.array([near, far, complex(near.real, far.imag), complex(far.real, near.imag)])
    framed = not only_near and not all(contains(finding.sheet, corners).tolist())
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

    own, centre = finding.rings_of(thing - finding.first), pieces.shape.stations[thing, :1]
    # A border or a box that is drawn round the thing is only a line.
    around = [
        at for at in others if pieces.shape.area[at] > pieces.shape.area[thing] and contains(pieces.ring[at], centre)[0]
    ]
    beside = [pieces.ring[at] for at in others if at not in around]
    if framed:
        paint([finding.sheet], 0, 0)
    if not only_near:
        paint(pieces.ring[around], 1, 2 * leeway, fill=False)
        paint(beside, 1, leeway)
    paint(own, 0, leeway)
    if len(beside):
        paint(beside, 1, 0)
        paint(own, 0, 0)
    return np.asarray(mask).view(bool)
