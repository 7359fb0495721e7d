"""The training pictures' vectors: the latest in memory, and the others where the run's shards hold them already."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from gpucontour.batches.records import InShard
from gpucontour.batches.shards import offset_in_shard
from gpucontour.errors import OutputError

BYTES_IN_MEMORY = 256 << 20
# Shards stay open, because another run may clear their folder. They get half of the files that a process may open.
MOST_OPEN_SHARDS = (os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 512) // 2


class _OnDisk(NamedTuple):
    file: Any
    offset: int


@dataclass
class _Part:
    """One batch's vectors, of which the rows ``used`` count."""

    vectors: np.ndarray | _OnDisk
    used: np.ndarray
    shard: InShard | None


class VectorStore:
    """Rows of float32. All are appended before any is read. Those that no shard holds go to a temporary file."""

    def __init__(self, width: int, folder: Path | None, files: ExitStack) -> None:
        self._width, self._folder, self._files = width, folder, files
        self._parts: list[_Part] = []
        self._in_memory: deque[tuple[_Part, np.ndarray]] = deque()
        self._bytes_in_memory = 0
        self._open_shards: dict[Path, Any] = {}

    def append(self, vectors: np.ndarray, used: np.ndarray, shard: InShard | None = None) -> None:
        """Add the rows that the mask ``used`` picks. ``shard`` is the batch's, whose array ``vectors`` this is."""
        vectors = np.ascontiguousarray(vectors, np.float32)
        self._parts.append(part := _Part(vectors, np.flatnonzero(used), shard))
        self._in_memory.append((part, vectors))
        self._bytes_in_memory += vectors.nbytes
        while self._bytes_in_memory > BYTES_IN_MEMORY:
            part, vectors = self._in_memory.popleft()
            part.vectors = self._found(part.shard, vectors) or self._written(vectors)
            self._bytes_in_memory -= vectors.nbytes

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        rows = np.empty((len(indices), self._width), np.float32)
        owners, places = self._places
        for row, owner, place in zip(rows, owners[indices].tolist(), places[indices].tolist(), strict=True):
            if isinstance(vectors := self._parts[owner].vectors, _OnDisk):
                vectors.file.seek(vectors.offset + place * row.nbytes)
                if vectors.file.readinto(row) != row.nbytes:
                    raise OSError("the file was cut short")
            else:
                row[:] = vectors[place]
        return rows

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's part, and its place in that."""
        used = [part.used for part in self._parts]
        return np.arange(len(used)).repeat([len(own) for own in used]), np.concatenate(used)

    def _found(self, shard: InShard | None, vectors: np.ndarray) -> _OnDisk | None:
        if shard is None:
            return None
        with suppress(OSError):
            if shard.file not in self._open_shards and len(self._open_shards) < MOST_OPEN_SHARDS:
                self._open_shards[shard.file] = self._files.enter_context(shard.file.open("rb"))
            file = self._open_shards.get(shard.file)
            if file and (offset := offset_in_shard(file, shard.number, "vectors", vectors)) is not None:
                return _OnDisk(file, offset)
        return None

    def _written(self, vectors: np.ndarray) -> _OnDisk:
        place = _OnDisk(self._overflow, self._overflow.tell())
        self._overflow.write(vectors.data)
        return place

    @cached_property
    def _overflow(self) -> Any:
        return self._files.enter_context(TemporaryFile(dir=self._folder))


@contextmanager
def vector_store(width: int, workspace: Path | None) -> Iterator[VectorStore]:
    """Room for any number of rows, since it is not known beforehand how many leaves the pictures hold."""
    try:
        with ExitStack() as files:
            # Another run may finish and remove ``workspace``, but not the folder that holds it.
            yield VectorStore(width, Path(workspace).parent if workspace else None, files)
    except OSError as error:
        raise OutputError(f"cannot keep the image vectors in a temporary file: {error.strerror or error}") from error
