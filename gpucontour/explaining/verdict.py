"""A model's answer for one picture, beside the descriptors that led to it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucontour.batches.records import Execution
from gpucontour.classify.routes import Routes, known_routes
from gpucontour.classify.tree import Node
from gpucontour.data.pictures import PictureSource
from gpucontour.data.samples import Sample
from gpucontour.explaining.examination import Examination, examine
from gpucontour.model import Model
from gpucontour.prediction import naming_job


@dataclass(frozen=True)
class Verdict:
    """A model's answer for one picture, at the species node on the likeliest route."""

    probabilities: dict[str, float]  # likeliest first
    unfamiliar: bool
    node: Node
    node_index: int
    coordinates: np.ndarray  # in the node's discriminant space
    projected: np.ndarray  # (1, width): the row that ``Model.classifier`` decided on
    asked: bool  # the model's network had its say


def judge(
    model: Model,
    source: PictureSource,
    execution: Execution,
    leaf: int | None,
    background: str | None,
    organ: str | None,
) -> tuple[Examination, Verdict]:
    """By the job of ``predict``. The route comes from the pixels, unless a background or organ is given."""
    tree, job = model.tree, naming_job(model)
    examination = examine(source, model.settings, model.encoder.parameters, execution, leaf, background, job)
    projected = job.rows(examination.survey, [examination.specimen], [examination.described])["projected"]
    told = Routes(background, organ).given(tree, [Sample(Path(examination.view.name))])
    decisions = model.classifier.decide(projected, known_routes(tree, 1, **told))
    chances, index = decisions.probabilities[0], int(decisions.node[0])
    return examination, Verdict(
        probabilities={tree.classes[at]: float(chances[at]) for at in np.argsort(-chances, kind="stable")},
        unfamiliar=bool(decisions.unfamiliar[0]),
        node=tree.nodes[index],
        node_index=index,
        coordinates=tree.coordinates(projected, index)[0],
        projected=projected,
        asked=bool(model.opinion and model.opinion.panel.asked(projected)[0]),
    )
