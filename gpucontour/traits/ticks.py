"""Rows of evenly spaced lines, at any angle: found as peaks in the spectra of tiles, and then followed.

Places are complex, in pixels of one level of a pyramid, with the first pixel's centre at 0. A *step* leads from one
line to the next.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter
from scipy import fft, ndimage

TILE = 32
# The spacings that one level looks for, in its pixels. The finest level goes down to the last.
WIDEST, NARROWEST, FINEST = 8.0, 3.5, 2.05
# A tile's peak is at least this many grey levels high, and this many times as high as the spacings beside it.
LEAST_AMPLITUDE, LEAST_PROMINENCE = 0.5, 1.4
# A row is followed in blocks of this many lines, sampled this often along and across one step.
BLOCK, ALONG, ACROSS = 5, 4, 2
# It is looked for this many steps to either side, and its lines are sampled that far.
ASIDE = 12
LEAST_LINES = 20
# In grey levels from the mean of the pixels around.
MOST_DETAIL = 12

_WINDOW = np.sin(np.pi * (np.arange(TILE, dtype=np.float32) + 0.5) / TILE)
_WAVES = (fft.rfftfreq(TILE) + 1j * fft.fftfreq(TILE)[:, None]).ravel()


@dataclass(frozen=True)
class Seed:
    place: complex
    step: complex


def find_seeds(pixels: np.ndarray, narrowest: float) -> list[Seed]:
    """Tiles that hold stripes which go on in the next tile, the plainest first."""
    # Clipping keeps the edge of a white ruler on a black table from drowning the faint ticks along it.
    blurred = np.asarray(Image.fromarray(pixels).filter(ImageFilter.BoxBlur(2)))
    detail = np.subtract(pixels, blurred, dtype=np.int16).clip(-MOST_DETAIL, MOST_DETAIL).astype(np.int8)
    grids = [_striped_tiles(detail, shift, narrowest) for shift in (0, TILE // 2)]
    place, wave, prominence = (np.concatenate(own) for own in zip(*grids, strict=True))
    best = np.argsort(-prominence)[:1000]
    place, wave, prominence = place[best], wave[best], prominence[best]
    # A wave and its opposite are the same stripes.
    alike = np.abs(wave[:, None] ** 2 - wave**2) < 0.3 * np.abs(wave[:, None]) ** 2
    offset = (place - place[:, None]) * (wave.conj() / np.abs(wave))[:, None]
    ahead, aside = np.abs(offset.real), np.abs(offset.imag)
    in_line = (alike & (ahead > 0.6 * TILE) & (ahead < 4 * TILE) & (aside < 0.6 * TILE)).sum(axis=1)
    order = np.argsort(-np.log(prominence) * np.minimum(in_line, 6))
    return [Seed(place[at], 1 / wave[at].conjugate()) for at in order if in_line[at] >= 2]


def _striped_tiles(pixels: np.ndarray, shift: int, narrowest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their centres, their waves in cycles a pixel, and how far those stand out. The last tiles end at the edge."""
    if min(pixels.shape) < TILE:
        return np.zeros(0, complex), np.zeros(0, complex), np.zeros(0)
    starts = [np.unique(np.arange(shift, side, TILE).clip(max=side - TILE)) for side in pixels.shape]
    top, left = (own.ravel() for own in np.meshgrid(*starts, indexing="ij"))
    tiles = np.lib.stride_tricks.sliding_window_view(pixels, (TILE, TILE))[top, left]
    varied = np.flatnonzero(np.ptp(tiles.reshape(len(tiles), -1), axis=1) > 8)
    windowed = tiles[varied] * (_WINDOW * _WINDOW[:, None] * (2 / _WINDOW.sum() ** 2))
    spectra = np.abs(fft.rfft2(windowed)).reshape(-1, len(_WAVES))

    # An edge has power at all spacings in one direction, and stripes have it at one.
    waves = _WAVES[(np.abs(_WAVES) > 1 / WIDEST) & (np.abs(_WAVES) < 1 / narrowest)]
    outward = 2.3 * waves / np.abs(waves) / TILE
    own, coarser, finer = (spectra.take(_bin_of(each), axis=1) for each in (waves, waves - outward, waves + outward))
    prominences = own / (np.maximum(coarser, finer) + own.mean(axis=1, keepdims=True) + 0.1)
    tile, peak = np.arange(len(varied)), prominences.argmax(axis=1)
    kept = (prominences[tile, peak] > LEAST_PROMINENCE) & (own[tile, peak] > LEAST_AMPLITUDE)
    tile, peak = tile[kept], peak[kept]
    near = waves[peak] + (np.arange(-1, 2) + 1j * np.arange(-1, 2)[:, None]).reshape(-1, 1) / TILE
    power = spectra[tile, _bin_of(near)] ** 2
    centres = (left + 1j * top)[varied[tile]] + (TILE - 1) / 2 * (1 + 1j)
    return centres, (near * power).sum(axis=0) / power.sum(axis=0), prominences[tile, peak]


def _bin_of(waves: np.ndarray) -> np.ndarray:
    """The nearest index into ``_WAVES``."""
    cycles = np.rint(np.where(waves.real < 0, -waves, waves) * TILE)
    return (cycles.imag % TILE * (TILE // 2 + 1) + cycles.real.clip(max=TILE // 2)).astype(int)


def sampled(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(pixels, [places.imag, places.real], np.float32, order=1, mode="nearest")


def follow(pixels: np.ndarray, seed: Seed) -> np.ndarray | None:
    """The middle of each dark line of the row through a seed, or None if there is no such row.

    Each round reaches further, in the direction and at the spacing that the last one found.
    """
    lines = None
    for reach in (15, 45, 160, 500):
        if (longer := _row(pixels, seed, reach)) is None:
            break
        lines, middle = longer, np.abs(longer - seed.place).argmin()
        if reach > 15 and max(middle, len(lines) - middle) < reach - 2 * BLOCK:
            break
        seed = Seed(lines[middle], (lines[-1] - lines[0]) / (len(lines) - 1))
    return lines if lines is not None and len(lines) >= LEAST_LINES else None


def _row(pixels: np.ndarray, seed: Seed, reach: int) -> np.ndarray | None:
    """The lines within ``reach`` steps."""
    blocks = np.arange(-reach, reach + 1, BLOCK)
    centres = seed.place + blocks * seed.step
    blocks = blocks[
        (centres.real > 0) & (centres.imag > 0) & (centres.real < pixels.shape[1]) & (centres.imag < len(pixels))
    ]
    if len(blocks) < 4:
        return None
    along = (np.arange(BLOCK * ALONG) + 0.5) / ALONG - BLOCK / 2
    across = np.arange(-ASIDE * ACROSS, ASIDE * ACROSS + 1) / ACROSS
    strip = sampled(pixels, seed.place + seed.step * (blocks[:, None, None] + 1j * across[:, None] + along))
    # Without the window, a ruler's edge that crosses the block aslant would count as stripes.
    window = np.cos(np.pi * along / BLOCK) ** 2
    waves = strip @ (-np.exp(-2j * np.pi * along) * 2 * window / window.sum()).astype(np.complex64)
    # Lines run on across the row, as noise and numerals do not.
    waves = ndimage.uniform_filter1d(waves, ACROSS + 1, axis=1)
    nearby = np.abs(across) * abs(seed.step) < TILE / 2 if reach <= 15 else np.abs(across) <= 1
    track = _ridge(np.abs(waves), int(np.abs(blocks).argmin()), nearby)
    block, row = np.array([*track]), np.array([*track.values()])
    if len(block) < 4:
        return None

    phase = np.angle(waves[block, np.rint(row).astype(int)])
    drift = np.angle(np.exp(1j * np.diff(phase))[np.diff(block) == 1].sum()) * block
    count = blocks[block] + (np.unwrap(phase - drift) + drift) / (2 * np.pi)
    path = blocks[block] + 1j * (row / ACROSS - ASIDE)
    numbers = np.arange(np.ceil(count[0] - 1), count[-1] + 1)
    if np.median(np.abs(_smoothly(count, path, count).real - path.real)) > 0.06 or len(numbers) <= 10:
        return None
    return seed.place + seed.step * _smoothly(count, path, numbers)


def _smoothly(known: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Local linear regression, which follows a bent ruler and a lens's distortion."""
    apart = known - wanted[:, None]
    weights = np.exp(-0.5 * (apart / (3 * BLOCK)) ** 2)
    first, second = ((weights * apart**power).sum(axis=1, keepdims=True) for power in (1, 2))
    weights *= second - first * apart
    return weights @ values / weights.sum(axis=1)


def _ridge(amplitude: np.ndarray, start: int, nearby: np.ndarray) -> dict[int, float]:
    """For each block in order, the row in the middle of the stripes. One weak block does not end them."""
    around = np.median(amplitude[max(start - 1, 0) : start + 2], axis=0)
    first, track = int((around * nearby).argmax()), {}
    window = np.arange(-3 * ACROSS, 3 * ACROSS + 1)
    padded = np.pad(amplitude, ((0, 0), (window[-1], window[-1]))) ** 2
    for blocks in (range(start, len(amplitude)), range(start - 1, -1, -1)):
        row, usual, missed = first, around[first], 0
        for block in blocks:
            power = padded[block, row : row + len(window)]
            middle = row + power @ window / (power.sum() + 1e-9)
            own = amplitude[block, round(middle)]
            if own > max(0.3 * usual, LEAST_AMPLITUDE) and own < 4 * usual:
                track[block], row, usual, missed = middle, round(middle), 0.8 * usual + 0.2 * own, 0
            elif (missed := missed + 1) > 1:
                break
    return dict(sorted(track.items()))
