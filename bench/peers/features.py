"""A peer's features, computed once for each file."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path

import numpy as np
from joblib import cpu_count

from bench.peers.base import Peer
from bench.peers.cache import cache_folder, digest, stamp, store

# An interrupted run loses no more than this many pictures' work.
PICTURES_PER_SAVE = 512


def cached_features(peer: Peer, train_paths: Sequence[Path], paths: Sequence[Path]) -> np.ndarray:
    """Return the features (pictures, width) of `paths` by `peer` as fitted to `train_paths`, in whatever order."""
    learnt_from = sorted(map(stamp, train_paths)) if peer.learns else None
    folder = cache_folder(f"features/{digest(peer, learnt_from)}")
    files = {path: folder / f"{digest(stamp(path))}.npy" for path in paths}
    missing = [path for path, file in files.items() if not file.exists()]
    if missing:
        fitted = copy(peer)
        fitted.fit(train_paths)
        for start in range(0, len(missing), PICTURES_PER_SAVE):
            chunk = missing[start : start + PICTURES_PER_SAVE]
            for path, vector in zip(chunk, fitted.features(chunk, cpu_count()), strict=True):
                store(files[path], vector)
    return np.array([np.load(files[path]) for path in paths])
