"""How good a set of answers is: their ranks, accuracy and calibration.

Most functions take `ranks`: for each picture the rank of its true species, from 1, or 0 when that species was not
ranked (it is new to the model, or the picture was unreadable). Such a picture counts as wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.errors import DataError


@dataclass(frozen=True, slots=True)
class Calibration:
    """Pictures binned by confidence. `edges` is (bins + 1,), the other arrays (bins,), with NaN means in empty bins."""

    error: float
    edges: np.ndarray
    counts: np.ndarray
    confidence: np.ndarray
    accuracy: np.ndarray


def true_ranks(probabilities: np.ndarray, classes: Sequence[str], labels: Sequence[str | None]) -> np.ndarray:
    """Ranks (pictures,) from probabilities (pictures, classes). A row of NaN or of zeros is no answer.

    A tie goes to the earlier class, as in `argmax` and a stable sort.
    """
    column_of: dict[str | None, int] = {name: column for column, name in enumerate(classes)}
    columns = np.array([column_of.get(label, -1) for label in labels], dtype=np.intp)[:, None]
    own = np.take_along_axis(probabilities, columns, axis=1)
    ahead = (probabilities > own) | ((probabilities == own) & (np.arange(len(classes)) < columns))
    ranked = (columns[:, 0] >= 0) & (probabilities.sum(axis=1) > 0)
    return np.where(ranked, ahead.sum(axis=1) + 1, 0)


def within_top(ranks: np.ndarray, k: int = 1) -> np.ndarray:
    """Whether each picture's species is among its first `k` answers."""
    return (ranks >= 1) & (ranks <= k)


def top_k_accuracy(ranks: np.ndarray, k: int = 1) -> float:
    """The share of pictures, 0 to 1, whose species is among the first `k` answers."""
    require_pictures(len(ranks))
    return float(within_top(ranks, k).mean())


def calibration(confidence: np.ndarray, correct: np.ndarray, bins: int = 10) -> Calibration:
    """Expected calibration error, over bins of equal width, of the first answers' probabilities (pictures,)."""
    require_pictures(len(confidence))
    edges = np.arange(bins + 1) / bins
    bin_of = np.searchsorted(edges[1:-1], confidence)
    counts = np.bincount(bin_of, minlength=bins)
    claimed, right = (np.bincount(bin_of, weights=values, minlength=bins) for values in (confidence, correct))
    divisor = np.where(counts > 0, counts, np.nan)
    error = float(np.abs(claimed - right).sum() / len(confidence))
    return Calibration(error, edges, counts, claimed / divisor, right / divisor)


def require_pictures(count: int) -> None:
    if not count:
        raise DataError("there are no answers to score")
