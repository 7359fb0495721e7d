from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gpucontour.classify.calibration import block_votes, calibrate, softmax
from gpucontour.classify.lda import Sums, fit_lda
from gpucontour.classify.sampling import can_be_scored, even_sample, picture_weights, plant_folds


def correlated(counts=(30, 50, 20, 40, 25), features=8):
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(len(counts)), counts)
    noise = rng.normal(size=(len(classes), features)) @ rng.normal(size=(features, features))
    return (rng.normal(size=(len(counts), features))[classes] + noise).astype(np.float32), classes


def sums_of(rows, classes, count=5):
    return Sums.of(np, rows, classes, np.ones(len(rows)), count)


@pytest.mark.parametrize("shrinkage", [0.02, 0.3, 1.0])
def test_discriminants_are_scikit_learns_up_to_one_factor(shrinkage):
    rows, classes = correlated()
    reference = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage).fit(rows.astype(float), classes)
    theirs = reference.decision_function(rows) - np.log(reference.priors_)
    ours = fit_lda(np, sums_of(rows, classes), shrinkage).scores(rows)
    theirs, ours = (scores - scores.mean(axis=1, keepdims=True) for scores in (theirs, ours))
    np.testing.assert_allclose(ours / ours.std(), theirs / theirs.std(), atol=2e-3)


def test_all_versus_all_voting_picks_the_largest_discriminant():
    rows, classes = correlated()
    means = np.array([rows[classes == label].mean(axis=0) for label in range(5)])
    pooled = np.cov((rows - means[classes]).T, bias=True)
    pooled = 0.7 * pooled + 0.3 * pooled.diagonal().mean() * np.eye(8)
    votes = np.zeros((len(rows), 5))
    for first, second in combinations(range(5), 2):
        wins = (rows - (means[first] + means[second]) / 2) @ np.linalg.solve(pooled, means[first] - means[second]) > 0
        votes[np.arange(len(rows)), np.where(wins, first, second)] += 1
    scores = fit_lda(np, sums_of(rows, classes), 0.3).scores(rows)
    np.testing.assert_array_equal(scores.argmax(axis=1), votes.argmax(axis=1))


def test_running_sums_equal_one_pass():
    rows, classes = correlated()
    first, second, third = (sums_of(rows[at], classes[at]) for at in np.array_split(np.arange(len(rows)), 3))
    whole, others = sums_of(rows, classes), Sums.of_the_others(np, [first, second, third])
    for streamed, expected in (
        (first + second + third, whole),
        (Sums(*(own[0] for own in vars(others).values())), second + third),
    ):
        for name, value in vars(expected).items():
            np.testing.assert_allclose(getattr(streamed, name), value, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_folds_solved_at_once_are_those_solved_alone_even_if_one_lacks_a_class(dtype):
    rows, classes = correlated()
    fold = np.where(classes == 2, 0, np.arange(len(rows)) % 3)
    parts = [
        Sums.of(np, rows[fold == at], classes[fold == at], np.ones((fold == at).sum()), 5, dtype) for at in range(3)
    ]
    ldas = fit_lda(np, Sums.of_the_others(np, parts), 0.2)
    for at in range(3):
        present, renumbered = np.unique(classes[fold != at], return_inverse=True)
        alone = fit_lda(np, sums_of(rows[fold != at], renumbered, len(present)), 0.2)
        np.testing.assert_allclose(ldas.single(at, present).scores(rows), alone.scores(rows), atol=1e-3)


def test_a_weight_of_two_counts_as_two_rows():
    rows, classes = correlated()
    times = 1 + np.arange(len(rows)) % 2
    weighted = fit_lda(np, Sums.of(np, rows, classes, times.astype(float), 5), 0.1)
    repeated = fit_lda(np, sums_of(np.repeat(rows, times, axis=0), np.repeat(classes, times)), 0.1)
    np.testing.assert_allclose(weighted.scores(rows), repeated.scores(rows), atol=1e-3)


@pytest.mark.parametrize("features", [2, 8])
def test_scores_are_squared_distances_in_the_discriminant_space(features):
    rows, classes = correlated(features=features)
    lda = fit_lda(np, sums_of(rows, classes), 0.1)
    axes, centres = lda.discriminant_space(np)
    distances = np.square(((rows - lda.centre) @ axes)[:, None] - centres).sum(axis=2)
    assert axes.shape == (features, min(features, 4))
    np.testing.assert_allclose(softmax(-distances / 2), softmax(lda.scores(rows)), atol=1e-4)


@pytest.mark.parametrize("factor", [1, 5, 40])
def test_calibration_undoes_a_known_scaling(factor):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 6))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    sharpness, loss = calibrate(logits / factor, truth, np.ones(len(truth)))
    assert sharpness == approx(factor, rel=0.12)
    assert loss == approx(-np.log(softmax(logits)[np.arange(len(truth)), truth]).mean(), abs=0.01)


def test_a_small_faultless_sample_does_not_claim_certainty():
    def confidence(rows):
        truth = np.arange(rows) % 2
        return softmax(np.array([1, 0]) * calibrate(np.eye(2)[truth], truth, np.ones(rows))[0])[0]

    assert 0.9 < confidence(20) < 0.99 < confidence(2000) < 1


def test_a_block_of_noise_gets_no_vote():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 4
    scores = rng.normal(size=(2, 600, 4))
    scores[1] += 2 * np.eye(4)[truth]
    assert block_votes(scores, truth, np.ones(600)) == approx([0, 1], abs=0.1)


def test_folds_keep_plants_whole_and_spread_each_class():
    plants = np.repeat(np.arange(17), 3)
    classes = plants // 8
    fold = plant_folds(classes, plants, 4, np.random.default_rng(0))
    assert (fold.reshape(-1, 3) == fold[::3, None]).all()
    assert np.bincount(fold[classes == 0]).tolist() == np.bincount(fold[classes == 1]).tolist() == [6] * 4
    np.testing.assert_array_equal(can_be_scored(classes, fold), classes < 2)


def test_a_sample_is_even_over_classes_and_then_plants():
    plants = np.repeat(np.arange(5), [500, 4, 4, 100, 2])
    classes = np.array([0, 0, 0, 1, 2])[plants]
    assert np.bincount(plants[even_sample(classes, plants, 20, np.random.default_rng(0))]).tolist() == [3, 3, 3, 9, 2]
    assert np.bincount(plants, picture_weights(plants))[1:4] == approx([2, 2, 10])
