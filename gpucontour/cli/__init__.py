"""The command line: parse, call the library, print.

Its modules import NumPy and the library only inside a command: ``--help`` stays quick, and ``--jobs`` can limit the
threads of BLAS before they start.
"""

import atexit
import gc
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from gpucontour import __version__
from gpucontour.batches.threads import safe_to_fork
from gpucontour.cli.console import hold_closed_streams
from gpucontour.cli.failures import ReportingGroup
from gpucontour.cli.groups import spread

OBJECTS_BETWEEN_SEARCHES = 200_000

# In the order of --help. Each is the function of that name in the module of that name.
COMMANDS = (
    "demo",
    "train",
    "predict",
    "evaluate",
    "crossval",
    "score",
    "extract",
    "show",
    "explain",
    "similar",
    "inspect",
    "settings",
    "doctor",
)

# Rich's help would take longer to import than all the rest.
app = typer.Typer(
    cls=ReportingGroup,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _name in COMMANDS:
    app.command(_name)(spread(getattr(import_module(f"{__name__}.{_name}"), _name)))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gpucontour {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn plant species from labelled pictures by their contours.

    Exit codes: 0 done, 1 failed, 2 wrong usage, 3 done but some files were unreadable.
    """


def _skip_the_last_collection() -> None:
    """It would be a fifth of a short run. Triton, which torch loads, needs it, or prints its objects as leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    """The ``gpucontour`` program."""
    hold_closed_streams()
    # Leaving by an exception removes a half-written file.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    atexit.register(_skip_the_last_collection)
    # Searches for garbage while Numba loads would be a fifth of a short run. Arrays are freed without them.
    gc.set_threshold(OBJECTS_BETWEEN_SEARCHES)
    if sys.platform == "linux":
        safe_to_fork.set()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="gpucontour")
