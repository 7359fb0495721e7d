"""Hashes by which a model recognises the pictures and plants that it was trained on, without naming them.

A picture has three: of some rows, of the very same pixels, and one that outlasts resizing and re-encoding. Models
store them, so none may change once it is released.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from hashlib import blake2b, shake_128

import numpy as np

from gpucontour.data.pictures import Picture
from gpucontour.data.pixels import all_on_host, on_host

PERCEPTUAL_BYTES = 128
# All that is kept of a picture. ``sampled`` is the only one that models from release 0.1.0 hold.
FINGERPRINTS = np.dtype([("sampled", np.uint64), ("exact", np.uint64), ("perceptual", np.int8, PERCEPTUAL_BYTES)])

_SAMPLED_ROWS = 16
# Eight-byte words in a block of the exact fingerprint.
_BLOCK = 1024
# The perceptual one reads this many bands of this many rows, and frequencies below this many half waves.
_BANDS, _ROWS_A_BAND, _FREQUENCIES = 64, 4, 13
# (row of its band, band): each row's middle, in halves of the distance between rows.
_ROW_PLACES = 2 * np.arange(_BANDS * _ROWS_A_BAND).reshape(_BANDS, _ROWS_A_BAND).T + 1
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# In grey levels. Less is rounding on a blank picture.
_LEAST_AMPLITUDE = 0.01


def fingerprints_of(pictures: Sequence[Picture], each: Callable[..., Iterable] = map) -> np.ndarray:
    """A row of ``FINGERPRINTS`` for each. Those that a picture carries are not taken again; ``each`` maps the rest."""
    found = np.zeros(len(pictures), FINGERPRINTS)
    lacking = [picture for picture in pictures if picture.fingerprints is None]
    pixels = all_on_host([picture.pixels for picture in lacking])
    taken = iter(each(take_fingerprints, map(Picture, pixels, (picture.full_shape for picture in lacking))))
    for at, picture in enumerate(pictures):
        found[at] = next(taken) if picture.fingerprints is None else picture.fingerprints
    return found


def take_fingerprints(picture: Picture) -> np.void:
    taken = sampled_fingerprint(picture), exact_fingerprint(picture), perceptual_fingerprint(picture)
    return np.array([taken], FINGERPRINTS)[0]


def plant_fingerprint(label: str, plant: str) -> int:
    """With the species, because collections often number the plants of each from 1.

    What precedes a slash is left out: it is a folder, which depends on how the data were named on the command line.
    """
    return _hash(ascii((label, plant.rpartition("/")[2])).encode())


def sampled_fingerprint(picture: Picture) -> int:
    """From the size and some rows of the pixels, so that a renamed copy has the same one."""
    rows = picture.pixels[:: max(len(picture.pixels) // _SAMPLED_ROWS, 1)]
    return _hash(repr(picture.full_shape).encode() + on_host(rows).tobytes())


def exact_fingerprint(picture: Picture) -> int:
    """A 64-bit hash that depends on every decoded pixel. It is not made to withstand forgery.

    Hashing each byte would take a fifth of a prediction. So the pixels are laid out as a table of words, and the hash
    is of each row's weighted sum and each column's plain one.
    """
    flat = on_host(picture.pixels).reshape(-1)
    whole = flat.size - flat.size % (8 * _BLOCK)
    digest = blake2b(repr((picture.full_shape, picture.pixels.shape)).encode(), digest_size=8)
    digest.update(flat[whole:].data)
    if whole:
        words = flat[:whole].view(np.uint64).reshape(-1, _BLOCK)
        digest.update(np.einsum("rw,w->r", words, _word_weights()).data)  # twice as fast as a product of integers
        digest.update(words.sum(axis=0).data)
    return int.from_bytes(digest.digest())


def perceptual_fingerprint(picture: Picture) -> np.ndarray:
    """`PERCEPTUAL_BYTES` int8 values for `find_copies`; all 0 for a blank or tiny picture.

    They are the lowest terms of the luma's cosine transform, each weighted by its frequency. Unweighted, the first few
    would decide, and those all leaves of a species share.
    """
    height, width = picture.pixels.shape[:2]
    if min(height, width) < _FREQUENCIES:
        return np.zeros(PERCEPTUAL_BYTES, np.int8)
    rows = on_host(picture.pixels).reshape(height, -1).take(_ROW_PLACES * height // (2 * _ROW_PLACES.size), axis=0)
    bands = rows[0].astype(np.uint16)
    for row in rows[1:]:
        bands += row
    down = (_cosines(_BANDS) @ bands.astype(np.float32)).reshape(-1, 3) @ _LUMA
    terms = (down.reshape(_FREQUENCIES, width) @ _cosines(width).T).ravel()
    lowest, frequencies = _lowest_terms()
    weighted = terms[lowest] * frequencies / _ROWS_A_BAND
    largest = np.abs(weighted).max()
    return np.rint(weighted * (127 / largest if largest > _LEAST_AMPLITUDE else 0)).astype(np.int8)


def _hash(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest())


@cache
def _word_weights() -> np.ndarray:
    """Odd, so that no change of one word leaves a sum as it was. From a hash, since NumPy's generators may change."""
    return np.frombuffer(shake_128(b"gpucontour").digest(8 * _BLOCK), "<u8") | np.uint64(1)


@lru_cache(maxsize=1024)
def _cosines(length: int) -> np.ndarray:
    """(frequency, place) weights that give the mean of each wave times the samples."""
    phases = (np.arange(length, dtype=np.float32) + 0.5) * np.float32(np.pi / length)
    return np.cos(np.arange(_FREQUENCIES, dtype=np.float32)[:, None] * phases) / length


@cache
def _lowest_terms() -> tuple[np.ndarray, np.ndarray]:
    """Their places in the flat transform, without the mean, and their frequencies."""
    squares = np.add.outer(np.arange(_FREQUENCIES) ** 2, np.arange(_FREQUENCIES) ** 2).ravel()
    lowest = np.argsort(squares, kind="stable")[1 : PERCEPTUAL_BYTES + 1]
    return lowest, np.sqrt(squares[lowest])
