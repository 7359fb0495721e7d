"""The scale and the perspective from four dots at the corners of a square.

They are small and lie near the sheet's edge, where the finder takes no care, so they are looked for in the pixels.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from PIL import Image
from scipy import ndimage

from gpucontour.specimens.records import Rows
from gpucontour.specimens.shapes import swept
from gpucontour.traits.perspective import homography_between, local_map
from gpucontour.traits.references import Doubt, Scale

# Dots are looked for at about this long side, and the light on the ground at the second.
SEARCH_SIDE, LIGHT_SIDE = 1400, 150
# The widest dot, as a share of the long side, and the narrowest in pixels.
WIDEST, NARROWEST = 0.09, 3.5
# A dot has less than this share of the light around it.
DARKER = 0.72
MOST_DOTS = 14
# Of a square's dots, the largest is at most this many times as wide as the smallest.
UNEQUAL_DOTS = 2.2
# Seen from above, dots are this nearly round, by their squared axes. If not, their corners must be square already.
ROUND, SQUARE = 0.08, 1.07
CORNERS = np.array([0, 1, 1 + 1j, 1j])


@dataclass(frozen=True)
class _Dots(Rows):
    centre: np.ndarray  # complex
    spread: np.ndarray  # the mean of |z|**2 about it
    stretch: np.ndarray  # the mean of z**2
    depth: np.ndarray  # the share of the light that it takes

    @property
    def diameter(self) -> np.ndarray:
        return np.sqrt(8 * self.spread)


def scale_of_dots(grey: Image.Image, reduction: float, side: float) -> Scale:
    """``reduction`` is the full-size pixels in one of ``grey``, and ``side`` the millimetres between the centres."""
    step = max(round(max(grey.size) / SEARCH_SIDE), 1)
    pixels = np.asarray(grey.reduce(step))
    squares = _squares(_round_spots(pixels))
    if not squares and np.median(pixels[::8, ::8]) < 128:
        squares = _squares(_round_spots(255 - pixels))
    if not squares:
        return Scale(doubt=Doubt.NOT_FOUND)
    # Specks of dirt may happen to form a square too, but they are smaller or paler than printed dots.
    ink = np.array([(dots.spread * dots.depth).min() for dots in squares])
    squares = [dots for dots, own in zip(squares, ink, strict=True) if own > 0.4 * ink.max()]
    marks = tuple(dots.centre * step * reduction for dots in squares)
    true = [corners for corners, dots in zip(marks, squares, strict=True) if _is_square(dots)]
    if len(true) != 1:
        return Scale(doubt=Doubt.DISAGREEMENT if true else Doubt.DISTORTED, marks=tuple(true) or marks[:1])
    return Scale(
        swept(true[0]).sum() ** 0.5 / side,
        marks=(true[0],),
        spots=True,
        homography=homography_between(true[0], side * CORNERS),
    )


def _round_spots(pixels: np.ndarray) -> _Dots:
    """The plainest dark spots that are filled ellipses."""
    small = Image.fromarray(pixels).reduce(max(max(pixels.shape) // LIGHT_SIDE, 1))
    closed = ndimage.grey_closing(np.asarray(small), int(WIDEST * max(small.size)) + 2)
    light = np.asarray(Image.fromarray(closed).resize(pixels.shape[::-1], Image.Resampling.BILINEAR))
    labels, _ = ndimage.label(pixels < np.float32(DARKER) * light - 6)
    spots = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), start=1):
        narrow, wide = sorted((rows.stop - rows.start, columns.stop - columns.start))
        inside = min(rows.start, columns.start, pixels.shape[0] - rows.stop, pixels.shape[1] - columns.stop) >= 2
        if inside and narrow >= NARROWEST and wide <= min(2 * narrow, WIDEST * max(pixels.shape)):
            box = np.s_[rows.start - 2 : rows.stop + 2, columns.start - 2 : columns.stop + 2]
            if spot := _as_dot(pixels[box], labels[box] == label, complex(columns.start - 1.5, rows.start - 1.5)):
                spots.append(spot)
    dots = _Dots(*map(np.array, zip(*spots, strict=True))) if spots else _Dots(*np.zeros((4, 0)))
    return dots[np.argsort(-dots.spread * dots.depth)[:MOST_DOTS]]


def _as_dot(pixels: np.ndarray, mask: np.ndarray, first: complex) -> tuple[complex, float, complex, float] | None:
    """The fields of ``_Dots``. ``first`` is the centre of the first pixel."""
    ground, ink = float(np.median(pixels[~mask])), float(np.median(pixels[mask]))
    if ink > 0.8 * ground:
        return None
    cover = np.clip((ground - pixels) / (ground - ink) * 2 - 0.5, 0, 1) * ndimage.binary_dilation(mask)
    places = first + np.arange(mask.shape[1]) + 1j * np.arange(len(mask))[:, None]
    centre = np.average(places, weights=cover)
    spread, stretch = (
        np.average(power, weights=cover) for power in (abs(places - centre) ** 2, (places - centre) ** 2)
    )
    ellipse_area = 2 * np.pi * np.sqrt(max(spread**2 - abs(stretch) ** 2, 0))
    filled = cover.sum() > 0.92 * ellipse_area and abs(stretch) < 0.5 * spread
    return (centre, spread, stretch, 1 - ink / ground) if filled else None


def _squares(dots: _Dots) -> list[_Dots]:
    """Each four like dots that a square could give, clockwise on screen."""
    if len(dots) < 4:
        return []
    fours = np.array([*combinations(range(len(dots)), 4)])
    bearing = np.angle(dots.centre[fours] - dots.centre[fours].mean(axis=1, keepdims=True))
    fours = np.take_along_axis(fours, bearing.argsort(axis=1), axis=1)
    sides = np.roll(dots.centre[fours], -1, axis=1) - dots.centre[fours]
    lengths, diameters, depths = np.abs(sides), dots.diameter[fours], dots.depth[fours]
    right_angled = (np.abs(np.angle(np.roll(sides, -1, axis=1) * sides.conj(), deg=True) - 90) < 30).all(axis=1)
    even = (lengths.max(axis=1) < 1.8 * lengths.min(axis=1)) & (lengths.min(axis=1) > 3 * diameters.max(axis=1))
    alike = (diameters.max(axis=1) < UNEQUAL_DOTS * diameters.min(axis=1)) & (np.ptp(depths, axis=1) < 0.35)
    return [dots[four] for four in fours[right_angled & even & alike]]


def _is_square(dots: _Dots) -> bool:
    """Any four places are a square in some perspective; the dots' own shapes and sizes say whether it is this one."""
    sides, diagonals = (np.abs(dots.centre - np.roll(dots.centre, by)) for by in (1, 2))
    if sides.max() < SQUARE * sides.min() and diagonals.max() < SQUARE * diagonals.min():
        return bool(dots.diameter.max() < 1.6 * dots.diameter.min())
    homography = homography_between(dots.centre, CORNERS)
    turn, shear = np.array([local_map(homography, centre) for centre in dots.centre]).T
    stretch = turn**2 * dots.stretch + 2 * turn * shear * dots.spread + shear**2 * dots.stretch.conj()
    spread = (abs(turn) ** 2 + abs(shear) ** 2) * dots.spread + 2 * (turn * shear.conj() * dots.stretch).real
    # Glare or a speck may spoil one dot.
    *_, second_worst, worst = np.sort(np.abs(stretch / spread))
    return bool(second_worst < ROUND and worst < 4 * ROUND and spread.max() < 1.35 * spread.min())
