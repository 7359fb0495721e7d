"""Hashes by which a model recognises the pictures and plants that it was trained on, without naming them."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b

import numpy as np

from gpucontour.data.fingerprints import PERCEPTUAL_BYTES, exact_fingerprint, perceptual_fingerprint
from gpucontour.data.pictures import Picture
from gpucontour.data.pixels import all_on_host, on_host

# All that is kept of a picture. ``sampled`` is the only one that models from release 0.1.0 hold.
FINGERPRINTS = np.dtype([("sampled", np.uint64), ("exact", np.uint64), ("perceptual", np.int8, PERCEPTUAL_BYTES)])
_ROWS = 16


def _mark(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest())


def picture_mark(picture: Picture) -> int:
    """From the size and some rows of the pixels, so that a renamed copy has the same mark."""
    rows = picture.pixels[:: max(len(picture.pixels) // _ROWS, 1)]
    return _mark(repr(picture.full_shape).encode() + on_host(rows).tobytes())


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
    taken = picture_mark(picture), exact_fingerprint(picture), perceptual_fingerprint(picture)
    return np.array([taken], FINGERPRINTS)[0]


def plant_mark(label: str, plant: str) -> int:
    """With the species, because collections often number the plants of each from 1.

    What precedes a slash is left out: it is a folder, which depends on how the data were named on the command line.
    """
    return _mark(ascii((label, plant.rpartition("/")[2])).encode())
