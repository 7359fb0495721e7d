"""Batches of JPEG files, decoded on the device by nvImageCodec."""

import os
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from PIL import ExifTags, Image

from gpucontour.data.decoders import image_stretch, strict_pillow
from gpucontour.data.pictures import Picture, read_picture
from gpucontour.errors import BackendError, UnreadablePictureError

# The device decodes at full size only. A picture this many times too long is better reduced by the host's decoder.
MOST_EXCESS = 4

_one_at_a_time = threading.Lock()


def decode_jpegs(
    paths: Sequence[str | os.PathLike], long_side: int | None, max_pixels: int
) -> list[Picture | UnreadablePictureError]:
    """``read_picture`` for each path, with the error in the place of a file that it refuses.

    Plain JPEGs come back on the device, at full size; other files are decoded on the host. nvJPEG pads damaged data
    without a word, so the host first reads each JPEG at an eighth of its size. That runs on the calling thread, and
    several threads may call at once.
    """
    streams = {index: data for index, path in enumerate(paths) if (data := _plain_jpeg(path, long_side, max_pixels))}
    results = [_on_host(path, 1 if index in streams else long_side, max_pixels) for index, path in enumerate(paths)]
    whole = {index: result.full_shape for index in streams if isinstance(result := results[index], Picture)}
    for (index, shape), image in zip(whole.items(), _on_device([streams[index] for index in whole]), strict=True):
        pixels = None if image is None else cupy.asarray(image)
        if pixels is not None and pixels.shape == (*shape, 3) and pixels.dtype == np.uint8:
            results[index] = Picture(cupy.ascontiguousarray(pixels), shape)
        else:
            results[index] = _on_host(paths[index], long_side, max_pixels)
    return results


def _on_host(path: str | os.PathLike, long_side: int | None, max_pixels: int) -> Picture | UnreadablePictureError:
    try:
        return read_picture(path, long_side=long_side, max_pixels=max_pixels, listed=True)
    except UnreadablePictureError as error:
        return error


def _plain_jpeg(path: str | os.PathLike, long_side: int | None, max_pixels: int) -> bytes | None:
    """The bytes of an upright colour or grey JPEG of moderate size and square pixels, on which decoders agree."""
    try:
        # Opening a named pipe would wait for ever.
        if not Path(path).is_file():
            return None
        with strict_pillow, Image.open(path, formats=["JPEG"]) as image:
            upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
            # Adobe's marker and these component names announce other colour spaces than YCbCr.
            names = [layer[0] for layer in getattr(image, "layer", ())]
            usual = names in ([1], [1, 2, 3]) and image.info.get("adobe_transform", 1) == 1
            usual &= image_stretch(image) == 1
            moderate = image.width * image.height <= max_pixels
            moderate &= not long_side or max(image.size) < MOST_EXCESS * long_side
        return Path(path).read_bytes() if upright and usual and moderate else None
    except Exception:  # Whatever is wrong with the file, the host's reader names it.
        return None


@cache
def _codec() -> tuple[Any, Any]:
    try:
        from nvidia import nvimgcodec
    except ImportError as error:
        raise BackendError(f"decoding on the device needs nvImageCodec ({error}); see `gpucontour doctor`") from error
    return nvimgcodec, nvimgcodec.Decoder(device_id=cupy.cuda.runtime.getDevice())


def _on_device(streams: list[bytes]) -> list[Any]:
    """An image for each stream, or None where nvImageCodec gives up."""
    if not streams:
        return []
    with _one_at_a_time:
        library, decoder = _codec()
        params = library.DecodeParams(apply_exif_orientation=False, color_spec=library.ColorSpec.SRGB)
        stream = cupy.cuda.get_current_stream()
        try:
            sources = [library.CodeStream(data) for data in streams]
            images = decoder.decode(sources, params=params, cuda_stream=stream.ptr)
        except RuntimeError:  # A header that its parser refuses, or a lack of memory.
            return [None] * len(streams)
        # The pixels may be used from another thread's stream.
        stream.synchronize()
        return images
