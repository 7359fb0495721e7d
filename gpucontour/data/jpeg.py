"""JPEG data decoded strictly: Pillow and PDFium both pad data that stop early."""

import re

import numpy as np
import simplejpeg

# libjpeg's warnings that mean missing pixels. Its others are about quirks that many cameras have.
_LOST_DATA = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)


def decode_whole_jpeg(data: bytes, least_height: int, least_width: int) -> np.ndarray | None:
    """RGB as stored, or None for a quirk that another decoder will bear. Raises `ValueError` if pixels are lost."""
    try:
        return simplejpeg.decode_jpeg(data, min_height=least_height, min_width=least_width)
    except ValueError as error:
        if _LOST_DATA.search(str(error)):
            raise
        return None
