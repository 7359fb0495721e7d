"""Growing the tree. Each node takes its PCA and its settings from a bounded sample, and its LDA from every row."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Protocol

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Backend
from gpucontour.classify.colours import fit_colours
from gpucontour.classify.familiarity import Familiar
from gpucontour.classify.lda import Sums, chunks, fit_lda
from gpucontour.classify.sampling import codes, counts_as_by_plant, even_sample, picture_weights
from gpucontour.classify.selection import (
    HeldOut,
    Selection,
    Split,
    block_weights,
    held_out_scores,
    select,
    split_sample,
)
from gpucontour.classify.set_up import SetUp
from gpucontour.classify.tree import BACKGROUND, ORGAN, SPECIES, Choices, Node, Tree
from gpucontour.data.samples import LEAF, SHEET
from gpucontour.settings import Settings

# A node's sample has this many rows for each label, within these bounds.
SAMPLE_PER_LABEL, LEAST_SAMPLE, MOST_SAMPLE = 30, 1000, 6000
# More components than the first figure pay only with many species, and the PCA's time grows with them.
ENOUGH_COMPONENTS, COMPONENTS_PER_LABEL = 512, 5
# Of a node's two origins; the other is that of borrowed rows.
_OWN = 1


class Rows(Protocol):
    """A float32 matrix, in memory or not, that gives a copy of the rows at ascending indices."""

    def __getitem__(self, indices: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Labels:
    """What is known of each row."""

    species: Sequence[str]
    plants: Sequence[str | None] | None = None
    backgrounds: Sequence[str | None] | None = None
    organs: Sequence[str | None] | None = None


@dataclass(frozen=True)
class _Members:
    """Rows that train one node."""

    rows: np.ndarray  # ascending indices of the vectors
    classes: np.ndarray  # into the node's labels
    plants: np.ndarray
    weights: np.ndarray
    is_own: np.ndarray  # bool; the others are borrowed from the sheets

    def __getitem__(self, at: np.ndarray) -> "_Members":
        return _Members(**{name: column[at] for name, column in vars(self).items()})

    def sampled(self, most: int, rng: np.random.Generator) -> tuple["_Members", "_Members"]:
        """An even sample, in which a class's borrowed rows take turns of their own, and the rest."""
        strata = 2 * self.classes + self.is_own
        chosen = even_sample(strata, self.plants, most, rng)
        return self[chosen], self[np.delete(np.arange(len(self.rows)), chosen)]


@dataclass(frozen=True)
class _Grower:
    backend: Backend
    vectors: Rows
    block_sizes: Sequence[int]
    settings: Settings
    answers: dict[str, np.ndarray]  # by level, of objects
    plants: np.ndarray
    pictures: np.ndarray
    named: np.ndarray  # bool: the row's plant is known
    held_out: list[HeldOut | None] | None
    set_up: SetUp | None

    def nodes(self, rows: np.ndarray, route: dict[str, str], levels: Sequence[str]) -> Iterator[Node]:
        level, answers = levels[0], self.answers[levels[0]][rows]
        missing = np.equal(answers, np.array(None))
        labels = sorted(set(answers[~missing]))
        if level != SPECIES and len(labels) < 2:
            yield from self.nodes(rows, route, levels[-1:] if labels == [SHEET] else levels[1:])
            return
        if missing.any():
            logging.getLogger("gpucontour").warning(
                f"{missing.sum()} pictures have no {level}; they train every {level}."
            )
        yield self.node(rows[~missing], route, level)
        for label in labels if level != SPECIES else ():
            below = levels[-1:] if (level, label) == (BACKGROUND, SHEET) else levels[1:]
            yield from self.nodes(rows[missing | (answers == label)], route | {level: label}, below)

    def with_sheets(self, own: np.ndarray, route: dict[str, str], level: str) -> np.ndarray:
        """Leaves in natural pictures are few and hard to learn, and the same leaves on sheets show their shape."""
        natural_leaves = route.get(BACKGROUND, SHEET) != SHEET and set(self.answers[ORGAN][own]) <= {None, LEAF}
        if not (self.settings.borrow and level == SPECIES and natural_leaves):
            return own
        return np.union1d(own, np.flatnonzero(self.answers[BACKGROUND] == SHEET))

    def node(self, own: np.ndarray, route: dict[str, str], level: str) -> Node:
        backend, xp, rng = self.backend, self.backend.xp, np.random.default_rng(self.settings.seed)
        labels, members = self.members(own, route, level)
        sampled, others = members.sampled(_sample_size(len(labels)), rng)
        split = split_sample(sampled.classes, sampled.plants, self.pictures[sampled.rows], rng, sampled.is_own)
        sample, mean, origins = self.centred(sampled)

        # From the sample: the blocks' weights, the PCA and the LDA's settings.
        blocks = xp.split(sample, np.cumsum(self.block_sizes)[:-1].tolist(), axis=1)
        weights = block_weights(backend, blocks, split)
        weights = self.set_up.guarded(weights, own) if self.set_up else weights
        used, principal, projected = self.principal_components(sample, weights, self.most_components(labels, level))
        # The paper's histograms keep its classical LDA.
        selection = select(backend, projected, split, may_even=self.settings.encoding == "fisher")
        if self.held_out is not None:
            self.held_out.append(held_out_scores(backend, projected, split, selection))
        principal = xp.ascontiguousarray(principal[:, : selection.components])

        # From every row: the LDA.
        def project_sample(part: slice) -> DeviceArray:
            return projected[part, : selection.components]

        def project_others(part: slice) -> DeviceArray:
            vectors = xp.asarray(self.vectors[others.rows[part]]).take(used, axis=1)
            return _centre(xp, vectors, origins.take(used, axis=1), others.is_own[part]) @ principal

        sums = Sums.in_chunks(xp, project_sample, sampled.classes, sampled.weights, len(labels))
        if len(others.rows):
            sums += Sums.in_chunks(xp, project_others, others.classes, others.weights, len(labels))
        lda = fit_lda(xp, sums, selection.shrinkage)
        lda = lda.evened(xp) if selection.even_centres else lda

        # PCA, LDA and calibration, folded into one product.
        axes, centres = (array * selection.sharpness**0.5 for array in lda.discriminant_space(xp))
        folded = xp.zeros((len(mean), axes.shape[1]))
        folded[used] = principal @ axes
        offset = -(mean @ folded + lda.centre @ axes)

        # From the node's own pictures in the sample: what is familiar.
        judged, on_sheets = sampled[sampled.is_own], set(self.answers[BACKGROUND][own]) == {SHEET}
        own_sample = sample if members.is_own.all() else sample[xp.asarray(np.flatnonzero(sampled.is_own))]
        familiar = Familiar(backend, own_sample, mean, judged.classes, judged.plants, len(self.block_sizes))
        prototypes, farthest, most_monotony = familiar.fit(self.settings, len(np.unique(self.plants)), on_sheets, rng)
        block = self.set_up.colour_block(self.block_sizes, own) if self.set_up and level == SPECIES else None
        colours = block and fit_colours(
            backend, own_sample, mean, block, judged.classes, judged.plants, selection.near, rng
        )

        arrays = {"axes": folded, "offset": offset, "centres": centres, "mean": mean, "prototypes": prototypes}
        return Node(
            route=route,
            level=level,
            labels=labels,
            limits=np.array([selection.limit, farthest, most_monotony], np.float32),
            choices=self.choices(len(members.rows), sampled, split, weights, selection),
            colours=colours,
            **{name: np.array(backend.to_host(array), np.float32, order="C") for name, array in arrays.items()},
        )

    def members(self, own: np.ndarray, route: dict[str, str], level: str) -> tuple[tuple[str, ...], _Members]:
        """A node's labels, and the rows that train it."""
        rows = self.with_sheets(own, route, level)
        answers, plants = self.answers[level][rows], self.plants[rows]
        labels = tuple(sorted(set(answers)))
        number = {label: index for index, label in enumerate(labels)}
        classes = np.array([number[label] for label in answers])
        return labels, _Members(rows, classes, plants, picture_weights(plants), np.isin(rows, own))

    def centred(self, sampled: _Members) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
        """Their vectors less the mean, that mean, and the origins for ``_centre``.

        Borrowed rows are moved to where the node's own pictures of the same species lie.
        """
        xp, borrowed_share = self.backend.xp, float((~sampled.is_own).mean())
        sample = xp.asarray(self.vectors[sampled.rows])
        shift = xp.asarray(_own_less_borrowed(sampled.classes, sampled.is_own)) @ sample
        mean = (sample.mean(axis=0, dtype=np.float64) + shift * borrowed_share).astype(np.float32)
        origins = xp.stack([mean - shift, mean])
        return _centre(xp, sample, origins, sampled.is_own), mean, origins

    def most_components(self, labels: Sequence[str], level: str) -> int:
        most = min(self.settings.components, max(ENOUGH_COMPONENTS, COMPONENTS_PER_LABEL * len(labels)))
        # A few backgrounds or organs are told apart with fewer components than species are.
        return most if level == SPECIES else most // 2

    def choices(
        self, pictures: int, sampled: _Members, split: Split, weights: np.ndarray, selection: Selection
    ) -> Choices:
        held_out = sampled.rows[split.scored & split.usable]
        with_plant = int(self.named[held_out].sum())
        return Choices(
            block_weights=tuple(np.round(weights, 3).tolist()),
            components=selection.components,
            shrinkage=selection.shrinkage,
            pictures=pictures,
            held_out=len(held_out),
            by_plant=split.keeps_plants and counts_as_by_plant(with_plant, len(held_out)),
            accuracy=selection.accuracy,
            with_plant=with_plant,
            doubt=selection.doubt,
        )

    def principal_components(
        self, sample: DeviceArray, weights: np.ndarray, most: int
    ) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
        """The features that have any weight, their axes (those features, components), and the sample along these.

        The sample is centred, and its blocks are brought to variances of ``weights``.
        """
        xp = self.backend.xp
        squares = (xp.square(sample[part]).sum(axis=0).astype(np.float64) for part in chunks(len(sample)))
        by_feature = self.backend.to_host(reduce(add, squares)) / len(sample)
        variances = np.add.reduceat(by_feature, np.cumsum([0, *self.block_sizes[:-1]]))
        # A block that is all but constant is not blown up to the size of the others.
        scales = np.repeat(np.sqrt(weights / (variances + 1e-6 * variances.sum() + 1e-30)), self.block_sizes)
        used, scale = xp.asarray(np.flatnonzero(scales)), xp.asarray(scales[scales > 0].astype(np.float32))
        count = max(min(most, len(sample) - 1, len(used)), 1)
        if not variances @ weights > 0:
            return used, xp.zeros((len(used), count), np.float32), xp.zeros((len(sample), count), np.float32)
        weighted = sample.take(used, axis=1)
        weighted *= scale
        axes = self.backend.principal_axes(weighted, count)
        return used, (axes * scale).T, weighted @ axes.T


def _sample_size(labels: int) -> int:
    bounded = min(max(SAMPLE_PER_LABEL * labels, LEAST_SAMPLE), MOST_SAMPLE)
    return max(bounded, 2 * labels)


def _centre(xp: ArrayModule, rows: DeviceArray, origins: DeviceArray, is_own: np.ndarray) -> DeviceArray:
    """In place, each row on its origin."""
    rows -= origins[_OWN] if is_own.all() else origins[xp.asarray(is_own.astype(np.int32))]
    return rows


def _own_less_borrowed(classes: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """Row weights that give the mean difference between own and borrowed rows, over the classes that have both."""
    counts = np.zeros((classes.max() + 1, 2))
    np.add.at(counts, (classes, is_own.astype(int)), 1)
    shared = counts.min(axis=1) > 0
    weights = np.where(is_own, 1, -1) * shared[classes] / counts[classes, is_own.astype(int)]
    return (weights / max(shared.sum(), 1)).astype(np.float32)


def fit_tree(
    backend: Backend,
    vectors: Rows,
    labels: Labels,
    block_sizes: Sequence[int],
    settings: Settings,
    groups: np.ndarray | None = None,
    pictures: np.ndarray | None = None,
    held_out: list[HeldOut | None] | None = None,
    set_up: SetUp | None = None,
) -> Tree:
    """A level with one value, or without labels, drops out; a sheet goes straight to its species.

    ``groups`` numbers the rows that must stay in one fold, if that is more than each plant's. Where those are too
    few to be held out, the rows of each of ``pictures`` still stay together. Each node's held-out scores are appended
    to ``held_out``; the same labels and settings give the same folds, whatever the vectors.
    """
    unknown = [None] * len(labels.species)
    by_level = {BACKGROUND: labels.backgrounds, ORGAN: labels.organs, SPECIES: labels.species}
    answers = {level: np.array(unknown if values is None else values, object) for level, values in by_level.items()}
    plants = unknown if labels.plants is None else labels.plants
    named = np.array([plant is not None for plant in plants])
    groups = codes(plants) if groups is None else groups
    pictures = np.arange(len(unknown)) if pictures is None else pictures
    grower = _Grower(backend, vectors, block_sizes, settings, answers, groups, pictures, named, held_out, set_up)
    nodes = tuple(grower.nodes(np.arange(len(unknown)), {}, list(by_level)))
    return Tree(tuple(sorted(set(labels.species))), nodes, settings.routing == "soft")
