"""What each table holds, as a job over batches of pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.data.pictures import Picture
from gpucontour.descriptors.parameters import PARAMETERS
from gpucontour.encode.encoder import Encoder
from gpucontour.errors import SettingsError
from gpucontour.extraction.descriptors import LEADING, Columns, DescriptorRows, describe_tables
from gpucontour.extraction.leaves import COLUMNS, OBJECTS, measure_sheets
from gpucontour.settings import Settings, settings_for
from gpucontour.specimens.outlines import DECODE_SIZE
from gpucontour.specimens.records import Role
from gpucontour.vectors import VectorJob, picture_vectors

# Each table's status for a picture that gives it no row.
EMPTY = {"vectors": "no-contours", "segments": "no-contours", "pairs": "no-pairs", "outlines": "no-leaves"}
# Without a model, because its histograms need no training.
PLAIN_PRESET = "paper"
MILLIMETRES_PER_INCH = 25.4
_TYPES = {"cut_by_frame": bool, "touching": bool} | dict.fromkeys(
    ("leaf", "reading_order", "role", "segment", "pair", "first_segment", "second_segment", "level"), np.int32
)


@dataclass(frozen=True)
class TableJob:
    """Gives each picture's number of rows in ``counts``, and all of them end to end in ``rows``."""

    table: str
    settings: Settings
    encoder: Encoder | None = None  # for vectors
    every_thing: bool = False  # for outlines: not the leaves alone
    check: bool = False  # for outlines: draw each picture
    title: ClassVar[str] = "Extracting"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        if self.encoder:
            vectors, found = picture_vectors(VectorJob(self.settings, self.encoder)(backend, pictures))
            return {"counts": found.astype(np.int64), "rows": vectors[found]}
        if self.table == "outlines":
            return measure_sheets(backend, pictures, every_thing=self.every_thing, check=self.check)
        gathered = DescriptorRows(self.table, pictures)
        for described in describe_tables(backend, pictures, self.settings, self.table):
            gathered.add(described)
        return {"counts": gathered.counts, "rows": gathered.rows()}

    @property
    def names(self) -> list[str]:
        if self.encoder:
            return self.encoder.feature_names()
        return [*COLUMNS] if self.table == "outlines" else [*LEADING[self.table], *PARAMETERS[self.table]]

    def columns(self, rows: np.ndarray, dpi: float | None) -> Columns:
        """The rows by name. With ``dpi``, each length and area in pixels is followed by its twin in millimetres."""
        columns = {}
        for name, values in zip(self.names, rows.T, strict=True):
            columns[name] = np.ascontiguousarray(values, _TYPES.get(name, np.float32))
            stem, _, unit = name.rpartition("_")
            if dpi and unit in ("px", "px2"):
                factor = (MILLIMETRES_PER_INCH / float(dpi)) ** (2 if unit == "px2" else 1)
                columns[f"{stem}_{unit.replace('px', 'mm')}"] = values * factor
        if "role" in columns:
            columns["role"] = np.array([role.name.lower() for role in Role])[columns["role"]]
        return columns


def outline_job(objects: str, check: bool = False) -> TableJob:
    if objects not in OBJECTS:
        raise SettingsError(f"objects must be one of {', '.join(OBJECTS)}, not {objects!r}")
    return TableJob("outlines", settings_for(changes={"decode_size": DECODE_SIZE}), None, objects == "all", check)


def check_dpi(dpi: float | None) -> None:
    if dpi is not None and not (math.isfinite(dpi) and dpi > 0):
        raise SettingsError(f"dpi must be a number above 0, not {dpi}")
