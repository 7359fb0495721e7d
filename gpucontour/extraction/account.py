"""An account of what lay on the sheets besides plain leaves, and of the scales that were not found."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from gpucontour.data.survey import name_some
from gpucontour.extraction.sheets import Sheet
from gpucontour.specimens.findings import CAUSES, Cause, cause_of
from gpucontour.specimens.records import Role
from gpucontour.traits.references import DOUBTS, Doubt, agree

_SHEET = np.dtype([("cause", np.int8), ("doubt", np.int8), ("px_per_mm", float), ("things", np.int32, len(Role))])
_LEAF = np.dtype([("leaf", np.int32), ("touching", bool), ("cut_by_frame", bool), ("has_blade", bool)])


def summary_of(sheet: Sheet) -> dict[str, np.ndarray]:
    """A job's arrays, from which ``summaries`` reads."""
    cause = cause_of(sheet.survey.findings[0]) or (Cause.NONE if sheet.leaves else Cause.SET_ASIDE)
    doubt, px_per_mm = (sheet.scale.doubt, sheet.scale.px_per_mm) if sheet.scale else (Doubt.NONE, np.nan)
    leaves = [
        (own.number, own.outline.touching, own.outline.cut_by_frame, own.blade is not None) for own in sheet.leaves
    ]
    return {
        "sheets": np.array([(cause, doubt, px_per_mm, [*map(sheet.count, Role)])], _SHEET),
        "leaves": np.array(leaves, _LEAF),
    }


@dataclass(frozen=True)
class Summary:
    """Of one picture."""

    name: str
    cause: Cause
    rows: int
    things: np.ndarray  # how many of each role
    touching: list[int]  # the numbers of such leaves
    cut_by_frame: list[int]
    without_blade: list[int]
    px_per_mm: float  # that is used, or NaN
    doubt: Doubt
    overruled: bool  # the manifest's dpi is not what the reference gives


def summaries(names: Sequence[str], arrays: dict[str, np.ndarray], given: np.ndarray | None) -> Iterator[Summary]:
    """``given`` has the pixels a millimetre that the user gave for each picture, or NaN."""
    sheets = arrays["sheets"]
    each = np.split(arrays["leaves"], sheets["things"][:, Role.LEAF].cumsum()[:-1])
    for at, (name, sheet, leaves) in enumerate(zip(names, sheets, each, strict=True)):
        read, own = sheet["px_per_mm"], np.nan if given is None else given[at]
        unlisted = given is not None and np.isnan(read)
        yield Summary(
            name=name,
            cause=Cause(sheet["cause"]),
            rows=int(arrays["counts"][at]),
            things=sheet["things"],
            touching=leaves["leaf"][leaves["touching"]].tolist(),
            cut_by_frame=leaves["leaf"][leaves["cut_by_frame"]].tolist(),
            without_blade=leaves["leaf"][~leaves["has_blade"]].tolist(),
            px_per_mm=own if own > 0 else read,
            doubt=Doubt.NONE if own > 0 else Doubt(sheet["doubt"] or Doubt.NOT_LISTED * unlisted),
            overruled=bool(own > 0 and read > 0 and not agree(np.array([own, read]))),
        )


def counted(things: Iterable[int]) -> str:
    """Such as ``2 frame, 4 scale``, of all but the leaves."""
    return ", ".join(f"{count} {role.name.lower()}" for role, count in zip(Role, things, strict=True) if role and count)


@dataclass
class Account:
    every_thing: bool
    things: np.ndarray = field(default_factory=lambda: np.zeros(len(Role), np.int64))
    # The pictures of each note, which has a place for their number and one for their names.
    warnings: dict[str, list[str]] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)

    def add(self, own: Summary) -> None:
        self.things += own.things
        warnings = {
            f"{{}} picture(s) have the status no-leaves ({{}}): {CAUSES.get(own.cause)}": not own.rows,
            f"{{}} picture(s) have no scale, and empty millimetres ({{}}): {DOUBTS.get(own.doubt)}": own.doubt,
            "in {} picture(s), the manifest's dpi is used although the reference disagrees with it: {}": own.overruled,
        }
        remarks = {
            "in {} picture(s), leaves touch or are partly hidden, and are marked as touching: {}": own.touching,
            "in {} picture(s), leaves are too small or incomplete to show their blade, so they have no shape and "
            "empty traits: {}": own.without_blade,
        }
        for gathered, notes in ((self.warnings, warnings), (self.remarks, remarks)):
            for note in filter(notes.get, notes):
                gathered.setdefault(note, []).append(own.name)

    def notes(self) -> list[str]:
        notes = [note.format(len(names), name_some(names)) for note, names in (self.warnings | self.remarks).items()]
        if (aside := self.things.sum() - self.things[Role.LEAF]) and not self.every_thing:
            notes.append(f"{aside} thing(s) were set aside ({counted(self.things)}); --objects all measures them too")
        return notes

    def log(self) -> None:
        for at, note in enumerate(self.notes()):
            logging.getLogger("gpucontour").log(logging.WARNING if at < len(self.warnings) else logging.INFO, note)
