"""The folder of ``extract --check``: a check picture for each input, and one page over all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucontour.batches.records import Batch
from gpucontour.data.escaping import terminal_text
from gpucontour.data.outputs import FIGURE_MARK, check_destination, is_figure, replacing
from gpucontour.errors import OutputError
from gpucontour.extraction.account import Summary, counted
from gpucontour.specimens.findings import CAUSES
from gpucontour.specimens.records import Role
from gpucontour.traits.references import DOUBTS

PAGE = "index.html"
# The most characters of a picture's name that its check picture keeps.
LONGEST_NAME = 60


@dataclass(frozen=True)
class Entry:
    """One picture on the page."""

    name: str
    file: str | None  # None if it is unreadable
    leaves: int
    set_aside: str
    px_per_mm: float  # or NaN
    doubts: tuple[str, ...]
    rank: tuple[bool, ...]  # which doubts it raises, the gravest first


class CheckFolder:
    """Refuses at once what it could not write later."""

    def __init__(self, folder: Path, sources: Sequence[Path]) -> None:
        self.folder, self._sources, self._files = folder, sources, _file_names(sources)
        self._entries: list[Entry] = []
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot make the folder {folder}: {error.strerror or error}") from error
        check_destination(folder / PAGE)
        if (folder / PAGE).exists() and not is_figure(folder / PAGE):
            raise OutputError(f"cannot write {folder / PAGE}: that would overwrite a page that is not gpucontour's")
        for name in self._files:
            if (folder / name).exists():
                check_destination(folder / name)

    def add(self, batch: Batch, sheets: Sequence[Summary]) -> None:
        """``sheets`` are of the batch's readable pictures."""
        for at, reason in batch.errors.items():
            name = str(self._sources[at])
            self._entries.append(Entry(name, None, 0, "", np.nan, (f"Unreadable: {reason}",), (True, True)))
        if not sheets:
            return
        drawn = np.split(batch.arrays["check"], batch.arrays["check_bytes"].cumsum()[:-1])
        for at, sheet, jpeg in zip(batch.readable.tolist(), sheets, drawn, strict=True):
            with replacing(self.folder / self._files[at]) as temporary:
                temporary.write_bytes(jpeg.tobytes())
            doubts = {
                f"No leaves: {CAUSES.get(sheet.cause)}.": sheet.cause,
                f"No scale: {DOUBTS.get(sheet.doubt)}.": sheet.doubt,
                "The manifest's dpi is used, but the reference disagrees with it.": sheet.overruled,
                f"Touching or partly hidden: leaf {_listed(sheet.touching)}.": sheet.touching,
                f"Cut by the frame: leaf {_listed(sheet.cut_by_frame)}.": sheet.cut_by_frame,
                f"No blade could be told: leaf {_listed(sheet.without_blade)}.": sheet.without_blade,
                "Something that is no frame, scale, label or speck was set aside.": sheet.things[Role.OTHER],
            }
            raised, rank = tuple(filter(doubts.get, doubts)), (False, *map(bool, doubts.values()))
            leaves, set_aside = int(sheet.things[Role.LEAF]), counted(sheet.things)
            self._entries.append(Entry(sheet.name, self._files[at], leaves, set_aside, sheet.px_per_mm, raised, rank))

    def finish(self) -> None:
        from jinja2 import Environment, PackageLoader, StrictUndefined

        environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
        environment.filters["printable"] = terminal_text
        entries = sorted(self._entries, key=lambda entry: entry.rank, reverse=True)
        page = environment.get_template("check_page.html").render(entries=entries, mark=FIGURE_MARK)
        with replacing(self.folder / PAGE) as temporary:
            temporary.write_text(page, encoding="utf-8")


def _listed(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers))


def _file_names(sources: Sequence[Path]) -> list[str]:
    """Each after its picture, in characters that any file system and address takes, and numbered if names repeat."""
    seen: dict[str, int] = {}
    names = []
    for source in sources:
        stem = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in source.stem[:LONGEST_NAME])
        stem += "".join(f"_{page}" for page in source.suffix.split("#")[1:] if page.isdecimal())
        seen[stem.casefold()] = turn = seen.get(stem.casefold(), 0) + 1
        names.append(f"{stem}.check.jpg" if turn == 1 else f"{stem}.{turn}.check.jpg")
    return names
