"""How a command ends: its exit code, and one line for whatever went wrong."""

import os
import sys
from collections.abc import Iterable
from typing import Any

import typer
from typer.core import TyperGroup

from gpucontour.cli.console import library_messages, say
from gpucontour.errors import GpuContourError, SettingsError

FAILED, WRONG_USAGE, SOME_UNREADABLE = 1, 2, 3


class ReportingGroup(TyperGroup):
    """Runs every command. Typer itself ends quietly on Ctrl-C and on a closed pipe."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with library_messages():
                try:
                    return super().invoke(ctx)
                finally:
                    _flush_results()
        except BrokenPipeError:
            raise
        except (GpuContourError, OSError) as error:
            say(f"Error: {error}")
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
