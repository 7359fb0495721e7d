"""What every peer offers, and the decoding and process pool that they share."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, Protocol

import cv2
import numpy as np
from joblib import Parallel, delayed, parallel_config
from PIL import Image, ImageOps
from threadpoolctl import threadpool_limits

PICTURES_PER_TASK = 32


class Peer(Protocol):
    """A way from picture files to feature vectors. Its `repr` names its settings, and is part of its cache keys."""

    learns: ClassVar[bool]

    def fit(self, train_paths: Sequence[Path]) -> None:
        """Get ready for `features`: learn a codebook or load a network. Call this before starting a clock."""

    def features(self, paths: Sequence[Path], jobs: int) -> np.ndarray:
        """Return float32 (pictures, width), in the order of `paths`, using `jobs` cores in all."""


def read_pixels(path: Path, mode: str, side: int, *, square: bool) -> np.ndarray:
    """Return the whole upright picture as uint8 in Pillow's `mode`, `side` pixels long or stretched to a square."""
    with Image.open(path) as picture:
        picture.draft(mode, _fitted(picture.size, side))
        ImageOps.exif_transpose(picture, in_place=True)
        decoded = picture if picture.mode == mode else picture.convert(mode)
        width, height = (side, side) if square else _fitted(decoded.size, side)
        # Bilinear sampling skips pixels when it shrinks more than twice, so boxes are averaged first.
        factors = (max(1, decoded.width // width), max(1, decoded.height // height))
        pixels = np.asarray(decoded if factors == (1, 1) else decoded.reduce(factors))
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


def _fitted(size: tuple[int, int], side: int) -> tuple[int, int]:
    return math.ceil(size[0] * side / max(size)), math.ceil(size[1] * side / max(size))


def in_processes(describe: Callable[[Path], np.ndarray], paths: Sequence[Path], jobs: int) -> np.ndarray:
    """Stack `describe` of each path, on `jobs` processes of one thread each; on this process if `jobs` is 1."""
    if jobs == 1:
        return _on_one_core(describe, paths)
    chunks = (paths[start : start + PICTURES_PER_TASK] for start in range(0, len(paths), PICTURES_PER_TASK))
    with parallel_config(backend="loky", inner_max_num_threads=1):
        return np.concatenate(Parallel(n_jobs=jobs)(delayed(_on_one_core)(describe, chunk) for chunk in chunks))


def _on_one_core(describe: Callable[[Path], np.ndarray], paths: Sequence[Path]) -> np.ndarray:
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        return np.array([describe(path) for path in paths], dtype=np.float32)
