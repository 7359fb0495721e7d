"""The confusion matrix, ordered and cut so that it stays readable and small however many species there are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from gpucontour.evaluation.confusion import confusion

MOST_SPECIES, MOST_CELLS = 300, 5000


@dataclass(frozen=True)
class Cell:
    row: int
    column: int
    count: int
    share: float  # of the pictures of the row's species


@dataclass(frozen=True)
class Matrix:
    """Rows are true species and columns answers. Empty cells are not listed."""

    species: list[str]
    cells: list[Cell]
    species_left_out: int
    cells_left_out: int


def arrange(labels: Sequence[str], answers: Sequence[str | None]) -> Matrix:
    """Keep the species with the most mistakes and the fullest cells, and set species that are confused side by side."""
    pairs = list(zip(labels, answers, strict=True))
    involved = Counter(dict.fromkeys(sorted({*labels, *filter(None, answers)}), 0))
    involved.update(name for label, answer in pairs if answer and answer != label for name in (label, answer))
    kept = {name for name, _ in involved.most_common(MOST_SPECIES)}
    inside = [(label, answer if answer in kept else None) for label, answer in pairs if label in kept]
    counted = confusion([label for label, _ in inside], [answer for _, answer in inside])
    shares = counted.counts / np.maximum(counted.counts.sum(axis=1) + counted.unanswered, 1)[:, None]

    order = np.arange(len(shares))
    if len(shares) > 2 and np.triu(shares + shares.T, 1).any():
        order = leaves_list(linkage(squareform(2 - shares - shares.T, checks=False), "average"))[::-1]
    counts, shares = counted.counts[np.ix_(order, order)], shares[np.ix_(order, order)]
    cells = [Cell(int(i), int(j), int(counts[i, j]), float(shares[i, j])) for i, j in np.argwhere(counts)]
    cells.sort(key=lambda cell: (cell.row != cell.column, -cell.count))
    species = [counted.classes[at] for at in order]
    return Matrix(species, cells[:MOST_CELLS], len(involved) - len(species), len(cells[MOST_CELLS:]))
