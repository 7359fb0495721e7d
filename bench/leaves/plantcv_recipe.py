"""The ``outlines`` table with all traits, timed beside PlantCV's plainest recipe for the sizes of leaves."""

import json
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.common.results import Row
from gpucontour import measure_leaves

ROUNDS = 3
# The recipe drops what is smaller than this share of the picture.
SPECK = 0.002


def is_installed() -> bool:
    return find_spec("plantcv") is not None


def _plantcv() -> Callable[[Path], int]:
    """Otsu's threshold on grey, specks removed, and the size of each region. It gives the number of regions."""
    import cv2
    from plantcv import plantcv

    cv2.setNumThreads(1)
    plantcv.params.verbose = False

    def count(path: Path) -> int:
        colours, *_ = plantcv.readimage(str(path))
        dark = plantcv.threshold.otsu(plantcv.rgb2gray(colours), object_type="dark")
        regions, number = plantcv.create_labels(plantcv.fill(dark, size=int(SPECK * dark.size)))
        plantcv.analyze.size(colours, regions, n_labels=number)
        plantcv.outputs.clear()
        return int(number)

    return count


def side_by_side(folder: Path) -> list[Row]:
    """From the file to the numbers, in CPU time. The two take turns on each sheet, after one that is not timed."""
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    sheets = {folder / name: known["leaves"] for name, known in truth.items() if "leaves" in known}
    tools = {"PlantCV": _plantcv(), "gpucontour": lambda path: len(measure_leaves(path, backend="cpu")["leaf"])}
    seconds, right = {name: np.zeros(ROUNDS) for name in tools}, dict.fromkeys(tools, 0)
    with threadpool_limits(1):
        for count in tools.values():
            count(next(iter(sheets)))
        for turn in range(ROUNDS):
            for path, leaves in sheets.items():
                for name, count in tools.items():
                    began = time.process_time()
                    found = count(path)
                    seconds[name][turn] += time.process_time() - began
                    right[name] += turn == 0 and found == leaves
    each = {name: 1000 * float(np.median(own)) / len(sheets) for name, own in seconds.items()}
    return [
        {
            "Tool": name,
            "Sheets": len(sheets),
            "Right counts": right[name],
            "ms a sheet": own,
            "Speed against PlantCV": each["PlantCV"] / own,
        }
        for name, own in each.items()
    ]
