"""The scale from a ruler. What its ticks measure is read from the pattern of the longer ones, and never assumed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from gpucontour.traits.references import MILLIMETRES_PER_INCH, Doubt, Reference, Scale, agree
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

CENTIMETRE = 10.0
# From a pixel's corner to its centre.
HALF = 0.5 + 0.5j
# Every second, fifth or tenth tick is longer; of those again, and so on. These patterns make a centimetre.
METRIC = {(5, 2): 10, (10,): 10, (2, 5, 2): 20, (2, 10): 20}
# The ticks in an inch, and how many spacings long the shortest may then be; else twice or half as many are likelier.
INCH = {8: (0, 1.2), 16: (0.8, 5), 32: (1.7, 10), 64: (3, 20)}
# Rows that are tried on one level of the pyramid.
MOST_TRIES = 20
# Samples across a row, in one spacing of its ticks.
ACROSS = 4
# A tick is sampled at these places along the row, in spacings, because its middle is not known exactly.
WIDTH = (-0.14, 0, 0.14)
# Tenths of an inch are grouped as millimetres are, but are hardly longer than their spacing.
SHORTEST_MILLIMETRE = 1.35
# Numerals bring at least this much ink to the ticks around them, as a share of a tick's.
NUMERAL_INK = 0.12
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
    known = [row for row in rows if row.unit]
    # Tenths of an inch look like millimetres, but give themselves away beside true ones.
    finest = min((row.px_per_mm for row in known if row.unit == CENTIMETRE), default=np.inf)
    known = [row for row in known if row.unit != CENTIMETRE or abs(row.px_per_mm / finest / 2.54 - 1) > 0.03]
    if np.isfinite(finest) and reference.millimetres == CENTIMETRE:
        # Half inches are easily taken for whole ones, which says nothing against the millimetres beside them.
        known = [row for row in known if row.unit == CENTIMETRE or abs(abs(np.log2(row.px_per_mm / finest)) - 1) > 0.05]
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
    steps = ndimage.gaussian_filter1d(np.gradient(lines), 25)
    across = 1j * np.arange(-ASIDE * ACROSS, ASIDE * ACROSS + 1) / ACROSS
    dark, light = (
        np.mean(
            [sampled(pixels, lines[:, None] + steps[:, None] * (across + ahead + aside)) for aside in WIDTH], axis=0
        )
        for ahead in (0, 0.5)
    )
    dark, light = ndimage.uniform_filter1d([dark, light], 2, axis=2)
    contrast = np.median(light - dark, axis=0)
    middle = slice((ASIDE - 2) * ACROSS, (ASIDE + 2) * ACROSS + 1)
    strongest = middle.start + contrast[middle].argmax()
    usual = contrast[strongest]
    present = (light - dark)[:, strongest] > 0.2 * usual
    # A row is followed a little beyond its ends.
    runs = np.flatnonzero(ndimage.binary_erosion(present, iterations=2))
    if usual <= 0 or len(runs) < LEAST_LINES - 4 or present[row := slice(runs[0] - 2, runs[-1] + 3)].mean() < 0.85:
        return None
    # Where half of the ticks go on, the median would be either's.
    of_all = np.quantile((light - dark)[row], 0.35, axis=0)
    beyond = of_all < 0.3 * usual
    shortest = of_all[~beyond].sum() / max(of_all.max(), 1e-6) / ACROSS
    readings = []
    for centres, ticks, gaps in ((lines, -dark, -light), (lines + steps / 2, light, dark)):
        # The light may change along the ruler, but hardly within a few ticks.
        ink = (ticks - ndimage.median_filter(gaps, (11, 1)))[row, beyond] / usual
        pattern, first = _pattern(ink)
        is_plain = True
        if _unit_of((*pattern, 2), shortest)[0]:
            pattern, first, is_plain = _by_numerals(ink, pattern, first)
        unit, count = _unit_of(pattern, shortest)
        if len(ink[first % count :: count]) < 3 or not is_plain:
            unit = 0
        readings.append(_Reading((centres[row] + HALF) * zoom, unit, slice(first % count, None, count)))
    return max(readings, key=lambda reading: (reading.unit > 0, reading.whole.step))


def _by_numerals(ink: np.ndarray, pattern: tuple[int, ...], first: int) -> tuple[tuple[int, ...], int, bool]:
    """Half units may have ticks as long as whole ones, but have no numerals. Also says whether that is plain."""
    count = int(np.prod(pattern))
    if len(ink[first::count]) < 4:
        return pattern, first, True
    around = ndimage.uniform_filter(ink.clip(0), (count // 2 | 1, ACROSS), mode="constant")[first::count]
    even, odd = np.median(around[::2], axis=0), np.median(around[1::2], axis=0)
    place = np.abs(even - odd).argmax()
    offset = int(odd[place] > even[place])
    numbered, bare = around[offset::2, place], around[1 - offset :: 2, place]
    lead = np.median(numbered) - np.median(bare)
    if lead < max(NUMERAL_INK, 0.4 * np.median(numbered)):
        return pattern, first, True
    is_plain = len(numbered) > 2 and np.quantile(numbered, 0.25) - np.quantile(bare, 0.85) > lead / 2
    return (*pattern, 2), first + offset * count, bool(is_plain)


def _pattern(ink: np.ndarray) -> tuple[tuple[int, ...], int]:
    """How the ticks are grouped, and the first of the longest. ``ink`` is (ticks, places beyond the shortest ticks)."""
    pattern: list[int] = []
    first, stride = 0, 1
    while True:
        for group in (2, 5, 4, 10):
            marked = [_stands_out(ink[first::stride], group, offset) for offset in range(group)]
            if max(marked) > 0:
                break
        else:
            return tuple(pattern), first
        pattern.append(group)
        first, stride = first + stride * int(np.argmax(marked)), stride * group


def _stands_out(ink: np.ndarray, group: int, offset: int) -> float:
    """By how much ink nearly every ``group``-th tick goes on where the others have ended; 0 if they do not."""
    marked = np.arange(len(ink)) % group == offset
    if marked.sum() < 2:
        return 0
    low, usual = np.quantile(ink[marked], [0.25, 0.5], axis=0, method="lower")
    others = np.quantile(ink[~marked], 0.75 if group == 2 else 0.85, axis=0, method="higher")
    clear = (usual > 0.3) & (low > 0.4 * usual) & (others < 0.45 * usual) & (low - others > 0.25 * usual)
    clear = clear[1:] & clear[:-1]
    return float((usual - others)[1:][clear].sum())


def _unit_of(pattern: tuple[int, ...], shortest: float) -> tuple[float, int]:
    """The millimetres of a whole unit, or 0, and its number of ticks."""
    for known, count in METRIC.items():
        # Every fifth centimetre may be marked too.
        if pattern in (known, (*known, 5), (*known, 5, 2), (*known, 10)):
            return CENTIMETRE if shortest > SHORTEST_MILLIMETRE else 0, count
    count = int(np.prod(pattern))
    least, most = INCH.get(count, (0, 0))
    return MILLIMETRES_PER_INCH if least < shortest < most else 0, count
