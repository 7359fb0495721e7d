"""What a data set holds before training, and what a model holds after it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from gpucontour.classify.tree import Tree
from gpucontour.data.pictures import pixel_count
from gpucontour.data.samples import Dataset, Sample
from gpucontour.data.sources import read_dataset
from gpucontour.data.survey import identical_pictures
from gpucontour.encode.opinion import Opinion
from gpucontour.errors import UnreadablePictureError
from gpucontour.model import Model
from gpucontour.model_file import as_model
from gpucontour.settings import Settings


@dataclass(frozen=True)
class DataReport:
    """``dataset`` has the samples, the skipped files and the notes."""

    dataset: Dataset
    pictures: dict[str, int]  # by species
    plants: dict[str, int]  # by species: how many are named
    backgrounds: dict[str, int]  # pictures of each that is named
    organs: dict[str, int]
    unreadable: tuple[str, ...]  # the path and reason of each file that lacks a picture's header
    identical: tuple[tuple[Sample, ...], ...]  # groups of files with the same bytes

    @property
    def conflicts(self) -> tuple[tuple[Sample, ...], ...]:
        """The groups of identical files whose labels differ."""
        return tuple(group for group in self.identical if len({sample.label for sample in group}) > 1)

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""

        def listed(groups: Iterable[Iterable[Sample]]) -> list[list[dict[str, str | None]]]:
            return [[{"path": str(sample.path), "label": sample.label} for sample in group] for group in groups]

        return {
            "layout": self.dataset.layout,
            "pictures": self.pictures,
            "plants": self.plants,
            "backgrounds": self.backgrounds,
            "organs": self.organs,
            "skipped": [{"path": str(file.path), "reason": file.reason} for file in self.dataset.skipped],
            "unreadable": list(self.unreadable),
            "identical": listed(self.identical),
            "conflicts": listed(self.conflicts),
            "notes": list(self.dataset.notes),
        }


@dataclass(frozen=True)
class ModelReport:
    """Each of ``tree.nodes`` has ``choices``, with its cross-validated accuracy."""

    preset: str
    settings: Settings
    pictures: dict[str, int]  # by species
    features: int
    tree: Tree
    opinion: Opinion | None = None

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "preset": self.preset,
            "settings": asdict(self.settings),
            "pictures": self.pictures,
            "features": self.features,
            "levels": [
                {"route": node.route, "level": node.level, "labels": node.labels, **asdict(node.choices)}
                for node in self.tree.nodes
            ],
        } | ({"network": _network_summary(self.opinion)} if self.opinion else {})


def _network_summary(opinion: Opinion) -> dict[str, Any]:
    nodes = zip(opinion.panel.network.nodes, opinion.panel.blends, strict=True)
    return {
        "name": opinion.network.name,
        "checksum": opinion.network.checksum,
        "ask": opinion.ask,
        "levels": [asdict(blend) | {"accuracy_alone": node.choices.accuracy} for node, blend in nodes],
    }


def inspect_data(
    *data: str | os.PathLike, plant_from: str | None = None, truth: str | os.PathLike | None = None
) -> DataReport:
    """Survey a data set as ``train`` would read it. No picture is decoded.

    Parameters
    ----------
    *data : paths
        Folders of class folders, CSV manifests and ImageCLEF folders.
    plant_from : str, optional
        ``folder``, or a regular expression that finds the plant in a picture's name, where the data name no plant.
    truth : path, optional
        The folder of full XML files for an ImageCLEF test folder.

    Returns
    -------
    report : DataReport
        Counts by species, background and organ, and the files that are unreadable or identical.

    Examples
    --------
    >>> from gpucontour import inspect_data
    >>> report = inspect_data("leaves/train")
    >>> report.pictures["five-pointed"], report.unreadable, report.conflicts
    (8, (), ())
    """
    dataset = read_dataset(data, plant_from=plant_from, truth=truth, min_classes=1)
    samples = dataset.samples
    plants: dict[str | None, set[str | None]] = defaultdict(set)
    readable, unreadable = [], []
    for sample in samples:
        plants[sample.label].add(sample.plant)
        try:
            pixel_count(sample.path)
            readable.append(sample)
        except UnreadablePictureError as error:
            unreadable.append(str(error))
    return DataReport(
        dataset=dataset,
        pictures=_counted(sample.label for sample in samples),
        plants={label: len(plants[label] - {None}) for label in dataset.classes},
        backgrounds=_counted(sample.background for sample in samples),
        organs=_counted(sample.organ for sample in samples),
        unreadable=tuple(unreadable),
        identical=tuple(map(tuple, identical_pictures(readable))),
    )


def inspect_model(model: Model | str | os.PathLike) -> ModelReport:
    """Say what a model holds.

    Parameters
    ----------
    model : Model or path
        A trained model, or its file.

    Returns
    -------
    report : ModelReport
        Its settings, its pictures of each species, and each node's cross-validated accuracy from 0 to 1.

    Examples
    --------
    >>> from gpucontour import inspect_model
    >>> report = inspect_model("leaves.model")
    >>> report.preset, report.tree.nodes[0].choices.held_out
    ('fast', 64)
    """
    model = as_model(model)
    pictures = dict(zip(model.classes, model.counts.tolist(), strict=True))
    return ModelReport(model.preset, model.settings, pictures, sum(model.encoder.sizes), model.tree, model.opinion)


def _counted(names: Iterable[str | None]) -> dict[str, int]:
    return dict(sorted(Counter(name for name in names if name is not None).items()))
