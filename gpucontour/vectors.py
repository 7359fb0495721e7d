"""Pictures to image vectors, and the fitting of the encoder that makes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.cores import within_cores
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.classify.sampling import even_sample
from gpucontour.data.marks import picture_mark
from gpucontour.data.pictures import Picture, PictureSource
from gpucontour.descriptors.steps import describe_batch
from gpucontour.encode.encoder import (
    Encoder,
    fit_fisher_encoder,
    histogram_encoder,
    parameters_by_table,
    sample_descriptors,
    shares_of,
    stacked,
)
from gpucontour.settings import Settings

# A codebook is fitted on this many descriptors from at most this many pictures.
CODEBOOK_DESCRIPTORS, CODEBOOK_PICTURES = 12_000, 200


@dataclass(frozen=True)
class _SampleJob:
    settings: Settings
    count: int
    title: ClassVar[str] = "Sampling descriptors"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        wanted = parameters_by_table(self.settings.encoded_blocks())
        tables = describe_batch(backend, pictures, self.settings, wanted).tables
        arrays = {}
        for name, parameters in wanted.items():
            arrays[name] = backend.to_host(sample_descriptors(backend.xp, tables[name], parameters, self.count))
            arrays[f"has_{name}"] = backend.to_host(tables[name].weight.sum(axis=1) > 0)
        return arrays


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
    """Gives a row for each picture in ``vectors``, ``has_contours``, ``marks``, and each table's ``means_TABLE``."""

    settings: Settings
    encoder: Encoder
    title: ClassVar[str] = "Describing"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        xp, wanted = backend.xp, self.encoder.parameters
        described = describe_batch(backend, pictures, self.settings, wanted)
        arrays = {"vectors": self.encoder.encode(xp, described.tables), "has_contours": described.has_contours()}
        for name, parameters in wanted.items():
            table = described.tables[name]
            arrays[f"means_{name}"] = (stacked(xp, table, parameters) @ shares_of(table)[..., None])[..., 0]
        marks = np.array([picture_mark(picture) for picture in pictures], np.uint64)
        return {name: backend.to_host(array) for name, array in arrays.items()} | {"marks": marks}
