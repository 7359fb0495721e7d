"""The training pictures' vectors, in memory or, if they are many, in a temporary file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from gpucontour.errors import OutputError

BYTES_IN_MEMORY = 256 << 20


@dataclass(frozen=True)
class VectorStore:
    """Rows of float32. All are appended before any is read."""

    file: IO[bytes]
    width: int

    def append(self, rows: np.ndarray) -> None:
        self.file.write(rows.tobytes())

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        rows = np.empty((len(indices), self.width), np.float32)
        for row, index in zip(rows, indices.tolist(), strict=True):
            self.file.seek(index * row.nbytes)
            row[:] = np.frombuffer(self.file.read(row.nbytes), np.float32)
        return rows


@contextmanager
def vector_store(width: int, workspace: Path | None) -> Iterator[VectorStore]:
    """Room for any number of rows, since it is not known beforehand how many leaves the pictures hold."""
    try:
        # Another run may finish and remove ``workspace``, but not the folder that holds it.
        with SpooledTemporaryFile(BYTES_IN_MEMORY, dir=str(Path(workspace).parent) if workspace else None) as file:
            yield VectorStore(file, width)
    except OSError as error:
        raise OutputError(f"cannot keep the image vectors in a temporary file: {error.strerror or error}") from error
