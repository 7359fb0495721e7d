"""The folder of ``extract --check``: a check picture for each input, and one page over all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucontour.batches.records import Batch
from gpucontour.errors import OutputError
from gpucontour.extraction.leaves import counted, flagged
from gpucontour.outputs import FIGURE_MARK, check_destination, is_figure, replacing, terminal_text
from gpucontour.specimens.findings import CAUSES, Cause
from gpucontour.specimens.records import Role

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

    def add(self, batch: Batch) -> None:
        for at, reason in batch.errors.items():
            self._entries.append(Entry(str(self._sources[at]), None, 0, "", (f"Unreadable: {reason}",), (True,) * 5))
        if not batch.arrays:
            return
        arrays = batch.arrays
        drawn = np.split(arrays["check"], arrays["check_bytes"].cumsum()[:-1])
        rows = np.split(arrays["rows"], arrays["counts"].cumsum()[:-1])
        for row, at in enumerate(batch.readable.tolist()):
            with replacing(self.folder / self._files[at]) as temporary:
                temporary.write_bytes(drawn[row].tobytes())
            things, cause = arrays["things"][row], Cause(arrays["cause"][row])
            touching, cut = (np.flatnonzero(flagged(rows[row], name)).tolist() for name in ("touching", "cut_by_frame"))
            doubts = {
                f"No leaves: {CAUSES.get(cause)}.": cause != Cause.NONE,
                f"Touching or partly hidden: leaf {', '.join(map(str, touching))}.": bool(touching),
                f"Cut by the frame: leaf {', '.join(map(str, cut))}.": bool(cut),
                "Something that is no frame, scale, label or speck was set aside.": bool(things[Role.OTHER]),
            }
            raised = tuple(text for text, holds in doubts.items() if holds)
            name, leaves = str(self._sources[at]), int(things[Role.LEAF])
            self._entries.append(Entry(name, self._files[at], leaves, counted(things), raised, (*doubts.values(),)))

    def finish(self) -> None:
        from jinja2 import Environment, PackageLoader, StrictUndefined

        environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
        environment.filters["printable"] = terminal_text
        entries = sorted(self._entries, key=lambda entry: entry.rank, reverse=True)
        page = environment.get_template("check_page.html").render(entries=entries, mark=FIGURE_MARK)
        with replacing(self.folder / PAGE) as temporary:
            temporary.write_text(page, encoding="utf-8")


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
