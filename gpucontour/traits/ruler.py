"""The scale from a ruler. What its ticks measure is read from the pattern of the longer ones, and never assumed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from gpucontour.traits.graduation import ACROSS, graduation_of
from gpucontour.traits.references import AGREEMENT, CENTIMETRE, Doubt, Reference, Scale, agree
from gpucontour.traits.ticks import (
    ASIDE,
    FINEST,
    LEAST_LINES,
    NARROWEST,
    TILE,
    WIDEST,
    Seed,
    find_seeds,
    follow,
    sampled,
)

# From a pixel's corner to its centre.
HALF = 0.5 + 0.5j
# Rows that are tried on one level of the pyramid.
MOST_TRIES = 20
# A tick is sampled at these places along the row, in spacings, because its middle is not known exactly.
WIDTH = (-0.14, 0, 0.14)
# The shortest ticks cover at most this share of what is sampled across the row.
MOST_STRIPED = 0.42
# The spacing at one end of a ruler may be this many times that at the other.
MOST_TILT = 1.08


@dataclass(frozen=True)
class _Reading:
    """A row of ticks. Places are complex, in pixels of the picture."""

    ticks: np.ndarray
    unit: float  # in millimetres; 0 if the pattern does not say
    whole: slice  # the ticks of whole units

    @property
    def px_per_mm(self) -> float:
        return float(np.median(np.abs(np.diff(self.ticks)))) * self.whole.step / self.unit

    @property
    def tilted(self) -> bool:
        first, *_, last = (part.mean() for part in np.array_split(np.abs(np.diff(self.ticks)), 3))
        return bool(max(first, last) > MOST_TILT * min(first, last))


def scale_of_ruler(grey: Image.Image, reduction: float, reference: Reference) -> Scale:
    """``reduction`` is the full-size pixels in one of ``grey``."""
    rows = [*_readings(grey)]
    known = _credible([row for row in rows if row.unit], reference)
    wanted = [row for row in known if row.unit == reference.millimetres]
    if not wanted:
        doubt = Doubt.OTHER_UNIT if known else Doubt.UNCLEAR_TICKS if rows else Doubt.NOT_FOUND
        return Scale(doubt=doubt, marks=tuple(row.ticks[[0, -1]] * reduction for row in (known or rows)[:1]))
    best = max(wanted, key=lambda row: len(row.ticks))
    marks = (best.ticks[best.whole] * reduction,)
    if best.tilted:
        return Scale(doubt=Doubt.DISTORTED, marks=marks)
    # A lens bends the scale most near the picture's edge, where a short piece of a long ruler may have been read.
    rivals = [
        row
        for row in known
        if abs(np.log(row.px_per_mm / best.px_per_mm)) > 0.1 or len(row.ticks) > len(best.ticks) / 2
    ]
    if not agree(np.array([row.px_per_mm for row in rivals])):
        return Scale(doubt=Doubt.DISAGREEMENT, marks=tuple(row.ticks[row.whole] * reduction for row in rivals))
    return Scale(best.px_per_mm * reduction, marks=marks, spots=True)


def _credible(rows: list[_Reading], reference: Reference) -> list[_Reading]:
    """Less the rows that the millimetres beside them show to be misread."""
    finest = min((row.px_per_mm for row in rows if row.unit == CENTIMETRE), default=np.nan)

    def is_misread(row: _Reading) -> bool:
        ratio = row.px_per_mm / finest
        if row.unit == CENTIMETRE:
            return abs(ratio / 2.54 - 1) < AGREEMENT  # They are tenths of an inch.
        # Half inches are easily taken for whole ones, which says nothing against the millimetres.
        return reference.millimetres == CENTIMETRE and abs(max(ratio, 1 / ratio) / 2 - 1) < AGREEMENT

    return [row for row in rows if not is_misread(row)]


def _readings(grey: Image.Image) -> Iterator[_Reading]:
    """From the coarsest level on. Once a ruler is read, levels too fine to hold its millimetres are left out."""
    levels, millimetre = [grey], 0.0
    while min(levels[-1].size) >= 2 * TILE and max(levels[-1].size) >= 8 * TILE:
        levels.append(levels[-1].reduce(2))
    for level in reversed(range(len(levels))):
        if WIDEST * 2**level < millimetre / 2.6:
            return
        # The ticks' lengths show better on the next finer level.
        pixels, finer, zoom = np.asarray(levels[level]), np.asarray(levels[max(level - 1, 0)]), 2 if level else 1
        seeds = find_seeds(pixels, NARROWEST if level else FINEST)
        for _ in range(MOST_TRIES):
            if not seeds:
                break
            lines = follow(pixels, tried := seeds.pop(0))
            if lines is None:
                seeds = _elsewhere(seeds, np.array([tried.place]), tried.step, 0.8 * TILE)
                continue
            seeds = _elsewhere(seeds, lines[::2], np.diff(lines).mean(), 1.5 * TILE)
            rows = (_read(finer, own, 2**level // zoom) for own in _thinned(finer, (lines + HALF) * zoom - HALF))
            if reading := next(filter(None, rows), None):
                millimetre = reading.px_per_mm if reading.unit else millimetre
                seeds = [seed for seed in seeds if np.abs(lines - seed.place).min() > 0.4 * TILE]
                yield reading


def _elsewhere(seeds: list[Seed], places: np.ndarray, step: complex, near: float) -> list[Seed]:
    """The seeds that would not lead to the same row again."""
    return [
        seed for seed in seeds if abs((seed.step / step) ** 2 - 1) > 0.3 or np.abs(places - seed.place).min() > near
    ]


def _thinned(pixels: np.ndarray, lines: np.ndarray) -> Iterator[np.ndarray]:
    """The lines, and then every second and third: thin ticks also look like stripes of those finer spacings."""
    yield lines
    for every in (2, 3):
        if len(lines) >= every * LEAST_LINES:
            choices = [lines[first::every] for first in range(every)]
            yield min(choices, key=lambda own: sampled(pixels, own).mean())
            # On a dark ruler, the ticks lie between the lines.
            between = [own + np.gradient(own) / (2 * every) for own in choices]
            lightest = max(between, key=lambda own: sampled(pixels, own).mean())
            yield lightest + np.gradient(lightest) / 2


def _read(pixels: np.ndarray, lines: np.ndarray, zoom: int) -> _Reading | None:
    """``lines`` are the dark ones, which on a dark ruler are the gaps. None if many of them are missing."""
    steps = ndimage.gaussian_filter1d(np.gradient(lines), 25)[:, None]
    places = lines[:, None] + 1j * steps * np.arange(-ASIDE * ACROSS, ASIDE * ACROSS + 1) / ACROSS
    dark, light = _profiles(pixels, places, steps), _profiles(pixels, places + steps / 2, steps)
    contrast = np.median(light - dark, axis=0)
    middle = slice((ASIDE - 2) * ACROSS, (ASIDE + 2) * ACROSS + 1)
    strongest = middle.start + contrast[middle].argmax()
    usual = contrast[strongest]
    present = (light - dark)[:, strongest] > 0.2 * usual
    # A row is followed a little beyond its ends.
    runs = np.flatnonzero(ndimage.binary_erosion(present, iterations=2))
    if usual <= 0 or len(runs) < LEAST_LINES - 4:
        return None
    row = slice(runs[0] - 2, runs[-1] + 3)
    if present[row].mean() < 0.85:
        return None
    if _lines_go_on(pixels, places[row], steps[row], usual):
        return _Reading((lines[row] + HALF) * zoom, 0, slice(None))

    # Where half of the ticks go on, the median would be either's.
    of_all = np.quantile((light - dark)[row], 0.35, axis=0)
    striped = of_all >= 0.3 * usual
    shortest = of_all[striped].sum() / max(of_all.max(), 1e-6) / ACROSS
    beyond = ndimage.binary_opening(~striped, np.ones(2 * ACROSS))
    readings = []
    for centres, ticks, gaps in ((lines, -dark, -light), (lines + steps[:, 0] / 2, light, dark)):
        # The light may change along the ruler, but hardly within a few ticks.
        ink = (ticks - ndimage.median_filter(gaps, (11, 1)))[row, beyond] / usual
        graduation = graduation_of(ink, shortest)
        readings.append(_Reading((centres[row] + HALF) * zoom, graduation.unit, graduation.whole))
    return max(readings, key=lambda reading: (reading.unit > 0, reading.whole.step))


def _profiles(pixels: np.ndarray, places: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The grey along each line."""
    over_width = np.mean([sampled(pixels, places + ahead * steps) for ahead in WIDTH], axis=0)
    return ndimage.uniform_filter1d(over_width, 2, axis=1)


def _lines_go_on(pixels: np.ndarray, places: np.ndarray, steps: np.ndarray, usual: float) -> bool:
    """Ticks end, as the lines of graph paper do not. Those may cross the row aslant, so their phase is ignored."""
    quarters = [sampled(pixels, places + steps * ahead) for ahead in (0, 0.25, 0.5, 0.75)]
    amplitude = np.hypot(*(np.median(quarters[at] - quarters[at + 2], axis=0) for at in (0, 1)))
    middle = places[len(places) // 2]
    inside = (middle.real >= 0) & (middle.imag >= 0) & (middle.real < pixels.shape[1]) & (middle.imag < len(pixels))
    return bool(np.count_nonzero(amplitude[inside] > 0.3 * usual) > MOST_STRIPED * inside.sum())
