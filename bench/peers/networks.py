"""Frozen pretrained networks on ONNX Runtime's CPU provider in float32, or on gpucontour's own runtime."""

import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import cv2
import numpy as np

from bench.peers.base import read_pixels
from bench.peers.cache import cache_folder
from gpucontour.backends.switch import get_backend
from gpucontour.encode import network

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SIDE = 224


@dataclass(frozen=True)
class Network:
    """The pooled features of the model that timm calls `model`, for the whole picture stretched to a square.

    `batch` is the number of pictures that one core runs fastest; it leaves the features as they are.
    """

    model: str
    batch: int = field(repr=False)
    learns: ClassVar[bool] = False

    def fit(self, train_paths: Sequence[Path]) -> None:
        _session(self.model)

    def features(self, paths: Sequence[Path], jobs: int) -> np.ndarray:
        session = _session(self.model)
        cv2.setNumThreads(1)

        def embed(start: int) -> np.ndarray:
            pixels = [read_pixels(path, "RGB", SIDE, square=True) for path in paths[start : start + self.batch]]
            return session.run(None, {"pixels": np.stack(pixels)})[0]

        # Each thread takes whole batches, so that decoding is spread over the cores too. Both steps release the GIL.
        with ThreadPoolExecutor(jobs) as pool:
            return np.concatenate(list(pool.map(embed, range(0, len(paths), self.batch))))


@dataclass(frozen=True)
class TorchNetwork:
    """The same, by the very code and arithmetic that `--network` runs, so that their times can be compared."""

    model: str
    learns: ClassVar[bool] = False

    def fit(self, train_paths: Sequence[Path]) -> None:
        _opened(self.model)

    def features(self, paths: Sequence[Path], jobs: int) -> np.ndarray:
        opened, backend = _opened(self.model), get_backend("cpu")
        cv2.setNumThreads(1)

        def embed(start: int) -> np.ndarray:
            pixels = [read_pixels(path, "RGB", opened.side, square=True) for path in paths[start : start + 4]]
            return opened.features(backend, np.ascontiguousarray(np.stack(pixels).transpose(0, 3, 1, 2)))

        with ThreadPoolExecutor(jobs) as pool:
            return np.concatenate(list(pool.map(embed, range(0, len(paths), 4))))


_opened = cache(network.Network.open)


@cache
def _session(model: str) -> "InferenceSession":
    import onnxruntime

    file = cache_folder("networks") / f"{model}-{SIDE}.onnx"
    if not file.exists():
        script = Path(__file__).with_name("export.py")
        subprocess.run([sys.executable, "-P", script, model, str(SIDE), file], check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
