"""Which files are pictures, by name and by their first bytes."""

import re

PAGED_SUFFIXES = frozenset({".tif", ".tiff", ".pdf"})
PICTURE_SUFFIXES = PAGED_SUFFIXES | (
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".gif", ".pnm", ".ppm", ".pgm", ".pbm"}
    | {".heic", ".heif", ".hif", ".avif", ".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"}
)
# Many of these start like a TIFF, but their first page is a thumbnail.
CAMERA_RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq", ".kdc", ".mef", ".mos"}
    | {".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
# Pictures that no decoder here reads. A user should hear that they were left out.
UNSUPPORTED_SUFFIXES = CAMERA_RAW_SUFFIXES | (
    {".jxl", ".jxr", ".wdp", ".exr", ".hdr", ".tga", ".pcx", ".ico", ".dds", ".qoi", ".pam", ".pfm", ".ras", ".sgi"}
    | {".pct", ".pict", ".xbm", ".xpm", ".psd", ".psb", ".xcf", ".kra", ".ora", ".djvu", ".xps", ".oxps"}
    | {".svg", ".svgz", ".eps", ".ps", ".emf", ".wmf"}
    | {".czi", ".nd2", ".lif", ".oib", ".oir", ".vsi", ".zvi", ".dcm", ".fits", ".fit", ".sid", ".ecw"}
)

SIGNATURE_BYTES = 32
_SIGNATURES = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG\r\n)|(?P<TIFF>II[*+]\0|MM\0[*+])|(?P<WEBP>RIFF....WEBP)"
    rb"|(?P<BMP>BM.{13}\0\0\0)|(?P<GIF>GIF8[79]a)|(?P<PPM>P[1-6]\s+(?:#|\d+\s+[#\d]))"
    rb"|(?P<AVIF>....ftyp(?:m[is]f1(?:....)+)?avi[fs])|(?P<HEIF>....ftyp(?:hei[cxms]|hev[cx]|m[is]f1))"
    rb"|(?P<JPEG2000>\0\0\0\x0cjP  \r\n|\xff\x4f\xff\x51)|(?P<PDF>%PDF-)",
    re.DOTALL,
)


def picture_format(first_bytes: bytes) -> str | None:
    """Pillow's name for the format of a file that starts with these `SIGNATURE_BYTES` bytes, or None."""
    match = _SIGNATURES.match(first_bytes)
    return match.lastgroup if match else None
