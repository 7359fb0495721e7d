"""A trained model: a plain record that either backend can use."""

from dataclasses import dataclass

import numpy as np

from gpucontour.classify.tree import Tree
from gpucontour.encode.encoder import Encoder
from gpucontour.settings import Settings


@dataclass(frozen=True)
class Specimens:
    """A capped number of training pictures of each species, for ``similar``."""

    paths: tuple[str, ...]  # POSIX, relative to the folder that held all training pictures; "" if it was no file
    classes: np.ndarray  # (specimens,) int32 into ``Tree.classes``
    projected: np.ndarray  # (specimens, width) float16, from ``Tree.project``
    node: np.ndarray  # (specimens,) int32: the species node of its own background and organ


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

    @property
    def classes(self) -> tuple[str, ...]:
        return self.tree.classes
