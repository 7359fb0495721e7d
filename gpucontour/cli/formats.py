"""The formats of ``predict``. Each turns a stream of rankings into a stream of lines."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from types import SimpleNamespace

from gpucontour.cli.rankings import LeafPlace, Ranking
from gpucontour.data.escaping import spreadsheet_cell, terminal_text

LEAF_COLUMNS = LeafPlace._fields


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    imageclef = "imageclef"


def lines(
    rankings: Iterable[Ranking],
    form: Format,
    subject: str,
    classes: Sequence[str],
    by_leaf: bool = False,
    *,
    with_network: bool = False,
) -> Iterator[str]:
    """Without line ends. ``subject`` says what the names are: ``path`` or ``plant``."""
    match form:
        case Format.table:
            return _table(rankings, subject, classes, by_leaf, with_network)
        case Format.csv:
            return _csv(rankings, subject, by_leaf, with_network)
        case Format.json:
            return _json(rankings, subject, by_leaf, with_network)
        case Format.imageclef:
            from gpucontour.data.runfile import run_lines

            return run_lines((Path(ranking.name), ranking.species) for ranking in rankings)


def _leaf_of(ranking: Ranking) -> dict[str, float | None]:
    values = [round(value, 1) for value in ranking.leaf] if ranking.leaf else [None] * len(LEAF_COLUMNS)
    return dict(zip(LEAF_COLUMNS, values, strict=True))


def _table(
    rankings: Iterable[Ranking], subject: str, classes: Sequence[str], by_leaf: bool, with_network: bool
) -> Iterator[str]:
    """The name comes last, so that the widths are known before the first row."""
    from rich.cells import cell_len

    width = max(cell_len(terminal_text(label)) for label in ("Species", *classes))

    def line(rank: object, label: str, probability: str, status: str, name: str, leaf: Iterable[object]) -> str:
        label = terminal_text(label)
        padding = " " * (width - cell_len(label))
        place = "".join(f"{value:>6}  " for value in leaf) * by_leaf
        return f"{rank:>4}  {label}{padding}  {probability:>11}  {status:<11}  {place}{terminal_text(name)}"

    heading = f"{'Status':<11}  Answered by" if with_network else "Status"
    yield line("Rank", "Species", "Probability", heading, subject.capitalize(), map(str.capitalize, LEAF_COLUMNS))
    for ranking in rankings:
        leaf = ["" if value is None else round(value) for value in _leaf_of(ranking).values()]
        status = f"{ranking.status:<11}  {ranking.answered_by or '':<11}" if with_network else ranking.status
        if not ranking.species:
            yield line("", "", "", status, ranking.name, leaf)
        for rank, (label, probability) in enumerate(ranking.species, start=1):
            yield line(rank, label, f"{probability:.1%}", status, ranking.name, leaf)


def _csv(rankings: Iterable[Ranking], subject: str, by_leaf: bool, with_network: bool) -> Iterator[str]:
    # The writer returns what its file does. Only with its own line end does it quote both kinds of line break.
    writer = csv.writer(SimpleNamespace(write=lambda text: text.removesuffix("\r\n")))

    def line(*cells: object) -> str:
        return writer.writerow(cells)

    yield line(
        subject, "rank", "label", "probability", "status", *LEAF_COLUMNS * by_leaf, *["answered_by"] * with_network
    )
    for ranking in rankings:
        name, leaf = spreadsheet_cell(ranking.name), _leaf_of(ranking).values() if by_leaf else ()
        more = (*leaf, ranking.answered_by) if with_network else leaf
        if not ranking.species:
            yield line(name, "", "", "", ranking.status, *more)
        for rank, (label, probability) in enumerate(ranking.species, start=1):
            yield line(name, rank, spreadsheet_cell(label), f"{probability:.6f}", ranking.status, *more)


def _json(rankings: Iterable[Ranking], subject: str, by_leaf: bool, with_network: bool) -> Iterator[str]:
    """One array, with an element on each line."""
    yield "["
    held = ""
    for ranking in rankings:
        if held:
            yield f"{held},"
        species = [{"label": label, "probability": round(probability, 6)} for label, probability in ranking.species]
        answer = {subject: ranking.name, "status": ranking.status, "ranking": species, "error": ranking.error}
        if with_network:
            answer["answered_by"] = ranking.answered_by
        held = json.dumps(answer | _leaf_of(ranking) if by_leaf else answer)
    yield held
    yield "]"
