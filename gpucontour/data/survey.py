"""Facts about a data set that do not stop the work, but that its user should hear of."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path

from gpucontour.data.pages import split_page
from gpucontour.data.samples import Sample
from gpucontour.data.twins import twin_notes

_NAMES_SHOWN = 5
_PROBE_BYTES = 4096


def name_some(names: Iterable[str]) -> str:
    """The first few names and a count of the rest, for a message of one line."""
    ordered = sorted(names)
    shown = ", ".join(map(repr, ordered[:_NAMES_SHOWN]))
    return shown if len(ordered) <= _NAMES_SHOWN else f"{shown} and {len(ordered) - _NAMES_SHOWN} more"


def amount(count: int, one: str, several: str = "") -> str:
    """Such as "1 leaf" or "3 pictures"."""
    return f"{count} {one if count == 1 else several or f'{one}s'}"


def class_notes(trained: Iterable[str], tested: Iterable[str]) -> list[str]:
    """Lines on the classes that a test set lacks, and on those that are new in it."""
    trained, tested = set(trained), set(tested)
    notes = []
    if missing := trained - tested:
        notes.append(f"no test pictures of {name_some(missing)}")
    if new := tested - trained:
        notes.append(f"not in the model, so their pictures count as wrong: {name_some(new)}")
        notes += twin_notes(trained | tested, involving=new)
    return notes


def file_digest(path: Path) -> bytes:
    """The SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def identical_pictures(samples: Iterable[Sample]) -> list[list[Sample]]:
    """Groups of samples with the same bytes and page. Few files are read in full; unreadable ones are passed."""
    groups = [list(samples)]
    for key in (lambda path: path.stat().st_size, _middle_bytes, file_digest):
        groups = [part for group in groups for part in _sharing(group, key)]
    return groups


def _middle_bytes(path: Path) -> int:
    # Uncompressed scans all have one size, and begin and end with blank paper.
    with path.open("rb") as file:
        file.seek(path.stat().st_size // 2)
        return hash(file.read(_PROBE_BYTES))


def _sharing(samples: list[Sample], key: Callable[[Path], Hashable]) -> list[list[Sample]]:
    groups = defaultdict(list)
    for sample in samples:
        with suppress(OSError):
            file, page = split_page(sample.path)
            if file.is_file():
                groups[key(file), page or 1].append(sample)
    return [group for group in groups.values() if len(group) > 1]
