"""Results go to standard output; messages and progress go to standard error. Users' text is never read as markup."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from gpucontour.data.escaping import terminal_text

# Fewer pictures are done before a bar could be read.
LEAST_FOR_PROGRESS = 8
SECONDS_BETWEEN_DRAWINGS = 0.1


def hold_closed_streams() -> None:
    """Else the next file opened would take a closed stream's number, and ``print`` would send messages to the results.

    Messages are then dropped. Standard output is opened for reading, so that results fail and do not vanish.
    """
    for name, number, access in (("stdout", 1, os.O_RDONLY), ("stderr", 2, os.O_WRONLY)):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, access), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w", errors="backslashreplace", closefd=False))


def say(message: object) -> None:
    """One line on standard error."""
    print(terminal_text(message), file=sys.stderr)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def print_line(text: object = "") -> None:
    """One line of results."""
    print(terminal_text(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()) -> None:
    """A table of results, with the columns numbered in ``right`` aligned right. Only a terminal wraps its cells."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(terminal_text(title)), justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(terminal_text(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """For ``Execution.progress``. It shows only on a terminal."""
    if total < LEAST_FOR_PROGRESS or not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # Rich would otherwise send the results to standard error while the bar shows.
    # Its own thread for drawing would make it unsafe to fork workers.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False
    ) as bar:
        task, drawn = bar.add_task(title, total=total), time.monotonic()

        def advance(done: int) -> None:
            nonlocal drawn
            bar.advance(task, done)
            if time.monotonic() > drawn + SECONDS_BETWEEN_DRAWINGS:
                bar.refresh()
                drawn = time.monotonic()

        yield advance


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def library_messages() -> Iterator[None]:
    """Show what the library logs, such as which backend it took."""
    logger, handler = logging.getLogger("gpucontour"), _Messages()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
