"""The formats of ``predict``. Each turns a stream of rankings into a stream of lines."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from gpucontour.outputs import spreadsheet_cell, terminal_text


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    imageclef = "imageclef"


@dataclass(frozen=True, slots=True)
class Ranking:
    """The answer for one picture or plant: (species, probability), best first, or none."""

    name: str
    species: Sequence[tuple[str, float]]
    status: str
    error: str | None = None


def lines(rankings: Iterable[Ranking], form: Format, subject: str, classes: Sequence[str]) -> Iterator[str]:
    """Without line ends. ``subject`` says what the names are: ``path`` or ``plant``."""
    match form:
        case Format.table:
            return _table(rankings, subject, classes)
        case Format.csv:
            return _csv(rankings, subject)
        case Format.json:
            return _json(rankings, subject)
        case Format.imageclef:
            from gpucontour.data.runfile import run_lines

            return run_lines((Path(ranking.name), ranking.species) for ranking in rankings)


def _table(rankings: Iterable[Ranking], subject: str, classes: Sequence[str]) -> Iterator[str]:
    """The name comes last, so that the widths are known before the first row."""
    from rich.cells import cell_len

    width = max(cell_len(terminal_text(label)) for label in ("Species", *classes))

    def line(rank: object, label: str, probability: str, status: str, name: str) -> str:
        label = terminal_text(label)
        padding = " " * (width - cell_len(label))
        return f"{rank:>4}  {label}{padding}  {probability:>11}  {status:<11}  {terminal_text(name)}"

    yield line("Rank", "Species", "Probability", "Status", subject.capitalize())
    for ranking in rankings:
        if not ranking.species:
            yield line("", "", "", ranking.status, ranking.name)
        for rank, (label, probability) in enumerate(ranking.species, start=1):
            yield line(rank, label, f"{probability:.1%}", ranking.status, ranking.name)


def _csv(rankings: Iterable[Ranking], subject: str) -> Iterator[str]:
    def line(*cells: object) -> str:
        # Only with its own line end does the writer quote both kinds of line break.
        csv.writer(buffer := io.StringIO()).writerow(cells)
        return buffer.getvalue().removesuffix("\r\n")

    yield line(subject, "rank", "label", "probability", "status")
    for ranking in rankings:
        name = spreadsheet_cell(ranking.name)
        if not ranking.species:
            yield line(name, "", "", "", ranking.status)
        for rank, (label, probability) in enumerate(ranking.species, start=1):
            yield line(name, rank, spreadsheet_cell(label), f"{probability:.6f}", ranking.status)


def _json(rankings: Iterable[Ranking], subject: str) -> Iterator[str]:
    """One array, with an element on each line."""
    yield "["
    held = ""
    for ranking in rankings:
        if held:
            yield f"{held},"
        species = [{"label": label, "probability": round(probability, 6)} for label, probability in ranking.species]
        held = json.dumps({subject: ranking.name, "status": ranking.status, "ranking": species, "error": ranking.error})
    yield held
    yield "]"
