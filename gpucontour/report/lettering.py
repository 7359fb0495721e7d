"""Users' text in Matplotlib, where ``$`` would start a formula and the default font lacks many scripts."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager, ft2font

from gpucontour.data.escaping import terminal_text

# It ships with Matplotlib, so a figure looks the same everywhere.
FAMILY = "DejaVu Sans"


def lettered(text: str) -> tuple[str, list[str]]:
    """One line of text and the installed font families that cover it. What none covers is spelt as an escape."""
    text = terminal_text(text)
    families: list[str] = []
    missing = set(map(ord, text))
    for family, covered in _fonts():
        if missing & covered or not families:
            families.append(family)
        if not (missing := missing - covered):
            break
    return text.translate({code: ascii(chr(code))[1:-1] for code in missing}), families


def _fonts() -> Iterator[tuple[str, frozenset[int]]]:
    upright = {font.name for font in font_manager.fontManager.ttflist if font.style == "normal"}
    # The Last Resort font claims every character, and draws a box for each.
    for family in (FAMILY, *sorted(name for name in upright if not name.startswith(("Last Resort", "cm")))):
        yield family, _characters(family)


@cache
def _characters(family: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError, ValueError):
        path = font_manager.findfont(font_manager.FontProperties(family=[family]), fallback_to_default=False)
        return frozenset(ft2font.FT2Font(path).get_charmap())
    return frozenset()
