"""Finished batches kept on disk, so that an interrupted run can go on."""

import logging
import os
import pickle
import re
import secrets
import struct
import sys
import tempfile
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from hashlib import blake2b, sha256
from itertools import groupby, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from gpucontour import __version__
from gpucontour.batches.records import Batch, Engine, InShard
from gpucontour.batches.tasks import Source, Work
from gpucontour.data.pages import file_of
from gpucontour.data.pictures import Picture, is_file

_OUR_FILE = re.compile(r"(?:[0-9a-f]{32}|\.partial-[0-9a-f]{12})\.shard")
# What precedes each entry of an archive. It ends with the lengths of the two fields that follow it.
_ZIP_HEADER = struct.Struct("<26xHH")


@contextmanager
def resumable(destination: Path | None) -> Iterator[Path | None]:
    """Yield ``Execution.workspace`` for a command that writes ``destination``, and clear it if the block succeeds.

    Parameters
    ----------
    destination : Path or None
        The file that the block writes, or None for standard output.

    Yields
    ------
    workspace : Path or None
        A hidden folder beside the destination, made on first use. For standard output it is a private temporary folder,
        which the same command line finds again, or None if there can be none.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import Execution, extract
    >>> from gpucontour.batches.shards import resumable
    >>> with resumable(Path("leaves.csv")) as workspace:
    ...     extract("leaves/test", "leaves.csv", execution=Execution(jobs=1, workspace=workspace)).rows
    16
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


@dataclass(frozen=True)
class _Shard:
    span: range
    file: Path
    unstamped: set[int]  # sources whose changes we could not see: those in memory, and files that are not there


class Shards:
    """A file for each span, named by everything that its results depend on. Equal names hold equal results."""

    def __init__(self, folder: Path, work: Work, sources: Sequence[Source], engine: Engine, decoder: str) -> None:
        self._folder, self._work, self._sources, self._engine = Path(folder), work, sources, engine
        self._key = _digest(_release(), _content_digest(work), engine.name, decoder)
        self._saving, self._resumed = True, False

    def run(self, spans: Iterable[range]) -> Iterator[Batch]:
        """``Engine.run``, for only those spans that have no sound shard."""
        for stored, group in groupby(map(self._shard, spans), lambda shard: os.access(shard.file, os.R_OK)):
            if stored:
                for shard in group:
                    yield from self._load(shard) or self._compute([shard])
            else:
                yield from self._compute(group)

    def _shard(self, span: range) -> _Shard:
        """It is named before its pictures are read, so that a change during the run counts as a change."""
        stamps = [_stamp(self._sources[index]) for index in span]
        unstamped = {index for index, stamp in zip(span, stamps, strict=True) if stamp is None}
        name = _digest(self._key, _working_folder(), _content_digest(stamps))
        return _Shard(span, self._folder / f"{name}.shard", unstamped)

    def _compute(self, shards: Iterable[_Shard]) -> Iterator[Batch]:
        begun: deque[_Shard] = deque()

        def spans() -> Iterator[range]:
            for shard in shards:
                begun.append(shard)
                yield shard.span

        finished: list[Batch] = []
        for batch in self._engine.run(spans()):
            batch = replace(batch, shard=InShard(begun[0].file, len(finished)))
            finished.append(batch)
            if batch.stop == begun[0].span.stop:
                shard = begun.popleft()
                if self._saving and shard.unstamped <= {index for done in finished for index in done.errors}:
                    self._save(shard.file, [done.moved(-shard.span.start) for done in finished])
                finished = []
            yield batch

    def _save(self, file: Path, batches: list[Batch]) -> None:
        """There is no need to wait for the disk: the archive's checksums show what a power cut has damaged."""
        arrays: dict[str, Any] = {
            f"{number}/{name}": array for number, batch in enumerate(batches) for name, array in batch.arrays.items()
        }
        unreadable = np.array([index for batch in batches for index in batch.errors], np.int64)
        stops = [batch.stop for batch in batches]
        partial = file.with_name(f".partial-{secrets.token_hex(6)}.shard")
        try:
            self._folder.mkdir(exist_ok=True)
            with partial.open("xb") as opened:
                np.savez(opened, names=list(arrays), stops=stops, unreadable=unreadable, **arrays)
            partial.replace(file)
        except FileNotFoundError:
            pass  # Another run with this workspace has just finished and cleared it.
        except OSError as error:
            self._saving = False
            logging.getLogger("gpucontour").warning(
                "Cannot keep finished work in %s (%s); going on without.", self._folder, error.strerror or error
            )
        finally:
            with suppress(OSError):
                partial.unlink()

    def _load(self, shard: _Shard) -> list[Batch]:
        """Nothing if the shard is damaged, or if a picture that was unreadable can be read now."""
        try:
            with shard.file.open("rb") as opened, np.load(opened, allow_pickle=False) as archive:
                # The archive's own list of names has no checksum, nor has an array until all of it is read.
                if archive.zip.testzip():
                    return []
                arrays = {name: archive[name] for name in archive["names"].tolist()}
                stops, unreadable = archive["stops"].tolist(), archive["unreadable"].tolist()
        except Exception:  # The readers of the archive and of its arrays raise many types.
            return []
        errors = {}
        for index in unreadable:
            if isinstance(outcome := self._work.decode(self._sources[shard.span[index]]), Picture):
                return []
            errors[index] = str(outcome)
        if not self._resumed:
            self._resumed = True
            logging.getLogger("gpucontour").info("Going on from the finished work of an earlier run.")
        batches = []
        for number, (start, stop) in enumerate(pairwise([0, *stops])):
            own = {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{number}/")}
            refused = {at: errors[at] for at in errors if start <= at < stop}
            batches.append(Batch(start, stop, refused, own, InShard(shard.file, number)))
        return [batch.moved(shard.span.start) for batch in batches]


def offset_in_shard(opened: IO[bytes], number: int, name: str, array: np.ndarray) -> int | None:
    """Where an open shard holds the bytes of a batch's C-contiguous array, or None if it does not."""
    try:
        with zipfile.ZipFile(opened) as archive:
            entry = archive.getinfo(f"{number}/{name}.npy")
        opened.seek(entry.header_offset)
        name_length, extra_length = _ZIP_HEADER.unpack(opened.read(_ZIP_HEADER.size))
        offset = opened.tell() + name_length + extra_length + entry.file_size - array.nbytes
        opened.seek(offset)
    except Exception:  # As in loading one.
        return None
    return offset if opened.read(array.nbytes) == array.tobytes() else None


def _stamp(source: Source) -> tuple[object, ...] | None:
    """The time of the last change of status moves even when a tool puts the modification time back."""
    if not is_file(source):
        return None
    try:
        path = os.fspath(source)
        status = os.stat(file_of(path) if "#" in path else path)  # noqa: PTH116 - a Path costs more than the call
    except (OSError, ValueError):
        return None
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _working_folder() -> str:
    """What relative paths start from."""
    with suppress(OSError):
        return str(Path.cwd())
    return ""


def _release() -> str:
    """The version and the code itself, which changes under one version in a checkout."""
    code = sha256(b"".join(file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))))
    return f"{__version__} {code.hexdigest()}"


def _content_digest(record: object) -> str:
    digest = sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # Else equal strings would differ by whether they are one object.
    pickler.dump(record)
    return digest.hexdigest()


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
