"""The things that lie on a sheet, and which of them are the plant rather than a ruler, a label or dust."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array, Backend, Contours, Pyramid
from gpucontour.descriptors.contours import figure_contours
from gpucontour.descriptors.geometry import TINY, strongest, unit, walk

# The share of the way from the ground's colour to the figure's at which a part begins.
PART_HEIGHT = 0.2
MOST_PARTS = 8
# How far a part reaches into the corners of its bounding rectangle: 1 for a rectangle, 0.71 for an ellipse.
RECTANGULAR = 0.86
# With this share of its outline on the picture's border, a part is a strip of table, a shadow or a corner of rulers.
HUGS_RIM = 0.35
# Either kind counts for this share of its area, and a part is kept if it counts for a tenth of the largest.
DISCOUNT, SMALLEST_SHARE = 0.02, 0.1
_STATIONS = tuple(np.arange(48) / 48)


@dataclass(frozen=True)
class Parts:
    """The parts that are kept, on each thumbnail."""

    left: Array  # (pictures, rows): the first column that they cover; beyond ``right`` in a row without them
    right: Array
    turn: Array  # (pictures, 1) complex: the direction of the largest part's sides
    oblong: Array  # (pictures, 1) bool: the largest part is a rectangle that spans much of the thumbnail


def _areas(xp: Any, backend: Backend, lines: Contours) -> Array:
    """Each closed contour's area; negative for a hole."""
    points = xp.arange(len(lines.position), dtype=np.int32)
    ahead = lines.position[backend.walk(lines, points, xp.ones(len(points), np.float32), np.ones(1, np.float32))[0]]
    # Sums of whole numbers are exact, so one picture's areas do not depend on those before it.
    swept = xp.zeros(len(points) + 1, np.int64)
    swept[1:] = xp.cumsum(xp.rint((lines.position.conj() * ahead).imag * 32).astype(np.int64))
    return xp.diff(swept[lines.offsets]).astype(np.float32) / 64


def _bounding_rectangle(xp: Any, ring: Array) -> tuple[Array, Array, Array]:
    """For (stations, ...) points round parts: the direction of the sides, the area, and the reach into the corners."""
    steps = xp.roll(ring, -2, axis=0) - ring
    # Raised to the fourth power, the directions of all four sides agree.
    turn = xp.exp(0.25j * xp.angle((xp.square(xp.square(unit(xp, steps))) * xp.abs(steps)).sum(axis=0)))
    upright = ring * turn.conj()
    sides = xp.stack([upright.real, upright.imag], axis=1)
    low, high = sides.min(axis=0), sides.max(axis=0)
    along, across = ((2 * sides - low - high) / (high - low + TINY)).swapaxes(0, 1)
    diagonals = xp.stack([along + across, along - across])
    return turn, (high - low).prod(axis=0), (diagonals.max(axis=1) - diagonals.min(axis=1)).sum(axis=0) / 8


def find_parts(backend: Backend, thumbnails: Pyramid, pixel: Array) -> Parts:
    """Trace square thumbnails whose FIGURE is 0 along the border. ``pixel`` (pictures, 1) is a pixel's true shape."""
    xp = backend.xp
    pictures, side = len(thumbnails.tiles), int(thumbnails.tiles[0, 1])
    lines = figure_contours(backend, thumbnails, PART_HEIGHT, 3)
    areas = _areas(xp, backend, lines)
    part, filled = strongest(xp, lines.tile, areas, pictures, MOST_PARTS)
    first, area = lines.offsets[part], areas[part] * filled
    ring = lines.position[walk(backend, lines, first, (lines.offsets[part + 1] - first).astype(np.float32), _STATIONS)]
    turn, bounds, squareness = _bounding_rectangle(xp, ring.real * pixel.real + 1j * (ring.imag * pixel.imag))
    from_middle = ring - (side - 1) * (0.5 + 0.5j)
    on_rim = (xp.maximum(xp.abs(from_middle.real), xp.abs(from_middle.imag)) > side / 2 - 2).mean(axis=0)
    worth = xp.where((squareness > RECTANGULAR) | (on_rim > HUGS_RIM), DISCOUNT * area, area)
    solid = area * (pixel.real * pixel.imag) > 0.7 * bounds
    spanned = (ring.real.max(axis=0) - ring.real.min(axis=0)) * (ring.imag.max(axis=0) - ring.imag.min(axis=0))
    oblong = (solid & (squareness > RECTANGULAR) & (spanned > 0.3 * side**2))[:, :1]
    kept = filled & (worth >= SMALLEST_SHARE * worth.max(axis=1, keepdims=True))
    # Whatever lies on a sheet that lies on a table is looked for later, inside the sheet.
    kept[:, :1] |= oblong

    is_kept = xp.zeros(len(areas) + 1, bool)
    is_kept[xp.where(kept, part, len(areas))] = True
    # The points of other parts go to a spare thumbnail.
    owner = xp.where(is_kept[:-1], lines.tile, pictures)[lines.contour]
    drawn = xp.zeros((pictures + 1, side, side), bool)
    drawn[owner, xp.rint(lines.position.imag).astype(np.int32), xp.rint(lines.position.real).astype(np.int32)] = True
    drawn = drawn[:-1]
    left = xp.where(drawn.any(axis=2), drawn.argmax(axis=2), side)
    right = side - 1 - drawn[..., ::-1].argmax(axis=2)
    return Parts(left.astype(np.float32), right.astype(np.float32), turn[:, :1], oblong)
