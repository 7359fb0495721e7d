"""What a scale is read from, what was read, and why nothing may have been."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from gpucontour.errors import SettingsError

CENTIMETRE, MILLIMETRES_PER_INCH = 10.0, 25.4
# Two readings of one picture's scale may differ by this share.
AGREEMENT = 0.03


@dataclass(frozen=True)
class Reference:
    """The thing of known size in each picture."""

    kind: str  # square, disc, dots or ruler
    millimetres: float  # a side, a diameter, or the length that a ruler numbers: a centimetre or an inch

    @classmethod
    def parse(cls, text: str) -> "Reference":
        """From ``square=MM``, ``disc=MM``, ``dots=MM``, ``ruler`` or ``ruler=inch``."""
        kind, _, size = (part.strip() for part in str(text).lower().partition("="))
        if kind == "ruler" and size in ("", "mm", "cm", "inch"):
            return cls(kind, MILLIMETRES_PER_INCH if size == "inch" else CENTIMETRE)
        try:
            millimetres = float(size.removesuffix("mm"))
        except ValueError:
            millimetres = math.nan
        if kind not in ("square", "disc", "dots") or not 0 < millimetres < math.inf:
            raise SettingsError(
                f"the scale must be square=MM, disc=MM or dots=MM with MM above 0, ruler or ruler=inch, not {text!r}"
            )
        return cls(kind, millimetres)


class Doubt(IntEnum):
    """Why a picture has no scale."""

    NONE = 0
    NOT_FOUND = 1
    DISAGREEMENT = 2
    CUT_OFF = 3
    DISTORTED = 4
    OTHER_UNIT = 5
    UNCLEAR_TICKS = 6
    NOT_LISTED = 7


# Each doubt, with its remedy.
DOUBTS = {
    Doubt.NOT_FOUND: "the reference was not found; it must lie in full view, apart from the leaves",
    Doubt.DISAGREEMENT: "several things could be the reference, and they disagree; leave one in the picture",
    Doubt.CUT_OFF: "the reference reaches the edge of the picture or of the sheet",
    Doubt.DISTORTED: "the reference is out of shape, as from a tilted camera or pixels that are not square",
    Doubt.OTHER_UNIT: "the ruler's ticks are of the other kind; ruler is metric, and ruler=inch is in inches",
    Doubt.UNCLEAR_TICKS: "there are evenly spaced lines, but their long and short ones do not say what they measure",
    Doubt.NOT_LISTED: "the manifest gives no dpi",
}


@dataclass(frozen=True)
class Scale:
    """One picture's scale. Places are complex, in full-size pixels."""

    px_per_mm: float = math.nan
    doubt: Doubt = Doubt.NONE
    marks: tuple[np.ndarray, ...] = ()  # rings or lines that show what was read, or what was doubted
    spots: bool = False  # each point of the marks is a dot, or a whole centimetre or inch
    homography: np.ndarray | None = None  # (3, 3) from pixels to millimetres, if perspective is known


def agree(readings: np.ndarray) -> bool:
    return bool(readings.max() <= (1 + AGREEMENT) * readings.min())
