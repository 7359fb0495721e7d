"""The pictures that a table is made of."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gpucontour.data.outputs import is_figure
from gpucontour.data.samples import Dataset
from gpucontour.data.sources import read_dataset, read_inputs
from gpucontour.errors import DataError


def read_pictures(paths: Sequence[Path], plant_from: str | None) -> Dataset:
    """Inputs as for prediction, but also with the species that an ImageCLEF folder names."""
    dataset = read_inputs(paths, metadata=True, plant_from=plant_from)
    labels: dict[Path, str | None] = {}
    for path in filter(Path.is_dir, paths) if dataset.layout in ("imageclef", "mixed") else ():
        with suppress(DataError):
            labels |= {sample.path: sample.label for sample in read_dataset([path], min_classes=1).samples}
    samples = (sample if sample.label else replace(sample, label=labels.get(sample.path)) for sample in dataset.samples)
    return replace(dataset, samples=tuple(samples))


def without_checks(dataset: Dataset, folder: Path) -> Dataset:
    """The folder may lie among the inputs, and hold the check pictures of an earlier run."""
    earlier = {path.resolve() for path in folder.glob("*.check.jpg") if path.is_file() and is_figure(path)}
    kept = (sample for sample in dataset.samples if not earlier or sample.path.resolve() not in earlier)
    return replace(dataset, samples=tuple(kept))
