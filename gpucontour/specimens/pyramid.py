"""The one definition of resizing and colour, which both backends compute."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpucontour.backends.protocol import Backend, Plane, Pyramid, Resampling

# Red, green and blue to luma, red against green, and yellow against blue.
OPPONENT = np.array([[0.299, 0.587, 0.114], [0.5, -0.5, 0.0], [0.25, 0.25, -0.5]])
TO_RGB = np.linalg.inv(OPPONENT)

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
# Stray light, in grey levels. Colours are compared with it added, so that the noise of a black ground is no contrast.
FLARE = 24.0


class Backdrop(NamedTuple):
    """A colour that takes over from each picture's own, by the share ``fade_offset + fade_slope * FIGURE``."""

    colour: np.ndarray  # (pictures, 3), as the first three planes hold it
    fade_offset: np.ndarray  # (pictures,)
    fade_slope: np.ndarray


def build_pyramid(
    backend: Backend,
    uploaded: Any,
    sources: np.ndarray,
    corner: np.ndarray,
    pixel: np.ndarray,
    shapes: np.ndarray,
    *,
    levels: int = 1,
    colours: np.ndarray | None = None,
    figure: np.ndarray | None = None,
    backdrop: Backdrop | None = None,
    gains: np.ndarray | None = None,
    cleared: Sequence[np.ndarray | None] = (),
    gradients: bool = True,
) -> Pyramid:
    """Resize the uploaded pictures ``sources`` to (pictures, 2) ``shapes``.

    ``corner`` and ``pixel`` are complex, in source pixels: the top left corner, and the width and height of one
    pixel. ``colours`` (pictures, 3, 4) takes (luma, red, yellow, 1) to the first three planes, and ``figure``
    (pictures, 4) to FIGURE. ``cleared`` has a mask of each picture's shape, or None. See ``Resampling`` for the rest.
    """
    count = len(sources)
    mix = np.zeros((count, 4, 4))
    mix[:, : Plane.FIGURE] = np.eye(3, 4) if colours is None else colours
    mix[:, Plane.FIGURE] = 0 if figure is None else figure
    mix[..., :3] = mix[..., :3] @ OPPONENT
    # Halved for each level, rounding up.
    sizes = -(-shapes[:, None] >> np.arange(levels)[:, None]).reshape(-1, 2)
    areas = sizes.prod(axis=1)
    firsts = areas.cumsum() - areas
    tiles = np.column_stack([firsts, sizes]).astype(np.int64)
    masks = {first: mask for first, mask in zip(firsts[::levels], cleared, strict=False) if mask is not None}
    joined = np.zeros(areas.sum() if masks else 0, bool)
    for first, mask in masks.items():
        joined[first : first + mask.size] = mask.ravel()
    resampling = Resampling(
        sources=sources.astype(np.int32),
        boxes=np.stack([corner.imag, corner.real, pixel.imag, pixel.real], axis=1).astype(np.float32),
        colours=mix.astype(np.float32),
        backdrops=(np.zeros((count, 5)) if backdrop is None else np.column_stack(backdrop)).astype(np.float32),
        gains=np.zeros((count, 3, 0, 0), np.float32) if gains is None else np.ascontiguousarray(gains, np.float32),
        flare=FLARE,
        cleared=joined,
    )
    return backend.pyramid(uploaded, resampling, tiles, DITHER, GAUSSIAN if gradients else GAUSSIAN[:0])
