"""Outlines in the TPS form that geomorph's ``readland.tps`` and Momocs's ``import_tps`` read."""

import os
import re
from urllib.parse import quote

import numpy as np

# Both readers look for these anywhere in a line, so that a picture called ELM.jpg would start a new specimen.
_KEYWORD_START = re.compile("(?=LM|ID|IMAGE|(?i:SCALE)|CURVE|POINTS|OUTLINES).")
_ESCAPE = re.compile("%[0-9A-F]{2}")


def tps_record(points: np.ndarray, name: str, px_per_mm: float | None = None) -> bytes:
    """One specimen. A file is such records one after another, all with the same number of points.

    Parameters
    ----------
    points : (N,) complex array
        In pixels, with y pointing down. They are written with y pointing up, from the lower left corner of their box,
        because a negative coordinate means a missing one in this form.
    name : str
        Its ``ID``, which should be unique. What a reader would misread is percent-encoded; R's ``URLdecode`` undoes it.
    px_per_mm : float, optional
        Gives ``SCALE``, by which geomorph brings the points to millimetres. None or NaN leaves it out.

    Examples
    --------
    >>> print(tps_record(np.array([5 + 9j, 8 + 9j, 5 + 5j]), "ELM.jpg#0", 4).decode(), end="")
    LM=3
    0.000 0.000
    3.000 0.000
    0.000 4.000
    ID=E%4cM.jpg#0
    SCALE=0.25
    """
    across, up = points.real - points.real.min(), points.imag.max() - points.imag
    lines = [f"LM={len(points)}", *map("{:.3f} {:.3f}".format, across.tolist(), up.tolist()), f"ID={_escaped(name)}"]
    if px_per_mm is not None and px_per_mm > 0:
        lines.append(f"SCALE={1 / px_per_mm:.8g}")
    return "".join(f"{line}\n" for line in lines).encode("ascii")


def _escaped(name: str) -> str:
    """The escapes are in lower case, so that none of them begins a keyword."""
    plain = _ESCAPE.sub(lambda escape: escape[0].lower(), quote(os.fsencode(name), safe="/#:,()+ "))
    return _KEYWORD_START.sub(lambda letter: f"%{ord(letter[0]):02x}", plain)
