"""The methods that are timed. ``python -m bench.throughput.methods FILE`` runs a pickled one, to measure its memory."""

import pickle
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpucontour.batches.records import Execution
from gpucontour.data.pictures import read_picture
from gpucontour.model import Model
from gpucontour.prediction import predict


@dataclass(frozen=True)
class Method:
    name: str
    label: Callable[[Sequence[Path], int], object]  # takes files and a number of cores
    paths: Sequence[Path]
    top1: float | None = None
    ours: bool = False
    asked: float | None = None  # the percentage of the paths on which it asks a network


def label_with(model: Model, paths: Sequence[Path], jobs: int) -> np.ndarray:
    """As the command and the estimators do it; only ``evaluate`` takes fingerprints."""
    answers = predict(model, paths, Execution("cpu", jobs), fingerprints=False)
    return np.array(model.classes)[answers.probabilities.argmax(axis=1)]


def only_decode(long_side: int, paths: Sequence[Path], jobs: int) -> list[tuple[int, int]]:
    with ThreadPoolExecutor(jobs) as threads:
        return list(threads.map(lambda path: read_picture(path, long_side=long_side).full_shape, paths))


if __name__ == "__main__":
    pickle.loads(Path(sys.argv[1]).read_bytes())()
