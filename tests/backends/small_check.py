"""bench.gpu_check at a size that the stand-ins can run."""

from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

from bench.gpu_check import __main__ as check
from bench.gpu_check import measures, speed, steps
from gpucontour.settings import PRESETS
from tests.backends.test_agreement import small

# The others need PyTorch, or a GPU for the tests that they start.
OWN_STEPS = [name for name in check.STEPS if name not in ("timeline", "networks", "device-tests", "sanitizer")]


def draw(folder):
    sizes = dict.fromkeys(("compared_pictures", "plain_batch", "batch", "timed_pictures"), 3)
    work = measures.Workload(folder, 1, 96, **sizes, training_files=(8, 16), copy_bytes=1 << 16, repeats=1)
    check.draw(work)
    return work


@contextmanager
def small_presets():
    presets, one_core = {name: small(name) for name in ("default", "paper")}, replace(measures.CPU, jobs=1)
    with (
        mock.patch.dict(PRESETS, presets, clear=True),
        mock.patch.object(steps, "CPU", one_core),
        mock.patch.object(speed, "CPU", one_core),
    ):
        yield


def rows_of(step, work):
    with small_presets():
        return list(check.STEPS[step][0](work))
