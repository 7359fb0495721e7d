"""One decoder for each kind of picture file. Each returns upright uint8 (H, W, 3) RGB.

Pillow alone would not do: it drops the low byte of 16-bit colour, which is most of a 12-bit scan, loses the alpha
plane of some TIFFs, and pads a JPEG whose data stop early.
"""

import io
import logging
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import IO, Any

import numpy as np
import simplejpeg
from PIL import Image, ImageFile

from gpucontour.data.filetypes import SIGNATURE_BYTES, picture_format
from gpucontour.data.pixels import bands, check_array, check_size, to_rgb
from gpucontour.errors import UnreadablePictureError
from gpucontour.process_wide import SharedContext, switched

Shape = tuple[int, int]

_ORIENTATION_TAG = 0x0112
# libjpeg's warnings that mean missing pixels. Its others are about quirks that many cameras have.
_LOST_JPEG_DATA = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)
_MOST_TIFF_CHANNELS = 8

# Without a handler, their remarks about harmless tags would be printed among progress bars.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@SharedContext
@contextmanager
def strict_pillow() -> Iterator[None]:
    """Pillow's size limit is lower than ours, which every decoder checks."""
    with (
        switched(ImageFile, "LOAD_TRUNCATED_IMAGES", False),
        switched(Image, "MAX_IMAGE_PIXELS", None),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


@SharedContext
def _one_heif_thread() -> AbstractContextManager:
    """The cores are shared out by picture, so libheif may not spread the tiles of one over four threads."""
    return switched(import_module("pillow_heif.options"), "DECODE_THREADS", 1)


def stored_shape(file: IO[bytes]) -> Shape:
    """(height, width) from the header alone, before any rotation by EXIF."""
    kind = _format_of(file)
    if kind == "TIFF":
        with _main_tiff_page(file) as page:
            return page.imagelength, page.imagewidth
    if kind == "HEIF":
        width, height = _open_heif(file).size
        return height, width
    with _open(file, kind) as image:
        return image.height, image.width


def decode_file(file: IO[bytes], long_side: int | None, max_pixels: int) -> tuple[np.ndarray, Shape]:
    """The first frame's pixels, and its upright shape at full resolution."""
    kind = _format_of(file)
    if kind == "TIFF":
        pixels = _decode_tiff(file, max_pixels)
    elif kind == "HEIF":
        pixels = _decode_heif(file, max_pixels)
    else:
        with _open(file, kind) as image:
            check_size(image.height, image.width, max_pixels)
            if kind == "JPEG":
                return _decode_jpeg(file, image, long_side)
            if kind == "PNG":
                pixels = _decode_png(file, image)
            elif kind == "PPM":
                pixels = _decode_pnm(file, image)
            else:
                pixels = decode_image(image)
    return pixels, (pixels.shape[0], pixels.shape[1])


def decode_image(image: Image.Image) -> np.ndarray:
    """The pixels of a Pillow image's current frame, in any mode."""
    image.load()
    if image.mode.startswith(("I", "F")):
        return _upright(to_rgb(np.asarray(image)), _orientation(image))
    # Converting band by band spares two whole copies of a large scan.
    has_alpha = image.has_transparency_data
    samples = np.empty((image.height, image.width, 4 if has_alpha else 3), dtype=np.uint8)
    inks = _ink_transform(image)
    for rows in bands(image.height, image.width):
        band = image.crop((0, rows.start, image.width, rows.stop))
        if inks is not None:
            band = inks.apply(band)
        elif band.mode == "La":
            band = band.convert("LA")
        samples[rows] = np.asarray(band.convert("RGBA" if has_alpha else "RGB"))
    return _upright(to_rgb(samples), _orientation(image))


def _format_of(file: IO[bytes]) -> str:
    file.seek(0)
    first_bytes = file.read(SIGNATURE_BYTES)
    file.seek(0)
    if not first_bytes:
        raise UnreadablePictureError("the file is empty")
    kind = picture_format(first_bytes)
    if kind is None:
        raise UnreadablePictureError("not a JPEG, PNG, TIFF, WebP, BMP, GIF, PNM or HEIC picture")
    return kind


def _open(file: IO[bytes], kind: str) -> ImageFile.ImageFile:
    try:
        return Image.open(file, formats=[kind])
    except Image.UnidentifiedImageError:
        raise UnreadablePictureError(f"the {kind} header is truncated, damaged or of an unsupported kind") from None


def _orientation(image: Image.Image) -> Any:
    try:
        # The base method, because that of a PNG decodes all its pixels first.
        return Image.Image.getexif(image).get(_ORIENTATION_TAG, 1)
    except Exception:  # Damaged EXIF says nothing against the pixels, and viewers show them unturned.
        return 1


def _upright(pixels: np.ndarray, orientation: Any) -> np.ndarray:
    if orientation not in range(2, 9):
        return pixels
    import cv2

    if orientation >= 5:
        pixels = cv2.transpose(pixels)
    axis = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if axis is None else cv2.flip(pixels, axis, dst=pixels)


def _ink_transform(image: Image.Image) -> Any:
    """CMYK to sRGB by the embedded profile, or None: printing inks are far from the plain complement of RGB."""
    if image.mode != "CMYK" or not image.info.get("icc_profile"):
        return None
    from PIL import ImageCms

    try:
        profile = io.BytesIO(image.info["icc_profile"])
        return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), "CMYK", "RGB")
    except ImageCms.PyCMSError:  # Editors leave an RGB profile behind when they convert.
        return None


def _decode_jpeg(file: IO[bytes], image: Image.Image, long_side: int | None) -> tuple[np.ndarray, Shape]:
    width, height = image.size
    orientation = _orientation(image)
    full_shape = (width, height) if orientation in (5, 6, 7, 8) else (height, width)
    # Only reductions by a power of two have fast inverse transforms.
    factor = next((f for f in (8, 4, 2) if long_side and max(width, height) >= f * long_side), 1)
    file.seek(0)
    try:
        pixels = simplejpeg.decode_jpeg(file.read(), min_height=-(-height // factor), min_width=-(-width // factor))
    except ValueError as error:
        if _LOST_JPEG_DATA.search(str(error)):
            raise
    else:
        if image.mode != "CMYK":
            return _upright(pixels, orientation), full_shape
    image.draft(None, (max(1, width // factor), max(1, height // factor)))
    return decode_image(image), full_shape


def _decode_png(file: IO[bytes], image: Image.Image) -> np.ndarray:
    import imagecodecs

    file.seek(0)
    data = file.read()
    if "exif" not in image.info and b"eXIf" in data:
        image.load()  # Pillow finds a chunk that follows the pixels only by decoding them.
    return _upright(to_rgb(imagecodecs.png_decode(data)), _orientation(image))


def _decode_pnm(file: IO[bytes], image: ImageFile.ImageFile) -> np.ndarray:
    codec, _, offset, arguments = image.tile[0]
    # Pillow's "ppm" codec, for binary files whose white is not 255, is a Python loop over samples.
    if codec != "ppm" or image.mode not in ("L", "I", "RGB") or not isinstance(arguments, tuple):
        return decode_image(image)
    white, shape = arguments[-1], (image.height, image.width, len(image.getbands()))
    stored = np.dtype(">u2" if white > 255 else "u1")
    file.seek(offset)
    samples = np.frombuffer(file.read(math.prod(shape) * stored.itemsize), dtype=stored).reshape(shape)
    if white != 65535:  # That one is also written for data of fewer bits, so `to_rgb` finds their range.
        samples = np.rint(np.minimum(np.arange(65536) / white, 1) * 255).astype(np.uint8)[samples]
    return to_rgb(samples)


@contextmanager
def _main_tiff_page(file: IO[bytes]) -> Iterator[Any]:
    import tifffile

    with tifffile.TiffFile(file, name="picture") as tiff:
        page = tiff.pages.first
        # Some scanners put a preview before the scan.
        yield tiff.pages[1] if page.is_reduced and len(tiff.pages) > 1 else page


def _decode_tiff(file: IO[bytes], max_pixels: int) -> np.ndarray:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    with _main_tiff_page(file) as page:
        check_size(page.imagelength, page.imagewidth, max_pixels)
        if page.samplesperpixel > _MOST_TIFF_CHANNELS or page.imagedepth > 1:
            raise UnreadablePictureError(f"a TIFF of shape {page.shape} is a stack, not one picture")
        size = page.parent.filehandle.size
        pieces = list(zip(page.dataoffsets, page.databytecounts, strict=True))
        if len(pieces) < np.prod(page.chunked) or not all(0 < start < start + n <= size for start, n in pieces):
            raise UnreadablePictureError("the file is truncated: some of its strips or tiles are missing")

        colours = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}.get(page.photometric)
        if page.photometric == PHOTOMETRIC.MINISWHITE and page.dtype == np.uint16:
            colours = 1
        if colours is None or page.bitspersample < 8:
            with _open(file, "TIFF") as image:
                image.seek(page.index)
                return decode_image(image)

        # Shaped (planes, depth, height, width, samples), where either planes or samples is 1.
        stored = page.asarray(squeeze=False, maxworkers=1, buffersize=1 << 23)[:, 0]
        samples = stored[0] if len(stored) == 1 else np.moveaxis(stored[..., 0], 0, -1)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            samples[..., 0] = 2**page.bitspersample - 1 - samples[..., 0]
        extra = page.extrasamples[0] if page.extrasamples else None
        has_alpha = extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
        samples = samples[..., : colours + has_alpha]
        check_array(samples)
        pixels = to_rgb(samples, premultiplied=extra == EXTRASAMPLE.ASSOCALPHA)
        del stored, samples  # Turning the picture takes another copy.
        return _upright(pixels, page.tags.valueof(_ORIENTATION_TAG, 1))


def _open_heif(file: IO[bytes]) -> Any:
    import pillow_heif

    with _one_heif_thread:
        return pillow_heif.open_heif(file)


def _decode_heif(file: IO[bytes], max_pixels: int) -> np.ndarray:
    heif = _open_heif(file)
    width, height = heif.size
    check_size(height, width, max_pixels)
    # libheif has already turned it, by the container's rotation, of which EXIF holds only a copy.
    return to_rgb(np.array(heif), premultiplied=heif.premultiplied_alpha)
