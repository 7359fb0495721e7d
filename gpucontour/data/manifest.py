"""CSV manifests: one row for each picture, with its path, its label and what else is known of it."""

import csv
import io
import os
import unicodedata
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from gpucontour.data.escaping import from_spreadsheet_cell, spreadsheet_cell
from gpucontour.data.outputs import replacing
from gpucontour.data.pages import file_of, page_path
from gpucontour.data.pictures import WEB_ADDRESS, is_web_address, page_count
from gpucontour.data.rows import Rows
from gpucontour.data.samples import (
    Dataset,
    Sample,
    is_missing,
    letters_of,
    normal_background,
    normal_name,
    normal_organ,
)
from gpucontour.data.text import read_text
from gpucontour.errors import DataError, OutputError

MANIFEST_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt"})
COLUMNS = ("path", "label", "background", "organ", "plant", "author", "dpi")

_NORMALISERS = {
    "background": normal_background,
    "organ": normal_organ,
    "plant": normal_name,
    "author": normal_name,
    "dpi": normal_name,
}
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50


def read_manifest(path: Path, *, labelled: bool = True, metadata: bool = True) -> Dataset:
    """Read a manifest whose paths are absolute or relative to its own folder.

    With `labelled`, every row must have a label. Without `metadata`, only paths and labels are read.
    """
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise DataError(f"{path}: a manifest is a CSV file; save this workbook as CSV UTF-8")
    text, encoding = read_text(path)
    lines = io.StringIO(text, newline="")
    header_line, delimiter, header = _find_header(path, lines)
    names = [letters_of(cell) for cell in header]
    for name in COLUMNS:
        if names.count(name) > 1:
            raise DataError(f"{path}, line {header_line}: two columns are named {name!r}")
    if labelled and "label" not in names:
        raise DataError(f"{path}, line {header_line}: no column is named 'label' among {', '.join(header)[:200]!r}")
    columns = {name: names.index(name) for name in (COLUMNS if metadata else ("path", "label")) if name in names}
    width = len(header)

    samples, folder = [], path.parent
    rows = Rows(lines.readlines(), delimiter, width, columns["path"])
    try:
        for row in rows:
            if row == header or not any(cell.strip() for cell in row):
                continue
            if any(cell.strip() for cell in row[width:]):
                raise DataError(f"{len(row)} cells under {width} columns; put quotes round text with {delimiter!r}")
            cells = {name: from_spreadsheet_cell(row[i].strip()) for name, i in columns.items() if i < len(row)}
            samples.append(_sample(folder, cells, labelled))
    except (DataError, csv.Error) as error:
        cause = f"a quotation mark is misplaced or a cell is too long ({error})" if type(error) is csv.Error else error
        raise DataError(f"{path}, line {header_line + rows.line}: {cause}") from None
    if not samples:
        raise DataError(f"{path}: lists no pictures")
    if not any(os.path.lexists(file_of(sample.path)) for sample in samples):
        raise DataError(f"{path}: none of its pictures exists, such as {samples[0].path}; paths start at its folder")
    notes: tuple[str, ...] = ()
    if encoding == "cp1252" and not text.isascii():
        notes = (f"{path} is not UTF-8 and was read as Windows-1252; if accents look wrong, save it as CSV UTF-8",)
    return Dataset(tuple(samples), (), "manifest", notes=notes)


def write_manifest(path: Path, samples: Iterable[Sample]) -> None:
    """Write a manifest that a spreadsheet opens as text and `read_manifest` reads back."""
    folder, samples = path.parent.resolve(), [*samples]
    columns = [name for name in COLUMNS if name != "dpi" or any(sample.dpi for sample in samples)]
    # The byte-order mark is what tells Excel that the file is UTF-8.
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for sample in samples:
            # In a manifest, the file's own path would stand for all of its pages.
            picture = page_path(sample.path, 1) if page_count(sample.path) > 1 else sample.path
            cells = [_relative(picture, folder), *(getattr(sample, name) or "" for name in columns[1:])]
            try:
                writer.writerow(map(spreadsheet_cell, cells))
            except UnicodeEncodeError:
                raise OutputError(f"{sample.path}: a manifest cannot hold this name, which is not UTF-8") from None


def _find_header(path: Path, lines: io.StringIO) -> tuple[int, str, list[str]]:
    """Pass any title rows; return the header's line number, the delimiter and the header's cells."""
    for number, line in enumerate(islice(lines, _HEADER_WITHIN_LINES), start=1):
        if len(line) > csv.field_size_limit():
            continue
        cells = {own: next(csv.reader([line], delimiter=own, skipinitialspace=True), []) for own in _DELIMITERS}
        known = {own: set(map(letters_of, cells[own])) & set(COLUMNS) for own in _DELIMITERS}
        delimiter = max(known, key=lambda own: len(known[own]))
        if "path" in known[delimiter]:
            return number, delimiter, cells[delimiter]
    raise DataError(f"{path}: no header row with a column named 'path'; a manifest starts with path,label")


def _sample(folder: Path, cells: dict[str, str], labelled: bool) -> Sample:
    if not cells.get("path"):
        raise DataError("the path is empty")
    if "\0" in cells["path"] or "\n" in cells["path"]:
        raise DataError("the path holds a control character; is a quotation mark left open?")
    if is_web_address(cells["path"]) and not os.path.lexists(folder / cells["path"]):
        raise DataError(f"{cells['path']!r} is {WEB_ADDRESS}")
    written = cells.get("label", "")
    label = None if is_missing(written) else normal_name(written)
    if labelled and label is None:
        raise DataError(f"{cells['path']!r} has no label" + (f": {written!r} stands for an empty cell" * bool(written)))
    known = {name: read(cells[name]) for name, read in _NORMALISERS.items() if not is_missing(cells.get(name, ""))}
    return Sample(_locate(folder, cells["path"]), label, **known)


def _locate(folder: Path, text: str) -> Path:
    """The file meant, though the manifest came from a system with other separators or another Unicode form."""
    if text.isascii() and "\\" not in text:
        return folder / text
    slashed = text.replace("\\", "/")
    spellings = (slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed), text)
    return next(
        (folder / spelling for spelling in spellings if os.path.lexists(file_of(folder / spelling))), folder / slashed
    )


def _relative(picture: Path, folder: Path) -> str:
    picture = picture.parent.resolve() / picture.name
    # On Windows, no relative path leads to another drive.
    return (Path(os.path.relpath(picture, folder)) if picture.drive == folder.drive else picture).as_posix()
