"""The ``vectors`` table: a row for each picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.data.pictures import Picture
from gpucontour.encode.encoder import Encoder
from gpucontour.encode.vectors import VectorJob, picture_vectors
from gpucontour.extraction.tables import Columns
from gpucontour.settings import Settings


@dataclass(frozen=True)
class VectorTable:
    settings: Settings
    encoder: Encoder
    table: ClassVar[str] = "vectors"
    title: ClassVar[str] = "Extracting"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        vectors, found = picture_vectors(VectorJob(self.settings, self.encoder)(backend, pictures))
        return {"counts": found.astype(np.int64), "rows": vectors[found]}

    def no_rows(self) -> np.ndarray:
        return np.empty((0, len(self.encoder.feature_names())), np.float32)

    def columns(self, rows: np.ndarray) -> Columns:
        return dict(zip(self.encoder.feature_names(), np.ascontiguousarray(rows.T, np.float32), strict=True))
