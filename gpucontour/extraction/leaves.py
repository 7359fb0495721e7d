"""The ``outlines`` table: a row for each leaf, and an account of all else that lay on the sheets."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import joined_arrays
from gpucontour.data.pictures import Picture
from gpucontour.data.survey import name_some
from gpucontour.extraction.check_picture import draw_check
from gpucontour.specimens.findings import CAUSES, Cause, cause_of
from gpucontour.specimens.outlines import BOX, numbered_leaves, reading_order, survey_to_measure, trace_outlines
from gpucontour.specimens.records import Role

MEASURES = (
    *("x", "y", *BOX, "angle", "cut_by_frame"),
    *("length_px", "width_px", "perimeter_px", "area_px2", "hole_area_px2", "touching"),
)
COLUMNS = ("leaf", *MEASURES, "reading_order", "role")
OBJECTS = ("leaves", "all")


def measure_sheets(
    backend: Backend, pictures: Sequence[Picture], *, every_thing: bool, check: bool
) -> dict[str, np.ndarray]:
    """``counts`` and ``rows``; each picture's ``cause`` and number of things by role; and its ``check`` as JPEG."""
    return joined_arrays([_measure_sheet(backend, picture, every_thing, check) for picture in pictures])


def _measure_sheet(backend: Backend, picture: Picture, every_thing: bool, check: bool) -> dict[str, np.ndarray]:
    survey = survey_to_measure(backend, picture)
    finding, leaves, others = survey.findings[0], numbered_leaves(survey), []
    if finding and every_thing:
        others = trace_outlines(survey, finding, np.setdiff1d(finding.things, finding.leaves))
    # Leaves come first, so that their numbers do not depend on what else is asked for.
    outlines, order = leaves + others, [*reading_order(leaves), *(len(leaves) + reading_order(others))]
    rows = [
        (number, *(getattr(outline, name) for name in MEASURES), place, outline.role)
        for number, (outline, place) in enumerate(zip(outlines, order, strict=True))
    ]
    drawn = np.frombuffer(draw_check(survey.pictures[0], finding, outlines) if check else b"", np.uint8)
    return {
        "counts": np.array([len(rows)]),
        "rows": np.array(rows, np.float32).reshape(-1, len(COLUMNS)),
        "cause": np.array([cause_of(finding)]),
        "things": np.array([[finding.count(role) if finding else 0 for role in Role]]),
        "check": drawn,
        "check_bytes": np.array([len(drawn)]),
    }


def counted(things: Iterable[int]) -> str:
    """Such as ``2 frame, 4 scale``, of all but the leaves."""
    return ", ".join(f"{count} {role.name.lower()}" for role, count in zip(Role, things, strict=True) if role and count)


@dataclass
class Account:
    """What ``measure_sheets`` found besides plain leaves."""

    every_thing: bool
    things: np.ndarray = field(default_factory=lambda: np.zeros(len(Role), np.int64))
    without_leaves: dict[Cause, list[str]] = field(default_factory=dict)
    touching: list[str] = field(default_factory=list)

    def add(self, names: Sequence[str], arrays: dict[str, np.ndarray]) -> None:
        self.things += arrays["things"].sum(axis=0)
        for name, cause, count in zip(names, arrays["cause"].tolist(), arrays["counts"].tolist(), strict=True):
            if not count:
                self.without_leaves.setdefault(Cause(cause), []).append(name)
        picture = np.arange(len(names)).repeat(arrays["counts"])
        self.touching += [names[at] for at in np.unique(picture[flagged(arrays["rows"], "touching")])]

    def notes(self) -> list[str]:
        notes = [
            f"{len(names)} picture(s) have the status no-leaves ({name_some(names)}): {CAUSES[cause]}"
            for cause, names in sorted(self.without_leaves.items())
        ]
        if self.touching:
            notes.append(
                f"in {len(self.touching)} picture(s), leaves touch or are partly hidden, and are marked as touching: "
                f"{name_some(self.touching)}"
            )
        if (aside := self.things.sum() - self.things[Role.LEAF]) and not self.every_thing:
            notes.append(f"{aside} thing(s) were set aside ({counted(self.things)}); --objects all measures them too")
        return notes

    def log(self) -> None:
        for note in self.notes():
            logging.getLogger("gpucontour").log(logging.WARNING if self.without_leaves else logging.INFO, note)


def flagged(rows: np.ndarray, column: str) -> np.ndarray:
    """Whether each row is a leaf of which that column is true."""
    return (rows[:, COLUMNS.index(column)] > 0) & (rows[:, COLUMNS.index("role")] == Role.LEAF)
