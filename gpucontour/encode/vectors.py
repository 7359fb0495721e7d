"""Pictures to image vectors, and the fitting of the encoder that makes them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.cores import within_cores
from gpucontour.batches.records import Execution, joined_arrays
from gpucontour.batches.runner import run_batches
from gpucontour.classify.sampling import even_sample
from gpucontour.classify.tree import Tree
from gpucontour.data.fingerprints import fingerprints_of
from gpucontour.data.pictures import Picture, PictureSource
from gpucontour.descriptors.steps import Described, describe_batch
from gpucontour.encode.descriptors import weighted_means
from gpucontour.encode.encoder import (
    Encoder,
    fit_fisher_encoder,
    histogram_encoder,
    parameters_by_table,
    sample_descriptors,
)
from gpucontour.encode.opinion import Opinion
from gpucontour.encode.uneven_light import as_learnt
from gpucontour.settings import Settings
from gpucontour.specimens.canvas import Specimen, make_canvases, specimens_of
from gpucontour.specimens.finder import Survey, find_specimens

# A codebook is fitted on this many descriptors from at most this many pictures.
CODEBOOK_DESCRIPTORS, CODEBOOK_PICTURES = 12_000, 200


def describe_specimens(
    survey: Survey, specimens: Sequence[Specimen], settings: Settings, wanted: Mapping[str, Sequence[str]]
) -> Iterator[Described]:
    """Consecutive runs of the specimens, so that a crowded sheet needs no more memory than any batch."""
    return (describe_batch(canvas, settings, wanted) for canvas in make_canvases(survey, specimens, settings))


@dataclass(frozen=True)
class _SampleJob:
    settings: Settings
    count: int
    title: ClassVar[str] = "Sampling descriptors"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        wanted, survey = parameters_by_table(self.settings.encoded_blocks()), find_specimens(backend, pictures)
        parts = []
        # Of a picture's largest leaf only, so that a crowded sheet does not fill the codebook.
        for described in describe_specimens(survey, specimens_of(survey, each_leaf=False), self.settings, wanted):
            arrays, tables = {}, described.tables
            for name, parameters in wanted.items():
                arrays[name] = sample_descriptors(backend.xp, tables[name], parameters, self.count)
                arrays[f"has_{name}"] = tables[name].weight.sum(axis=1) > 0
            parts.append(dict(zip(arrays, backend.to_host([*arrays.values()]), strict=True)))
        return joined_arrays(parts)


def fit_encoder(
    settings: Settings,
    sources: Sequence[PictureSource],
    execution: Execution,
    classes: np.ndarray | None = None,
    plants: np.ndarray | None = None,
) -> Encoder:
    """Fit codebooks on an even sample of the sources. Histograms read no picture."""
    if settings.encoding == "histogram":
        return histogram_encoder(settings)
    each = np.arange(len(sources))
    rng = np.random.default_rng(settings.seed)
    chosen = even_sample(
        each if classes is None else classes, each if plants is None else plants, CODEBOOK_PICTURES, rng
    )
    job = _SampleJob(settings, min(CODEBOOK_DESCRIPTORS // max(len(chosen), 1), 256))
    parts = [batch.arrays for batch in run_batches(job, [sources[at] for at in chosen], execution) if batch.arrays]
    samples = {}
    for name, parameters in parameters_by_table(settings.encoded_blocks()).items():
        rows = [part[name][part[f"has_{name}"]].reshape(-1, len(parameters)) for part in parts]
        samples[name] = np.concatenate([np.empty((0, len(parameters)), np.float32), *rows])
    with within_cores(execution):
        return fit_fisher_encoder(settings, samples)


@dataclass(frozen=True)
class VectorJob:
    """Finds the specimens, describes and encodes them, and with a ``tree`` projects them.

    It gives each picture's ``leaves``, ``counts`` of specimens and ``fingerprints``, and the rows of ``encode``.
    """

    settings: Settings
    encoder: Encoder
    tree: Tree | None = None
    evened: bool = True  # as in ``Model``
    fingerprints: bool = False
    opinion: Opinion | None = None  # with it, ``rows`` asks the network, and ``projected`` is its panel's

    @property
    def title(self) -> str:
        return "Predicting" if self.tree else "Describing"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        survey = find_specimens(backend, pictures)
        specimens = self.framed(survey, specimens_of(survey, each_leaf=self.settings.crop))
        leaves = np.array([finding.leaf_count if finding else 0 for finding in survey.findings])
        arrays = self.rows(survey, specimens) | {"leaves": leaves}
        return arrays | {"fingerprints": fingerprints_of(pictures)} if self.fingerprints else arrays

    def framed(self, survey: Survey, specimens: Sequence[Specimen]) -> Sequence[Specimen]:
        """The specimens in the way that the tree has learnt them."""
        if (tree := self.tree) is None or self.evened or not self.settings.crop:
            return specimens
        return as_learnt(survey, specimens, lambda tried: tree.decide(self.rows(survey, tried)["projected"]))

    def rows(
        self, survey: Survey, specimens: Sequence[Specimen], described: Iterable[Described] | None = None
    ) -> dict[str, np.ndarray]:
        """A caller that needs the specimens' descriptors too passes them as ``described``."""
        if described is None:
            described = describe_specimens(survey, specimens, self.settings, self.encoder.parameters)
        parts = map(self.encode, described)
        arrays = joined_arrays([*parts]) | {"counts": np.bincount([specimen.picture for specimen in specimens])}
        if self.opinion is None:
            return arrays
        projected, has_contours = arrays["projected"], arrays["has_contours"]
        return arrays | {
            "projected": self.opinion.added(survey, specimens, projected, has_contours, self.settings.crop)
        }

    def encode(self, described: Described) -> dict[str, np.ndarray]:
        """A row for each specimen in ``has_contours``, and in ``projected`` or else ``vectors`` and ``means_TABLE``."""
        backend = described.canvas.backend
        xp, vectors = backend.xp, self.encoder.encode(backend.xp, described.tables)
        arrays = {"has_contours": described.has_contours()}
        if self.tree:
            arrays["projected"] = self.tree.project(xp, vectors)
        else:
            arrays["vectors"] = vectors
            for name, parameters in self.encoder.parameters.items():
                arrays[f"means_{name}"] = weighted_means(xp, described.tables[name], parameters)
        return dict(zip(arrays, backend.to_host([*arrays.values()]), strict=True))


def picture_vectors(arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """From a ``VectorJob``'s rows, each picture's mean vector over its leaves, and whether it has contours."""
    starts = arrays["counts"].cumsum() - arrays["counts"]
    described = np.add.reduceat(arrays["has_contours"], starts, dtype=np.float32)
    return np.add.reduceat(arrays["vectors"], starts) / np.maximum(described, 1)[:, None], described > 0
