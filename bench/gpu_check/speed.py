"""Whole runs against their targets: prediction, and training from files."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg

from bench.gpu_check.measures import CPU, GPU, Row, Workload, decoder_fault, gpu_figure, seconds, wait_for_device
from bench.gpu_check.stopwatch import Stage, Stopwatch, stages_called_by
from gpucontour import training as training_module
from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels
from gpucontour.data.pictures import read_picture
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS

# For the default preset on an H100, in pictures a second and in seconds.
PIXELS_TARGET, FILES_TARGET = 12_000, 8_000
TRAINING_TARGETS = {100_000: 25}
LISTED_STAGES = 6


def pipeline(work: Workload) -> Iterator[Row]:
    """Pictures to probabilities, through ``predict``. The CPU uses every core, on a quarter of the pictures."""
    xp, paths, pixels = get_backend("gpu").xp, work.repeated(work.timed_pictures), work.pixels(work.timed_pictures)
    resident = {path: xp.asarray(own) for path, own in dict(zip(paths, pixels, strict=True)).items()}
    inputs: dict[str, tuple[list[Any], Execution, int]] = {
        "device pixels": ([resident[path] for path in paths], GPU, PIXELS_TARGET),
        "host pixels": (pixels, GPU, PIXELS_TARGET),
        "files, host decoder": (paths, GPU, FILES_TARGET),
    }
    if not decoder_fault():
        inputs["files, device decoder"] = (paths, replace(GPU, decoder="device"), FILES_TARGET)
    for preset in sorted(PRESETS, key=lambda name: name != "default"):
        run, is_default = partial(predict, work.model(preset), fingerprints=False), preset == "default"
        few = paths[: max(len(paths) // 4, 1)]
        cpu_rate = len(few) / seconds(partial(run, few, CPU), list, 1) if is_default else None
        for name, (sources, execution, target) in inputs.items():
            if is_default or name == "files, host decoder":
                taken = seconds(partial(run, sources, execution), wait_for_device, work.repeats if is_default else 1)
                cells = {"Preset": preset, "From": name, "GPU pictures/s": gpu_figure(len(sources), taken, "{:,.0f}")}
                cells["Target"] = f"{target:,}" if is_default else ""
                cells["CPU pictures/s, from files"] = f"{cpu_rate:,.0f}" if is_default else ""
                yield Row(cells, headline=is_default)


def _write_variant(folder: Path, leaves: list[np.ndarray], number: int) -> Path:
    """Each leaf is a species, and its pictures differ in their margins. Copies would be learnt as one picture."""
    leaf = leaves[number % len(leaves)]
    top, left, bottom, right = np.random.default_rng(number).integers(1, max(len(leaf) // 24, 4), 4)
    path = folder / f"species-{number % len(leaves)}" / f"{number}.jpg"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(simplejpeg.encode_jpeg(leaf[top:-bottom, left:-right].copy(), 90, colorsubsampling="420"))
    return path


def training(work: Workload) -> Iterator[Row]:
    """``train`` with the default preset on ever more files, as far as the step's time allows."""
    deadline, gpu = time.monotonic() + work.seconds, get_backend("gpu")
    leaves = [read_picture(path).pixels for path in work.paths("train")]
    stages = [*stages_called_by(training_module), Stage(gpu, "principal_axes", "principal_axes")]
    work.model("default")  # compiles
    paths, seconds_per_file = [], 0.0
    with tempfile.TemporaryDirectory(dir=work.folder) as folder, ThreadPoolExecutor() as writers:
        for wanted in work.training_files:
            start = time.monotonic()
            count = int(min(wanted, 0.8 * (deadline - start) / seconds_per_file)) if paths else wanted
            if count <= len(paths):
                return
            paths += writers.map(partial(_write_variant, Path(folder), leaves), range(len(paths), count))
            labels, stopwatch = Labels([path.parent.name for path in paths]), Stopwatch()
            with stopwatch.timing(stages):
                stopwatch.run("the rest", partial(training_module.train, paths, labels, PRESETS["default"], GPU))
            by_stage = Counter({name: sum(times) for name, times in stopwatch.stretches.items()})
            listed = (f"{name} {gpu_figure(taken, 1, '{:.1f}')}" for name, taken in by_stage.most_common(LISTED_STAGES))
            cells = {"Files": f"{count:,}", "Species": str(len(set(labels.species)))}
            cells["GPU seconds"] = gpu_figure(by_stage.total(), 1, "{:.1f}")
            yield Row(
                cells | {"Target": str(TRAINING_TARGETS.get(count, "")), "Of which": ", ".join(listed)}, headline=True
            )
            seconds_per_file = (time.monotonic() - start) / count
