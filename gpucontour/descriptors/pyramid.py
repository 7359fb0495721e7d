"""The one definition of resizing and colour, which both backends compute."""

from typing import Any

import numpy as np

from gpucontour.backends.protocol import Backend, Pyramid, Resampling

# Red, green and blue to luma, red against green, and yellow against blue.
OPPONENT = np.array([[0.299, 0.587, 0.114], [0.5, -0.5, 0.0], [0.25, 0.25, -0.5]])

_TAPS = np.exp(-0.5 * np.arange(-4, 5) ** 2)
# Canny's smoothing, with a sigma of one pixel.
GAUSSIAN = (_TAPS / _TAPS.sum()).astype(np.float32)


def _dither(side: int = 64) -> np.ndarray:
    """A fixed quarter of a grey level of noise. Without it, rounding decides Canny's ties on a silhouette."""
    mixed = np.arange(side * side, dtype=np.uint32)
    for _ in range(3):
        mixed = (mixed ^ (mixed >> 15)) * np.uint32(0x9E3779B1) + np.uint32(1)
    return (((mixed >> 16) / (1 << 16) - 0.5) / 4).astype(np.float32).reshape(side, side)


DITHER = _dither()


def build_pyramid(
    backend: Backend,
    uploaded: Any,
    sources: np.ndarray,
    corner: np.ndarray,
    pixel: np.ndarray,
    shapes: np.ndarray,
    *,
    levels: int = 1,
    figure: np.ndarray | None = None,
    sheets: np.ndarray | None = None,
) -> Pyramid:
    """Resize the uploaded pictures ``sources`` to (pictures, 2) ``shapes``.

    ``corner`` and ``pixel`` are complex, in source pixels: the top left corner, and the width and height of one
    pixel. ``figure`` (pictures, 4) takes (luma, red, yellow, 1) to FIGURE. See ``Resampling`` for ``sheets``.
    """
    colours = np.zeros((len(sources), 4, 4), np.float32)
    colours[:, :3, :3] = OPPONENT
    if figure is not None:
        colours[:, 3, :3], colours[:, 3, 3] = figure[:, :3] @ OPPONENT, figure[:, 3]
    boxes = np.stack([corner.imag, corner.real, pixel.imag, pixel.real], axis=1).astype(np.float32)
    sheets = np.zeros((len(sources), 5), np.float32) if sheets is None else sheets.astype(np.float32)
    sizes = -(-shapes[:, None] >> np.arange(levels)[:, None]).reshape(-1, 2)
    areas = sizes.prod(axis=1)
    tiles = np.column_stack([areas.cumsum() - areas, sizes]).astype(np.int64)
    resampling = Resampling(sources.astype(np.int32), boxes, colours, sheets)
    return backend.pyramid(uploaded, resampling, tiles, DITHER, GAUSSIAN)
