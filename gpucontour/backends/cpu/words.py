"""Splitting descriptors among a codebook's words and summing them, in blocks that stay in the first-level cache."""

import math
from typing import Any

import numpy as np

from gpucontour.backends.cpu.compiler import compiled, inlined
from gpucontour.backends.cpu.lanes import (
    LANES,
    floor,
    load,
    load_within,
    multiply_add,
    padded,
    power_of_two,
    prefetch,
    scratch,
    spread,
    store,
    store_first,
    transpose,
)

# Slots in a block. Both products keep eight vectors of sums in registers, which hides the latency of an addition.
_BLOCK = 4 * LANES
# Taylor's series of 2 ** x, highest power first: as exact as a float32 from -0.5 to 0.5.
_SERIES = tuple(math.log(2) ** power / math.factorial(power) for power in range(6, -1, -1))


@inlined
def _exp(values: Any) -> Any:
    """For values from -87 to 0."""
    exponents = values * (1 / math.log(2))
    whole, series = floor(exponents + 0.5), spread(_SERIES[0])
    for coefficient in _SERIES[1:]:
        series = multiply_add(series, exponents - whole, coefficient)
    return series * power_of_two(whole)


@inlined
def _four(array: np.ndarray, at: int) -> tuple:
    return load(array, at), load(array, at + LANES), load(array, at + 2 * LANES), load(array, at + 3 * LANES)


@inlined
def _store_four(array: np.ndarray, at: int, vectors: tuple) -> None:
    for index in range(4):
        store(array, at + index * LANES, vectors[index])


@inlined
def _added(sums: tuple, four: tuple, factor: Any) -> tuple:
    return (
        multiply_add(four[0], factor, sums[0]),
        multiply_add(four[1], factor, sums[1]),
        multiply_add(four[2], factor, sums[2]),
        multiply_add(four[3], factor, sums[3]),
    )


@compiled
def _log_odds(block: np.ndarray, slopes: np.ndarray, offsets: np.ndarray, odds: np.ndarray) -> None:
    """``slopes @ block + offsets``, two words at a time."""
    for word in range(0, len(slopes), 2):
        other = min(word + 1, len(slopes) - 1)
        ours, theirs = spread(offsets[word]), spread(offsets[other])
        first, second = (ours, ours, ours, ours), (theirs, theirs, theirs, theirs)
        for parameter in range(slopes.shape[1]):
            values = _four(block, parameter * _BLOCK)
            first, second = (
                _added(first, values, slopes[word, parameter]),
                _added(second, values, slopes[other, parameter]),
            )
        _store_four(odds, word * _BLOCK, first)
        _store_four(odds, other * _BLOCK, second)


@compiled
def _split(odds: np.ndarray, words: int, column: int, share: Any, lowest: float) -> None:
    """Turn one vector's column of log odds into the words' parts of its ``share``."""
    best, total = load(odds, column), spread(0)
    for word in range(words):
        best = max(best, load(odds, word * _BLOCK + column))
    for word in range(words):
        likelihood = _exp(max(load(odds, word * _BLOCK + column) - best, lowest))
        store(odds, word * _BLOCK + column, likelihood)
        total += likelihood
    scale = share / total
    for word in range(words):
        store(odds, word * _BLOCK + column, load(odds, word * _BLOCK + column) * scale)


@compiled
def _add_up(block: np.ndarray, parts: np.ndarray, sums: np.ndarray) -> None:
    """Add ``block @ parts`` to ``sums``, four rows by two vectors of words at a time."""
    pitch, zero = parts.shape[1], spread(0)
    for word in range(0, pitch, 2 * LANES):
        for row in range(0, len(block), 4):
            first = second = (zero, zero, zero, zero)
            for slot in range(_BLOCK):
                values = block[row, slot], block[row + 1, slot], block[row + 2, slot], block[row + 3, slot]
                first = _added(first, values, load(parts, slot * pitch + word))
                second = _added(second, values, load(parts, slot * pitch + word + LANES))
            for index in range(4):
                at = (row + index) * pitch + word
                store(sums, at, load(sums, at) + first[index])
                store(sums, at + LANES, load(sums, at + LANES) + second[index])


@compiled
def word_sums(
    values: np.ndarray,
    chosen: np.ndarray,
    share: np.ndarray,
    slopes: np.ndarray,
    offsets: np.ndarray,
    lowest: float,
    out: np.ndarray,
) -> None:
    """Fill ``out``."""
    (pictures, slots), (words, parameters) = share.shape, slopes.shape
    rows, pitch = parameters // 4 * 4 + 4, 2 * padded((words + 1) // 2)
    block, sums = scratch(rows * _BLOCK).reshape(rows, _BLOCK), scratch(rows * pitch).reshape(rows, pitch)
    odds, parts = scratch(pitch * _BLOCK), scratch(_BLOCK * pitch).reshape(_BLOCK, pitch)
    # The sum of a parameter that is always 1 is the word's share.
    block[parameters] = 1
    for picture in range(pictures):
        sums[:] = 0
        shares = share[picture]
        for first in range(0, slots, _BLOCK):
            for parameter in range(parameters):
                at = (chosen[parameter] * pictures + picture) * slots + first
                for column in range(0, _BLOCK, LANES):
                    prefetch(values, at + column + _BLOCK)
                    store_first(
                        block, parameter * _BLOCK + column, load_within(values, at + column), slots - first - column
                    )
            _log_odds(block, slopes, offsets, odds)
            for column in range(0, _BLOCK, LANES):
                _split(odds, words, column, load_within(shares, first + column), lowest)
                for word in range(0, words, LANES):
                    transpose(odds, word * _BLOCK + column, _BLOCK, parts, column * pitch + word, pitch)
            _add_up(block, parts, sums)
        for word in range(words):
            for parameter in range(parameters + 1):
                out[picture, word, parameter] = sums[parameter, word]
