"""Any array of samples to 8-bit RGB: one scaling and one treatment of transparency, for NumPy and CuPy alike."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpucontour.errors import UnreadablePictureError

Array = Any

# The work on a picture grows with its long side too, however thin it is.
MAX_SIDE = 200_000

_BAND_PIXELS = 1 << 20
_WHITE_LEVELS = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
# Resampling a float picture overshoots black and white by up to this share.
_OVERSHOOT = 0.25
# No 0..255 picture is this dark, so floats below it are highlights of a 0..1 picture.
_BRIGHTEST_HIGHLIGHT = 16.0
# Hot pixels do not set the scale: a few and this share of any value, or a sensor's dead column at the top of 16 bits.
_FEW_PIXELS, _HOT_SHARE, _SATURATED_SHARE = 3, 1e-4, 2e-3
_SATURATED = 65535
# Above this mean grey level, an outline would be faint on white.
_LIGHT = 192


def array_module(value: object) -> Any:
    """NumPy or CuPy for one of their arrays, else None. Whoever holds a CuPy array has imported CuPy already."""
    modules = (sys.modules.get(name) for name in ("numpy", "cupy"))
    return next((module for module in modules if module and isinstance(value, module.ndarray)), None)


def on_host(values: Any) -> Any:
    """A CuPy array as NumPy's, and anything else as it is."""
    return values if array_module(values) in (None, np) else values.get()


def all_on_host(pictures: Sequence[Array]) -> list[np.ndarray]:
    """uint8 arrays as NumPy's. Those on a device come in one copy, since each copy waits for the device."""
    arrays = list(pictures)
    if there := [at for at, pixels in enumerate(arrays) if not isinstance(pixels, np.ndarray)]:
        joined = array_module(arrays[there[0]]).concatenate([arrays[at].reshape(-1) for at in there]).get()
        for at, flat in zip(there, np.split(joined, np.cumsum([arrays[at].size for at in there])), strict=False):
            arrays[at] = flat.reshape(arrays[at].shape)
    return arrays


def bands(height: int, width: int) -> Iterator[slice]:
    """Slices of rows, small enough that a float copy of one costs little memory."""
    rows = max(1, _BAND_PIXELS // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def check_size(height: int, width: int, max_pixels: int) -> None:
    if height * width > max_pixels:
        raise UnreadablePictureError(
            f"{width} x {height} is {height * width:,} pixels, over the limit of {max_pixels:,} (--max-pixels)"
        )
    if max(height, width) > MAX_SIDE:
        raise UnreadablePictureError(f"{width} x {height} is over the limit of {MAX_SIDE:,} pixels on a side")
    if min(height, width) < 1:
        raise UnreadablePictureError(f"{width} x {height} has no pixels")


def check_array(samples: Array) -> None:
    if samples.dtype.kind not in "buif":
        raise UnreadablePictureError(f"samples of type {samples.dtype} are not booleans, integers or floats")
    if samples.ndim != 2 and not (samples.ndim == 3 and 1 <= samples.shape[2] <= 4):
        raise UnreadablePictureError(
            f"shape {samples.shape} is neither (height, width) nor (height, width, channels) with 1 to 4 channels"
        )


def to_rgb(samples: Array, *, premultiplied: bool = False) -> Array:
    """C-contiguous uint8 (H, W, 3) from (H, W), or from (H, W, C) in grey, grey + alpha, RGB or RGBA.

    The result lives where `samples` does, and is `samples` itself when that needs no change.
    """
    xp = array_module(samples)
    if samples.ndim == 2:
        samples = samples[:, :, None]
    height, width, channels = samples.shape
    if samples.dtype == xp.uint8 and channels == 3:
        return xp.ascontiguousarray(samples)

    colour, alpha, opaque = samples, None, 1.0
    if channels in (2, 4):
        colour, alpha = samples[:, :, :-1], samples[:, :, -1:]
        opaque = _white_level(xp, alpha, None)
        if float(alpha.min()) >= opaque:
            alpha = None
    gain = 255 / _white_level(xp, colour, alpha)
    backdrop = 0 if alpha is None else _backdrop(xp, colour, alpha, gain, opaque, premultiplied)

    rgb = xp.empty((height, width, 3), dtype=xp.uint8)
    for rows in bands(height, width):
        band = colour[rows]
        if alpha is not None:
            band, coverage = _covered(xp, band, alpha[rows], gain, opaque, premultiplied)
            band = xp.rint(xp.clip(band + (1 - coverage) * backdrop, 0, 255))
        elif band.dtype != xp.uint8:
            band = xp.rint(xp.clip(band.astype(xp.float32) * gain, 0, 255))
        band = band.astype(xp.uint8, copy=False)
        # Channel by channel is several times faster than broadcasting over an axis of three.
        for channel in range(3):
            rgb[rows, :, channel] = band[:, :, channel % band.shape[2]]
    return rgb


def _white_level(xp: Any, samples: Array, alpha: Array | None) -> float:
    """The value that stands for white: the top of the narrowest usual range that holds all but hot pixels."""
    if samples.dtype == xp.uint8:
        return 255.0
    if samples.dtype.kind == "b":
        return 1.0
    lowest = highest = 0.0
    for band in _visible(xp, samples, alpha):
        low, high = float(band.min()), float(band.max())
        if not -1e38 < low <= high < 1e38:
            raise UnreadablePictureError("some samples are NaN or infinite")
        lowest, highest = min(lowest, low), max(highest, high)

    if lowest < -_OVERSHOOT * max(highest, 1):
        raise UnreadablePictureError(f"samples run from {lowest:g} to {highest:g}, but black must be 0")
    is_float = samples.dtype.kind == "f"
    white = _range_holding(highest, is_float)
    if white == _range_holding(0, is_float):
        return white
    usual = _range_holding(_highest_usual(xp, samples, alpha), is_float)
    return usual if usual * (1 + _OVERSHOOT) < white else white


def _range_holding(highest: float, is_float: bool) -> float:
    if is_float and highest < _BRIGHTEST_HIGHLIGHT:
        return 1.0 if highest <= 1 + _OVERSHOOT else highest
    slack = 1 + _OVERSHOOT if is_float else 1
    return next((white for white in _WHITE_LEVELS if highest <= white * slack), 2.0 ** int(highest).bit_length() - 1)


def _highest_usual(xp: Any, samples: Array, alpha: Array | None) -> float:
    """The largest visible value, leaving out hot pixels. In a tiny picture there is no telling which they are."""
    height, width, channels = samples.shape
    hot = (min(_FEW_PIXELS, height * width // 100) + int(_HOT_SHARE * height * width)) * channels
    saturated, floor, brightest = 0, 0.0, xp.zeros(0, xp.float64)
    for band in _visible(xp, samples, alpha):
        values = band[band > floor].astype(xp.float64)
        saturated += int((values == _SATURATED).sum())
        brightest = xp.concatenate([brightest, values[values != _SATURATED]])
        if len(brightest) > hot:
            brightest = xp.partition(brightest, len(brightest) - hot - 1)[-hot - 1 :]
            floor = float(brightest.min())
    return max(floor, _SATURATED) if saturated > max(hot, _SATURATED_SHARE * samples.size) else floor


def _visible(xp: Any, samples: Array, alpha: Array | None) -> Iterator[Array]:
    for rows in bands(*samples.shape[:2]):
        yield samples[rows] if alpha is None else xp.where(alpha[rows] > 0, samples[rows], 0)


def _covered(
    xp: Any, colour: Array, alpha: Array, gain: float, opaque: float, premultiplied: bool
) -> tuple[Array, Array]:
    """The picture on black in 0..255, and its coverage in 0..1."""
    coverage = xp.clip(alpha.astype(xp.float32) / opaque, 0, 1)
    visible = xp.where(alpha > 0, colour, 0).astype(xp.float32) * gain
    return (visible if premultiplied else visible * coverage), coverage


def _backdrop(xp: Any, colour: Array, alpha: Array, gain: float, opaque: float, premultiplied: bool) -> int:
    """White, or black when what is visible is light."""
    weights = (0.299, 0.587, 0.114) if colour.shape[2] == 3 else (1.0,)
    light = area = 0.0
    for rows in bands(*colour.shape[:2]):
        on_black, coverage = _covered(xp, colour[rows], alpha[rows], gain, opaque, premultiplied)
        light += sum(weight * float(on_black[:, :, channel].sum()) for channel, weight in enumerate(weights))
        area += float(coverage.sum())
    return 0 if light > _LIGHT * area else 255
