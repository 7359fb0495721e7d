"""The steps that check results. Each yields rows as it goes, so that what it found before a failure is kept."""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.gpu_check.comparison import Differences
from bench.gpu_check.measures import CPU, GPU, Row, SkippedError, Workload, decoder_fault
from bench.gpu_check.replay import Call, copied, on_host, outcome, watched
from gpucontour.backends.diagnosis import diagnose
from gpucontour.backends.switch import get_backend
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS

ROOT = Path(__file__).parents[2]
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
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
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


def _against_the_cpu(differences: dict[str, Differences], call: Call, primitive: Callable[..., Any]) -> None:
    cpu, gpu = get_backend("cpu"), get_backend("gpu")
    expected = outcome(cpu, on_host(gpu, call).uploaded_by(cpu.upload), getattr(cpu, call.name))
    differences[call.name].add(outcome(gpu, copied(gpu, call), primitive), expected)


def stages(work: Workload) -> Iterator[Row]:
    """Each primitive on both backends, from the inputs that it met on the GPU."""
    for preset in PRESETS:
        model, differences = work.model(preset), defaultdict(Differences)
        with watched(get_backend("gpu"), partial(_against_the_cpu, differences)):
            predict(model, work.pixels(work.compared_pictures), GPU)
        for name, found in differences.items():
            cells = {"Preset": preset, "Primitive": name, "Values that differ": str(found)}
            yield Row(cells, found.share <= MOST_DIFFERING.get(name, 0))


def predictions(work: Workload) -> Iterator[Row]:
    paths, fault = work.paths("test"), decoder_fault()
    truth = np.array([path.parent.name for path in paths])
    for preset in PRESETS:
        for trainer in (CPU, GPU):
            model = work.model(preset, trainer)
            runs = (CPU, GPU, GPU, GPU if fault else replace(GPU, decoder="device"))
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
                "Right, device decoder": "no decoder" if fault else f"{decoded_right:.1%}",
            }
            # So few pictures cannot resolve less than one of them.
            decoders_agree = abs(right - decoded_right) <= max(0.01, 1.5 / len(paths))
            yield Row(cells, bool(same >= LEAST_SAME_LABELS and close >= 0.5 and repeats and decoders_agree))
