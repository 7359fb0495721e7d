"""How a command ends: its exit code, and one line for whatever went wrong."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from gpucontour.cli.console import library_messages, say
from gpucontour.errors import GpuContourError, SettingsError

FAILED, WRONG_USAGE, SOME_UNREADABLE = 1, 2, 3


class ReportingGroup(TyperGroup):
    """Runs every command. Typer itself ends quietly on Ctrl-C and on a closed pipe."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _reported():  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _reported(), library_messages():
            return super().invoke(ctx)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        try:
            yield
        finally:
            _flush_results()
    except BrokenPipeError:
        raise
    except (GpuContourError, OSError) as error:
        is_closed = isinstance(error, OSError) and error.errno == errno.EBADF
        say(f"Error: {'cannot print the results: standard output is closed' if is_closed else error}")
        raise typer.Exit(WRONG_USAGE if isinstance(error, SettingsError) else FAILED) from None
    except MemoryError:
        say("Error: out of memory; try fewer --jobs, a lower --max-pixels or the fast preset")
        raise typer.Exit(FAILED) from None


def _flush_results() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again on its way out, and complain aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def report_unreadable(reasons: Iterable[str | None]) -> int:
    """Name each unreadable file on standard error, and count them. ``None`` stands for a readable one."""
    named = [reason for reason in reasons if reason]
    for reason in named:
        say(f"Unreadable: {reason}")
    return len(named)


def exit_if_unreadable(count: int) -> None:
    """The last step of a command that has done its work."""
    if count:
        say(f"{count} file(s) were unreadable.")
        raise typer.Exit(SOME_UNREADABLE)
