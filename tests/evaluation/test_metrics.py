from pathlib import Path

import numpy as np
import pytest

from gpucontour.data.samples import Sample
from gpucontour.errors import DataError
from gpucontour.evaluation import confusion, imageclef, intervals, metrics

# Author A has plants of two pictures and of one; author B has one plant in each Type.
TRUTH = [
    Sample(Path(f"test/{number}.jpg"), "oak", plant=plant, author=author, kind=kind)
    for number, (author, plant, kind) in enumerate(
        [("A", "1", "Scan"), ("A", "1", "Scan"), ("A", "2", "Scan"), ("B", "3", "Scan"), ("B", "3", "photograph")]
    )
]
RANKS = np.array([1, 2, 1, 0, 4])


def test_ranks_with_ties_new_species_and_missing_answers():
    probabilities = np.array([[0.2, 0.5, 0.3], [0.4, 0.4, 0.2], [0.4, 0.4, 0.2], [0, 0, 1], [np.nan] * 3, [0] * 3])
    ranks = metrics.true_ranks(probabilities, "abc", ["a", "a", "b", "new", "a", "a"])
    assert ranks.tolist() == [3, 1, 2, 0, 0, 0]
    assert [metrics.top_k_accuracy(ranks, k) for k in (1, 2, 5)] == [1 / 6, 2 / 6, 3 / 6]


def test_calibration():
    result = metrics.calibration(np.array([1, 0.92, 0.3, 0.3]), np.array([True, False, True, False]))
    assert result.error == pytest.approx(0.5 * 0.46 + 0.5 * 0.2)
    assert result.counts.tolist() == [0, 0, 2, 0, 0, 0, 0, 0, 0, 2]
    assert (result.confidence[9], result.accuracy[9]) == pytest.approx((0.96, 0.5))


@pytest.mark.parametrize(("year", "scan", "photograph"), [(2011, 0.375, 0), (2013, 0.4375, 0.25)])
def test_the_imageclef_score_averages_by_plant_then_author(year, scan, photograph):
    score = imageclef.imageclef_score(TRUTH, RANKS, year)
    assert score.by_kind == {"Scan": scan, "photograph": photograph}
    assert str(year) in score.rule
    interval = imageclef.imageclef_intervals(TRUTH, RANKS, year)["Scan"]
    assert interval.low < interval.value == scan < interval.high and interval.units == 3


def test_pictures_without_an_author_count_as_one_authors():
    samples = [Sample(Path("a.jpg"), "oak", author=author) for author in ("A", None, None, None)]
    assert imageclef.imageclef_score(samples, np.array([1, 0, 0, 0]), 2011).by_kind == {"all": 0.5}


def test_scoring_a_run():
    run = {"0.jpg": {"oak": 1}, "1.jpg": {"elm": 1, "oak": 2}, "2.jpg": {"oak": 1}, "4.jpg": {"oak": 4}, "9.jpg": {}}
    result = imageclef.score_run(run, TRUTH, 2013)
    assert result.score.by_kind == {"Scan": 0.4375, "photograph": 0.25}
    assert (result.unanswered, result.unknown) == (("3.jpg",), ("9.jpg",))
    with pytest.raises(DataError, match="names none"):
        imageclef.score_run({"9.jpg": {"oak": 1}}, TRUTH, 2013)


def test_intervals_resample_plants():
    right = np.repeat(np.arange(100) % 2 == 0, 16)
    by_plant = intervals.bootstrap_interval(right, [str(index // 16) for index in range(1600)])
    by_picture = intervals.bootstrap_interval(right, [None] * 1600)
    for interval, units in ((by_plant, 100), (by_picture, 1600)):
        assert (interval.value, interval.units) == (0.5, units)
        assert interval.high - interval.low == pytest.approx(2 * 1.96 * 0.5 / units**0.5, rel=0.12)


def test_confusion_and_the_table_of_species():
    labels, answers = ["a", "a", "a", "b", "c"], ["a", "b", None, "b", "d"]
    result = confusion.confusion(labels, answers)
    assert result.classes == ("a", "b", "c", "d")
    assert result.counts.tolist() == [[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
    assert result.unanswered.tolist() == [1, 0, 0, 0]
    assert confusion.species_table(labels, answers, np.array([1, 2, 0, 1, 6])) == [
        confusion.SpeciesRow("a", 3, 1 / 3, 2 / 3, 1.0, "b"),
        confusion.SpeciesRow("b", 1, 1.0, 1.0, 0.5, None),
        confusion.SpeciesRow("c", 1, 0.0, 0.0, None, "d"),
    ]
