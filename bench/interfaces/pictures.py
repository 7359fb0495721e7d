"""Synthetic pictures of the sizes and kinds that are costly to read or to describe."""

import shutil
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from gpucontour.data.synthetic import SPECIES, draw_leaf

PHOTOGRAPH, A4_AT_600_DPI = (4000, 3000), (4961, 7016)


def leaf_on_sheet(size: tuple[int, int]) -> np.ndarray:
    """A leaf on a sheet of that width and height, with a sensor's noise, which is what makes a file slow to decode."""
    (width, height), side = size, min(size)
    leaf = cv2.resize(draw_leaf(SPECIES[0], 0, min(side, 1024)), (side, side), interpolation=cv2.INTER_CUBIC)
    sheet = cv2.copyMakeBorder(leaf, 0, height - side, 0, width - side, cv2.BORDER_CONSTANT, value=leaf[0, 0].tolist())
    return cv2.subtract(sheet, np.random.default_rng(0).integers(0, 8, sheet.shape, np.uint8))


def clutter(side: int = 512) -> np.ndarray:
    """Thousands of crossing strokes, with edges everywhere, as in grass."""
    rng, pixels = np.random.default_rng(0), np.zeros((side, side, 3), np.uint8)
    for start in rng.integers(0, side, (8000, 2)):
        end, colour = start + rng.integers(-30, 31, 2), rng.integers(0, 256, 3)
        cv2.line(pixels, start.tolist(), end.tolist(), colour.tolist(), 2, cv2.LINE_AA)
    return pixels


def write_copies(folder: Path, pixels: np.ndarray, suffix: str, count: int, **saving: object) -> Path:
    folder.mkdir()
    Image.fromarray(pixels).save(first := folder / f"0{suffix}", **saving)  # type: ignore[arg-type]
    for number in range(1, count):
        shutil.copy(first, first.with_stem(str(number)))
    return folder
