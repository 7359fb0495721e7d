"""Reading the text files that list pictures, within a limit on their size."""

import stat
from pathlib import Path

from gpucontour.errors import DataError

MAX_LIST_BYTES = 256_000_000


def read_limited(path: Path, limit: int) -> bytes:
    try:
        status = path.stat()
        size = status.st_size
        if not stat.S_ISREG(status.st_mode):
            raise DataError(f"{path}: not a file")
        if size > limit:
            raise DataError(f"{path}: {size:,} bytes is over the limit of {limit:,}")
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error


def read_text(path: Path) -> tuple[str, str]:
    """The text of a manifest or run file, and its encoding: "utf_8", "utf_16" or "cp1252"."""
    from charset_normalizer import from_bytes

    # A list of names is too little language to tell one code page from the next, so only one is on offer.
    text = from_bytes(read_limited(path, MAX_LIST_BYTES), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise DataError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8 (CSV UTF-8 in Excel)")
    return str(text).lstrip("\ufeff"), text.encoding
