"""Arrays kept between runs under the user's cache folder, or under GPUCONTOUR_BENCH_CACHE."""

import hashlib
import os
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

# Settings are in the keys, but code is not: raise this with any change to decoding or to a peer's formulas.
REVISION = 1


def cache_folder(name: str) -> Path:
    """Return the cache's subfolder `name`, which exists."""
    folder = Path(os.environ.get("GPUCONTOUR_BENCH_CACHE") or user_cache_path("gpucontour") / "bench") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def stamp(path: Path) -> tuple[str, int, int]:
    """Return what identifies a file's content without reading it: its full path, size and modification time."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def digest(*parts: object) -> str:
    """Return a file name that stands for the `repr` of `parts`."""
    return hashlib.sha256(repr((REVISION, *parts)).encode()).hexdigest()[:32]


def store(destination: Path, array: np.ndarray) -> None:
    """Write a .npy file, whole or not at all."""
    unfinished = destination.with_suffix(f".{os.getpid()}.npy")
    np.save(unfinished, array)
    unfinished.replace(destination)
