"""gpucontour's own network, with features that are kept between runs of the benchmarks."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.peers.cache import cache_folder, digest, store
from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import Execution
from gpucontour.data.samples import Sample
from gpucontour.encode.network import Network, has_bfloat16
from gpucontour.model import Model
from gpucontour.settings import Settings
from gpucontour.training import labels_of, train

# The network whose second opinion is measured, and the preset that gets it.
NETWORK, NETWORK_PRESET = "dinov2", "default"


@dataclass(frozen=True)
class CachedNetwork(Network):
    """A crop's features are found again by its very pixels, the weights and the arithmetic. Never time this."""

    def features(self, backend: Backend, crops: DeviceArray) -> np.ndarray:
        if backend.name != "cpu":
            return super().features(backend, crops)
        folder = cache_folder(f"crops/{digest(self.name, self.checksum, has_bfloat16())}")
        files = [folder / f"{hashlib.sha256(crop.tobytes()).hexdigest()[:32]}.npy" for crop in crops]
        for crop, file in zip(crops, files, strict=True):
            if not file.exists():
                store(file, super().features(backend, crop[None])[0])
        return np.array([np.load(file) for file in files])


def with_network(samples: Sequence[Sample], settings: Settings, execution: Execution) -> Model:
    paths, network = [sample.path for sample in samples], CachedNetwork.open(NETWORK)
    return train(paths, labels_of(samples), settings, execution, characters=False, network=network).model


def uncached(model: Model) -> Model:
    """The model as `train` makes it, to be timed."""
    assert model.opinion
    return replace(model, opinion=replace(model.opinion, network=Network(**vars(model.opinion.network))))
