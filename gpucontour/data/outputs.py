"""Writing results without harming what is there."""

import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpucontour.data.filetypes import PICTURE_SUFFIXES, UNSUPPORTED_SUFFIXES, picture_format
from gpucontour.errors import OutputError

# In a PNG's text, an SVG's metadata or a JPEG's comment. Only a picture that has it may be replaced.
FIGURE_MARK = "Figure drawn by gpucontour"
_MARK_WITHIN_BYTES = 4096

_PARTIAL = re.compile(r"\.partial-[0-9a-f]{8}-([0-9]{1,9})-[0-9a-f]{8}")
# Those that this process is writing.
_partials: set[Path] = set()


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `OutputError` now, before any work, if `replacing(path)` would fail or would overwrite one of `inputs`."""
    with _reporting(path):
        if path.is_file():
            existing = path.stat()
            for source in inputs:
                with suppress(OSError, ValueError):
                    if os.path.samestat(existing, Path(source).stat()):
                        raise OutputError(f"cannot write {path}: that would overwrite the input {source}")
        with _partial_beside(_target(path)):
            pass


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file beside `path`, with the same suffix, that takes its place only if the block succeeds.

    An `OSError` in the block, such as a full disk, becomes an `OutputError`. A link is written through, and a file
    that is replaced keeps its permissions. A picture without `FIGURE_MARK` is never replaced.
    """
    with _reporting(path):
        target = _target(path)
        with _partial_beside(target) as temporary:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)


def _target(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise OutputError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise OutputError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OutputError(f"cannot write {path}: it is not an ordinary file")
    if target.exists() and not os.access(target, os.W_OK):
        raise OutputError(f"cannot write {path}: it is read-only")
    # As with /dev/stdout >> log: replacing that file would lose all that it holds.
    with suppress(OSError):
        if any(os.path.samestat(target.stat(), os.fstat(stream)) for stream in (1, 2)):
            raise OutputError(f"cannot write {path}: standard output or standard error goes there")
    if target.exists() and _is_users_picture(target):
        raise OutputError(
            f"cannot write {path}: that would overwrite a picture, which is no figure of gpucontour's; "
            "choose another name, or delete it first"
        )
    return target


def is_figure(path: Path) -> bool:
    """Whether a file has `FIGURE_MARK`."""
    start = _start_of(path)
    marked = picture_format(start) in ("PNG", "JPEG") or path.suffix.lower() in (".svg", ".html")
    return marked and FIGURE_MARK.encode() in start


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MARK_WITHIN_BYTES)


def _is_users_picture(path: Path) -> bool:
    """By its name too, since a damaged picture may yet be rescued. An empty file holds nothing to lose."""
    if not (start := _start_of(path)) or is_figure(path):
        return False
    return picture_format(start) is not None or path.suffix.lower() in PICTURE_SUFFIXES | UNSUPPORTED_SUFFIXES


@contextmanager
def _partial_beside(target: Path) -> Iterator[Path]:
    """A hidden file, never taken for a result or a sample. Those that killed runs left for `target` are removed."""
    stem = f".partial-{zlib.crc32(os.fsencode(target.name)):08x}"
    for other in target.parent.glob(f"{stem}-*"):
        if (named := _PARTIAL.match(other.name)) and other not in _partials and not _is_running(int(named[1])):
            with suppress(OSError):
                other.unlink()
    partial = target.with_name(f"{stem}-{os.getpid()}-{secrets.token_hex(4)}{target.suffix[:16]}")
    _partials.add(partial)
    try:
        partial.touch(exist_ok=False)
        yield partial
    finally:
        _partials.remove(partial)
        partial.unlink(missing_ok=True)


def _is_running(process: int) -> bool:
    """Of another process. Windows cannot be asked in this way, but refuses to remove a file that is open."""
    if os.name != "posix" or process == os.getpid():  # In a container, every run may have the same number.
        return False
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
