"""A manifest's lines as rows of cells, so that no stray quotation mark swallows a picture."""

import csv
import re
from collections.abc import Iterator
from pathlib import PurePath

from gpucontour.data.filetypes import PICTURE_SUFFIXES
from gpucontour.errors import DataError

_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')


class Rows:
    """The rows under a header of `width` cells. `line` counts the lines read, for messages."""

    def __init__(self, lines: list[str], delimiter: str, width: int, path_column: int) -> None:
        self._lines, self._delimiter, self._width, self._path_column = lines, delimiter, width, path_column
        self.line = 0

    def __iter__(self) -> Iterator[list[str]]:
        is_table = all(line.count("\t") == self._width - 1 for line in self._lines if line.strip())
        return self._tabbed() if self._delimiter == "\t" and is_table else self._quoted()

    def _tabbed(self) -> Iterator[list[str]]:
        """Each line is a whole row, as GBIF writes them. Quotation marks are text, unless they enclose a cell."""
        for line in self._lines:
            self.line += 1
            yield [_unquoted(cell) for cell in line.split("\t")]

    def _quoted(self) -> Iterator[list[str]]:
        reader = csv.reader(self._lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        start = 0
        try:
            for row in reader:
                self.line = start + 1
                lines, start = self._lines[start : reader.line_num], reader.line_num
                if len(lines) > 1 and sum(map(self._names_picture, lines)) > 1:
                    raise DataError("a quotation mark is left open, and would swallow the next rows; remove it")
                yield row
        except csv.Error:
            self.line = start + 1
            raise

    def _names_picture(self, line: str) -> bool:
        """In the column of paths or after it, since separators within earlier cells would push it along."""
        cells = line.split(self._delimiter)
        names = (_unquoted(cell).partition("#")[0] for cell in cells[self._path_column :])
        return len(cells) > 1 and any(PurePath(name).suffix.lower() in PICTURE_SUFFIXES for name in names)


def _unquoted(cell: str) -> str:
    enclosed = _QUOTED_CELL.fullmatch(cell := cell.strip())
    return enclosed[1].replace('""', '"') if enclosed else cell
