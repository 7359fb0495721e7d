"""The pictures in a TIFF file: its full-size pages, or the channel stacks that ImageJ stores as a page each."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np

from gpucontour.data.pixels import bands, check_array, to_rgb
from gpucontour.errors import UnreadablePictureError

_MOST_CHANNELS = 8
# For channels without a table of their own: red, green, blue, grey, cyan, magenta, yellow.
_IMAGEJ_COLOURS = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0))


@contextmanager
def tiff_pictures(file: IO[bytes]) -> Iterator[Iterator[list[Any]]]:
    """For each picture its page, or a page for each channel; an empty list where a truncated file breaks off."""
    import tifffile

    with tifffile.TiffFile(file, name="picture", is_lsm=False, is_ndpi=False, is_scanimage=False) as tiff:
        yield _pictures(tiff)


def _pictures(tiff: Any) -> Iterator[list[Any]]:
    imagej = tiff.imagej_metadata or {}
    if imagej and imagej.get("images", 1) > len(tiff.pages) * tiff.pages.first.samplesperpixel:
        raise UnreadablePictureError("this ImageJ stack is truncated, or too large to list its pages; split it")
    channels = imagej.get("channels", 1) if tiff.pages.first.samplesperpixel == 1 else 1
    # Scanners add previews, before or after the scan.
    pages = (page for page in tiff.pages if not (page.is_reduced or page.is_mask))
    yield list(islice(pages, channels)) or [tiff.pages.first]
    while picture := list(islice(pages, channels)):
        yield picture
    if _ends_early(tiff):
        yield []


def _ends_early(tiff: Any) -> bool:
    """Whether the last page points to a further one, which tifffile passes over if it cannot be read."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def check_whole(page: Any) -> None:
    if page.samplesperpixel > _MOST_CHANNELS or page.imagedepth > 1:
        raise UnreadablePictureError(f"a TIFF of shape {page.shape} is a stack, not one picture")
    size = page.parent.filehandle.size
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if len(pieces) < np.prod(page.chunked) or not all(0 < start < start + n <= size for start, n in pieces):
        raise UnreadablePictureError("the file is truncated: some of its strips or tiles are missing")


def resolutions(page: Any) -> list[float | None]:
    """Across and down, as stored."""
    fractions = (page.tags.valueof(name) for name in ("XResolution", "YResolution"))
    return [pair[0] / pair[1] if isinstance(pair, tuple) and pair[1] else None for pair in fractions]


def decode_page(page: Any) -> np.ndarray | None:
    """The pixels as stored, or None for palettes, inks and the other colour spaces that are left to Pillow."""
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    colours = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}.get(page.photometric)
    if page.photometric == PHOTOMETRIC.MINISWHITE and page.dtype == np.uint16:
        colours = 1
    if colours is None or page.bitspersample < 8:
        return None
    # Shaped (planes, depth, height, width, samples), where either planes or samples is 1.
    stored = page.asarray(squeeze=False, maxworkers=1, buffersize=1 << 23)[:, 0]
    samples = stored[0] if len(stored) == 1 else np.moveaxis(stored[..., 0], 0, -1)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples[..., 0] = 2**page.bitspersample - 1 - samples[..., 0]
    extra = page.extrasamples[0] if page.extrasamples else None
    has_alpha = extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    samples = samples[..., : colours + has_alpha]
    check_array(samples)
    return to_rgb(samples, premultiplied=extra == EXTRASAMPLE.ASSOCALPHA)


def decode_channels(pages: list[Any]) -> np.ndarray:
    """ImageJ's composite: the sum of the channels, each in its colour, dimmed where that would pass white."""
    if len(pages) > len(_IMAGEJ_COLOURS) or any(page.shape != pages[0].shape for page in pages):
        raise UnreadablePictureError(f"an ImageJ stack of {len(pages)} such channels is not one picture")
    # One above the other, the channels are scaled alike and keep their balance.
    column = np.concatenate([page.asarray(maxworkers=1) for page in pages])
    check_array(column)
    channels = to_rgb(column)[..., 0].reshape(len(pages), *pages[0].shape)
    tables = np.array(pages[0].parent.imagej_metadata.get("LUTs", ()), np.float32)
    if tables.shape != (len(pages), 3, 256):
        tables = np.multiply.outer(_IMAGEJ_COLOURS[: len(pages)], np.arange(256)).astype(np.float32)
    tables *= 255 / np.maximum(tables.max(axis=2).sum(axis=0), 255)[:, None]
    pixels = np.empty((*pages[0].shape, 3), np.uint8)
    for rows in bands(*pages[0].shape):
        pixels[rows] = np.rint(sum(table.T[channel[rows]] for table, channel in zip(tables, channels, strict=True)))
    return pixels
