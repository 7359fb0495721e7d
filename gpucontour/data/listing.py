"""Finding the pictures under a folder, and naming what was passed over."""

import os
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gpucontour.data import pdf
from gpucontour.data.filetypes import (
    CAMERA_RAW_SUFFIXES,
    PICTURE_SUFFIXES,
    SIGNATURE_BYTES,
    UNSUPPORTED_SUFFIXES,
    picture_format,
)
from gpucontour.data.samples import Skipped
from gpucontour.data.survey import name_some
from gpucontour.errors import DataError

_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "thumbs.db", "desktop.ini"}
_PICTURE_ENDINGS = tuple(PICTURE_SUFFIXES)
_UNSUPPORTED = "not a picture in a supported format"


@dataclass(frozen=True, slots=True)
class Listing:
    """Everything under `root`. `notes` name what may hold pictures but could not be read."""

    root: Path
    pictures: tuple[Path, ...]
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]
    folders: tuple[str, ...]  # the names of those directly under the root

    def parts(self, path: Path) -> tuple[str, ...]:
        """The names that lead from the root to `path`."""
        return path.parts[len(self.root.parts) :]


def list_folder(root: Path) -> Listing:
    """Walk a folder, through links, in an order that is the same on every file system."""
    pictures: list[Path] = []
    skipped: list[Skipped] = []
    notes: list[str] = []
    folders: list[str] = []

    def visit(folder: Path, ancestors: frozenset[Path]) -> None:
        try:
            real = folder.resolve()
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: (unicodedata.normalize("NFC", entry.name), entry.name))
        except OSError as error:
            if not ancestors:
                raise DataError(f"{folder}: {error.strerror}") from error
            skipped.append(Skipped(folder, str(error.strerror)))
            notes.append(f"{folder} was left out: {error.strerror}")
            return
        if any(ancestor.is_relative_to(real) for ancestor in ancestors):
            skipped.append(Skipped(folder, "a link to a folder that holds it"))
            return
        for entry in entries:
            path, name = folder / entry.name, entry.name.lower()
            if name.startswith(".") or name in _SYSTEM_NAMES:
                skipped.append(Skipped(path, "hidden, or made by the operating system"))
                if path.suffix.lower() in PICTURE_SUFFIXES and not entry.name.startswith(("._", ".partial-")):
                    notes.append(f"{path} was left out: its name starts with a dot")
            elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112 - never raises
                if not ancestors:
                    folders.append(entry.name)
                visit(path, ancestors | {real})
            elif name.endswith(".pdf") and _is_document(path):
                skipped.append(Skipped(path, pdf.NO_SCAN))
                notes.append(f"{path} was left out: {pdf.NO_SCAN}")
            elif name.endswith(_PICTURE_ENDINGS) or (not name.endswith(".xml") and is_picture(path)):
                pictures.append(path)
            elif entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 - never raises
                skipped.append(Skipped(path, "a broken link"))
                notes.append(f"{path} was left out: a broken link")
            else:
                skipped.append(Skipped(path, _UNSUPPORTED))

    visit(root, frozenset())
    notes += _unsupported_notes(pictures, skipped)
    return Listing(root, tuple(pictures), tuple(skipped), tuple(notes), tuple(folders))


def _is_document(path: Path) -> bool:
    """A paper or a README among the pictures. A damaged PDF is none, so that it is reported when it is read."""
    with suppress(Exception):
        if path.is_file():
            with path.open("rb") as file, pdf.opened_pdf(file) as document:
                return not pdf.holds_scan(document)
    return False


def _unsupported_notes(pictures: list[Path], skipped: list[Skipped]) -> list[str]:
    """A line for each format. A raw file beside the camera's JPEG of the same name is no loss."""
    others = [file.path for file in skipped if file.reason == _UNSUPPORTED]
    others = [path for path in others if path.suffix.lower() in UNSUPPORTED_SUFFIXES]
    twins = {path.with_suffix("") for path in pictures} if others else set()
    lost = defaultdict(list)
    for path in others:
        if path.suffix.lower() not in CAMERA_RAW_SUFFIXES or path.with_suffix("") not in twins:
            lost[path.suffix.lower()].append(str(path))
    return [
        f"{len(paths)} picture(s) in unsupported formats were left out: {name_some(paths)}" for paths in lost.values()
    ]


def empty_folder_notes(listing: Listing) -> tuple[str, ...]:
    """A line that names every folder directly under the root that gives no picture."""
    filled = {listing.parts(path)[0] for path in listing.pictures}
    empty = ", ".join(repr(name) for name in listing.folders if name not in filled)
    return (f"no pictures in the folder(s) {empty} of {listing.root}",) if empty else ()


def no_pictures(listing: Listing) -> str:
    """The start of a message about a folder without pictures, with the likely cause."""
    return f"{listing.root} holds no pictures" + (f" ({listing.notes[-1]})" if listing.notes else "")


def is_picture(path: Path) -> bool:
    """Whether a file is named as a picture, or starts as one. A damaged picture counts, so that it gets reported."""
    suffix = path.suffix.lower()
    if suffix in PICTURE_SUFFIXES:
        return True
    try:
        if suffix == ".xml" or suffix in CAMERA_RAW_SUFFIXES or not path.is_file():
            return False
        with path.open("rb") as file:
            return picture_format(file.read(SIGNATURE_BYTES)) is not None
    except OSError:
        return False
