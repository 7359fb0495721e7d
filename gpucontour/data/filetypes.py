"""Which files are pictures, by name and by their first bytes."""

import re

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"}
    | {".pnm", ".ppm", ".pgm", ".pbm", ".heic", ".heif", ".hif"}
)
# These start like a TIFF, but their first page is a thumbnail.
CAMERA_RAW_SUFFIXES = frozenset({".arw", ".cr2", ".dng", ".iiq", ".nef", ".nrw", ".pef", ".srw", ".3fr"})
# Pictures that no decoder here reads. A user should hear that they were left out.
UNSUPPORTED_SUFFIXES = CAMERA_RAW_SUFFIXES | {
    ".cr3",
    ".orf",
    ".raf",
    ".rw2",
    ".avif",
    ".jp2",
    ".j2k",
    ".jpx",
    ".jxl",
    ".psd",
}

SIGNATURE_BYTES = 32
_SIGNATURES = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG\r\n)|(?P<TIFF>II[*+]\0|MM\0[*+])|(?P<WEBP>RIFF....WEBP)"
    rb"|(?P<BMP>BM.{13}\0\0\0)|(?P<GIF>GIF8[79]a)|(?P<PPM>P[1-6]\s+(?:#|\d+\s+[#\d]))"
    rb"|(?P<HEIF>....ftyp(?:hei[cxms]|hev[cx]|m[is]f1))",
    re.DOTALL,
)


def picture_format(first_bytes: bytes) -> str | None:
    """Pillow's name for the format of a file that starts with these `SIGNATURE_BYTES` bytes, or None."""
    match = _SIGNATURES.match(first_bytes)
    return match.lastgroup if match else None
