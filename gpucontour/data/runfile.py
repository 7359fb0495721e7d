"""ImageCLEF run files, with lines such as `212.jpg Diospyros kaki 1 0.8`: picture, species, rank, score."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PureWindowsPath

from gpucontour.data.filetypes import PICTURE_SUFFIXES
from gpucontour.data.samples import normal_name
from gpucontour.data.text import read_text
from gpucontour.errors import DataError, OutputError

type Run = dict[str, dict[str, int]]
"""For each picture's `run_name`, the rank of each species, from 1."""

_PAGE = re.compile(r"#[0-9]+$")
_RANK = re.compile(r"[0-9]{1,9}")
_SCORE = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")


def run_name(picture: str | Path) -> str:
    """The name by which a run file knows a picture: that of its file, without folders."""
    return normal_name(PureWindowsPath(picture).name)


def read_run(path: Path) -> Run:
    """Read a run file. The scores must be numbers, but only the ranks count."""
    run: Run = {}
    taken: dict[str, set[int]] = {}
    for number, line in enumerate(io.StringIO(read_text(path)[0], newline=None), start=1):
        words = line.split()
        if not words:
            continue
        if len(words) < 4 or not _RANK.fullmatch(words[-2]) or not _SCORE.fullmatch(words[-1]):
            raise DataError(f"{path}, line {number}: expected 'picture species rank score', not {line.strip()[:80]!r}")
        split = _words_in_name(words[:-3])
        picture, species = run_name(" ".join(words[:split])), normal_name(" ".join(words[split:-2]))
        rank = int(words[-2])
        if rank < 1:
            raise DataError(f"{path}, line {number}: ranks start at 1")
        ranks, used = run.setdefault(picture, {}), taken.setdefault(picture, set())
        if rank in used and ranks.get(species) != rank:
            raise DataError(f"{path}, line {number}: {picture!r} has two species at rank {rank}")
        used.add(rank)
        ranks[species] = min(rank, ranks.get(species, rank))
    if not run:
        raise DataError(f"{path}: the run file is empty")
    return run


def run_lines(rankings: Iterable[tuple[Path, Sequence[tuple[str, float]]]]) -> Iterator[str]:
    """The lines of a run file, without line ends, from each picture's (species, score) pairs, best first."""
    seen: dict[str, Path] = {}
    for picture, ranking in rankings:
        name = run_name(picture)
        if seen.setdefault(name, picture) != picture:
            raise OutputError(f"a run file knows pictures by name, and {seen[name]} and {picture} share theirs")
        if _words_in_name(name.split()) != len(name.split()):
            raise OutputError(f"{picture}: a run file could not tell this name from a species; use another format")
        for rank, (species, score) in enumerate(ranking, start=1):
            yield f"{name} {normal_name(species)} {rank} {score:.6g}"


def _words_in_name(words: list[str]) -> int:
    """A picture's name may hold spaces, as a species does: it ends at its suffix, or at the page after that."""
    suffixes = tuple(PICTURE_SUFFIXES)
    return next(
        (count for count, word in enumerate(words, start=1) if _PAGE.sub("", word).lower().endswith(suffixes)), 1
    )
