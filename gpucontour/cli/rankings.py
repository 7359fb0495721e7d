"""What ``predict`` lists: the likeliest species of each leaf, picture or plant."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gpucontour.cli.console import say_notes

if TYPE_CHECKING:
    import numpy as np

    from gpucontour.data.samples import Sample
    from gpucontour.prediction import LeafPredictions, Predictions


class LeafPlace(NamedTuple):
    """A leaf's number and box, as in the ``outlines`` table."""

    leaf: int
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, slots=True)
class Ranking:
    """The answer for one leaf, picture or plant: (species, probability), best first, or none."""

    name: str
    species: Sequence[tuple[str, float]]
    status: str
    error: str | None = None
    leaf: LeafPlace | None = None
    asked: bool = False  # a network had its say

    @property
    def answered_by(self) -> str | None:
        from gpucontour.prediction import answered_by

        return answered_by(self.status, self.asked)


def of_pictures(
    parts: Iterable["Predictions"], samples: Sequence["Sample"], classes: Sequence[str], top: int
) -> Iterator[Ranking]:
    rows = (
        zip(_best(part.probabilities, classes, top), part.status, part.error, part.asked, strict=True) for part in parts
    )
    for sample, (species, status, error, asked) in zip(samples, chain.from_iterable(rows), strict=True):
        yield Ranking(str(sample.path), species, status, error, asked=asked)


def of_leaves(
    parts: Iterable["LeafPredictions"], paths: Sequence[Path], classes: Sequence[str], top: int
) -> Iterator[Ranking]:
    from gpucontour.data.survey import name_some
    from gpucontour.specimens.findings import CAUSES

    whole: dict[int, list[str]] = {}
    for part in parts:
        best = _best(part.probabilities, classes, top)
        for row, (picture, leaf) in enumerate(zip(part.picture.tolist(), part.leaf.tolist(), strict=True)):
            name, place = str(paths[picture]), LeafPlace(leaf, *part.box[row].tolist()) if leaf >= 0 else None
            yield Ranking(name, best[row], part.status[row], part.error[row], place, part.asked[row])
            if part.cause[row]:
                whole.setdefault(part.cause[row], []).append(name)
    say_notes(
        f"{len(whole[cause])} picture(s) have no leaves, so each got one answer ({name_some(whole[cause])}): {remedy}"
        for cause, remedy in CAUSES.items()
        if cause in whole
    )


def of_plants(
    parts: Iterable["Predictions"], samples: Sequence["Sample"], classes: Sequence[str], top: int, each_picture: bool
) -> Iterator[Ranking]:
    """A picture of no known plant stands for itself. With ``each_picture``, every picture gets its plant's answer."""
    from gpucontour.prediction import by_plant

    plants = [sample.plant or sample.path for sample in samples]
    answers = by_plant(parts, plants)
    names = [sample.path for sample in samples] if each_picture else answers
    for name, plant in zip(names, plants if each_picture else answers, strict=True):
        probabilities, status, asked = answers[plant]
        yield Ranking(str(name), _best(probabilities[None], classes, top)[0], status, asked=asked)


def _best(probabilities: "np.ndarray", classes: Sequence[str], top: int) -> list[list[tuple[str, float]]]:
    """For each row, its likeliest species. Of equal ones the first comes first."""
    import numpy as np

    order = probabilities.argmax(axis=1)[:, None] if top == 1 else (-probabilities).argsort(kind="stable")[:, :top]
    rows = zip(order.tolist(), np.take_along_axis(probabilities, order, axis=1).tolist(), strict=True)
    return [
        [*zip(map(classes.__getitem__, best), chances, strict=True)] if chances[0] else [] for best, chances in rows
    ]
