"""Batches of JPEG files, decoded on the device by nvImageCodec."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import cupy
import numpy as np
from PIL import ExifTags, Image

from gpucontour.data.decoders import image_stretch, strict_pillow
from gpucontour.data.pictures import Picture, read_picture
from gpucontour.errors import BackendError, UnreadablePictureError

# The device decodes at full size only. A picture this many times too long is better reduced by the host's decoder.
MOST_EXCESS = 4

_idle_decoders: SimpleQueue[Any] = SimpleQueue()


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


def check_decoder() -> None:
    """Raises ``BackendError`` unless JPEGs can be decoded on the device."""
    with _decoder():
        pass


def _library() -> Any:
    try:
        from nvidia import nvimgcodec
    except ImportError as error:
        raise BackendError(f"decoding on the device needs nvImageCodec ({error}); see `gpucontour doctor`") from error
    return nvimgcodec


@contextmanager
def _decoder() -> Iterator[Any]:
    """A decoder that no other thread is using. It works on one core while its caller waits, so ``jobs`` holds."""
    try:
        decoder = _idle_decoders.get_nowait()
    except Empty:
        decoder = _new_decoder()
    try:
        yield decoder
    finally:
        _idle_decoders.put(decoder)


def _new_decoder() -> Any:
    library, sample = _library(), io.BytesIO()
    # Left to choose, it decodes on the CPU when nvJPEG is missing, and does not say so.
    kinds = (library.BackendKind.HW_GPU_ONLY, library.BackendKind.GPU_ONLY, library.BackendKind.HYBRID_CPU_GPU)
    try:
        decoder = library.Decoder(
            device_id=cupy.cuda.runtime.getDevice(),
            max_num_cpu_threads=1,
            backends=[library.Backend(kind) for kind in kinds],
        )
    except RuntimeError as error:
        raise BackendError(f"nvImageCodec cannot use the device ({error}); see `gpucontour doctor`") from error
    Image.new("RGB", (64, 64)).save(sample, "JPEG")
    if _decoded(decoder, [sample.getvalue()])[0] is None:
        raise BackendError("decoding on the device needs nvJPEG, which nvImageCodec lacks; see `gpucontour doctor`")
    return decoder


def _on_device(streams: list[bytes]) -> list[Any]:
    if not streams:
        return []
    with _decoder() as decoder:
        return _decoded(decoder, streams)


def _decoded(decoder: Any, streams: list[bytes]) -> list[Any]:
    """An image for each stream, or None where nvImageCodec gives up."""
    library, stream = _library(), cupy.cuda.get_current_stream()
    params = library.DecodeParams(apply_exif_orientation=False, color_spec=library.ColorSpec.SRGB)
    try:
        images = decoder.decode([library.CodeStream(data) for data in streams], params=params, cuda_stream=stream.ptr)
    except RuntimeError:  # A header that its parser refuses, or a lack of memory.
        return [None] * len(streams)
    # The pixels may be used from another thread's stream.
    stream.synchronize()
    return images
