"""The options that every benchmark takes."""

import os
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from bench.common.results import Results
from gpucontour.errors import GpuContourError

RESULTS = Path(__file__).parents[1] / "results"


def parser_for(name: str, description: str | None) -> ArgumentParser:
    parser = ArgumentParser(f"python -m bench.{name}", None, description, formatter_class=RawDescriptionHelpFormatter)
    root = os.environ.get("GPUCONTOUR_DATA") or None
    parser.add_argument("--data", type=Path, default=root, metavar="ROOT", help="the sets (default: GPUCONTOUR_DATA)")
    parser.add_argument("--output", type=Path, default=RESULTS / f"{name}.json", metavar="FILE.json")
    parser.add_argument("--jobs", type=int, metavar="N", help="cores in all (default: every usable one)")
    return parser


def add_choice(parser: ArgumentParser, flag: str, known: Iterable[str], default: Sequence[str] | None = None) -> None:
    """An option that picks any number of ``known``; all of them unless there is a ``default``."""
    names = list(known)
    parser.add_argument(flag, nargs="*", choices=names, default=names if default is None else list(default))


def add_tuning(parser: ArgumentParser) -> None:
    """For trying settings without looking at the test split."""
    parser.add_argument(
        "--split", choices=("test", "train"), default="test", help="train: score on a held-out half of the training set"
    )
    parser.add_argument(
        "--set", action="append", default=[], type=_assignment, metavar="NAME=VALUE", help="change every preset"
    )


def _assignment(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def run(benchmark: Callable[[Namespace, Results], None], options: Namespace) -> None:
    try:
        benchmark(options, Results(options.output, vars(options)))
    except GpuContourError as error:
        sys.exit(f"Error: {error}")
