"""Stopping before any work if a result cannot be written, or would replace what the command reads."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from gpucontour.cli.groups import Results
from gpucontour.data.outputs import check_destination
from gpucontour.errors import OutputError

if TYPE_CHECKING:
    from gpucontour.data.samples import Dataset


def check_output(output: Path, dataset: "Dataset", *named: Path | None) -> None:
    """``named`` are the inputs on the command line."""
    check_destination(output, _files_read(dataset, *named))


def check_results(results: Results, dataset: "Dataset", *named: Path | None) -> None:
    """Neither file may replace an input, or the other."""
    report, answers = results.report, results.answers
    for output in filter(None, (report, answers)):
        check_output(output, dataset, *named)
    if report and answers and os.path.realpath(report) == os.path.realpath(answers):
        raise OutputError(f"cannot write {answers}: --report goes there")


def _files_read(dataset: "Dataset", *named: Path | None) -> Iterator[Path]:
    """The pictures, the paths on the command line, and the XML that goes with either."""
    for sample in dataset.samples:
        yield sample.path
        yield from (sample.path.parent / f"{sample.path.stem}{suffix}" for suffix in (".xml", ".XML"))
    for path in filter(None, named):
        yield path
        yield from path.rglob("*.[xX][mM][lL]")
