"""JPEG data decoded strictly: Pillow and PDFium both pad data that stop early."""

import re
from typing import IO

import numpy as np
import simplejpeg

# libjpeg's warnings that mean missing pixels. Its others are about quirks that many cameras have.
_LOST_DATA = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)
# Most headers end within this many bytes.
_HEADER_BYTES = 1 << 16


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
