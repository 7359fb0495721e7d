"""The steps. Each yields rows as it goes, so that what it found before a failure is kept."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.gpu_check import plain
from bench.gpu_check.measures import Row, SkippedError, Workload, gpu_seconds, ratio, seconds
from bench.gpu_check.replay import differing_share, on_host, record, replaying
from gpucontour.backends.diagnosis import diagnose
from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels
from gpucontour.data.pictures import read_picture
from gpucontour.model import Model
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS
from gpucontour.training import train

ROOT = Path(__file__).parents[2]
CPU, GPU = Execution("cpu"), Execution("gpu")
# cuCIM may break a tie in Canny otherwise than the CPU does; every other primitive must agree throughout.
MOST_DIFFERING = {"edges": 1e-3}
LEAST_SAME_LABELS, MOST_PROBABILITY_GAP = 0.99, 0.001


def installation(work: Workload) -> Iterator[Row]:
    for finding in diagnose():
        yield Row({"Subject": finding.subject, "Found": finding.detail, "Advice": finding.advice})
    get_backend("gpu")


def _pytest(*arguments: str, under: tuple[str, ...] = ()) -> Row:
    command = [*under, sys.executable, "-m", "pytest", "-q", "--tb=line", "-p", "no:cacheprovider", *arguments]
    # Without its pool, each of CuPy's arrays is an allocation whose end a sanitizer can see.
    environment = os.environ | ({"GPUCONTOUR_TEST_NO_POOL": "1"} if under else {})
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, errors="replace")
    # Tests that were all skipped have shown nothing.
    ok = result.returncode == 0 and bool(re.search(r"\d+ passed", result.stdout))
    lines = (result.stdout + result.stderr).strip().splitlines()
    return Row({"Output": "\n".join(lines[-2:] if ok else lines[-40:])}, ok)


def device_tests(work: Workload) -> Iterator[Row]:
    yield _pytest("tests/backends", "-k", "on_device")


def sanitizer(work: Workload) -> Iterator[Row]:
    if not (tool := shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")):
        raise SkippedError("compute-sanitizer is not installed")
    # CuPy provokes harmless API errors when it asks whether memory is pinned.
    under = (tool, "--tool", "memcheck", "--error-exitcode", "9", "--report-api-errors", "no")
    yield _pytest("tests/backends/test_primitives.py", "-k", "on_device and not stride and not axes", under=under)


def stages(work: Workload) -> Iterator[Row]:
    """Each primitive on both backends, from the inputs that it met on the GPU."""
    cpu, gpu = get_backend("cpu"), get_backend("gpu")
    pictures = [read_picture(path) for path in work.paths("test")[: work.batch]]
    uploaded = cpu.upload([picture.pixels for picture in pictures])
    for preset, settings in PRESETS.items():
        for name, calls in record(gpu, pictures, settings).items():
            twins = [(uploaded, *call[1:]) if name == "pyramid" else on_host(gpu, call) for call in calls]
            share = differing_share(gpu, replaying(getattr(gpu, name), calls)(), replaying(getattr(cpu, name), twins)())
            if calls:
                cells = {"Preset": preset, "Primitive": name, "Values that differ": f"{share:.4%}"}
                yield Row(cells, share <= MOST_DIFFERING.get(name, 0))


def _trained(work: Workload, preset: str, execution: Execution, every: int = 1) -> Model:
    paths = work.paths("train")[::every]
    return train(paths, Labels([path.parent.name for path in paths]), PRESETS[preset], execution, preset).model


def predictions(work: Workload) -> Iterator[Row]:
    paths = work.paths("test")
    truth = np.array([path.parent.name for path in paths])
    for preset in PRESETS:
        for trainer in (CPU, GPU):
            model = _trained(work, preset, trainer)
            runs = (CPU, GPU, GPU, replace(GPU, decoder="device"))
            on_cpu, on_gpu, again, decoded = (predict(model, paths, run).probabilities for run in runs)
            labels = [np.array(model.classes)[found.argmax(axis=1)] for found in (on_cpu, on_gpu, decoded)]
            same, repeats = (labels[0] == labels[1]).mean(), on_gpu.tobytes() == again.tobytes()
            close = (np.abs(on_cpu - on_gpu).max(axis=1) <= MOST_PROBABILITY_GAP).mean()
            right, decoded_right = ((found == truth).mean() for found in labels[1:])
            cells = {
                "Preset": preset,
                "Trained on": str(trainer.backend),
                "Same labels": f"{same:.1%}",
                f"Probabilities within {MOST_PROBABILITY_GAP}": f"{close:.1%}",
                "Same bytes twice": "yes" if repeats else "no",
                "Right, host decoder": f"{right:.1%}",
                "Right, device decoder": f"{decoded_right:.1%}",
            }
            # So few pictures cannot resolve less than one of them.
            decoders_agree = abs(right - decoded_right) <= max(0.01, 1.5 / len(paths))
            yield Row(cells, bool(same >= LEAST_SAME_LABELS and repeats and decoders_agree))


def kernels(work: Workload) -> Iterator[Row]:
    """Each primitive's kernels against plain CuPy, on the calls of one batch of the ``paper`` preset."""
    gpu = get_backend("gpu")
    pictures = [read_picture(path) for path in work.repeated(work.batch)]
    stack = gpu.xp.asarray(np.stack([picture.pixels for picture in pictures]))
    for name, calls in record(gpu, pictures, PRESETS["paper"]).items():
        twins = [(stack, *call[1:]) for call in calls] if name == "pyramid" else calls
        ours, theirs = replaying(getattr(gpu, name), calls), replaying(partial(getattr(plain, name), gpu.xp), twins)
        share = differing_share(gpu, ours(), theirs())
        ours_taken, theirs_taken = gpu_seconds(ours, work.repeats), gpu_seconds(theirs, work.repeats)
        yield Row(
            {
                "Primitive": name,
                "Kernels, GPU ms": ratio(ours_taken, 1e-3, "{:.3f}"),
                "Plain CuPy, GPU ms": ratio(theirs_taken, 1e-3, "{:.3f}"),
                "Speed-up": ratio(theirs_taken, ours_taken, "{:.1f}x"),
                "Values that differ": f"{share:.4%}",
            }
        )


def pipeline(work: Workload) -> Iterator[Row]:
    """Pictures to probabilities, through ``predict``. The CPU uses every core, on a quarter of the pictures."""
    xp, paths = get_backend("gpu").xp, work.repeated(work.timed_pictures)
    decoded = {path: read_picture(path).pixels for path in set(paths)}
    resident = {path: xp.asarray(pixels) for path, pixels in decoded.items()}
    inputs: dict[str, tuple[list[Any], Execution]] = {
        "device pixels": ([resident[path] for path in paths], GPU),
        "host pixels": ([decoded[path] for path in paths], GPU),
        "files, host decoder": (paths, GPU),
        "files, device decoder": (paths, replace(GPU, decoder="device")),
    }
    for preset in PRESETS:
        model, few = _trained(work, preset, GPU, every=2), paths[: max(len(paths) // 4, 1)]
        cpu_rate = len(few) / seconds(partial(predict, model, few, CPU), list, 1)
        for name, (sources, execution) in inputs.items():
            taken = gpu_seconds(partial(predict, model, sources, execution), work.repeats)
            yield Row(
                {
                    "Preset": preset,
                    "From": name,
                    "GPU pictures/s": ratio(len(sources), taken, "{:,.0f}"),
                    "CPU pictures/s, from files": f"{cpu_rate:,.0f}",
                    "Speed-up": ratio(len(sources) / cpu_rate, taken, "{:.1f}x"),
                }
            )
