"""One decoder for each kind of picture file. Each returns upright uint8 (H, W, 3) RGB.

Pillow alone would not do: it drops the low byte of 16-bit colour, which is most of a 12-bit scan, loses the alpha
plane of some TIFFs, and pads a JPEG whose data stop early.
"""

import io
import logging
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from importlib import import_module
from itertools import islice, product
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageFile

from gpucontour.data import pdf, tiff
from gpucontour.data.filetypes import SIGNATURE_BYTES, picture_format
from gpucontour.data.jpeg import decode_whole_jpeg, jpeg_shape, plain_header
from gpucontour.data.pixels import bands, check_size, to_rgb
from gpucontour.data.process_wide import SharedContext, switched
from gpucontour.data.stretch import stretch_of
from gpucontour.errors import UnreadablePictureError

Shape = tuple[int, int]

_ORIENTATION_TAG = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)
_TILE = 256

# Without a handler, their remarks about harmless tags would be printed among progress bars.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Decoded(NamedTuple):
    """`pixels` have the file's own proportions, and may be fewer than `full_shape`. All three are upright."""

    pixels: np.ndarray
    full_shape: Shape
    stretch: float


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


@SharedContext
def _one_avif_thread() -> AbstractContextManager:
    return switched(import_module("PIL.AvifImagePlugin"), "DEFAULT_MAX_THREADS", 1)


def count_pages(file: IO[bytes]) -> int:
    """The pictures in a file. The further frames of an animation or a camera's file do not count."""
    kind = format_of(file)
    if kind == "TIFF":
        with tiff.tiff_pictures(file) as pictures:
            return sum(1 for _ in pictures)
    if kind == "PDF":
        with pdf.opened_pdf(file) as document:
            return len(document)
    return 1


def stored_shape(file: IO[bytes], index: int = 0) -> Shape:
    """A page's (height, width) from the header alone, before any rotation by EXIF."""
    kind = format_of(file)
    if kind == "TIFF":
        with _tiff_picture(file, index) as pages:
            return pages[0].imagelength, pages[0].imagewidth
    if kind == "PDF":
        with _pdf_page(file, index) as page:
            return pdf.page_shape(page)
    if index:
        raise _no_such_page(file)
    if kind == "HEIF":
        width, height = _open_heif(file).size
        return height, width
    if kind == "JPEG" and (shape := jpeg_shape(file)):
        return shape
    with _open(file, kind) as image:
        return image.height, image.width


def decode_file(file: IO[bytes], long_side: int | None, max_pixels: int, index: int = 0) -> Decoded:
    """The page with that index, from 0."""
    kind = format_of(file)
    if kind == "TIFF":
        return _decode_tiff(file, max_pixels, index)
    if kind == "PDF":
        with _pdf_page(file, index) as page:
            return _at_full_size(pdf.decode_pdf_page(page, max_pixels))
    if index:
        raise _no_such_page(file)
    if kind == "HEIF":
        return _at_full_size(_decode_heif(file, max_pixels))
    if kind == "JPEG" and (decoded := decode_plain_jpeg(file, long_side, max_pixels)):
        return decoded
    with _open(file, kind) as image:
        check_size(image.height, image.width, max_pixels)
        if kind == "JPEG":
            return _decode_jpeg(file, image, long_side)
        if kind == "PNG":
            pixels = _decode_png(file, image)
        elif kind == "PPM":
            pixels = _decode_pnm(file, image)
        elif kind == "JPEG2000":
            pixels = _decode_jpeg_2000(file, image)
        else:
            pixels = decode_image(image)
        return _at_full_size(pixels, image_stretch(image))


def image_stretch(image: Image.Image) -> float:
    """The upright stretch of a Pillow image's pixels. Editors keep a format's own header up to date, but not EXIF."""
    exif, header = _exif(image), image.info
    turned = exif.get(_ORIENTATION_TAG) in _QUARTER_TURNS
    if isinstance(tags := getattr(image, "tag_v2", None), Mapping):
        # Pillow turns a TIFF as it loads it, and drops the orientation.
        turned |= image.width != tags.get(ExifTags.Base.ImageWidth)
    from_exif = exif.get(ExifTags.Base.XResolution), exif.get(ExifTags.Base.YResolution)
    if header.get("jfif_unit") or header.get("jfif_density", (1, 1)) != (1, 1):
        stated = header["jfif_density"]
    elif image.format != "PNG" and all(from_exif):
        stated = from_exif  # Pillow's "dpi" would be the resolution across, twice.
    else:
        stated = header.get("dpi") or header.get("aspect") or from_exif
    return stretch_of(stated, turned=turned)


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


def _at_full_size(pixels: np.ndarray, stretch: float = 1.0) -> Decoded:
    return Decoded(pixels, (pixels.shape[0], pixels.shape[1]), stretch)


def _no_such_page(file: IO[bytes]) -> UnreadablePictureError:
    return UnreadablePictureError(f"no such page: the file has {count_pages(file)}")


def format_of(file: IO[bytes]) -> str:
    file.seek(0)
    first_bytes = file.read(SIGNATURE_BYTES)
    file.seek(0)
    if not first_bytes:
        raise UnreadablePictureError("the file is empty")
    kind = picture_format(first_bytes)
    if kind is None:
        raise UnreadablePictureError("not a JPEG, PNG, TIFF, PDF, WebP, BMP, GIF, PNM, HEIC, AVIF or JPEG 2000 picture")
    return kind


def _open(file: IO[bytes], kind: str) -> ImageFile.ImageFile:
    try:
        with _one_avif_thread if kind == "AVIF" else nullcontext():
            return Image.open(file, formats=[kind])
    except Image.UnidentifiedImageError:
        raise UnreadablePictureError(f"the {kind} header is truncated, damaged or of an unsupported kind") from None


def _exif(image: Image.Image) -> Mapping[int, Any]:
    """The orientation and the resolutions, if they are there."""
    try:
        # The base method, because that of a PNG decodes all its pixels first.
        exif = Image.Image.getexif(image)
        wanted = (_ORIENTATION_TAG, ExifTags.Base.XResolution, ExifTags.Base.YResolution)
        return {tag: exif[tag] for tag in wanted if tag in exif}
    except Exception:  # Damaged EXIF says nothing against the pixels, and viewers show them unturned.
        return {}


def _orientation(image: Image.Image) -> Any:
    return _exif(image).get(_ORIENTATION_TAG, 1)


def _upright(pixels: np.ndarray, orientation: Any) -> np.ndarray:
    if orientation not in range(2, 9):
        return pixels
    turned = pixels.swapaxes(0, 1) if orientation in _QUARTER_TURNS else pixels
    turned = turned[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    upright = np.empty(turned.shape, np.uint8)
    # Tiles stay in the processor's cache, and NumPy is slow along an axis of three.
    for top, left, channel in product(range(0, len(turned), _TILE), range(0, turned.shape[1], _TILE), range(3)):
        tile = np.s_[top : top + _TILE, left : left + _TILE, channel]
        upright[tile] = turned[tile]
    return upright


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


def jpeg_reduction(height: float, width: int, long_side: int | None) -> int:
    """Only reductions by a power of two have fast inverse transforms."""
    excess = max(height, width) / long_side if long_side else 1
    return 8 if excess >= 8 else 4 if excess >= 4 else 2 if excess >= 2 else 1


def decode_plain_jpeg(file: IO[bytes], long_side: int | None, max_pixels: int) -> Decoded | None:
    """Spares a small file Pillow's slow parsing. None for anything else or any fault, which the usual way names."""
    if header := plain_header(file):
        height, width, stretch = header.height, header.width, stretch_of(header.density, turned=False)
        factor = jpeg_reduction(height * stretch, width, long_side)
        with suppress(ValueError, UnreadablePictureError):
            check_size(height, width, max_pixels)
            file.seek(0)
            pixels = decode_whole_jpeg(file.read(), -(-height // factor), -(-width // factor))
            if pixels is not None:
                return Decoded(pixels, (height, width), stretch)
    file.seek(0)
    return None


def _decode_jpeg(file: IO[bytes], image: Image.Image, long_side: int | None) -> Decoded:
    width, height = image.size
    orientation, stretch = _orientation(image), image_stretch(image)
    full_shape = (width, height) if orientation in _QUARTER_TURNS else (height, width)
    factor = jpeg_reduction(full_shape[0] * stretch, full_shape[1], long_side)
    file.seek(0)
    pixels = decode_whole_jpeg(file.read(), -(-height // factor), -(-width // factor))
    if pixels is not None and image.mode != "CMYK":
        return Decoded(_upright(pixels, orientation), full_shape, stretch)
    image.draft(None, (max(1, width // factor), max(1, height // factor)))
    return Decoded(decode_image(image), full_shape, stretch)


def _decode_jpeg_2000(file: IO[bytes], image: Image.Image) -> np.ndarray:
    if image.mode in ("CMYK", "P", "PA"):
        return decode_image(image)
    import imagecodecs

    file.seek(0)
    return to_rgb(imagecodecs.jpeg2k_decode(file.read(), planar=False, numthreads=1))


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
def _pdf_page(file: IO[bytes], index: int) -> Iterator[Any]:
    with pdf.opened_pdf(file) as document:
        if index >= len(document):
            raise _no_such_page(file)
        with closing(document[index]) as page:
            yield page


@contextmanager
def _tiff_picture(file: IO[bytes], index: int) -> Iterator[list[Any]]:
    with tiff.tiff_pictures(file) as pictures:
        if (pages := next(islice(pictures, index, None), None)) is None:
            raise _no_such_page(file)
        if not pages:
            raise UnreadablePictureError("the file is truncated: this page and any later ones are missing")
        yield pages


def _decode_tiff(file: IO[bytes], max_pixels: int, index: int) -> Decoded:
    with _tiff_picture(file, index) as pages:
        for page in pages:
            check_size(page.imagelength, page.imagewidth, max_pixels)
            tiff.check_whole(page)
        first = pages[0]
        orientation = first.tags.valueof(_ORIENTATION_TAG, 1)
        stretch = stretch_of(tiff.resolutions(first), turned=orientation in _QUARTER_TURNS)
        pixels = tiff.decode_channels(pages) if len(pages) > 1 else tiff.decode_page(first)
        if pixels is not None:
            return _at_full_size(_upright(pixels, orientation), stretch)
        with _open(file, "TIFF") as image:
            image.seek(first.index)
            return _at_full_size(decode_image(image), stretch)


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
