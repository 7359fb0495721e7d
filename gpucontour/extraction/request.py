"""What a user asks of a table, checked and turned into its job."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from gpucontour.encode.encoder import histogram_encoder
from gpucontour.errors import SettingsError
from gpucontour.extraction.descriptors import DescriptorTable
from gpucontour.extraction.leaves import FourierTable, LeafTable, OutlineTable, ShapeTable
from gpucontour.extraction.millimetres import resolution
from gpucontour.extraction.species import Namer
from gpucontour.extraction.tables import EMPTY, LEAF_TABLES, PLAIN_PRESET, TableJob
from gpucontour.extraction.vectors import VectorTable
from gpucontour.model import Model
from gpucontour.model_file import as_model
from gpucontour.settings import settings_for
from gpucontour.traits.references import Reference

OBJECTS = ("leaves", "all")
# The least and the most of each.
LIMITS = {"points": (3, 10_000), "harmonics": (1, 500)}


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of ``extract`` and ``measure_leaves`` that say what a table holds."""

    table: str
    model: Model | str | os.PathLike | None = None
    preset: str | None = None
    changes: Mapping[str, object] | None = None
    dpi: float | None = None
    scale: str | None = None
    objects: str = "leaves"
    background: str | None = None
    check: bool = False
    points: int | None = None
    harmonics: int | None = None

    def __post_init__(self) -> None:
        if self.table not in EMPTY:
            raise SettingsError(f"the table must be one of {', '.join(EMPTY)}, not {self.table!r}")
        if self.objects not in OBJECTS:
            raise SettingsError(f"objects must be one of {', '.join(OBJECTS)}, not {self.objects!r}")
        if resolution(self.dpi) and self.table == "vectors":
            raise SettingsError("dpi goes with the other tables; vectors hold no lengths")
        if self.dpi and self.scale is not None:
            raise SettingsError("give either dpi or a scale; a manifest's dpi column can go with either")
        for option, asked, tables in (
            ("check pictures", self.check, LEAF_TABLES),
            ("scales", self.scale is not None, LEAF_TABLES),
            ("other objects", self.objects != "leaves", ("outlines",)),
            ("points", self.points is not None, ("shapes",)),
            ("harmonics", self.harmonics is not None, ("fourier",)),
        ):
            if asked and self.table not in tables:
                raise SettingsError(f"{option} go with the {' or '.join(tables)} table")
        for name, (least, most) in LIMITS.items():
            count = getattr(self, name)
            if count is not None and not (isinstance(count, Integral) and least <= int(count) <= most):
                raise SettingsError(f"{name} must be a whole number from {least} to {most}, not {count!r}")

    def job(self) -> TableJob:
        if self.table in LEAF_TABLES:
            return self.leaf_job()
        if self.model is not None and (self.preset or self.changes):
            raise SettingsError("a model brings its own settings, so it takes no preset or other settings")
        model = None if self.model is None else as_model(self.model)
        settings = model.settings if model else settings_for(self.preset or PLAIN_PRESET, self.changes)
        if self.table != "vectors":
            return DescriptorTable(self.table, settings)
        if model is None and settings.encoding != "histogram":
            raise SettingsError(
                "Fisher vectors need the codebooks of a trained model; give one, or use the paper preset"
            )
        return VectorTable(settings, model.encoder if model else histogram_encoder(settings))

    def leaf_job(self) -> LeafTable:
        if self.table not in LEAF_TABLES:
            raise SettingsError(f"the table must be one of {', '.join(LEAF_TABLES)}, not {self.table!r}")
        if self.preset or self.changes:
            raise SettingsError(f"the {self.table} table takes no preset or settings")
        options: dict[str, Any] = {name: int(count) for name in LIMITS if (count := getattr(self, name)) is not None}
        options |= {
            "reference": None if self.scale is None else Reference.parse(self.scale),
            "namer": None if self.model is None else Namer.of(as_model(self.model), self.background),
            "every_thing": self.objects == "all",
            "check": self.check,
        }
        return {"outlines": OutlineTable, "shapes": ShapeTable, "fourier": FourierTable}[self.table](**options)
