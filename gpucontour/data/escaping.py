"""Keeping users' text as text, in spreadsheets and terminals."""

import re

# Leading apostrophes are matched too, so that escaping can be undone without doubt.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@])")
# Control characters, line separators, marks that reorder text, bytes of file names that are not text, and non-XML.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def spreadsheet_cell(text: str) -> str:
    """Text for a CSV cell, with an apostrophe before anything that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet_cell(cell: str) -> str:
    """The inverse of `spreadsheet_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def terminal_text(text: object) -> str:
    """One printable line, with backslash escapes for what a terminal would obey or could not encode."""
    return _UNPRINTABLE.sub(_escape, str(text))


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else match[0].encode("unicode_escape").decode()
