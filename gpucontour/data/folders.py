"""What folders' and files' names say: species, plants, and a data set's own parts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from gpucontour.data.listing import Listing, empty_folder_notes, no_pictures
from gpucontour.data.samples import Dataset, Sample, Skipped, is_missing, normal_name
from gpucontour.errors import DataError, SettingsError

EXPECTED_LAYOUT = "expected one folder for each species, such as DATA/Acer/1.jpg and DATA/Quercus/2.jpg"

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval", "evaluation"), "validation"),
}
_SPLIT_FILLERS = "dataset|data|set|split|images?|imgs?|pictures|photos|files"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\x00-\x7f]+")


def refuse_splits(root: Path, folder_names: Iterable[str]) -> None:
    """Stop when a data set holds its own training and test parts, which would be mixed or taken for species."""
    families: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in sorted(folder_names):
        # Train_Set, trainset and leaves-train2 are parts, but only beside a name that is otherwise the same.
        words = [re.sub(f"(?:{_SPLIT_FILLERS})$", "", word.lower()) for word in _WORD.findall(name)]
        rest = tuple(word for word in words if word and word not in _SPLIT_WORDS)
        families[rest] |= {_SPLIT_WORDS[word]: name for word in words if word in _SPLIT_WORDS}
    for splits in families.values():
        if len(set(splits.values())) < 2:
            continue
        listed = " and ".join(f"{name}/" for name in sorted(set(splits.values()), key=str.lower, reverse=True))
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
    if unnamed := sorted(filter(is_missing, folders)):
        raise DataError(
            f"{listing.root / unnamed[0]}: this name stands for no label; rename the folder, or move it out"
        )

    for path in listing.pictures:
        parts = listing.parts(path)
        if len(parts) > 1:
            label, plant = normal_name(parts[0]), None
            if plant_from is not None:
                # A plant's folder may hold further folders, one for each organ or visit.
                within = parts[1:3] if plant_from == "folder" else parts[1:]
                plant = normal_name(f"{label}/{find_plant(within, plant_from, path)[1]}")
            samples.append(Sample(path, label, plant=plant))
    notes = listing.notes + empty_folder_notes(listing)
    if loose:
        notes += (f"{len(loose)} picture(s) outside the class folders were left out, such as {loose[0].path}",)
    return Dataset(tuple(samples), listing.skipped + tuple(loose), "folders", notes=notes)
