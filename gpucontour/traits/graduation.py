"""What a ruler's ticks measure, from which of them are longer.

``ink`` is (ticks, places beyond the shortest ticks), as a share of a short tick's contrast.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gpucontour.traits.references import CENTIMETRE, MILLIMETRES_PER_INCH

# Every second, fifth or tenth tick is longer; of those again, and so on. These patterns make a centimetre.
METRIC = {(5, 2): 10, (10,): 10, (2, 5, 2): 20, (2, 10): 20}
# The ticks in an inch, and how many spacings long the shortest may then be; else twice or half as many are likelier.
INCH = {8: (0, 1.2), 16: (0.8, 5), 32: (1.7, 10), 64: (3, 20)}
# Samples across a row, in one spacing of its ticks.
ACROSS = 4
# Tenths of an inch are grouped as millimetres are, but are hardly longer than their spacing.
SHORTEST_MILLIMETRE = 1.35
# Numerals bring at least this much ink to the ticks around them, as a share of a tick's.
NUMERAL_INK = 0.12


@dataclass(frozen=True)
class Graduation:
    unit: float  # in millimetres: a centimetre, an inch, or 0 if the ticks do not say
    whole: slice  # the ticks of whole units


def graduation_of(ink: np.ndarray, shortest: float) -> Graduation:
    """``shortest`` is the length of the shortest ticks, in spacings."""
    pattern, first = _pattern(ink)
    is_plain = True
    if _unit_of((*pattern, 2), shortest)[0]:
        pattern, first, is_plain = _by_numerals(ink, pattern, first)
    unit, count = _unit_of(pattern, shortest)
    whole = slice(first % count, None, count)
    return Graduation(unit if is_plain and len(ink[whole]) >= 3 else 0, whole)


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
    """How the ticks are grouped, and the first of the longest."""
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
