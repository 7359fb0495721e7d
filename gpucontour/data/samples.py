"""The records that describe a data set, and the one spelling of each of their values."""

import re
import sys
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from gpucontour.errors import DataError

SHEET = "sheet"
NATURAL = "natural"
LEAF = "leaf"

Layout = Literal["folders", "manifest", "imageclef", "pictures", "mixed"]

_BACKGROUNDS = {
    **dict.fromkeys(("sheet", "scan", "pseudoscan", "scanlike", "leafscan", "sheetasbackground"), SHEET),
    **dict.fromkeys(("natural", "photograph", "naturalbackground"), NATURAL),
}
_LEAF_NAMES = ("leaf", "deadleaf", "foliage", "leafscan")
# What R, Python, databases, spreadsheets and people write in an empty cell. A ditto mark is no name either.
_MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "NAN", "nan", "NaT", "NULL", "Null", "null", "None", "\\N"}
    | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", '"', "#N/A", "#REF!", "#VALUE!", "#NAME?"}
)
# Invisible, though not of Unicode's category "format": a joiner, Hangul's fillers and the variation selectors.
_OTHER_INVISIBLE = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# Joiners change how Persian, the Indic scripts and emoji look, and nothing after an earlier script's letter.
_JOINERS = "\u200c\u200d"
_IDLE_JOINER = re.compile(f"(?:^|(?<=[\x00-\u05ff]))[{_JOINERS}]+")


@dataclass(frozen=True, slots=True)
class Sample:
    """One picture and what is known of it. `kind` is ImageCLEF's `Type`, by which its score is reported."""

    path: Path
    label: str | None = None
    background: str | None = None
    organ: str | None = None
    plant: str | None = None
    author: str | None = None
    kind: str | None = None
    dpi: str | None = None  # as its manifest has it, since only measuring needs it to be a number


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file or folder that is no sample, and why."""

    path: Path
    reason: str


@dataclass(frozen=True, slots=True)
class Dataset:
    """Samples in a stable order.

    `year` names the ImageCLEF scoring rule (2011 or 2013) that fits them, if one does. `notes` are lines that the user
    should see, such as that some pictures were left out.
    """

    samples: tuple[Sample, ...]
    skipped: tuple[Skipped, ...]
    layout: Layout
    year: int | None = None
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> list[str]:
        return sorted({sample.label for sample in self.samples if sample.label is not None})


@lru_cache(maxsize=4096)
def normal_name(text: str) -> str:
    """A label, plant or author as it looks: in NFC, with single spaces and without invisible characters."""
    text = text.encode("utf-8", "backslashreplace").decode()  # File names may hold bytes that are not text.
    if not text.isascii():
        text = _OTHER_INVISIBLE.sub("", text)
        text = "".join(letter for letter in text if letter in _JOINERS or unicodedata.category(letter) != "Cf")
        text = _IDLE_JOINER.sub("", text)
    return sys.intern(" ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split()))


def is_missing(text: str) -> bool:
    """Whether text stands for an empty cell."""
    return normal_name(text) in _MISSING


@lru_cache(maxsize=256)
def normal_background(text: str) -> str:
    """`SHEET` or `NATURAL`, from those words or ImageCLEF's."""
    try:
        return _BACKGROUNDS[letters_of(text)]
    except KeyError:
        raise DataError(f"the background {text!r} is neither {SHEET!r} nor {NATURAL!r}") from None


@lru_cache(maxsize=256)
def normal_organ(text: str) -> str:
    """An organ's name in lower case; ImageCLEF's kinds of leaf are all "leaf"."""
    return LEAF if letters_of(text) in _LEAF_NAMES else normal_name(text).lower()


def letters_of(text: str) -> str:
    """A keyword without the case, spaces and punctuation in which its spellings differ."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).lower()
