"""The pages of a scanned PDF, drawn by PDFium at the resolution of the scan that they hold."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import numpy as np

from gpucontour.data.jpeg import decode_whole_jpeg
from gpucontour.data.pixels import check_size
from gpucontour.errors import UnreadablePictureError

NO_SCAN = "a PDF of text or drawings, not a scan"

# A page with text or drawings is still a scan if pictures cover this share of it, as under recognised text.
_LEAST_COVER = 0.75
# PDFium may not be entered by two threads, even for different files.
_one_at_a_time = threading.RLock()


@contextmanager
def opened_pdf(file: IO[bytes]) -> Iterator[Any]:
    """The document, whose length is its number of pages."""
    import pypdfium2

    with _one_at_a_time:
        try:
            document = pypdfium2.PdfDocument(file)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise UnreadablePictureError("the PDF needs a password; save a copy without one") from None
            raise
        with closing(document):
            yield document


def holds_scan(document: Any) -> bool:
    for index in range(len(document)):
        with closing(document[index]) as page:
            if _scanned_parts(page):
                return True
    return False


def page_shape(page: Any) -> tuple[int, int]:
    """Upright (height, width) in square pixels, as fine as the finest of the page's large pictures is across."""
    parts = _scanned_parts(page)
    if not parts:
        raise UnreadablePictureError(f"this page is from {NO_SCAN}")
    largest = max(_area(matrix) for _, matrix in parts)
    # Scanners store a sharp mask over a coarse ground, or add a small, fine logo.
    density = max(_pixels_a_point(page, image, matrix) for image, matrix in parts if _area(matrix) > largest / 4)
    width, height = page.get_size()
    return round(height * density), round(width * density)


def decode_pdf_page(page: Any, max_pixels: int) -> np.ndarray:
    from pypdfium2 import PdfBitmap, raw

    height, width = page_shape(page)
    check_size(height, width, max_pixels)
    for image, _ in _scanned_parts(page):
        columns, rows = image.get_px_size()
        check_size(rows, columns, max_pixels)
        if image.get_filters(skip_simple=True) == ["DCTDecode"]:
            # PDFium would pad a damaged JPEG without a word.
            decode_whole_jpeg(bytes(image.get_data(decode_simple=True)), 1, 1)
    with closing(PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR, rev_byteorder=True)) as bitmap:
        pixels = bitmap.to_numpy()
        pixels[:] = 255
        # The page's own `render` rounds its size up, which would resample the scan.
        raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, raw.FPDF_REVERSE_BYTE_ORDER)
        return pixels.copy()


def _scanned_parts(page: Any) -> list[tuple[Any, Any]]:
    """Each picture with the matrix that puts it on the page, or none if they only illustrate a document."""
    from pypdfium2 import raw

    objects = [found for found in page.get_objects() if found.type != raw.FPDF_PAGEOBJ_FORM]
    placed = [(found, _placement(found)) for found in objects if found.type == raw.FPDF_PAGEOBJ_IMAGE]
    parts = [(image, matrix) for image, matrix in placed if _area(matrix) > 0]
    is_covered = sum(_area(matrix) for _, matrix in parts) >= _LEAST_COVER * math.prod(page.get_size())
    return parts if is_covered or len(placed) == len(objects) else []


def _placement(found: Any) -> Any:
    matrix = found.get_matrix()
    return matrix if found.container is None else matrix.multiply(_placement(found.container))


def _area(matrix: Any) -> float:
    return abs(matrix.a * matrix.d - matrix.b * matrix.c)


def _pixels_a_point(page: Any, image: Any, matrix: Any) -> float:
    columns, rows = image.get_px_size()
    rows_lie_across = (abs(matrix.a) > abs(matrix.b)) == (page.get_rotation() in (0, 180))
    return columns / math.hypot(matrix.a, matrix.b) if rows_lie_across else rows / math.hypot(matrix.c, matrix.d)
