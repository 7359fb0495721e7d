"""``gpucontour demo``."""

import os
import shlex
from itertools import chain, count
from pathlib import Path
from typing import Annotated

from typer import Option

from gpucontour.cli import groups
from gpucontour.cli.console import print_line, say
from gpucontour.cli.evaluate import evaluate
from gpucontour.cli.explain import explain
from gpucontour.cli.predict import predict
from gpucontour.cli.train import train
from gpucontour.errors import OutputError

DEFAULT_FOLDER = "gpucontour-demo"


def demo(
    output: Annotated[
        Path | None, Option(metavar="FOLDER", help=f"A new or empty folder. Default: {DEFAULT_FOLDER}, or the next.")
    ] = None,
    pictures: Annotated[
        int, Option(min=2, max=1000, metavar="N", help="Training pictures of each species; half as many test.")
    ] = 12,
    *,
    cores: groups.Cores,
) -> None:
    """Try it all on synthetic leaves.

    It draws them, then trains, evaluates, predicts and explains, without a network.
    """
    from gpucontour.data.synthetic import SPECIES, write_leaves

    folder = _empty_folder(output)
    training, testing, model = folder / "train", folder / "test", folder / "leaves.model"
    report, figure = folder / "report.html", folder / "explanation.png"
    say(f"Drawing {len(SPECIES)} species of leaves in {folder}.")
    write_leaves(training, pictures, seed=0)
    leaf = write_leaves(testing, pictures // 2, seed=1)[0]
    print_line("These leaves are synthetic: the figures show that the program works, not how well it knows real ones.")

    run, asking = groups.AnyMachines(**vars(cores)), groups.Asking()
    _announce("train", training, "--model", model)
    train([training], model, opinion=groups.NewNetwork(), run=run)
    _announce("evaluate", model, testing, "--report", report)
    evaluate(model, [testing], results=groups.Results(report=report), route=groups.Route(), asking=asking, run=run)
    _announce("predict", model, leaf, "--top", 3)
    predict(model, [leaf], top=3, route=groups.Route(), asking=asking, run=run)
    _announce("explain", model, leaf, "--output", figure)
    explain(model, leaf, figure, subject=groups.Subject(), asking=asking, run=run)
    print_line()
    print_line(f"Open {report} and {figure}.")


def _announce(*words: object) -> None:
    print_line()
    print_line(f"$ gpucontour {shlex.join(map(str, words))}")


def _empty_folder(asked: Path | None) -> Path:
    """Never one that holds anything, not even an earlier demo: its user may have added to it."""
    numbered = (Path(f"{DEFAULT_FOLDER}-{number}") for number in count(2))
    for folder in [asked] if asked else chain([Path(DEFAULT_FOLDER)], numbered):
        is_taken = any(folder.iterdir()) if folder.is_dir() else os.path.lexists(folder)
        if not is_taken:
            folder.mkdir(parents=True, exist_ok=True)
            return folder
    raise OutputError(f"the demo needs a new or empty folder, and {asked} is neither")
