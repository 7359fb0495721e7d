"""What each table holds, as a job over batches of pictures."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.data.pictures import Picture
from gpucontour.descriptors.parameters import PARAMETERS
from gpucontour.encode.encoder import Encoder
from gpucontour.errors import SettingsError
from gpucontour.extraction.descriptors import LEADING, Columns, describe_tables, descriptor_rows
from gpucontour.extraction.outlines import Leaf, find_leaves
from gpucontour.settings import Settings
from gpucontour.vectors import VectorJob

# Each table's status for a picture that gives it no row.
EMPTY = {"vectors": "no-contours", "segments": "no-contours", "pairs": "no-pairs", "outlines": "no-leaves"}
# Without a model, because its histograms need no training.
PLAIN_PRESET = "paper"
MILLIMETRES_PER_INCH = 25.4
_TYPES = {"cut_by_frame": bool} | dict.fromkeys(
    ("leaf", "segment", "pair", "first_segment", "second_segment", "level"), np.int32
)


@dataclass(frozen=True)
class TableJob:
    """Gives each picture's number of rows in ``counts``, and all of them end to end in ``rows``."""

    table: str
    settings: Settings
    encoder: Encoder | None = None  # for vectors
    title: ClassVar[str] = "Extracting"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        if self.encoder:
            arrays = VectorJob(self.settings, self.encoder)(backend, pictures)
            counts, rows = arrays["has_contours"].astype(np.int64), arrays["vectors"][arrays["has_contours"]]
        elif self.table == "outlines":
            found = [find_leaves(backend, picture) for picture in pictures]
            listed = [(number, *astuple(leaf)) for leaves in found for number, leaf in enumerate(leaves)]
            counts = np.array([len(leaves) for leaves in found])
            rows = np.array(listed, np.float32).reshape(-1, len(self.names))
        else:
            counts, rows = descriptor_rows(describe_tables(backend, pictures, self.settings, self.table), self.table)
        return {"counts": counts, "rows": rows}

    @property
    def names(self) -> list[str]:
        if self.encoder:
            return self.encoder.feature_names()
        if self.table == "outlines":
            return ["leaf", *(field.name for field in fields(Leaf))]
        return [*LEADING[self.table], *PARAMETERS[self.table]]

    def columns(self, rows: np.ndarray, dpi: float | None) -> Columns:
        """The rows by name. With ``dpi``, each length and area in pixels is followed by its twin in millimetres."""
        columns = {}
        for name, values in zip(self.names, rows.T, strict=True):
            columns[name] = np.ascontiguousarray(values, _TYPES.get(name, np.float32))
            stem, _, unit = name.rpartition("_")
            if dpi and unit in ("px", "px2"):
                factor = (MILLIMETRES_PER_INCH / float(dpi)) ** (2 if unit == "px2" else 1)
                columns[f"{stem}_{unit.replace('px', 'mm')}"] = values * factor
        return columns


def check_dpi(dpi: float | None) -> None:
    if dpi is not None and not (math.isfinite(dpi) and dpi > 0):
        raise SettingsError(f"dpi must be a number above 0, not {dpi}")
