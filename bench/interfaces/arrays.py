"""``python -m bench.interfaces.arrays MODEL FOLDER KIND COUNT CORES`` prints the seconds of a second Python call."""

import sys
import time
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

from gpucontour.batches.records import Execution
from gpucontour.data.pictures import read_picture
from gpucontour.model_file import load_model
from gpucontour.prediction import predict

# The pictures repeat, so that the memory measured is the library's rather than the caller's.
DISTINCT_PIXELS = 10_000_000


def seconds_in_memory(model_file: str, folder: str, kind: str, count: str, cores: str) -> float:
    distinct, pixels = [], 0
    for path in sorted(Path(folder).iterdir()):
        if pixels < DISTINCT_PIXELS:
            array = read_picture(path).pixels
            distinct.append(array if kind == "arrays" else Image.fromarray(array))
            pixels += array.size // 3
    model, pictures = load_model(model_file), list(islice(cycle(distinct), int(count)))
    predict(model, pictures, Execution("cpu", int(cores)))
    began = time.perf_counter()
    predict(model, pictures, Execution("cpu", int(cores)))
    return time.perf_counter() - began


if __name__ == "__main__":
    print(seconds_in_memory(*sys.argv[1:]))
