import numpy as np
from pytest import approx

from gpucontour.classify.calibration import softmax
from gpucontour.classify.panel import HIGHEST_THRESHOLD, Blend, fit_blend
from gpucontour.classify.selection import HeldOut

TRUTH = np.arange(3000) % 6


def evidence(strength, seed):
    """Exactly calibrated scores, from a signal of that strength in unit noise."""
    seen = strength * np.eye(6)[TRUTH] + np.random.default_rng(seed).normal(size=(len(TRUTH), 6))
    return HeldOut((strength * seen).astype(np.float32), TRUTH, np.ones(len(TRUTH)))


def test_independent_opinions_add_up_and_a_repeated_one_counts_once():
    independent, repeated = fit_blend(evidence(2, 0), evidence(2, 1)), fit_blend(evidence(2, 0), evidence(2, 0))
    assert (independent.contours, independent.network) == approx((1, 1), abs=0.15)
    assert repeated.contours + repeated.network == approx(1, abs=0.15)


def test_a_network_that_guesses_gets_little_weight_and_is_seldom_asked():
    guesses = HeldOut(np.random.default_rng(2).normal(0, 3, (len(TRUTH), 6)).astype(np.float32), TRUTH, np.ones(3000))
    useless, sharp = fit_blend(evidence(2.5, 0), guesses), fit_blend(evidence(2.5, 0), evidence(5, 1))
    assert useless.share < 0.1 and useless.asked < 0.1
    assert sharp.threshold > 0.9 and sharp.asked > 0.4
    alone = (softmax(evidence(2.5, 0).scores).argmax(axis=1) == TRUTH).mean()
    assert useless.accuracy == approx(alone, abs=0.01) and sharp.accuracy > 0.99 > alone + 0.1


def test_two_faultless_opinions_both_keep_their_say():
    steady, varied = evidence(12, 0), evidence(12, 1)
    varied.scores[np.arange(3000), TRUTH] *= np.random.default_rng(2).uniform(0.6, 4, 3000)
    assert fit_blend(steady, varied).share == approx(0.5, abs=0.2)


def test_without_held_out_pictures_both_count_alike_and_the_network_is_asked_readily():
    assert fit_blend(None, None) == Blend(0.5, 0.5, HIGHEST_THRESHOLD)
