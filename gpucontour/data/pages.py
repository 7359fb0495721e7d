"""The pages of a TIFF or PDF file, which paths name as `scan.tif#2`."""

import os
import re
from pathlib import Path

_PAGE = re.compile(r"(.+)#([0-9]{1,9})", re.DOTALL)


def split_page(source: str | os.PathLike) -> tuple[Path, int | None]:
    """The file, and the page from 1 if the path names one. A file that is really called `a#2` is itself."""
    path = source if isinstance(source, Path) else Path(source)
    named = _PAGE.fullmatch(path.name)
    if named is None or named[1] == "." or os.path.lexists(path):
        return path, None
    return path.with_name(named[1]), int(named[2])


def file_of(source: str | os.PathLike) -> Path:
    """The file that holds a picture."""
    return split_page(source)[0]


def page_path(file: Path, page: int) -> Path:
    return file.with_name(f"{file.name}#{page}")


def several_pages(file: Path, count: int) -> str:
    """Why a file is refused where one input must give one answer."""
    return f"the file has {count} pages; name one, from {file.name}#1 to {file.name}#{count}"
