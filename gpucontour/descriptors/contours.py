"""Ordered contours: Canny's edges on every level, and the outline of the figure."""

import numpy as np

from gpucontour.backends.protocol import Backend, Contours, Plane, Pyramid

# The lowest gradient that makes an edge: a slope of one grey level a pixel, which keeps faint veins.
LOW_THRESHOLD = 8.0
# Hysteresis: somewhere a contour must reach this many times its tile's threshold.
HIGH_OVER_LOW = 1.5
MIN_ALIGNMENT = 0.3
MIN_EDGE_LENGTH = 7.0
# The golden ratio's multiples spread over a tile without falling in step with its rows.
_SPREAD = np.arange(1, 257) * 0.6180339887498949 % 1


def _never_empty(backend: Backend, lines: Contours) -> Contours:
    """A batch without contours gets one without contrast, which weighs nothing but can be indexed."""
    if len(lines.closed):
        return lines
    xp = backend.xp
    position, contrast, contour = xp.zeros(2, np.complex64), xp.zeros(2, np.float32), xp.zeros(2, np.int32)
    return Contours(position, contrast, contour, 2 * xp.arange(2, dtype=np.int32), xp.zeros(1, bool), contour[:1])


def canny_contours(backend: Backend, pyramid: Pyramid) -> Contours:
    """Edges stronger than half of their tile's pixels, which bounds the work on clutter."""
    xp = backend.xp
    first, height, width = pyramid.tiles.T
    spread = first[:, None] + (_SPREAD * (height * width)[:, None]).astype(np.int64)
    gradients = pyramid.planes[Plane.GRADIENT][xp.asarray(spread)]
    median = xp.sort(gradients, axis=1)[:, len(_SPREAD) // 2]
    thresholds = xp.maximum(median, LOW_THRESHOLD)
    chains = backend.edges(pyramid, thresholds, MIN_ALIGNMENT)
    return _never_empty(backend, backend.trace(chains, MIN_EDGE_LENGTH, HIGH_OVER_LOW * thresholds))


def figure_contours(backend: Backend, pyramid: Pyramid, height: float, min_length: float) -> Contours:
    """The lines along which FIGURE equals ``height``. Unlike edges, they end only at the picture's border."""
    any_contrast = backend.xp.zeros(len(pyramid.tiles), np.float32)
    return _never_empty(backend, backend.trace(backend.isolines(pyramid, height), min_length, any_contrast))
