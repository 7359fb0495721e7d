"""Peers from before deep networks: HOG, and SIFT with Fisher vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np
from skimage.feature import fisher_vector, hog
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from bench.peers.base import in_processes, read_pixels

CODEBOOK_PICTURES = 400
CODEBOOK_DESCRIPTORS = 40_000


@dataclass(frozen=True)
class Hog:
    """Histograms of oriented gradients over the grey picture, stretched to a square. Sizes are in pixels."""

    side: int = 128
    cell: int = 16
    learns: ClassVar[bool] = False

    def fit(self, train_paths: Sequence[Path]) -> None:
        pass

    def features(self, paths: Sequence[Path], jobs: int) -> np.ndarray:
        return in_processes(self._describe, paths, jobs)

    def _describe(self, path: Path) -> np.ndarray:
        grey = read_pixels(path, "L", self.side, square=True).astype(np.float32)
        return hog(grey, pixels_per_cell=(self.cell, self.cell), cells_per_block=(2, 2))


@dataclass
class SiftFisher:
    """RootSIFT at OpenCV's keypoints, reduced by PCA and pooled into an improved Fisher vector."""

    side: int = 384
    contrast_threshold: float = 0.01
    keypoints: int = 1000
    dimensions: int = 64
    components: int = 32
    _projection: PCA = field(init=False, repr=False)
    _codebook: GaussianMixture = field(init=False, repr=False)
    learns: ClassVar[bool] = True

    def fit(self, train_paths: Sequence[Path]) -> None:
        random = np.random.default_rng(0)
        ordered = sorted(train_paths)
        chosen = random.permutation(len(ordered))[:CODEBOOK_PICTURES]
        descriptors = np.concatenate([self._descriptors(ordered[index]) for index in chosen])
        sample = random.permutation(descriptors)[:CODEBOOK_DESCRIPTORS].astype(np.float64)
        self._projection = PCA(self.dimensions, random_state=0).fit(sample)
        self._codebook = GaussianMixture(self.components, covariance_type="diag", tol=0.01, random_state=0)
        self._codebook.fit(self._projection.transform(sample))

    def features(self, paths: Sequence[Path], jobs: int) -> np.ndarray:
        return in_processes(self._describe, paths, jobs)

    def _describe(self, path: Path) -> np.ndarray:
        descriptors = self._descriptors(path)
        if not len(descriptors):
            return np.zeros(self.components * (2 * self.dimensions + 1))
        return fisher_vector(self._projection.transform(descriptors), self._codebook, improved=True)

    def _descriptors(self, path: Path) -> np.ndarray:
        sift = cv2.SIFT.create(nfeatures=self.keypoints, contrastThreshold=self.contrast_threshold)
        _, descriptors = sift.detectAndCompute(read_pixels(path, "L", self.side, square=False), None)
        if descriptors is None:
            return np.empty((0, sift.descriptorSize()), dtype=np.float32)
        return np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
