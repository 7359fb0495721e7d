"""``--answers``: each scored picture in a CSV file, to look for wrong labels in."""

import csv
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpucontour.cli import options
from gpucontour.data.escaping import spreadsheet_cell
from gpucontour.data.outputs import replacing
from gpucontour.errors import OutputError

if TYPE_CHECKING:
    from gpucontour.data.samples import Dataset
    from gpucontour.evaluation.scoring import Evaluation

AnswersFile = Annotated[
    Path | None,
    Option(metavar="FILE.csv", help="Also write each picture's answer, likeliest labelling mistakes first."),
]


def check_outputs(report: Path | None, answers: Path | None, dataset: "Dataset", *named: Path | None) -> None:
    """Neither file may replace an input, or the other."""
    for output in filter(None, (report, answers)):
        options.check_output(output, dataset, *named)
    if report and answers and os.path.realpath(report) == os.path.realpath(answers):
        raise OutputError(f"cannot write {answers}: --report goes there")


def write_answers(evaluation: "Evaluation", path: Path) -> None:
    """``label_rank`` is empty where the model does not know the label, and all of the answer where there is none."""
    from gpucontour.prediction import answered_by

    predictions, with_network = evaluation.predictions, bool(evaluation.network)
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.write(f"path,label,answer,probability,label_rank,status{',answered_by' * with_network}\n")
        # With this line end, a carriage return in a name is quoted only if all text is.
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        for row in evaluation.by_doubt().tolist():
            sample, answer = evaluation.samples[row], evaluation.answers[row]
            names = (spreadsheet_cell(str(name)) for name in (sample.path, sample.label, answer or ""))
            probability = round(float(predictions.probabilities[row].max()), 6) if answer else ""
            status = predictions.status[row]
            source = [answered_by(status, predictions.asked[row]) or ""] * with_network
            writer.writerow((*names, probability, int(evaluation.ranks[row]) or "", status, *source))
