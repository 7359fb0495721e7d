"""What the jobs of all tables have in common, and the millimetres that follow from a scale."""

import math
from typing import Protocol

import numpy as np

from gpucontour.batches.records import Job
from gpucontour.errors import SettingsError
from gpucontour.traits.references import MILLIMETRES_PER_INCH

Columns = dict[str, np.ndarray]

# Each table's status for a picture that gives it no row.
EMPTY = {"vectors": "no-contours", "segments": "no-contours", "pairs": "no-pairs"}
LEAF_TABLES = ("outlines", "shapes", "fourier")
EMPTY |= dict.fromkeys(LEAF_TABLES, "no-leaves")
# Without a model, because its histograms need no training.
PLAIN_PRESET = "paper"


class TableJob(Job, Protocol):
    """Gives each picture's number of rows in ``counts``, and all of them end to end in ``rows``."""

    @property
    def table(self) -> str: ...

    def no_rows(self) -> np.ndarray:
        """``rows`` of no picture."""

    def columns(self, rows: np.ndarray) -> Columns:
        """The rows by name. An empty number is NaN, and empty text is None."""


def resolution(dpi: float | None) -> float | None:
    """In pixels a millimetre."""
    if dpi is not None and not (math.isfinite(dpi) and dpi > 0):
        raise SettingsError(f"dpi must be a number above 0, not {dpi}")
    return dpi and float(dpi) / MILLIMETRES_PER_INCH


def with_millimetres(columns: Columns, given: np.ndarray | float | None) -> Columns:
    """With a scale, each length and area in pixels is followed by its twin, and ``px_per_mm`` comes last.

    The ``given`` pixels a millimetre, where they are not NaN, come before those in the columns.
    """
    if given is None and "px_per_mm" not in columns:
        return columns
    scale = np.full(len(next(iter(columns.values()))), np.nan if given is None else given)
    scale = np.where(np.isnan(scale), columns.get("px_per_mm", np.nan), scale)
    twinned = {}
    for name, values in columns.items():
        stem, _, unit = name.rpartition("_")
        if name != "px_per_mm":
            twinned[name] = values
        if unit in ("px", "px2"):
            twinned[f"{stem}_{unit.replace('px', 'mm')}"] = (values / scale ** (2 if unit == "px2" else 1)).astype(
                np.float32
            )
    return twinned | {"px_per_mm": scale.astype(np.float32)}
