"""The tree of LDAs: background, then organ, then species."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.residents import resident
from gpucontour.classify.calibration import softmax
from gpucontour.classify.colours import Colours
from gpucontour.classify.familiarity import monotony
from gpucontour.errors import SettingsError

BACKGROUND, ORGAN, SPECIES = "background", "organ", "species"


@dataclass(frozen=True)
class Choices:
    """What cross-validation chose for a node, and how the node then did on held-out pictures."""

    block_weights: tuple[float, ...]
    components: int
    shrinkage: float
    pictures: int
    held_out: int
    by_plant: bool  # most held-out pictures stayed with their plant; by picture is optimistic
    accuracy: float | None
    with_plant: int | None  # held-out pictures whose plant is named; release 0.1.0 did not count them
    doubt: float  # the share of the probability that is spread evenly, because it could not be calibrated


@dataclass(frozen=True)
class Node:
    """One classifier, with its PCA, LDA and calibration folded into ``vectors @ axes + offset``.

    In that discriminant space, a label's log probability falls with half the squared distance from its centre.
    """

    route: dict[str, str]  # the answers above it, by level
    level: str
    labels: tuple[str, ...]
    axes: np.ndarray  # (features, n) float32
    offset: np.ndarray  # (n,)
    centres: np.ndarray  # (labels, n)
    mean: np.ndarray  # (features,): of the training vectors
    prototypes: np.ndarray  # (k, features), less ``mean``: what familiar vectors look like
    limits: np.ndarray  # the most distance from a centre and from a prototype and, after format 1, ``monotony``
    choices: Choices
    colours: Colours | None = None  # of leaves on sheets, if enough of them were held out

    @property
    def width(self) -> int:
        """Its columns in ``Tree.project``."""
        return len(self.offset) + len(self.limits) - 1 + (self.colours is not None)

    def scores(self, coordinates: np.ndarray) -> np.ndarray:
        """(rows, labels) log probabilities, up to a constant for each row."""
        return coordinates @ self.centres.T - 0.5 * np.square(self.centres).sum(axis=1)

    def doubted(self, chances: np.ndarray) -> np.ndarray:
        """(rows, labels) probabilities that claim no more than the node has shown that it can."""
        return (1 - self.choices.doubt) * chances + self.choices.doubt / len(self.labels)


@dataclass(frozen=True)
class Decisions:
    """A row for each vector."""

    probabilities: np.ndarray  # (rows, classes) float32
    node: np.ndarray  # the species node at the end of the likeliest route
    unfamiliar: np.ndarray  # bool


@dataclass(frozen=True)
class Tree:
    """``nodes`` start with the root, and each comes before those below it."""

    classes: tuple[str, ...]
    nodes: tuple[Node, ...]
    soft: bool

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *(node.width for node in self.nodes)]).tolist()

    @property
    def width(self) -> int:
        return self._starts[-1]

    def project(self, xp: ArrayModule, vectors: DeviceArray) -> DeviceArray:
        """For each node in turn, the vectors' coordinates and what its later limits and its colours measure."""
        # In this order, BLAS is half again as fast on a few vectors.
        products = (resident(xp, self, _rows) @ vectors.T).T + resident(xp, self, _constants)
        squared_length = xp.square(vectors).sum(axis=1, keepdims=True)
        columns, monotonies, start = [], monotony(xp, vectors)[:, None], 0
        for node in self.nodes:
            middle, end = start + len(node.offset), start + len(node.offset) + len(node.prototypes)
            nearest = products[:, middle:end].max(axis=1, keepdims=True)
            distance = xp.sqrt(xp.maximum(squared_length - nearest, 0))
            columns += [products[:, start:middle], distance, monotonies][: len(node.limits)]
            if node.colours:
                columns.append(node.colours.distance(xp, vectors)[:, None])
            start = end
        return xp.concatenate(columns, axis=1)

    def project_on_host(self, vectors: np.ndarray) -> np.ndarray:
        return cast(np.ndarray, self.project(np, cast(DeviceArray, vectors)))

    def coordinates(self, projected: np.ndarray, node: int) -> np.ndarray:
        """One node's discriminant space, out of what ``project`` gave."""
        return projected[:, self._starts[node] : self._starts[node] + len(self.nodes[node].offset)]

    def scores(self, projected: np.ndarray, node: int) -> np.ndarray:
        """That node's ``scores``, as far as they are trusted."""
        return self.nodes[node].scores(self.coordinates(projected, node)) * self.trust(projected, node)[:, None]

    def trust(self, projected: np.ndarray, node: int) -> np.ndarray:
        """Each row's factor on that node's log probabilities, which is low for a leaf from another set-up."""
        colours = self.nodes[node].colours
        return (
            colours.trust(projected[:, self._starts[node + 1] - 1]) if colours else np.ones(len(projected), np.float32)
        )

    def routes(self, level: str) -> tuple[str, ...]:
        """The backgrounds or organs that the tree tells apart."""
        return next((node.labels for node in self.nodes if node.level == level), ())

    def check_given(self, level: str, values: Sequence[str | None]) -> None:
        """Raise ``SettingsError`` for a background or organ that has no branch at a level that the tree has."""
        known = self.routes(level)
        if known and (unknown := set(values) - {None, *known}):
            raise SettingsError(f"the model knows no {level} {min(map(str, unknown))!r}, only {', '.join(known)}")

    def decide(self, projected: np.ndarray, given: dict[str, Sequence[str | None]] | None = None) -> Decisions:
        """Probabilities of the classes. ``given`` holds, by level, each row's background or organ where it is known."""
        rows = len(projected)
        probabilities = np.zeros((rows, len(self.classes)), np.float32)
        best, node_of, unfamiliar = np.full(rows, -1.0), np.zeros(rows, np.int64), np.zeros(rows, bool)
        column = {label: index for index, label in enumerate(self.classes)}
        for index, reach in self._species_nodes(projected, given or {}, 0, np.ones(rows, np.float32)):
            node, coordinates = self.nodes[index], self.coordinates(projected, index)
            scores = self.scores(projected, index)
            columns, chances = [column[label] for label in node.labels], node.doubted(softmax(scores))
            probabilities[:, columns] += reach[:, None] * chances
            nearest = np.linalg.norm(coordinates - node.centres[scores.argmax(axis=1)], axis=1)
            others = projected[:, self._starts[index] + len(node.offset) : self._starts[index + 1]]
            strange = (np.column_stack([nearest, others])[:, : len(node.limits)] > node.limits).max(axis=1)
            if node.colours:
                strange |= node.colours.are_strange(others[:, -1], nearest, chances.max(axis=1))
            likelier = reach > best
            best[likelier], node_of[likelier], unfamiliar[likelier] = reach[likelier], index, strange[likelier]
        self._say_if_unlimited(node_of)
        return Decisions(probabilities, node_of, unfamiliar)

    def likeliest_nodes(self, projected: np.ndarray, given: dict[str, Sequence[str | None]]) -> np.ndarray:
        """``decide(...).node``, without a probability for each row and class."""
        nodes, reaches = zip(
            *self._species_nodes(projected, given, 0, np.ones(len(projected), np.float32)), strict=True
        )
        return np.array(nodes)[np.argmax(reaches, axis=0)]

    @cached_property
    def _unlimited(self) -> set[int]:
        """The nodes that call nothing unfamiliar, until that has been said."""
        return {index for index, node in enumerate(self.nodes) if np.isinf(node.limits).all()}

    def _say_if_unlimited(self, reached: np.ndarray) -> None:
        if self._unlimited.intersection(reached.tolist()):
            self._unlimited.clear()
            logging.getLogger("gpucontour").warning(
                "This model lacks limits for 'unfamiliar', so a strange picture may be called ok, and with too high "
                "a probability. Train it again."
            )

    def _species_nodes(
        self, projected: np.ndarray, given: dict[str, Sequence[str | None]], index: int, reach: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each species node at or below ``index``, with each row's probability of reaching it."""
        node = self.nodes[index]
        if node.level == SPECIES:
            yield index, reach
            return
        chances = softmax(self.scores(projected, index))
        if not self.soft:
            chances = np.eye(len(node.labels), dtype=np.float32)[chances.argmax(axis=1)]
        chances = node.doubted(chances)
        if node.level in given:
            told = np.array(given[node.level], object)[:, None] == np.array(node.labels, object)
            chances = np.where(told.any(axis=1, keepdims=True), told, chances)
        for label, chance in zip(node.labels, chances.T, strict=True):
            below = next(at for at, other in enumerate(self.nodes) if other.route == node.route | {node.level: label})
            yield from self._species_nodes(projected, given, below, reach * chance)


def _rows(tree: Tree) -> np.ndarray:
    """One product gives every node's coordinates and, as ``2 v.p - p.p``, the nearness of each of its prototypes."""
    return np.concatenate([rows for node in tree.nodes for rows in (node.axes.T, 2 * (node.prototypes + node.mean))])


def _constants(tree: Tree) -> np.ndarray:
    parts = ((node.offset, -np.square(node.prototypes + node.mean).sum(axis=1)) for node in tree.nodes)
    return np.concatenate([own for part in parts for own in part])
