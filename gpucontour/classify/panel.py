"""Two trees of one shape, on contours and on a network's features: when the second is asked, and what each counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpucontour.classify.calibration import LEAST_PROBABILITY, calibrate, softmax
from gpucontour.classify.selection import HeldOut
from gpucontour.classify.tree import Decisions, Tree

# The network's shares of the vote that are tried, and how many plants' worth of evidence holds that near a half.
SHARES, EVENNESS = np.linspace(0.05, 0.95, 19), 4.0
# Calibrated scores are divided by this, to lie well within the factors that ``calibrate`` tries.
BLUNTING = 16.0
# The network is asked where that is expected to put right at least this share of the answers.
LEAST_GAIN = 0.05
# Under the first probability the contours' answer is likelier wrong than right; over the second, little is to be won.
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.5, 0.99


@dataclass(frozen=True)
class Blend:
    """What cross-validation chose for a node. The defaults hold where nothing can be held out."""

    contours: float = 0.5  # the factor on the contours' log probabilities, with the calibration in it
    network: float = 0.5
    threshold: float = HIGHEST_THRESHOLD  # the network is asked if the contours' answer is less likely
    accuracy: float | None = None  # on held-out pictures, when it is asked in that way
    asked: float | None = None  # the share of those pictures

    @property
    def share(self) -> float:
        """The network's share of the vote."""
        return self.network / (self.contours + self.network)


def fit_blend(contours: HeldOut | None, network: HeldOut | None) -> Blend:
    """From both classifiers' scores for the same held-out pictures."""
    if contours is None or network is None:
        return Blend()
    truth, weights = contours.truth, contours.weights
    trials = []
    for share in SHARES.tolist():
        mixed = (1 - share) * contours.scores + share * network.scores
        sharpness = calibrate(mixed / BLUNTING, truth, weights)[0] / BLUNTING
        # Not the loss of ``calibrate``: where both are faultless, its made-up error alone would pick the share.
        loss = -weights @ np.log(softmax(sharpness * mixed)[np.arange(len(truth)), truth] + LEAST_PROBABILITY)
        trials.append((loss + EVENNESS * (share - 0.5) ** 2, share, sharpness))
    _, share, sharpness = min(trials)
    of_contours, of_network = (1 - share) * sharpness, share * sharpness
    alone, together = softmax(contours.scores), softmax(of_contours * contours.scores + of_network * network.scores)

    # Contours that give p are wrong 1 - p of the time, and the network mends a share of that. This is far steadier
    # than a search for the best threshold among a few dozen errors. One error more counts as half mended.
    wrong_alone, wrong_together = (weights @ (chances.argmax(axis=1) != truth) for chances in (alone, together))
    mended = max((wrong_alone - wrong_together + 0.5) / (wrong_alone + 1), LEAST_GAIN)
    threshold = float(np.clip(1 - LEAST_GAIN / mended, LOWEST_THRESHOLD, HIGHEST_THRESHOLD))
    asked = alone.max(axis=1) < threshold
    right = np.where(asked, together.argmax(axis=1), alone.argmax(axis=1)) == truth
    return Blend(of_contours, of_network, threshold, float(right.mean()), float(asked.mean()))


@dataclass(frozen=True)
class Panel:
    """Its ``projected`` rows are those of ``contours`` and then those of ``network``, zeros if that was not asked."""

    contours: Tree
    network: Tree
    blends: tuple[Blend, ...]  # one for each node

    @property
    def width(self) -> int:
        return self.contours.width + self.network.width

    @cached_property
    def joint(self) -> Tree:
        """The tree that decides from ``joined`` rows. It cannot project, and has no limits of its own.

        A weighted sum of two squared distances is a squared distance in both spaces side by side.
        """
        nodes = []
        for own, other, blend in zip(self.contours.nodes, self.network.nodes, self.blends, strict=True):
            centres = _side_by_side(blend, own.centres, other.centres)
            limits = np.array([np.finfo(np.float32).max])
            nodes.append(replace(own, offset=np.zeros_like(centres[0]), centres=centres, limits=limits, colours=None))
        return replace(self.contours, nodes=tuple(nodes))

    def joined(self, projected: np.ndarray) -> np.ndarray:
        return np.hstack([self.coordinates(projected, node) for node in range(len(self.blends))])

    def coordinates(self, projected: np.ndarray, node: int) -> np.ndarray:
        """In the space of that node of ``joint``."""
        of_network = self.network.coordinates(projected[:, self.contours.width :], node)
        return _side_by_side(self.blends[node], self.contours.coordinates(projected, node), of_network)

    def asked(self, projected: np.ndarray) -> np.ndarray:
        return np.asarray(projected[:, self.contours.width :].any(axis=1))

    def scores(self, projected: np.ndarray, node: int) -> np.ndarray:
        """``Node.scores``, by both for the rows that were asked."""
        alone = self.contours.scores(projected, node)
        both = self.joint.nodes[node].scores(self.coordinates(projected, node))
        return np.where(self.asked(projected)[:, None], both, alone)

    def unsure(self, decisions: Decisions) -> np.ndarray:
        """Which of the contours' decisions call for the network."""
        thresholds = np.array([blend.threshold for blend in self.blends])
        return decisions.unfamiliar | (decisions.probabilities.max(axis=1) < thresholds[decisions.node])

    def decide(self, projected: np.ndarray, given: dict[str, Sequence[str | None]]) -> Decisions:
        """``Tree.decide``, by both for the rows that were asked.

        Those are unfamiliar if they are so to the network. It overrules the contours' own verdict of unfamiliar only
        if it names the same species as they do.
        """
        decisions, rows = self.contours.decide(projected, given), np.flatnonzero(self.asked(projected)).tolist()
        if not rows:
            return decisions
        given = {level: [names[row] for row in rows] for level, names in given.items()}
        both = self.joint.decide(self.joined(projected[rows]), given)
        second = self.network.decide(projected[rows, self.contours.width :], given)
        disagree = second.probabilities.argmax(axis=1) != decisions.probabilities[rows].argmax(axis=1)
        decisions.unfamiliar[rows] = second.unfamiliar | (decisions.unfamiliar[rows] & disagree)
        decisions.probabilities[rows], decisions.node[rows] = both.probabilities, both.node
        return decisions


def _side_by_side(blend: Blend, of_contours: np.ndarray, of_network: np.ndarray) -> np.ndarray:
    return np.hstack([blend.contours**0.5 * of_contours, blend.network**0.5 * of_network], dtype=np.float32)
