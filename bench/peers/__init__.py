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
from bench.peers.networks import Network

PEERS: dict[str, Peer] = {
    "HOG": Hog(),
    "SIFT, Fisher vectors": SiftFisher(),
    "MobileNetV3-Small": Network("mobilenetv3_small_100.lamb_in1k", batch=2),
    "MobileNetV3-Large": Network("mobilenetv3_large_100.ra_in1k", batch=4),
    "ResNet-18": Network("resnet18.a1_in1k", batch=4),
    # timm's copy of the weights of facebook/dinov2-small.
    "DINOv2-small": Network("vit_small_patch14_dinov2.lvd142m", batch=1),
}


def peer_probabilities(
    name: str, train_paths: Sequence[Path], train_labels: Sequence[str], test_paths: Sequence[Path]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return, for each head's name, the sorted classes and the probabilities (test pictures, classes).

    Features and results are cached, whatever the order of the files, so this says nothing about speed.
    """
    peer = PEERS[name]
    paths, labels = zip(*sorted(zip(train_paths, map(str, train_labels), strict=True)), strict=True)
    rows = {path: row for row, path in enumerate(sorted(set(test_paths)))}
    key = digest(peer, HEADS, [stamp(path) for path in paths], labels, [stamp(path) for path in rows])
    file = cache_folder("probabilities") / f"{key}.npy"
    if not file.exists():
        train, test = np.split(cached_features(peer, paths, [*paths, *rows]), [len(paths)])
        store(file, head_probabilities(train, labels, test))
    by_head = np.load(file)[:, [rows[path] for path in test_paths]]
    return {head: (np.unique(labels), probabilities) for head, probabilities in zip(HEADS, by_head, strict=True)}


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
