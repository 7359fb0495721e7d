"""From held-out scores to probabilities that mean what they say, and to a weight for each block."""

import numpy as np

# A wrong label in the training data costs no more than this probability does.
LEAST_PROBABILITY = 1e-4
# Factors on the scores; `Lda`'s scale keeps the best within this range.
SHARPNESSES = np.geomspace(0.25, 2000, 64)
# How many plants' worth of evidence it takes to move the blocks' weights apart.
EVENNESS = 1.0


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    odds = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -60))
    return odds / odds.sum(axis=-1, keepdims=True)


def _margins(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(..., classes, rows) scores less the right class's, which is moved to the front."""
    turned = (truth + np.arange(scores.shape[-1])[:, None]) % scores.shape[-1]
    margins = np.ascontiguousarray(scores[..., np.arange(len(truth)), turned])
    return margins - margins[..., :1, :]


def calibrate(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The factor on held-out ``scores`` (rows, classes) that gives the least log loss, and that loss.

    One more picture is taken to have gone to its strongest rival, so that a faultless sample does not claim certainty.
    """
    chosen = _margins(scores, truth)
    chosen -= chosen.max(axis=0)
    rival = chosen[1:].max(axis=0)

    def loss(sharpness: float) -> float:
        total = np.exp(np.maximum(chosen * np.float32(sharpness), -60)).sum(axis=0)
        right = np.exp(np.maximum(chosen[0] * sharpness, -60)) / total
        doubt = np.log(total).mean() - sharpness * rival.mean()
        return float(0.5 * doubt - weights @ np.log(right + LEAST_PROBABILITY)) / weights.sum()

    coarse = 4 * int(np.argmin([loss(sharpness) for sharpness in SHARPNESSES[::4]]))
    least, sharpness = min((loss(near), float(near)) for near in SHARPNESSES[max(coarse - 3, 0) : coarse + 4])
    return sharpness, least


def block_votes(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mix of each block's held-out ``scores`` (blocks, rows, classes) with the least log loss; the largest is 1."""
    from scipy.optimize import minimize

    scores = scores - scores.max(axis=2, keepdims=True)
    scores /= scores.std(axis=(1, 2), keepdims=True) + 1e-6
    margins = _margins(scores.astype(np.float64), truth)

    def loss(votes: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax(np.tensordot(votes, margins, 1).T)
        right, uneven = chances[:, 0], votes - votes.mean()
        pull = chances * (weights * right / (right + LEAST_PROBABILITY))[:, None]
        value = EVENNESS * (uneven @ uneven + 0.01 * votes @ votes) - weights @ np.log(right + LEAST_PROBABILITY)
        return value, EVENNESS * (2 * uneven + 0.02 * votes) + np.tensordot(margins, pull.T, 2)

    start = np.ones(len(scores))
    votes = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(1e-3, None)] * len(start), tol=1e-12).x
    return votes / votes.max()
