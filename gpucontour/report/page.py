"""The evaluation report: one HTML file that needs no other, runs no script, and stays small for any test set."""

import base64
import io
from collections import Counter, defaultdict
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gpucontour.data.escaping import terminal_text
from gpucontour.data.outputs import check_destination, replacing
from gpucontour.evaluation.confusion import species_table
from gpucontour.evaluation.scoring import Evaluation
from gpucontour.model import Model
from gpucontour.model_file import as_model
from gpucontour.report import palette, wording
from gpucontour.report.leaves import BLADE_BOX, leaf_table
from gpucontour.report.maps import discriminant_maps
from gpucontour.report.matrix import arrange
from gpucontour.report.thumbnails import thumbnail

MOST_MISTAKES, MOST_CONFUSIONS, MOST_SPECIES_ROWS, MOST_UNANSWERED = 24, 12, 2000, 20
THUMBNAIL_SIDE = 280


@dataclass(frozen=True)
class _Mistake:
    name: str
    picture: str | None  # a data address
    label: str
    answer: str
    probability: float
    rank: int  # of the true species; 0 if the model does not know it
    status: str


def write_report(model: Model | str | PathLike | None, evaluation: Evaluation, path: str | PathLike) -> None:
    """Write an evaluation as one HTML page, with its accuracies, confusions and worst mistakes.

    Parameters
    ----------
    model : Model, path or None
        Without one, as after cross-validation, there is no map of the discriminant space and no table of leaves.
    evaluation : Evaluation
        From ``evaluate``. The pictures of its mistakes are read again, for thumbnails.
    path : path
        The file to write.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import load_model, write_report
    >>> from gpucontour.data.sources import read_dataset
    >>> from gpucontour.evaluation import evaluate
    >>> from gpucontour.prediction import predict
    >>> model, samples = load_model("leaves.model"), read_dataset("leaves/test").samples
    >>> evaluation = evaluate(model, samples, predict(model, [sample.path for sample in samples]))
    >>> write_report(model, evaluation, "report.html")
    >>> "five-pointed" in Path("report.html").read_text("utf-8")
    True
    """
    model_files = [Path(model)] if isinstance(model, str | PathLike) else []
    check_destination(Path(path), [*model_files, *(sample.path for sample in evaluation.samples)])
    model = None if model is None else as_model(model)
    labels, answers = [str(sample.label) for sample in evaluation.samples], evaluation.answers
    species = sorted(species_table(labels, answers, evaluation.ranks), key=lambda row: (row.top1, row.top5))
    confused = Counter(
        (label, answer) for label, answer in zip(labels, answers, strict=True) if answer not in (None, label)
    )
    unanswered = [row for row, answer in enumerate(answers) if answer is None]
    environment = Environment(
        loader=PackageLoader("gpucontour.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # File names may hold control characters, and bytes that are not text.
        finalize=lambda value: value if isinstance(value, Markup) else terminal_text(value),
    )
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,}".format, "probability": wording.percent}
    page = environment.get_template("page.html").render(
        evaluation=evaluation,
        model=model,
        palette=palette,
        species=species[:MOST_SPECIES_ROWS],
        species_count=len(species),
        confusions=confused.most_common(MOST_CONFUSIONS),
        matrix=arrange(labels, answers),
        maps=discriminant_maps(model.tree, evaluation) if model else [],
        leaves=leaf_table(model.classes, model.characters) if model and model.characters else None,
        blade_box=BLADE_BOX,
        mistakes=_worst_mistakes(evaluation),
        mistake_count=confused.total(),
        unanswered=[
            (_short(evaluation.samples[row].path), evaluation.predictions.status[row])
            for row in unanswered[:MOST_UNANSWERED]
        ],
        unanswered_count=len(unanswered),
    )
    with replacing(Path(path)) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _short(path: Path) -> str:
    """A report is passed on, so it shows no more of a path than the file and its folder."""
    return f"{path.parent.name}/{path.name}".lstrip("/")


def _worst_mistakes(evaluation: Evaluation) -> list[_Mistake]:
    """The surest wrong answers. Each confusion gets its turn, or one plant's pictures could fill the page."""
    probabilities, samples, answers = evaluation.predictions.probabilities, evaluation.samples, evaluation.answers
    confidence = probabilities.max(axis=1)
    wrong = [row for row in evaluation.by_doubt().tolist() if evaluation.ranks[row] != 1 and answers[row]]
    seen: dict[tuple[str | None, str | None], int] = defaultdict(int)
    turns = {}
    for row in wrong:
        seen[samples[row].label, answers[row]] += 1
        turns[row] = seen[samples[row].label, answers[row]]
    shown = set(sorted(wrong, key=turns.__getitem__)[:MOST_MISTAKES])
    return [
        _Mistake(
            name=_short(samples[row].path),
            picture=_embedded(samples[row].path),
            label=str(samples[row].label),
            answer=str(answers[row]),
            probability=float(confidence[row]),
            rank=int(evaluation.ranks[row]),
            status=evaluation.predictions.status[row],
        )
        for row in wrong
        if row in shown
    ]


def _embedded(path: Path) -> str | None:
    if (image := thumbnail(path, THUMBNAIL_SIDE)) is None:
        return None
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
