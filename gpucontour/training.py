"""Labelled pictures to a model, in bounded memory."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches, within_cores
from gpucontour.classify.fitting import Labels, fit_tree
from gpucontour.classify.sampling import codes, turn_in_group
from gpucontour.classify.tree import BACKGROUND, ORGAN, Tree
from gpucontour.data.marks import picture_mark, plant_mark
from gpucontour.data.pictures import PictureSource, read_picture
from gpucontour.data.samples import Sample
from gpucontour.data.survey import name_some
from gpucontour.encode.encoder import Encoder
from gpucontour.errors import DataError, OutputError, UnreadablePictureError
from gpucontour.model import Model, Specimens
from gpucontour.settings import PRESETS, Settings
from gpucontour.vectors import VectorJob, fit_encoder

# More vectors than this wait in a temporary file.
VECTOR_BYTES_IN_MEMORY = 256 << 20
# Specimens kept of each species, and in all, unless that leaves a species without one.
SPECIMENS_EACH, SPECIMENS_IN_ALL = 30, 6000


@dataclass(frozen=True)
class Training:
    """A model, and what was left out of it, by index into the sources."""

    model: Model
    unreadable: dict[int, str]
    without_contours: tuple[int, ...]
    identical: tuple[tuple[int, ...], ...]  # groups of pictures with the same pixels; these were used


def labels_of(samples: Sequence[Sample]) -> Labels:
    """The labels of samples that all have a species."""
    return Labels(
        [str(sample.label) for sample in samples],
        [sample.plant for sample in samples],
        [sample.background for sample in samples],
        [sample.organ for sample in samples],
    )


@dataclass(frozen=True)
class _StoredRows:
    file: IO[bytes]
    width: int

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        rows = np.empty((len(indices), self.width), np.float32)
        for row, index in zip(rows, indices.tolist(), strict=True):
            self.file.seek(index * row.nbytes)
            row[:] = np.frombuffer(self.file.read(row.nbytes), np.float32)
        return rows


@contextmanager
def _vector_file(workspace: Path | None) -> Iterator[IO[bytes]]:
    try:
        if workspace:
            workspace.mkdir(exist_ok=True)
        with SpooledTemporaryFile(VECTOR_BYTES_IN_MEMORY, dir=str(workspace) if workspace else None) as file:
            yield file
    except OSError as error:
        raise OutputError(f"cannot keep the image vectors in a temporary file: {error.strerror or error}") from error


def canonical_order(sources: Sequence[PictureSource], species: Sequence[str] | None = None) -> list[int]:
    """An order that depends on the pictures alone, so that a model does not depend on how they were listed."""

    def key(index: int) -> tuple[str, tuple[str, ...]]:
        source, label = sources[index], "" if species is None else species[index]
        if isinstance(source, str | os.PathLike):
            return label, Path(source).parts[::-1]
        with suppress(UnreadablePictureError):
            return label, (str(picture_mark(read_picture(source))),)
        return label, ()

    return sorted(range(len(sources)), key=key)


def _taken(labels: Labels, indices: Sequence[int]) -> Labels:
    def take(values: Sequence[str | None] | None) -> list[str | None]:
        return [None if values is None else values[index] for index in indices]

    species = [labels.species[index] for index in indices]
    return Labels(species, take(labels.plants), take(labels.backgrounds), take(labels.organs))


def _relative_paths(sources: Sequence[PictureSource], chosen: Sequence[int]) -> tuple[str, ...]:
    """A model is passed on, so it keeps no more of a path than lies below the folder that holds all pictures."""
    files = {at: Path(source).absolute() for at, source in enumerate(sources) if isinstance(source, str | os.PathLike)}
    folders = {Path(os.path.normpath(folder)).parts for folder in {path.parent for path in files.values()}}
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))))
    # Pictures from unrelated places share little but the root, and their paths would be as good as absolute.
    keep = slice(shared, None) if shared > 2 else slice(-2, None)
    return tuple("/".join(Path(os.path.normpath(files[at])).parts[keep]) if at in files else "" for at in chosen)


def _specimens(sources: Sequence[PictureSource], labels: Labels, vectors: _StoredRows, tree: Tree) -> Specimens:
    classes = np.searchsorted(np.array(tree.classes, object), np.array(labels.species, object))
    each = max(min(SPECIMENS_EACH, SPECIMENS_IN_ALL // len(tree.classes)), 1)
    plants = codes(labels.plants or [])
    chosen = np.flatnonzero(turn_in_group(classes, turn_in_group(plants, plants)) < each)
    projected = np.concatenate([tree.project(np, vectors[part]) for part in np.array_split(chosen, 8)])
    own = _taken(labels, chosen.tolist())
    node = tree.decide(projected, {BACKGROUND: own.backgrounds or [], ORGAN: own.organs or []}).node
    paths = _relative_paths(sources, chosen.tolist())
    return Specimens(paths, classes[chosen].astype(np.int32), projected.astype(np.float16), node.astype(np.int32))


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


def train(
    sources: Sequence[PictureSource],
    labels: Labels,
    settings: Settings = PRESETS["default"],
    execution: Execution = Execution(),  # noqa: B008
    preset: str = "default",
) -> Training:
    """Fit the encoder and the tree. Pictures that are unreadable or without contours are left out and reported."""
    for name, values in vars(labels).items():
        if values is not None and len(values) != len(sources):
            raise DataError(f"there are {len(sources)} pictures but {len(values)} {name}")
    _require_two(labels.species)
    backend = get_backend(execution.backend)
    order = canonical_order(sources, labels.species)
    sources, labels = [sources[index] for index in order], _taken(labels, order)
    classes = codes(labels.species)
    encoder = fit_encoder(settings, sources, execution, classes, codes(labels.plants or []))

    sums = {table: np.zeros((classes.max() + 1, len(names) + 1)) for table, names in encoder.parameters.items()}
    unreadable: dict[int, str] = {}
    marks, usable = np.zeros(len(sources), np.uint64), np.zeros(len(sources), bool)
    with _vector_file(execution.workspace) as file:
        for batch in run_batches(VectorJob(settings, encoder), sources, execution):
            unreadable |= {order[index]: reason for index, reason in batch.errors.items()}
            if batch.arrays:
                rows, found = batch.readable, batch.arrays["has_contours"]
                marks[rows], usable[rows] = batch.arrays["marks"], found
                file.write(batch.arrays["vectors"][found].tobytes())
                for table, total in sums.items():
                    means = batch.arrays[f"means_{table}"]
                    np.add.at(total, classes[rows], np.column_stack([means, means.any(axis=1)]))

        kept = np.flatnonzero(usable)
        sources, labels = [sources[index] for index in kept], _taken(labels, kept.tolist())
        _require_two(labels.species, f" with contours; {min(unreadable.values(), default='the others are blank')}")
        plants, twins = list(labels.plants or []), _twins(marks[kept])
        # Copies of a picture stay in one fold, as the pictures of a plant do.
        groups = codes(plants)
        for same in twins:
            groups[same] = groups[same[0]]
        vectors = _StoredRows(file, sum(encoder.sizes))
        with within_cores(execution):
            tree = fit_tree(backend, vectors, labels, encoder.sizes, settings, groups)
            specimens = _specimens(sources, labels, vectors, tree)

    present, counts = np.unique(classes[kept], return_counts=True)
    named = {plant_mark(label, plant) for label, plant in zip(labels.species, plants, strict=True) if plant is not None}
    model = Model(
        preset=preset,
        settings=settings,
        encoder=encoder,
        tree=tree,
        counts=counts.astype(np.int64),
        typical=_typical(encoder, sums, present),
        specimens=specimens,
        picture_marks=np.unique(marks[kept]),
        plant_marks=np.array(sorted(named), np.uint64),
    )
    blank = sorted({order[index] for index in np.flatnonzero(~usable)} - set(unreadable))
    identical = tuple(tuple(order[index] for index in kept[same]) for same in twins)
    return Training(model, dict(sorted(unreadable.items())), tuple(blank), identical)
