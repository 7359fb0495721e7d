"""The methods that gpucontour is compared with, from picture files to probabilities or labels.

They need the `bench` extra. A network's first use downloads its weights and exports them to the cache.
"""

from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.peers.base import Peer
from bench.peers.cache import cache_folder, digest, stamp, store
from bench.peers.classical import Hog, SiftFisher
from bench.peers.features import cached_features
from bench.peers.heads import HEADS, LinearHead, head_probabilities
from bench.peers.networks import Network, TorchNetwork
from gpucontour.data.samples import Sample

DINOV2 = "DINOv2-small"
PEERS: dict[str, Peer] = {
    "HOG": Hog(),
    "SIFT, Fisher vectors": SiftFisher(),
    "MobileNetV3-Small": Network("mobilenetv3_small_100.lamb_in1k", batch=2),
    "MobileNetV3-Large": Network("mobilenetv3_large_100.ra_in1k", batch=4),
    "ResNet-18": Network("resnet18.a1_in1k", batch=4),
    # timm's copy of the weights of facebook/dinov2-small.
    DINOV2: TorchNetwork("vit_small_patch14_dinov2.lvd142m"),
}


def peer_probabilities(name: str, train: Sequence[Sample], test: Sequence[Sample]) -> tuple[list[str], np.ndarray]:
    """Return the sorted classes and the probabilities (test pictures, classes), by the heads that folds choose.

    Features and results are cached, whatever the order of the files, so this says nothing about speed.
    """
    peer = PEERS[name]
    known, asked = (sorted(samples, key=lambda sample: sample.path) for samples in (train, test))
    key = digest(
        peer, HEADS, len(known), [(stamp(own.path), own.label, own.plant, own.background) for own in known + asked]
    )
    file = cache_folder("probabilities") / f"{key}.npy"
    if not file.exists():
        paths = [sample.path for sample in known + asked]
        features = cached_features(peer, paths[: len(known)], paths)
        store(file, head_probabilities(features[: len(known)], known, features[len(known) :], asked))
    rows = {sample.path: row for row, sample in enumerate(asked)}
    return sorted({str(sample.label) for sample in train}), np.load(file)[[rows[sample.path] for sample in test]]


def peer_labeller(
    name: str, train_paths: Sequence[Path], train_labels: Sequence[str]
) -> Callable[[Sequence[Path], int], np.ndarray]:
    """Train a peer and return the function to time: `label(paths, jobs)`, from files to labels, with no cache.

    Call it once with the same `jobs` before starting the clock, so that its workers are running.
    """
    peer = copy(PEERS[name])
    peer.fit(train_paths)
    head = LinearHead.fit(cached_features(peer, train_paths, train_paths), train_labels)

    def label(paths: Sequence[Path], jobs: int) -> np.ndarray:
        features = peer.features(paths, jobs)
        with threadpool_limits(jobs):
            return head.predict(features)

    return label
