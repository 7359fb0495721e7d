"""The scales that a user gives, and the millimetres that follow from a scale."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gpucontour.data.samples import Sample
from gpucontour.errors import DataError, SettingsError
from gpucontour.extraction.tables import Columns
from gpucontour.traits.references import MILLIMETRES_PER_INCH

# A manifest's empty cell, as R and spreadsheets write it, and a number whose comma or point may part the thousands.
NO_DPI, THOUSANDS = ("", "na", "nan", "n/a", "#n/a"), re.compile(r"\d+,\d{3}|\d\.\d{3}")


def resolution(dpi: float | None) -> float | None:
    """In pixels a millimetre."""
    if dpi is not None and not (math.isfinite(dpi) and dpi > 0):
        raise SettingsError(f"dpi must be a number above 0, not {dpi}")
    return dpi and float(dpi) / MILLIMETRES_PER_INCH


def given_scales(samples: Sequence[Sample], dpi: float | None) -> np.ndarray | None:
    """Each picture's pixels a millimetre, by its manifest or else by ``dpi``, or NaN. None if no picture has any."""

    def px_per_mm(sample: Sample) -> float:
        cell = (sample.dpi or "").lower().removesuffix("dpi").strip()
        if cell in NO_DPI:
            return resolution(dpi) or math.nan
        if not THOUSANDS.fullmatch(cell):
            with suppress(ValueError, SettingsError):
                return resolution(float(cell.replace(",", "."))) or math.nan
        raise DataError(f"the manifest's dpi for {sample.path} must be a plain number above 0, not {sample.dpi!r}")

    return np.array([*map(px_per_mm, samples)]) if dpi or any(sample.dpi for sample in samples) else None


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
        if unit == "px":
            twinned[f"{stem}_mm"] = (values / scale).astype(np.float32)
        elif unit == "px2":
            twinned[f"{stem}_mm2"] = (values / scale**2).astype(np.float32)
    return twinned | {"px_per_mm": scale.astype(np.float32)}
