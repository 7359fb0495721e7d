"""A trained model: a plain record that either backend can use."""

import os
from dataclasses import dataclass, field, replace

import numpy as np

from gpucontour.classify.panel import Panel
from gpucontour.classify.tree import Tree
from gpucontour.encode.encoder import Encoder
from gpucontour.encode.opinion import Opinion, check_ask
from gpucontour.errors import SettingsError
from gpucontour.settings import Settings


@dataclass(frozen=True)
class Specimens:
    """A capped number of training pictures of each species, for ``similar``."""

    paths: tuple[str, ...]  # POSIX, relative to the folder that held all training pictures; "" if it was no file
    classes: np.ndarray  # (specimens,) int32 into ``Tree.classes``
    projected: np.ndarray  # (specimens, width) float16: rows for ``Model.classifier``
    node: np.ndarray  # (specimens,) int32: the species node of its own background and organ


@dataclass(frozen=True)
class Characters:
    """The characters of a few training leaves of each species, and its blade, for ``explain`` and the report."""

    names: tuple[str, ...]  # in ``traits.characters.CHARACTERS``
    classes: np.ndarray  # (leaves,) int32 into ``Tree.classes``
    values: np.ndarray  # (leaves, names) float32; NaN where a leaf has none
    lengths: np.ndarray  # (leaves,) float32: in the pixels in which each was measured
    mean_blades: np.ndarray  # (classes, points, 2) float16 x and y, with the base at 0, 0 and the apex at 0, -1; or NaN
    typical_blades: np.ndarray  # likewise: the measured blade that is nearest to the mean

    def of(self, name: str, leaves: np.ndarray | slice = slice(None)) -> np.ndarray:
        """One character's values, without those that are empty."""
        values = self.values[leaves, self.names.index(name)]
        return values[~np.isnan(values)]


@dataclass(frozen=True)
class Model:
    """Everything that ``model_file`` stores."""

    preset: str
    settings: Settings
    encoder: Encoder
    tree: Tree
    counts: np.ndarray  # (classes,) int64 training pictures
    typical: dict[str, np.ndarray]  # by table: (classes, parameters) means, in the order of ``encoder.parameters``
    specimens: Specimens
    picture_marks: np.ndarray  # sorted uint64: the sampled ``FINGERPRINTS`` of what it was trained on
    exact_fingerprints: np.ndarray  # sorted uint64; none in a model from release 0.1.0
    perceptual_fingerprints: np.ndarray  # (the same pictures, PERCEPTUAL_BYTES) int8
    plant_marks: np.ndarray
    given_labels: tuple[str | float, ...] = ()  # an estimator's ``classes_``, if they are not ``classes``
    evened: bool = True  # it learnt leaves with the light on their ground divided out, as release 0.1.0 did not
    # By species node: (labels, features) float16, less the node's mean. Empty in a model from release 0.1.0.
    species_means: dict[int, np.ndarray] = field(default_factory=dict)
    characters: Characters | None = None  # only if it was trained on leaves on sheets, after release 0.1.0
    opinion: Opinion | None = None  # only if it was trained with a network

    @property
    def classes(self) -> tuple[str, ...]:
        return self.tree.classes

    @property
    def classifier(self) -> Tree | Panel:
        """What decides from the ``projected`` rows of the model's job."""
        return self.opinion.panel if self.opinion else self.tree

    def asking(self, ask: str | None = None, weights: str | os.PathLike | None = None) -> "Model":
        """The model, set to ask its network ``unsure``, ``always`` or ``never``, and to read a file of ``weights``."""
        check_ask(ask, has_network=self.opinion is not None)
        if self.opinion:
            return replace(self, opinion=self.opinion.changed(ask, weights))
        if weights is not None:
            raise SettingsError("the model has no network, so it takes no weights; train with --network")
        return self
