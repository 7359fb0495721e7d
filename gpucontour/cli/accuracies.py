"""Accuracies, as the commands print them."""

import json
from typing import TYPE_CHECKING

from gpucontour.cli.answers import write_answers
from gpucontour.cli.console import print_line, print_table, say, say_notes
from gpucontour.cli.groups import Results

if TYPE_CHECKING:
    from gpucontour.classify.tree import Tree
    from gpucontour.evaluation.intervals import Interval
    from gpucontour.evaluation.scoring import Evaluation
    from gpucontour.model import Model


def split_name(by_plant: bool) -> str:
    return "by plant" if by_plant else "by picture (optimistic)"


def plant_count(with_plant: int | None, pictures: int) -> str:
    """To follow a figure's ``split_name``, unless no plant is named."""
    return f"; {with_plant} of {pictures} pictures have a plant" if with_plant else ""


def print_nodes(tree: "Tree") -> None:
    """Each node's accuracy in the cross-validation that chose its settings."""
    from gpucontour.evaluation.scoring import node_name

    rows = []
    for node in tree.nodes:
        chosen = node.choices
        accuracy = "too few pictures or plants"
        if chosen.accuracy is not None:
            accuracy = f"{chosen.accuracy:.1%} of {chosen.held_out}, {split_name(chosen.by_plant)}"
            accuracy += plant_count(chosen.with_plant, chosen.held_out)
            if chosen.by_plant and chosen.with_plant is None:
                accuracy += " where one was named; train again to count them"
        rows.append((node_name(node.route, node.level), len(node.labels), chosen.pictures, accuracy))
    print_table(("Level", "Labels", "Samples", "Cross-validated accuracy"), rows, right=(1, 2))


def print_intervals(intervals: dict[str, "Interval"], style: str) -> None:
    rows = [
        (name, f"{one.value:{style}}", f"{one.low:{style}} to {one.high:{style}}") for name, one in intervals.items()
    ]
    print_table(("Measure", "Value", "95% interval"), rows, right=(1,))


def _print_evaluation(evaluation: "Evaluation", as_json: bool) -> None:
    say_notes(evaluation.notes)
    summary = evaluation.summary()
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    method = f"intervals resample {summary['by']}s"
    if evaluation.folds:
        method = f"{evaluation.folds} folds {split_name(evaluation.by_plant)}"
    method += plant_count(evaluation.with_plant, len(evaluation.samples))
    print_line(f"{summary['pictures']} pictures of {summary['species']} species; {method}")
    accuracies = {"Top-1": evaluation.top1, "Top-5": evaluation.top5, "Sheet top-1": evaluation.sheet_top1}
    print_intervals({name: interval for name, interval in accuracies.items() if interval}, ".1%")
    if evaluation.imageclef:
        print_line()
        print_line(evaluation.imageclef.rule)
        print_intervals(evaluation.imageclef_intervals, ".3f")
    if len(evaluation.levels) > 1:
        print_line()
        rows = [(level.name, level.pictures, f"{level.accuracy:.1%}") for level in evaluation.levels]
        print_table(("Level, given the true route to it", "Pictures", "Accuracy"), rows, right=(1, 2))
    print_line()
    if evaluation.calibration:
        print_line(f"Expected calibration error: {evaluation.calibration.error:.3f}")
    print_line("Status: " + ", ".join(f"{count} {status}" for status, count in evaluation.statuses.items() if count))
    if evaluation.network:
        print_line(f"The network {evaluation.network} was asked on {evaluation.asked:.1%} of the pictures.")
    if evaluation.unscored:
        print_line(f"Not scored: {', '.join(evaluation.unscored)}")


def present(model: "Model | None", evaluation: "Evaluation", results: Results) -> None:
    """Print the figures first, so that a file that cannot be written does not lose them."""
    _print_evaluation(evaluation, results.as_json)
    if answers := results.answers:
        write_answers(evaluation, answers)
        say(f"Wrote {answers}.")
    if report := results.report:
        from gpucontour.report.page import write_report

        write_report(model, evaluation, report)
        say(f"Wrote {report}.")
