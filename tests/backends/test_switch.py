"""Which backend is taken, and what is said when the GPU cannot be."""

import logging
import subprocess
import sys

import pytest

from gpucontour.backends import diagnosis
from gpucontour.backends.switch import backend_name, get_backend
from gpucontour.cli.doctor import doctor
from gpucontour.errors import BackendError, SettingsError
from tests.gpu_host import gpu_on_host


def failing(*args, **kwargs):
    raise RuntimeError("first line\nsecond line")


def without(monkeypatch, module):
    found = diagnosis.find_spec
    monkeypatch.setattr(diagnosis, "find_spec", lambda name: None if name == module else found(name))


def with_canny(monkeypatch, canny):
    monkeypatch.setattr(sys.modules["cucim.skimage.feature"], "canny", canny)


FAULTS = {
    "NVIDIA driver: it is for CUDA 11.8": lambda patch: patch.setattr(diagnosis, "_driver_version", lambda: 11080),
    "CuPy: not installed": lambda patch: without(patch, "cupy"),
    "GPU: first line second": lambda patch: patch.setattr(sys.modules["cupy"].cuda.runtime, "getDeviceCount", failing),
    "GPU: none is visible": lambda patch: patch.setattr(sys.modules["cupy"].cuda.runtime, "getDeviceCount", int),
    "cuCIM: not installed": lambda patch: without(patch, "cucim"),
    "GPU backend: first line second": lambda patch: patch.setattr("cupy.RawKernel", failing),
    "GPU backend: the squares": lambda patch: patch.setattr("cupy.RawKernel", lambda *_, **__: lambda *_: None),
    "GPU backend: cuCIM's Canny does not run": lambda patch: with_canny(patch, failing),
    "GPU backend: cuCIM's Canny found": lambda patch: with_canny(patch, lambda a, **_: a > 0),
}


def test_auto_takes_a_gpu_whose_kernel_ran_and_says_so_once(counts, caplog):
    caplog.set_level(logging.INFO, "gpucontour")
    assert get_backend("auto").name == backend_name("auto") == "gpu"
    (message,) = (message for message in caplog.messages if not message.startswith("Compiling"))
    assert message.startswith("Using the GPU: a test kernel compiled and ran on a stand-in")


@pytest.mark.parametrize("reason", FAULTS)
def test_a_fault_turns_auto_to_the_cpu_and_stops_gpu(counts, monkeypatch, caplog, reason):
    caplog.set_level(logging.INFO, "gpucontour")
    with monkeypatch.context() as patch:
        FAULTS[reason](patch)
        assert get_backend("auto").name == "cpu"
        assert f"Using the CPU ({reason}" in caplog.text
        with pytest.raises(BackendError, match=reason):
            get_backend("gpu")
        last = diagnosis.diagnose()[-1]
    assert not last.ok and last.advice and f"{last.subject}: {last.detail}".startswith(reason)


def test_the_environment_chooses_unless_the_caller_does(counts, monkeypatch):
    monkeypatch.setenv("GPUCONTOUR_BACKEND", "cpu")
    assert (get_backend().name, get_backend("gpu").name) == ("cpu", "gpu")
    monkeypatch.setenv("GPUCONTOUR_BACKEND", "cuda")
    with pytest.raises(SettingsError, match="auto, cpu, gpu"):
        get_backend()


def test_without_a_driver_auto_imports_nothing_heavy():
    code = """
import sys
from gpucontour.backends import diagnosis, switch
diagnosis.DRIVER_LIBRARY = "no-such-library"
print(switch.backend_name("auto"), {"cupy", "cucim", "numba"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "cpu set()\n"


@pytest.mark.parametrize(
    ("driver", "installed", "extra"), [(12040, None, 12), (13010, None, 13), (14000, None, 13), (13010, 12, 12)]
)
def test_the_advice_fits_the_driver_and_the_cupy_at_hand(counts, monkeypatch, driver, installed, extra):
    monkeypatch.setattr(diagnosis, "_driver_version", lambda: driver)
    monkeypatch.setattr(diagnosis, "_version", {f"cupy-cuda{installed}x": "14"}.get)
    findings = {finding.subject: finding for finding in diagnosis.diagnose()}
    assert findings["CPU backend"].ok and findings["GPU backend"].ok
    assert findings["cuML"].advice == f'pip install "gpucontour[cuml{extra}]"'


def test_free_memory_counts_the_pool_and_keeps_to_its_limit(emulated):
    pool, free = emulated.xp.get_default_memory_pool(), emulated.free_bytes()
    pool.free_bytes, pool.used_bytes = lambda: 100, lambda: 30
    assert emulated.free_bytes() == free + 100
    pool.get_limit = lambda: 500
    assert emulated.free_bytes() == 470
    emulated.xp.cuda.set_allocator("one that leaves the pool alone")
    assert emulated.free_bytes() == free


def test_a_first_run_says_that_it_compiles_even_after_doctor(monkeypatch, caplog):
    def notices(run):
        with gpu_on_host():
            caplog.clear()
            run("gpu")
        return sum("Compiling the GPU kernels" in message for message in caplog.messages)

    caplog.set_level(logging.INFO, "gpucontour")
    with gpu_on_host():
        monkeypatch.setattr("cupy.RawModule.cache", cache := set())
    assert [notices(run) for run in (get_backend, get_backend)] == [1, 0]
    cache.clear()
    assert [notices(run) for run in (doctor, doctor, get_backend, get_backend)] == [1, 0, 1, 0]
