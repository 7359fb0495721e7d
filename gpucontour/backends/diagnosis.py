"""What each backend finds on this machine, and what to install."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec

from gpucontour.errors import BackendError

DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


@dataclass(frozen=True)
class Finding:
    """One line of ``gpucontour doctor``. ``advice`` is empty where there is nothing to do."""

    subject: str
    ok: bool
    detail: str
    advice: str = ""


def diagnose() -> list[Finding]:
    """The CPU backend, then the GPU backend's needs up to the first that is not met, or else its options too.

    A machine without a GPU has a finding that is not ``ok``, and works all the same.
    """
    findings = [_finding("CPU backend", _cpu, "pip install --force-reinstall numba numpy"), *gpu_findings()]
    if findings[-1].ok:
        cuda = _driver_version() // 1000
        findings.append(_finding("cuML", _cuml, _install("cuml", cuda)))
        findings.append(_finding("nvImageCodec", _nvimagecodec, _install("cuda", cuda)))
    return findings


def gpu_findings() -> Iterator[Finding]:
    """What the GPU backend needs, cheapest first, ending at the first failure. Without a driver nothing is imported."""
    driver = _finding("NVIDIA driver", _driver, "to use an NVIDIA GPU, install its driver for CUDA 12 or later")
    yield driver
    if not driver.ok:
        return
    install = _install("cuda", _driver_version() // 1000)
    for subject, check, advice in (
        ("CuPy", _cupy, install),
        ("GPU", _device, "check nvidia-smi and CUDA_VISIBLE_DEVICES, and that CuPy is not for a newer CUDA"),
        ("cuCIM", _cucim, install if sys.platform == "linux" else "cuCIM needs Linux; on Windows, use WSL 2"),
        ("GPU backend", _kernel, install),
    ):
        yield (finding := _finding(subject, check, advice))
        if not finding.ok:
            return


def _finding(subject: str, check: Callable[[], str], advice: str) -> Finding:
    try:
        return Finding(subject, True, check())
    except Exception as error:  # A broken CUDA installation raises nearly anything, often over many lines.
        return Finding(subject, False, " ".join(str(error).split())[:300] or type(error).__name__, advice)


def _install(extra: str, cuda: int) -> str:
    installed = next((major for major in (12, 13) if _version(f"cupy-cuda{major}x") and major <= cuda), None)
    return f'pip install "gpucontour[{extra}{installed or min(cuda, 13)}]"'


def _version(package: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=package)), None)


def _require(module: str) -> None:
    if find_spec(module) is None:
        raise BackendError("not installed")


def _cpu() -> str:
    import numba
    import numpy

    return f"NumPy {numpy.__version__}, Numba {numba.__version__}"


def _driver_version() -> int:
    """12040 for CUDA 12.4. Asking does not start the driver."""
    try:
        library = ctypes.CDLL(DRIVER_LIBRARY)
    except OSError:
        raise BackendError(f"{DRIVER_LIBRARY} was not found") from None
    version = ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    return version.value


def _driver() -> str:
    major, minor = divmod(_driver_version() // 10, 100)
    if major < 12:
        raise BackendError(f"it is for CUDA {major}.{minor}, which is too old")
    return f"for CUDA {major}.{minor}"


def _cupy() -> str:
    _require("cupy")
    import cupy

    return cupy.__version__


def _device() -> str:
    import cupy

    if not (count := cupy.cuda.runtime.getDeviceCount()):
        raise BackendError("none is visible")
    return f"{count} visible"


def _cucim() -> str:
    _require("cucim")
    import cucim

    return cucim.__version__


def _optional(package: str, otherwise: str) -> str:
    if not (version := _version(f"{package}-cu12") or _version(f"{package}-cu13")):
        raise BackendError(f"optional and not installed: {otherwise}")
    return version


def _cuml() -> str:
    return _optional("cuml", "scikit-learn computes the PCA on the host")


def _nvimagecodec() -> str:
    from gpucontour.backends.gpu.jpeg import check_decoder

    version = _optional("nvidia-nvimgcodec", "JPEGs are decoded on the host")
    check_decoder()
    return version


def _kernel() -> str:
    from gpucontour.backends.gpu import GpuBackend

    backend = GpuBackend()
    backend.self_test()
    return (
        f"a test kernel compiled and ran on {backend.device_name()}, with {backend.free_bytes() / 2**30:.1f} GiB free"
    )
