"""Finding the pictures under a folder, and reading a folder of class folders."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gpucontour.data.filetypes import (
    CAMERA_RAW_SUFFIXES,
    PICTURE_SUFFIXES,
    SIGNATURE_BYTES,
    UNSUPPORTED_SUFFIXES,
    picture_format,
)
from gpucontour.data.samples import Dataset, Sample, Skipped, normal_name
from gpucontour.errors import DataError, SettingsError

EXPECTED_LAYOUT = "expected one folder for each species, such as DATA/Acer/1.jpg and DATA/Quercus/2.jpg"

_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "thumbs.db", "desktop.ini"}
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}


@dataclass(frozen=True, slots=True)
class Listing:
    """Everything under `root`. `notes` name what may hold pictures but could not be read."""

    root: Path
    pictures: tuple[Path, ...]
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]

    def parts(self, path: Path) -> tuple[str, ...]:
        """The names that lead from the root to `path`."""
        return path.parts[len(self.root.parts) :]


def list_folder(root: Path) -> Listing:
    """Walk a folder, through links, in an order that is the same on every file system."""
    pictures: list[Path] = []
    skipped: list[Skipped] = []
    notes: list[str] = []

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
            path = folder / entry.name
            if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_NAMES:
                skipped.append(Skipped(path, "hidden, or made by the operating system"))
            elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112 - never raises
                visit(path, ancestors | {real})
            elif is_picture(path):
                pictures.append(path)
            elif entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 - never raises
                skipped.append(Skipped(path, "a broken link"))
                notes.append(f"{path} was left out: a broken link")
            else:
                skipped.append(Skipped(path, "not a picture in a supported format"))

    visit(root, frozenset())
    return Listing(root, tuple(pictures), tuple(skipped), (*notes, *_unsupported_notes(pictures, skipped)))


def _unsupported_notes(pictures: list[Path], skipped: list[Skipped]) -> list[str]:
    """A raw file beside the camera's JPEG of the same name is no loss."""
    others = [file.path for file in skipped if file.path.suffix.lower() in UNSUPPORTED_SUFFIXES]
    twins = {path.with_suffix("") for path in pictures} if others else set()
    lost = [path for path in others if path.with_suffix("") not in twins and not path.name.startswith(".")]
    return [f"{len(lost)} picture(s) in unsupported formats were left out, such as {lost[0]}"] if lost else []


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


def refuse_splits(root: Path, folder_names: Iterable[str]) -> None:
    """Stop when a data set holds its own training and test parts, which would be mixed or taken for species."""
    splits = {name.lower(): name for name in sorted(folder_names) if name.lower() in _SPLIT_NAMES}
    if len(splits) > 1:
        listed = " and ".join(f"{splits[key]}/" for key in sorted(splits, reverse=True))
        raise DataError(f"{root} holds {listed}: name one of them; {EXPECTED_LAYOUT}")


def find_plant(parts: tuple[str, ...], plant_from: str, path: Path) -> tuple[str, str]:
    """The plant of a picture whose path ends in `parts`, as (the folders before its name, its name).

    `plant_from` is "folder", or a regular expression whose first group, or else whole match, is the name.
    """
    if plant_from == "folder":
        if len(parts) < 2:
            raise DataError(f"{path}: --plant-from folder expects a folder for each plant, as in Acer/tree1/1.jpg")
        return "".join(f"{part}/" for part in parts[:-2]), parts[-2]
    text = unicodedata.normalize("NFC", "/".join(parts))
    try:
        pattern = re.compile(unicodedata.normalize("NFC", plant_from))
    except re.error as error:
        raise SettingsError(f"--plant-from {plant_from!r} is not 'folder' or a regular expression: {error}") from None
    name_start = text.rfind("/") + 1
    match = pattern.search(text[name_start:])
    folders = text[:name_start]
    if match is None and (match := pattern.search(text)):
        folders = text[: text.rfind("/", 0, match.start(min(pattern.groups, 1))) + 1]
    name = match and match.group(min(pattern.groups, 1))
    if not name:
        raise DataError(f"{path}: --plant-from {plant_from!r} finds no plant in {text!r}")
    return folders, name


def read_class_folders(listing: Listing, plant_from: str | None) -> Dataset:
    """Label each picture by the folder directly under the root, however deep it lies."""
    samples, loose, folders = [], [], set()
    for path in listing.pictures:
        parts = listing.parts(path)
        if len(parts) == 1:
            loose.append(Skipped(path, "not in a class folder"))
        else:
            folders.add(parts[0])
    if not folders:
        found = f"{listing.root} holds pictures but no class folders" if loose else no_pictures(listing)
        raise DataError(f"{found}; {EXPECTED_LAYOUT}, or a CSV manifest")
    refuse_splits(listing.root, folders)

    for path in listing.pictures:
        parts = listing.parts(path)
        if len(parts) > 1:
            label, plant = normal_name(parts[0]), None
            if plant_from is not None:
                # A plant's folder may hold further folders, one for each organ or visit.
                within = parts[1:3] if plant_from == "folder" else parts[1:]
                plant = normal_name(f"{label}/{find_plant(within, plant_from, path)[1]}")
            samples.append(Sample(path, label, plant=plant))
    notes = listing.notes
    if loose:
        notes += (f"{len(loose)} picture(s) outside the class folders were left out, such as {loose[0].path}",)
    return Dataset(tuple(samples), listing.skipped + tuple(loose), "folders", notes=notes)
