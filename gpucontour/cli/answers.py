"""``--answers``: each scored picture in a CSV file, to look for wrong labels in."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING

from gpucontour.data.escaping import spreadsheet_cell
from gpucontour.data.outputs import replacing

if TYPE_CHECKING:
    from gpucontour.evaluation.scoring import Evaluation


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
