"""A network's features of the training pictures, and the second tree that is grown on them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.classify.fitting import Rows
from gpucontour.classify.panel import Panel, fit_blend
from gpucontour.classify.selection import HeldOut
from gpucontour.classify.tree import Tree
from gpucontour.data.pictures import Picture, PictureSource
from gpucontour.encode.network import Network
from gpucontour.encode.opinion import Opinion
from gpucontour.errors import DataError
from gpucontour.settings import Settings
from gpucontour.specimens.canvas import specimens_of
from gpucontour.specimens.finder import find_specimens
from gpucontour.training.store import vector_store


@dataclass(frozen=True)
class _FeatureJob:
    """A row for each of the specimens that a ``VectorJob`` finds."""

    settings: Settings
    network: Network
    title: ClassVar[str] = "Running the network"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        survey = find_specimens(backend, pictures)
        specimens = specimens_of(survey, each_leaf=self.settings.crop)
        return {
            "vectors": self.network.describe(survey, specimens, crop=self.settings.crop),
            "counts": np.bincount([specimen.picture for specimen in specimens]),
        }


@dataclass(frozen=True)
class Picked:
    """Some ``rows`` of a matrix, as a matrix."""

    whole: Rows
    rows: np.ndarray

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        return self.whole[self.rows[indices]]


@dataclass(frozen=True)
class Features:
    """Nothing in them is learnt, so the folds of a cross-validation share them."""

    network: Network
    vectors: Rows
    first: np.ndarray  # (sources,): the row of each one's first specimen
    counts: np.ndarray  # (sources,): its specimens; 0 if it is unreadable

    def of(self, sources: Sequence[int] | np.ndarray) -> "Features":
        return replace(self, first=self.first[sources], counts=self.counts[sources])

    def picked(self, counts: np.ndarray, has_contours: np.ndarray) -> Picked:
        """The rows of the specimens that have contours, given how many specimens those were found among."""
        if ((counts != self.counts) & (counts > 0)).any():
            raise DataError("a picture changed while it was being trained on; train again")
        ordinals = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        return Picked(self.vectors, (self.first.repeat(counts) + ordinals)[has_contours])


@contextmanager
def network_features(
    network: Network | Features | None, settings: Settings, sources: Sequence[PictureSource], execution: Execution
) -> Iterator[Features | None]:
    """Run a network on every specimen of the sources. Anything else is passed through."""
    if not isinstance(network, Network):
        yield network
        return
    counts = np.zeros(len(sources), np.int64)
    with vector_store(network.width, execution.workspace) as vectors:
        for batch in run_batches(_FeatureJob(settings, network), sources, execution):
            if batch.arrays:
                counts[batch.readable] = batch.arrays["counts"]
                vectors.append(batch.arrays["vectors"], np.ones(len(batch.arrays["vectors"]), bool), batch.shard)
        yield Features(network, vectors, counts.cumsum() - counts, counts)


def fit_opinion(
    grow: Callable[..., Tree], vectors: Rows, block_sizes: Sequence[int], network: Network, features: Rows
) -> Opinion:
    """Both trees and their blends. ``grow`` is ``fit_tree`` with the rows' labels, so both have the same folds."""
    of_contours: list[HeldOut | None] = []
    of_network: list[HeldOut | None] = []
    first = grow(vectors, block_sizes=block_sizes, held_out=of_contours)
    second = grow(features, block_sizes=[network.width], held_out=of_network)
    return Opinion(network, Panel(first, second, tuple(map(fit_blend, of_contours, of_network))))
