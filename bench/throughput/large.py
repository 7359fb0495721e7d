"""Pictures as users take them: far larger than a benchmark's, or with several leaves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from bench.common.splits import spread
from bench.interfaces.pictures import PHOTOGRAPH
from gpucontour.data.sources import read_inputs

PHOTOGRAPHS = 12


def large_sets(root: Path | None, one_leaf: Sequence[Path], scratch: Path) -> dict[str, list[Path]]:
    """By title. The photographs are pictures of ``one_leaf`` enlarged, with a sensor's noise, which slows decoding."""
    rng, photographs = np.random.default_rng(0), []
    for number, path in enumerate(spread(one_leaf, PHOTOGRAPHS)):
        with Image.open(path) as image:
            size = PHOTOGRAPH if image.width > image.height else PHOTOGRAPH[::-1]
            pixels = np.asarray(image.convert("RGB").resize(size, Image.Resampling.BICUBIC))
        photographs.append(scratch / f"photograph-{number}.jpg")
        noise = rng.integers(0, 8, pixels.shape, np.uint8)
        Image.fromarray(np.maximum(pixels, noise) - noise).save(photographs[-1], quality=92)
    sets = {"12-megapixel JPEGs of one leaf": photographs}
    if root and (root / "scans").is_dir():
        sets["scans, most with several leaves"] = [sample.path for sample in read_inputs([root / "scans"]).samples]
    return sets
