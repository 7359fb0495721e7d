"""Training and test pictures, and our model's answers for them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucontour.batches.records import Execution
from gpucontour.data.samples import Sample
from gpucontour.data.sources import read_dataset
from gpucontour.data.synthetic import write_leaves
from gpucontour.errors import DataError
from gpucontour.evaluation.metrics import top_k_accuracy, true_ranks
from gpucontour.model import Model
from gpucontour.settings import Settings
from gpucontour.training import labels_of, train

# It trains on the pressed leaves of leafsnap, and is scored on its photographs.
LAB_TO_FIELD = "lab-to-field"


@dataclass(frozen=True)
class Split:
    train: Sequence[Sample]
    test: Sequence[Sample]


def read_split(folder: Path, part: str = "test") -> Split:
    """``train`` and ``test`` are folders or CSV manifests. With ``part="train"``, the test set is not read."""

    def read(name: str) -> Sequence[Sample]:
        manifest = folder / f"{name}.csv"
        return read_dataset([manifest if manifest.exists() else folder / name]).samples

    return halves(read("train")) if part == "train" else Split(read("train"), read("test"))


def named_split(root: Path | None, name: str, part: str = "test") -> Split:
    if root is None:
        raise DataError("name the folder of the data sets with --data or GPUCONTOUR_DATA")
    if name == LAB_TO_FIELD:
        return Split(read_dataset([root / "leafsnap" / "lab"]).samples, read_split(root / "leafsnap", part).test)
    return read_split(root / name, part)


def drawn_split(folder: Path, per_species: int) -> Split:
    """Synthetic leaves, written to ``train`` and ``test`` in the folder."""
    for seed, name in enumerate(("train", "test")):
        write_leaves(folder / name, per_species, seed)
    return read_split(folder)


def halves(samples: Sequence[Sample]) -> Split:
    """Every other plant of each species is held out; every other picture, where plants are unknown."""
    turns: dict[str | None, dict[object, int]] = defaultdict(dict)
    parts: tuple[list[Sample], list[Sample]] = [], []
    for sample in samples:
        plants = turns[sample.label]
        parts[plants.setdefault(sample.plant or sample.path, len(plants)) % 2].append(sample)
    return Split(*parts)


def spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """At most ``count`` of the items, at even steps."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def paths_of(samples: Sequence[Sample]) -> list[Path]:
    return [sample.path for sample in samples]


def trained(samples: Sequence[Sample], settings: Settings, execution: Execution) -> Model:
    return train(paths_of(samples), labels_of(samples), settings, execution).model


def ranks_of(samples: Sequence[Sample], classes: Sequence[str], probabilities: np.ndarray) -> np.ndarray:
    return true_ranks(probabilities, classes, [sample.label for sample in samples])


def top1(ranks: np.ndarray) -> float:
    """In percent."""
    return 100 * top_k_accuracy(ranks)
