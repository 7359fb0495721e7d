"""The tables of leaves: ``outlines``, ``shapes`` and ``fourier``. Their rows are structured arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import joined_arrays
from gpucontour.data.pictures import Picture
from gpucontour.extraction.account import summary_of
from gpucontour.extraction.check_picture import draw_check
from gpucontour.extraction.sheets import Measured, Sheet, measure_sheet
from gpucontour.extraction.species import ANSWER, Namer
from gpucontour.extraction.tables import Columns
from gpucontour.settings import Settings, settings_for
from gpucontour.specimens.outlines import BOX, DECODE_SIZE
from gpucontour.specimens.records import Role
from gpucontour.traits.parameters import TRAITS
from gpucontour.traits.references import Reference
from gpucontour.traits.shapes import HARMONICS, POINTS, evenly_spaced, fourier_coefficients, fourier_names

Fields = dict[str, type | tuple[type, int]]

FLAGS = ("cut_by_frame", "touching")
BLADE_FLAGS = (*FLAGS, "from_base")
MEASURES = (
    *("x", "y", *BOX, "angle", "cut_by_frame"),
    *("length_px", "width_px", "perimeter_px", "area_px2", "hole_area_px2", "touching"),
)


@dataclass(frozen=True, kw_only=True)
class LeafTable(ABC):
    """Besides ``counts`` and ``rows``, it gives the arrays of ``summary_of``, and the ``check`` pictures as JPEG."""

    reference: Reference | None = None
    namer: Namer | None = None
    every_thing: bool = False  # not the leaves alone
    check: bool = False  # draw each picture
    settings: ClassVar[Settings] = settings_for(changes={"decode_size": DECODE_SIZE})
    title: ClassVar[str] = "Measuring"
    table: ClassVar[str]

    @abstractmethod
    def fields(self) -> Fields:
        """What stands between ``leaf`` and the species."""

    @abstractmethod
    def values(self, sheet: Sheet, thing: Measured) -> dict[str, ArrayLike]:
        """One thing's fields. If it has a ``point``, that says how many rows it gets."""

    def no_rows(self) -> np.ndarray:
        named = [("answer", ANSWER)] if self.namer else []
        return np.zeros(0, [("leaf", np.int32), *self.fields().items(), *named, ("px_per_mm", np.float64)])

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        sheets = (measure_sheet(backend, own, self.reference, every_thing=self.every_thing) for own in pictures)
        return joined_arrays([*map(self._arrays, sheets)])

    def _arrays(self, sheet: Sheet) -> dict[str, np.ndarray]:
        parts, answers = [self.no_rows()], self.namer.answers(sheet) if self.namer else None
        row_type = parts[0].dtype
        for at, thing in enumerate(sheet.things):
            values = self.values(sheet, thing) | {"leaf": thing.number, "px_per_mm": thing.view.px_per_mm}
            if answers is not None:
                values["answer"] = answers[at]
            own_rows = np.empty(np.size(values.get("point", 0)), row_type)
            for name in row_type.names or ():
                own_rows[name] = values.get(name, np.nan)
            parts.append(own_rows)
        rows = np.concatenate(parts, dtype=row_type)
        drawn = np.frombuffer(draw_check(sheet) if self.check else b"", np.uint8)
        return summary_of(sheet) | {
            "counts": np.array([len(rows)]),
            "rows": rows,
            "check": drawn,
            "check_bytes": np.array([len(drawn)]),
        }

    def columns(self, rows: np.ndarray) -> Columns:
        columns = {"leaf": rows["leaf"].copy()}
        for name in self.fields():
            columns |= self.unpacked(name, rows[name].copy())
        if self.namer:
            columns |= self.namer.columns(rows["answer"])
        return columns | ({"px_per_mm": rows["px_per_mm"]} if self.reference else {})

    def unpacked(self, name: str, values: np.ndarray) -> Columns:
        return {name: values}


@dataclass(frozen=True, kw_only=True)
class OutlineTable(LeafTable):
    """A row for each leaf, with its size and its traits."""

    table: ClassVar[str] = "outlines"

    def fields(self) -> Fields:
        measures: Fields = {name: bool if name in FLAGS else np.float32 for name in MEASURES}
        return measures | {"reading_order": np.int32, "role": np.int8} | dict.fromkeys(TRAITS, np.float32)

    def values(self, sheet: Sheet, thing: Measured) -> dict[str, ArrayLike]:
        outline = thing.outline
        values = {name: getattr(outline, name) for name in (*MEASURES, "role")} | {"reading_order": thing.reading_order}
        if thing.traits:
            values |= thing.traits.values
            for end in ("base", "apex"):
                (place,) = sheet.in_source(thing, np.array([complex(values[f"{end}_x"], values[f"{end}_y"])]))
                values |= {f"{end}_x": place.real, f"{end}_y": place.imag}
        # The tracing knows of islands within holes, which the rings leave out.
        return values | {"tissue_area_px2": outline.area_px2 - outline.hole_area_px2}

    def unpacked(self, name: str, values: np.ndarray) -> Columns:
        return {name: np.array([role.name.lower() for role in Role])[values] if name == "role" else values}


@dataclass(frozen=True, kw_only=True)
class ShapeTable(LeafTable):
    """A row for each of a blade's evenly spaced points, or one without numbers for a leaf whose blade is not known."""

    points: int = POINTS
    table: ClassVar[str] = "shapes"

    def fields(self) -> Fields:
        return {**dict.fromkeys(("point", "x", "y", "x_px", "y_px"), np.float32), **dict.fromkeys(BLADE_FLAGS, bool)}

    def values(self, sheet: Sheet, thing: Measured) -> dict[str, ArrayLike]:
        if (blade := thing.blade) is None:
            return _flags(thing)
        points = evenly_spaced(blade, self.points)
        places, from_base = sheet.in_source(thing, points), (points - points[0]).conj()
        coordinates = {"x": places.real, "y": places.imag, "x_px": from_base.real, "y_px": from_base.imag + 0}
        return {"point": np.arange(self.points), **coordinates, **_flags(thing)}


@dataclass(frozen=True, kw_only=True)
class FourierTable(LeafTable):
    """A row for each leaf, with its blade's elliptic Fourier coefficients."""

    harmonics: int = HARMONICS
    table: ClassVar[str] = "fourier"

    def fields(self) -> Fields:
        return {**dict.fromkeys(BLADE_FLAGS, bool), "coefficients": (np.float32, 4 * self.harmonics)}

    def values(self, sheet: Sheet, thing: Measured) -> dict[str, ArrayLike]:
        if (blade := thing.blade) is None:
            return _flags(thing)
        return _flags(thing) | {"coefficients": fourier_coefficients(blade, self.harmonics)}

    def unpacked(self, name: str, values: np.ndarray) -> Columns:
        if name != "coefficients":
            return {name: values}
        return dict(zip(fourier_names(self.harmonics), np.ascontiguousarray(values.T), strict=True))


def _flags(thing: Measured) -> dict[str, ArrayLike]:
    from_base = thing.traits is not None and thing.traits.has_base
    return {name: getattr(thing.outline, name) for name in FLAGS} | {"from_base": from_base}
