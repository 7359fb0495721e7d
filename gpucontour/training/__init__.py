"""Labelled pictures to a model, in bounded memory."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.backends.switch import backend_name, get_backend
from gpucontour.batches.cores import within_cores
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.classify.fitting import Labels, Rows, fit_tree
from gpucontour.classify.sampling import codes
from gpucontour.classify.set_up import SetUp
from gpucontour.classify.tree import Tree
from gpucontour.data.fingerprints import FINGERPRINTS, plant_fingerprint
from gpucontour.data.order import canonical_order
from gpucontour.data.pictures import PictureSource
from gpucontour.data.samples import Sample
from gpucontour.data.survey import name_some
from gpucontour.encode.encoder import Encoder
from gpucontour.encode.network import Network
from gpucontour.encode.opinion import check_ask
from gpucontour.encode.sizing import sized_for
from gpucontour.encode.vectors import VectorJob, fit_encoder
from gpucontour.errors import DataError
from gpucontour.model import Model
from gpucontour.settings import PRESETS, Settings
from gpucontour.specimens.findings import LeafCount
from gpucontour.training.characters import learn_characters
from gpucontour.training.opinion import Features, fit_opinion, network_features
from gpucontour.training.species_means import species_means
from gpucontour.training.specimens import choose_specimens
from gpucontour.training.store import vector_store


@dataclass(frozen=True)
class Training:
    """A model, and what was left out of it, by index into the sources."""

    model: Model
    unreadable: dict[int, str]
    without_contours: tuple[int, ...]
    identical: tuple[tuple[int, ...], ...]  # groups of pictures with the same pixels; these were used
    leaves: LeafCount


def labels_of(samples: Sequence[Sample]) -> Labels:
    """The labels of samples that all have a species."""
    return Labels(
        [str(sample.label) for sample in samples],
        [sample.plant for sample in samples],
        [sample.background for sample in samples],
        [sample.organ for sample in samples],
    )


def _taken(labels: Labels, indices: Sequence[int]) -> Labels:
    def take(values: Sequence[str | None] | None) -> list[str | None]:
        return [None if values is None else values[index] for index in indices]

    species = [labels.species[index] for index in indices]
    return Labels(species, take(labels.plants), take(labels.backgrounds), take(labels.organs))


def _typical(encoder: Encoder, sums: dict[str, np.ndarray], present: np.ndarray) -> dict[str, np.ndarray]:
    """The last column of ``sums`` counts the pictures in which the table was not empty."""
    tables = {table: sums[table][present] for table in encoder.parameters}
    return {table: (rows[:, :-1] / np.maximum(rows[:, -1:], 1)).astype(np.float32) for table, rows in tables.items()}


def _twins(marks: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(marks, kind="stable")
    _, starts, counts = np.unique(marks[order], return_index=True, return_counts=True)
    return [order[start : start + count] for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True)]


def _require_two(species: Sequence[str], detail: str = "") -> None:
    if len(names := sorted(set(species))) < 2:
        raise DataError(
            f"training needs pictures of two species or more, but found {name_some(names) or 'none'}{detail}"
        )


def _fitting_backend(execution: Execution) -> Backend:
    """With a cluster, ``gpu`` speaks of the workers: this machine need not have one."""
    if execution.scheduler is None:
        return get_backend(execution.backend)
    backend = get_backend("cpu" if backend_name(execution.backend) == "cpu" else "auto")
    logging.getLogger("gpucontour").info(
        "The Dask workers describe the pictures; the classifiers are fitted here, on the %s.", backend.name.upper()
    )
    return backend


def train(
    sources: Sequence[PictureSource],
    labels: Labels,
    settings: Settings = PRESETS["default"],
    execution: Execution = Execution(),  # noqa: B008
    preset: str = "default",
    *,
    characters: bool = True,
    network: Network | Features | None = None,
    ask: str | None = None,
) -> Training:
    """Fit the encoder and the tree. Pictures that are unreadable or without contours are left out and reported.

    ``characters=False`` spares the measuring of leaves, which only ``explain`` and the report need.
    A ``network``, or its features of the sources, adds a second opinion, and the model keeps ``ask`` as its default.
    """
    for name, values in vars(labels).items():
        if values is not None and len(values) != len(sources):
            raise DataError(f"there are {len(sources)} pictures but {len(values)} {name}")
    _require_two(labels.species)
    check_ask(ask, has_network=network is not None)
    backend = _fitting_backend(execution)
    order = canonical_order(sources, labels.species)
    sources, labels = [sources[index] for index in order], _taken(labels, order)
    network = network.of(order) if isinstance(network, Features) else network
    classes = codes(labels.species)
    settings = sized_for(settings, sources, execution)
    encoder = fit_encoder(settings, sources, execution, classes, codes(labels.plants or []))

    sums = {table: np.zeros((classes.max() + 1, len(names) + 1)) for table, names in encoder.parameters.items()}
    unreadable: dict[int, str] = {}
    fingerprints, samples = np.zeros(len(sources), FINGERPRINTS), np.zeros(len(sources), np.int64)
    leaves, specimen_counts, have_contours = np.zeros_like(samples), np.zeros_like(samples), []
    with ExitStack() as stores:
        features = stores.enter_context(network_features(network, settings, sources, execution))
        vectors = stores.enter_context(vector_store(sum(encoder.sizes), execution.workspace))
        for batch in run_batches(VectorJob(settings, encoder, fingerprints=True), sources, execution):
            unreadable |= {order[index]: reason for index, reason in batch.errors.items()}
            if batch.arrays:
                rows, found = batch.readable.repeat(batch.arrays["counts"]), batch.arrays["has_contours"]
                fingerprints[batch.readable] = batch.arrays["fingerprints"]
                leaves[batch.readable] = batch.arrays["leaves"]
                specimen_counts[batch.readable] = batch.arrays["counts"]
                have_contours.append(found)
                np.add.at(samples, rows, found)
                vectors.append(batch.arrays["vectors"], found, batch.shard)
                for table, total in sums.items():
                    means = batch.arrays[f"means_{table}"]
                    np.add.at(total, classes[rows], np.column_stack([means, means.any(axis=1)]))

        kept = np.flatnonzero(samples)
        sources, labels = [sources[index] for index in kept], _taken(labels, kept.tolist())
        _require_two(labels.species, f" with contours; {min(unreadable.values(), default='the others are blank')}")
        plants, twins = list(labels.plants or []), _twins(fingerprints["exact"][kept])
        # Copies of a picture stay in one fold, as the pictures of a plant and the leaves of a picture do.
        groups = codes(plants)
        for same in twins:
            groups[same] = groups[same[0]]
        picture = np.arange(len(kept)).repeat(samples[kept])
        with within_cores(execution):
            of_rows = _taken(labels, picture.tolist())
            set_up = SetUp.of((leaves[kept][picture] > 0) & settings.crop, encoder.blocks)
            grow = partial(
                fit_tree,
                backend,
                labels=of_rows,
                settings=settings,
                groups=groups[picture],
                pictures=picture,
                set_up=set_up,
            )
            if features:
                second = features.picked(specimen_counts, np.concatenate(have_contours))
                opinion = fit_opinion(grow, vectors, encoder.sizes, features.network, second).changed(ask, None)
                tree = opinion.panel.contours
                trees: list[tuple[Tree, Rows]] = [(tree, vectors), (opinion.panel.network, second)]
            else:
                opinion, tree = None, grow(vectors, block_sizes=encoder.sizes)
                trees = [(tree, vectors)]
            means_by_node = species_means(tree, vectors, of_rows, groups[picture])
            specimens = choose_specimens(sources, labels, trees, np.searchsorted(picture, range(len(kept))))

    present, counts = np.unique(classes[kept], return_counts=True)
    named = {
        plant_fingerprint(label, plant)
        for label, plant in zip(labels.species, plants, strict=True)
        if plant is not None
    }
    distinct = fingerprints[kept][np.unique(fingerprints["exact"][kept], return_index=True)[1]]
    model = Model(
        preset=preset,
        settings=settings,
        encoder=encoder,
        tree=tree,
        counts=counts.astype(np.int64),
        typical=_typical(encoder, sums, present),
        specimens=specimens,
        picture_marks=np.unique(fingerprints["sampled"][kept]),
        exact_fingerprints=distinct["exact"],
        perceptual_fingerprints=distinct["perceptual"],
        plant_marks=np.array(sorted(named), np.uint64),
        species_means=means_by_node,
        characters=learn_characters(sources, labels, leaves[kept], settings, execution) if characters else None,
        opinion=opinion,
    )
    blank = sorted({order[index] for index in np.flatnonzero(samples == 0)} - set(unreadable))
    identical = tuple(tuple(order[index] for index in kept[same]) for same in twins)
    return Training(model, dict(sorted(unreadable.items())), tuple(blank), identical, LeafCount.of(leaves[kept]))
