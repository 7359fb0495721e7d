"""Fit the weights by which `gpucontour.traits.stalk` picks a leaf's base, on training scans with the stalk down."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.optimize import minimize

from bench.common.options import parser_for
from bench.common.splits import named_split
from bench.leaves.traits import largest_leaf
from gpucontour.data.pictures import read_picture
from gpucontour.traits.curves import centroid_of, evenly, spacing_of, starting_at, unit_ring, without_staircase
from gpucontour.traits.ends import narrow_ends
from gpucontour.traits.stalk import is_strip, signs_of_base

SMALL = 224
# What is left of the stalk, as a share of the span; the scans take turns.
CUTS = (0, 0.04, None)
# Twice pinnate, with more ends than are looked at.
LEFT_OUT = ("Albizia", "Gleditsia")
# The share of scans that may lie otherwise, the weight of holding wrong ends down, and the ridge.
MISLAID, WRONG_ENDS, RIDGE = 0.002, 0.5, 0.3


class Example(NamedTuple):
    signs: dict[str, np.ndarray]
    is_base: np.ndarray
    has_stalk: bool  # if not, it is no error to name no end


def examples(pixels: np.ndarray, cut_to: float | None) -> Iterator[Example]:
    """The leaf, and the same with its stalk cut short or off, so that a drawn-out apex is not taken for one."""
    if (leaf := largest_leaf(pixels)) is None:
        return
    ring = unit_ring(leaf.rings, spacing_of(leaf.rings[0]))
    ends = narrow_ends(ring)
    off_down = np.abs(np.angle((ring.take(ends.first, mode="wrap") - centroid_of(ring)) / 1j))
    is_base = (off_down < 0.35) | ((off_down < 1.1) & (ends.slenderness > max(2, 0.6 * ends.slenderness.max())))
    yield Example(signs_of_base(ring, ends), is_base, is_base.any())
    stalk = (is_base * ends.slenderness).argmax()
    if cut_to is not None and is_base[stalk] and ends.slenderness[stalk] > (4 if cut_to else 1):
        first, last = ends.first[stalk] + round(cut_to * ends.span), ends.last[stalk] - round(cut_to * ends.span)
        if first >= last or is_strip(ends)[stalk]:
            return
        rest = starting_at(ring, last % len(ring))[: len(ring) - (last - first) + 1]
        rest = without_staircase(evenly(rest, 1))
        ends = narrow_ends(rest)
        yield Example(signs_of_base(rest, ends), np.abs(rest[ends.tip] - rest[0]) < 0.07 * ends.span, cut_to > 0)


def fit(leaves: Sequence[Example]) -> dict[str, float]:
    """A softmax over each leaf's ends and the choice of none."""
    signs = np.concatenate([np.column_stack([*leaf.signs.values()]) for leaf in leaves])
    is_base, counts = np.concatenate([leaf.is_base for leaf in leaves]), [len(leaf.is_base) for leaf in leaves]
    leaf_of, stalkless = np.arange(len(leaves)).repeat(counts), np.array([not leaf.has_stalk for leaf in leaves])
    varies = signs.std(axis=0) > 0
    mean, deviation = signs.mean(axis=0) * varies, np.where(varies, signs.std(axis=0), 1)
    standard = (signs - mean) / deviation

    def loss(weights: np.ndarray) -> float:
        odds = np.exp(np.clip(standard @ weights, -30, 30))
        right, wrong = np.bincount(leaf_of, odds * is_base), np.bincount(leaf_of, odds * ~is_base)
        chosen = np.log((right + stalkless) / (1 + right + wrong) + MISLAID).sum()
        return RIDGE * weights @ weights - chosen - WRONG_ENDS * np.log(1 / (1 + wrong) + MISLAID).sum()

    weights = minimize(loss, np.zeros(len(mean)), method="L-BFGS-B").x / deviation
    weights[~varies] -= weights @ mean
    return dict(zip(leaves[0].signs, weights.round(2).tolist(), strict=True))


def main(arguments: Sequence[str] | None = None) -> None:
    root = parser_for("leaves.stalk_weights", __doc__).parse_args(arguments).data
    scans = [own for own in named_split(root, "imageclef2011").train if own.kind == "Scan"]
    leaves: list[Example] = []
    for at, sample in enumerate([*scans, *named_split(root, "swedish").train]):
        if not str(sample.label).startswith(LEFT_OUT):
            picture = Image.fromarray(read_picture(sample.path).pixels)
            leaves += examples(np.asarray(picture), CUTS[at % len(CUTS)])
            if at % 2:
                picture.thumbnail((SMALL, SMALL))
                leaves += examples(np.asarray(picture), CUTS[at % len(CUTS)])
    print("WEIGHTS =", fit(leaves))


if __name__ == "__main__":
    main()
