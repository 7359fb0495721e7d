"""95% intervals, from resampling whole plants."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.classify.sampling import codes
from gpucontour.evaluation.metrics import require_pictures


@dataclass(frozen=True, slots=True)
class Interval:
    """A mean and its percentile interval, from resampling `units` plants (or pictures, where no plant is known)."""

    value: float
    low: float
    high: float
    units: int


def bootstrap_interval(
    values: np.ndarray, plants: Sequence[str | None], *, resamples: int = 1000, seed: int = 0
) -> Interval:
    """The mean of `values` (pictures,), such as `within_top(ranks)`, with a 95% interval.

    Pictures of one plant are alike, so whole plants are resampled. A picture without a plant is its own.
    """
    require_pictures(len(values))
    plant_of = codes(plants)
    sums, sizes = np.bincount(plant_of, weights=values), np.bincount(plant_of)
    draws = [(times * sums).sum() / (times * sizes).sum() for times in resample_counts(len(sums), resamples, seed)]
    return percentile_interval(sums.sum() / sizes.sum(), draws, len(sums))


def resample_counts(units: int, count: int, seed: int) -> Iterable[np.ndarray]:
    """How many times each unit is drawn, for one resample after another."""
    rng = np.random.default_rng(seed)
    return (np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(count))


def percentile_interval(value: float, draws: list[float], units: int) -> Interval:
    low, high = np.percentile(draws, (2.5, 97.5))
    return Interval(float(value), float(low), float(high), units)
