"""ImageCLEF's scores, from ranks as in ``metrics`` or from a run file."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.classify.sampling import codes
from gpucontour.data.runfile import Run, run_name
from gpucontour.data.samples import Sample
from gpucontour.errors import DataError, SettingsError
from gpucontour.evaluation.intervals import Interval, percentile_interval, resample_counts
from gpucontour.evaluation.metrics import require_pictures

IMAGECLEF_RULES = {2011: "1 if the first answer is right", 2013: "1 / rank of the right answer"}


@dataclass(frozen=True, slots=True)
class ImageClefScore:
    """The score of each `Type`, under the rule of one year."""

    year: int
    by_kind: dict[str, float]

    @property
    def rule(self) -> str:
        return f"ImageCLEF {self.year} rule: {IMAGECLEF_RULES[self.year]}, averaged by plant, then by author"


@dataclass(frozen=True, slots=True)
class RunScore:
    """`ranks` follows the truth's samples. `unanswered` pictures score 0; `unknown` ones are not in the truth."""

    score: ImageClefScore
    ranks: np.ndarray
    unanswered: tuple[str, ...]
    unknown: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Plants:
    """The plants of one `Type`."""

    points: np.ndarray  # (plants,): the mean over each one's pictures
    authors: np.ndarray  # (plants,) codes

    def score(self, times: np.ndarray | int = 1) -> float:
        """The mean of authors' means when each plant is counted `times` times."""
        weights = times * np.ones(len(self.points))
        sums, sizes = np.bincount(self.authors, weights * self.points), np.bincount(self.authors, weights)
        return float((sums[sizes > 0] / sizes[sizes > 0]).mean())


def imageclef_score(samples: Sequence[Sample], ranks: np.ndarray, year: int) -> ImageClefScore:
    """For each `Type`: the mean over authors, of the mean over their plants, of the mean over a plant's pictures.

    Without a `Type`, samples are grouped by background, or else as "all". A picture without a plant is its own.
    """
    by_kind = _plants_by_kind(samples, _points(samples, ranks, year))
    return ImageClefScore(year, {kind: plants.score() for kind, plants in by_kind.items()})


def imageclef_intervals(
    samples: Sequence[Sample], ranks: np.ndarray, year: int, *, resamples: int = 1000, seed: int = 0
) -> dict[str, Interval]:
    """The score of each `Type` with its 95% interval, from resampling that type's plants."""
    intervals = {}
    for kind, plants in _plants_by_kind(samples, _points(samples, ranks, year)).items():
        count = len(plants.points)
        draws = [plants.score(times) for times in resample_counts(count, resamples, seed)]
        intervals[kind] = percentile_interval(plants.score(), draws, count)
    return intervals


def score_run(run: Run, truth: Sequence[Sample], year: int) -> RunScore:
    """Score a run file's answers against the true species."""
    names = [run_name(sample.path) for sample in truth]
    if shared := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"a run file knows pictures by name, and several in the truth are named {shared[0]!r}")
    if run.keys().isdisjoint(names):
        raise DataError(f"the run file names none of the truth's {len(names)} pictures")
    ranks = np.array([run.get(name, {}).get(sample.label or "", 0) for name, sample in zip(names, truth, strict=True)])
    unanswered = tuple(name for name in names if name not in run)
    return RunScore(imageclef_score(truth, ranks, year), ranks, unanswered, tuple(sorted(run.keys() - names)))


def _points(samples: Sequence[Sample], ranks: np.ndarray, year: int) -> np.ndarray:
    require_pictures(len(samples))
    if year not in IMAGECLEF_RULES:
        raise SettingsError(f"ImageCLEF's scoring rules are those of 2011 and 2013, not {year}")
    return (ranks == 1).astype(float) if year == 2011 else (ranks > 0) / np.maximum(ranks, 1)


def _plants_by_kind(samples: Sequence[Sample], points: np.ndarray) -> dict[str, _Plants]:
    """All pictures without an author count as one author's."""
    grouped: dict[str, dict[tuple[str, Hashable], list[float]]] = defaultdict(lambda: defaultdict(list))
    for index, (sample, value) in enumerate(zip(samples, points.tolist(), strict=True)):
        kind = sample.kind or sample.background or "all"
        grouped[kind][sample.author or "", sample.plant or index].append(value)
    return {
        kind: _Plants(np.array([sum(own) / len(own) for own in plants.values()]), codes(author for author, _ in plants))
        for kind, plants in sorted(grouped.items())
    }
