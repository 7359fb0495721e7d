"""How good a set of answers is.

Most functions take `ranks`: for each picture the rank of its true species, from 1, or 0 when that species was not
ranked (it is new to the model, or the picture was unreadable). Such a picture counts as wrong.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.data.runfile import Run, run_name
from gpucontour.data.samples import Sample
from gpucontour.errors import DataError, SettingsError

IMAGECLEF_RULES = {2011: "1 if the first answer is right", 2013: "1 / rank of the right answer"}


@dataclass(frozen=True, slots=True)
class Calibration:
    """Pictures binned by confidence. `edges` is (bins + 1,), the other arrays (bins,), with NaN means in empty bins."""

    error: float
    edges: np.ndarray
    counts: np.ndarray
    confidence: np.ndarray
    accuracy: np.ndarray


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
class Interval:
    """A mean and its percentile interval, from resampling `units` plants (or pictures, where no plant is known)."""

    value: float
    low: float
    high: float
    units: int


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
    _require_pictures(len(ranks))
    return float(within_top(ranks, k).mean())


def calibration(confidence: np.ndarray, correct: np.ndarray, bins: int = 10) -> Calibration:
    """Expected calibration error, over bins of equal width, of the first answers' probabilities (pictures,)."""
    _require_pictures(len(confidence))
    edges = np.arange(bins + 1) / bins
    bin_of = np.searchsorted(edges[1:-1], confidence)
    counts = np.bincount(bin_of, minlength=bins)
    claimed, right = (np.bincount(bin_of, weights=values, minlength=bins) for values in (confidence, correct))
    divisor = np.where(counts > 0, counts, np.nan)
    error = float(np.abs(claimed - right).sum() / len(confidence))
    return Calibration(error, edges, counts, claimed / divisor, right / divisor)


def imageclef_score(samples: Sequence[Sample], ranks: np.ndarray, year: int) -> ImageClefScore:
    """For each `Type`: the mean over authors, of the mean over their plants, of the mean over a plant's pictures.

    Without a `Type`, samples are grouped by background, or else as "all". A picture without a plant is its own.
    """
    points = _points(samples, ranks, year)
    scores = {
        kind: float(_by_author(plant_means, authors, np.ones(len(authors))))
        for kind, (plant_means, authors) in _plants_by_kind(samples, points).items()
    }
    return ImageClefScore(year, scores)


def imageclef_intervals(
    samples: Sequence[Sample], ranks: np.ndarray, year: int, *, resamples: int = 1000, seed: int = 0
) -> dict[str, Interval]:
    """The score of each `Type` with its 95% interval, from resampling that type's plants."""
    intervals = {}
    for kind, (plant_means, authors) in _plants_by_kind(samples, _points(samples, ranks, year)).items():
        draws = [_by_author(plant_means, authors, times) for times in _resamples(len(authors), resamples, seed)]
        intervals[kind] = _interval(_by_author(plant_means, authors, np.ones(len(authors))), draws, len(authors))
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


def bootstrap_interval(
    values: np.ndarray, plants: Sequence[str | None], *, resamples: int = 1000, seed: int = 0
) -> Interval:
    """The mean of `values` (pictures,), such as `within_top(ranks)`, with a 95% interval.

    Pictures of one plant are alike, so whole plants are resampled. A picture without a plant is its own.
    """
    _require_pictures(len(values))
    plant_of = _codes(index if plant is None else plant for index, plant in enumerate(plants))
    sums, sizes = np.bincount(plant_of, weights=values), np.bincount(plant_of)
    draws = [(times * sums).sum() / (times * sizes).sum() for times in _resamples(len(sums), resamples, seed)]
    return _interval(sums.sum() / sizes.sum(), draws, len(sums))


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


def _require_pictures(count: int) -> None:
    if not count:
        raise DataError("there are no answers to score")


def _codes(keys: Iterable[Hashable]) -> np.ndarray:
    """A number from 0 for each distinct key, in order of first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)


def _points(samples: Sequence[Sample], ranks: np.ndarray, year: int) -> np.ndarray:
    _require_pictures(len(samples))
    if year not in IMAGECLEF_RULES:
        raise SettingsError(f"ImageCLEF's scoring rules are those of 2011 and 2013, not {year}")
    return (ranks == 1).astype(float) if year == 2011 else (ranks > 0) / np.maximum(ranks, 1)


def _plants_by_kind(samples: Sequence[Sample], points: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each `Type`, its plants' mean points and their authors' numbers, both (plants,)."""
    grouped: dict[str, dict[tuple[str | None, Hashable], list[float]]] = defaultdict(lambda: defaultdict(list))
    for index, (sample, value) in enumerate(zip(samples, points.tolist(), strict=True)):
        grouped[sample.kind or sample.background or "all"][sample.author, sample.plant or index].append(value)
    return {
        kind: (np.array([sum(own) / len(own) for own in plants.values()]), _codes(author for author, _ in plants))
        for kind, plants in sorted(grouped.items())
    }


def _by_author(plant_means: np.ndarray, authors: np.ndarray, times: np.ndarray) -> float:
    """The mean of authors' means when each plant is counted `times` times."""
    sums, sizes = np.bincount(authors, weights=times * plant_means), np.bincount(authors, weights=times)
    return float((sums[sizes > 0] / sizes[sizes > 0]).mean())


def _resamples(units: int, count: int, seed: int) -> Iterable[np.ndarray]:
    """How many times each unit is drawn, for one resample after another."""
    rng = np.random.default_rng(seed)
    return (np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(count))


def _interval(value: float, draws: list[float], units: int) -> Interval:
    low, high = np.percentile(draws, (2.5, 97.5))
    return Interval(float(value), float(low), float(high), units)
