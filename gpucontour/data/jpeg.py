"""JPEG data decoded strictly: Pillow and PDFium both pad data that stop early."""

import re
import struct
from typing import IO, NamedTuple

import numpy as np
import simplejpeg

# libjpeg's warnings that mean missing pixels. Its others are about quirks that many cameras have.
_LOST_DATA = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)
# Most headers end within this many bytes.
_HEADER_BYTES = 1 << 16
# The start of a file, and of a JFIF segment without a thumbnail, with the densities across and down.
_JFIF = re.compile(rb"\xff\xd8\xff\xe0\x00\x10JFIF\x00...(....)\x00\x00", re.DOTALL)
# Markers: baseline and progressive frames; Huffman tables, quantisation tables and restarts; the pixels.
_FRAMES, _TABLES, _SCAN = (0xFFC0, 0xFFC2), (0xFFC4, 0xFFDB, 0xFFDD), 0xFFDA


class PlainHeader(NamedTuple):
    height: int
    width: int
    density: tuple[int, ...]  # across and down


def plain_header(file: IO[bytes]) -> PlainHeader | None:
    """The header of a grey or colour JFIF file, if it has no EXIF or other metadata, which are left to Pillow."""
    file.seek(0)
    data = file.read(2048)
    if not (jfif := _JFIF.match(data)):
        return None
    at, header = jfif.end(), None
    while at + 10 <= len(data):
        marker, length, depth, height, width, colours = struct.unpack_from(">HHBHHB", data, at)
        if marker in _FRAMES and depth == 8 and colours in (1, 3) and height and width and header is None:
            header = PlainHeader(height, width, struct.unpack(">HH", jfif[1]))
        elif marker not in _TABLES:
            return header if marker == _SCAN else None
        at += 2 + length
    return None


def jpeg_shape(file: IO[bytes]) -> tuple[int, int] | None:
    """(height, width) as stored, in a ninth of Pillow's time; None if the header is long or odd."""
    file.seek(0)
    try:
        return simplejpeg.decode_jpeg_header(file.read(_HEADER_BYTES))[:2]
    except (ValueError, KeyError):
        return None


def decode_whole_jpeg(data: bytes, least_height: int, least_width: int) -> np.ndarray | None:
    """RGB as stored, or None for a quirk that another decoder will bear. Raises `ValueError` if pixels are lost."""
    try:
        return simplejpeg.decode_jpeg(data, min_height=least_height, min_width=least_width)
    except ValueError as error:
        if _LOST_DATA.search(str(error)):
            raise
        return None
