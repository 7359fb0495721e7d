"""``gpucontour score``."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpucontour.cli import options
from gpucontour.cli.accuracies import plant_count, print_intervals
from gpucontour.cli.console import print_line, say_notes


def score(
    run: Annotated[Path, Argument(metavar="RUN", help="Lines of: picture species rank score.")],
    truth: Annotated[Path, Argument(metavar="TRUTH", help="A folder of ImageCLEF XML files, or any labelled data.")],
    year: Annotated[
        int | None, Option(metavar="2011|2013", help="Whose rule to use. Default: that of the XML, or else 2013.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score an ImageCLEF run file."""
    from gpucontour.data.runfile import read_run
    from gpucontour.data.sources import read_truth
    from gpucontour.data.survey import name_some
    from gpucontour.evaluation.imageclef import imageclef_intervals, score_run
    from gpucontour.evaluation.metrics import top_k_accuracy

    answers, dataset = read_run(run), read_truth(truth)
    year = (dataset.year or 2013) if year is None else year
    result = score_run(answers, dataset.samples, year)
    gaps = {"have no answer and score 0": result.unanswered, "are not in the truth": result.unknown}
    say_notes(dataset.notes)
    say_notes(f"{len(names)} picture(s) {what}: {name_some(names)}" for what, names in gaps.items() if names)
    if unnamed := set(dataset.classes).difference(*answers.values()):
        say_notes([f"the run file never names {name_some(unnamed)}; species match by their exact spelling"])
    intervals, top1 = imageclef_intervals(dataset.samples, result.ranks, year), top_k_accuracy(result.ranks)
    with_plant = sum(sample.plant is not None for sample in dataset.samples)
    if as_json:
        scores = {kind: asdict(interval) for kind, interval in intervals.items()}
        counts = {"pictures": len(result.ranks), "unanswered": len(result.unanswered), "unknown": len(result.unknown)}
        counts["with_plant"] = with_plant
        print(json.dumps({"year": year, "rule": result.score.rule, "scores": scores, "top1": top1} | counts, indent=2))
    else:
        print_line(result.score.rule)
        print_intervals(intervals, ".3f")
        print_line(f"Top-1: {top1:.1%} of {len(result.ranks)} pictures{plant_count(with_plant, len(result.ranks))}")
