"""Finished batches kept on disk, so that an interrupted run can go on."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

_OUR_FILE = re.compile(r"(?:[0-9a-f]{32}|\.partial-[0-9a-f]{12})\.shard")


@contextmanager
def resumable(destination: Path | None) -> Iterator[Path | None]:
    """Yield ``Execution.workspace`` for a command that writes ``destination``, and clear it if the block succeeds.

    It is a hidden folder beside the destination, made on first use. A command that writes to standard output gets a
    private temporary folder, which the same command line finds again.
    """
    if destination is None:
        workspace = _private_folder(f"gpucontour-{_digest(os.path.realpath('.'), sys.argv)}")
    else:
        target = Path(os.path.realpath(destination))
        workspace = target.with_name(f".gpucontour-{_digest(target.name)}")
    if workspace is None:
        yield None
        return
    try:
        yield workspace
        with suppress(OSError):
            for file in workspace.iterdir():
                if _OUR_FILE.fullmatch(file.name):
                    file.unlink(missing_ok=True)
    finally:
        with suppress(OSError):
            workspace.rmdir()


def _private_folder(name: str) -> Path | None:
    """None if there is no temporary folder, or if another user took the name and could plant results under it."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), name)
        folder.mkdir(mode=0o700, exist_ok=True)
        if sys.platform == "win32" or folder.lstat().st_uid == os.getuid():
            return folder
    return None


def _digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
