"""Which species are taken for which. Ranks are as in ``metrics``."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.evaluation.metrics import top_k_accuracy


@dataclass(frozen=True, slots=True)
class Confusion:
    """`counts[i, j]` pictures of `classes[i]` were called `classes[j]`; `unanswered[i]` got no answer."""

    classes: tuple[str, ...]
    counts: np.ndarray
    unanswered: np.ndarray


@dataclass(frozen=True, slots=True)
class SpeciesRow:
    """`precision` is None for a species that was never the answer; `mistaken_for` is its commonest wrong answer."""

    label: str
    pictures: int
    top1: float
    top5: float
    precision: float | None
    mistaken_for: str | None


def confusion(labels: Sequence[str], answers: Sequence[str | None]) -> Confusion:
    """Counts over every species that is a true label or a first answer, in sorted order."""
    classes = tuple(sorted({*labels, *filter(None, answers)}))
    index = {name: position for position, name in enumerate(classes)}
    counts = np.zeros((len(classes), len(classes) + 1), dtype=np.int64)
    for (label, answer), count in Counter(zip(labels, answers, strict=True)).items():
        counts[index[label], index[answer] if answer else -1] += count
    return Confusion(classes, counts[:, :-1], counts[:, -1])


def species_table(labels: Sequence[str], answers: Sequence[str | None], ranks: np.ndarray) -> list[SpeciesRow]:
    """One row for each true species, in sorted order, from the first answers and the ranks."""
    members = defaultdict(list)
    for position, label in enumerate(labels):
        members[label].append(position)
    times_answered = Counter(answers)
    rows = []
    for label, positions in sorted(members.items()):
        given = Counter(answer for position in positions if (answer := answers[position]))
        right = given.pop(label, 0)
        precision = right / times_answered[label] if times_answered[label] else None
        mistaken_for = min(given, key=lambda name: (-given[name], name), default=None)
        top1, top5 = (top_k_accuracy(ranks[positions], k) for k in (1, 5))
        rows.append(SpeciesRow(label, len(positions), top1, top5, precision, mistaken_for))
    return rows
