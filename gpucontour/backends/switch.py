"""The one switch: ``auto``, ``cpu`` or ``gpu``."""

import logging
import os
from functools import cache

from gpucontour.backends.arrays import ArrayModule
from gpucontour.backends.diagnosis import Finding, gpu_findings
from gpucontour.backends.protocol import Backend
from gpucontour.errors import BackendError, SettingsError

CHOICES = ("auto", "cpu", "gpu")


def backend_name(choice: str | None = None) -> str:
    """``cpu`` or ``gpu``, for a choice or, without one, for ``GPUCONTOUR_BACKEND``."""
    choice = choice or os.environ.get("GPUCONTOUR_BACKEND") or "auto"
    if choice not in CHOICES:
        raise SettingsError(f"the backend must be one of {', '.join(CHOICES)}, not {choice!r}")
    return _automatic() if choice == "auto" else choice


def get_backend(choice: str | None = None) -> Backend:
    """The process's backend of that name. ``gpu`` raises ``BackendError`` rather than fall back."""
    return _create(backend_name(choice))


def backend_of(xp: ArrayModule) -> Backend:
    """The backend whose array module that is."""
    return get_backend("cpu" if xp.__name__ == "numpy" else "gpu")


def require_gpu() -> None:
    """Raises ``BackendError`` with what is missing, unless the GPU backend can run."""
    if not (verdict := _gpu_verdict()).ok:
        raise BackendError(f"the GPU backend cannot run ({verdict.subject}: {verdict.detail}); {verdict.advice}")


@cache
def _gpu_verdict() -> Finding:
    """The first need of the GPU backend that is not met, or the test kernel's success."""
    return list(gpu_findings())[-1]


@cache
def _automatic() -> str:
    verdict, log = _gpu_verdict(), logging.getLogger("gpucontour")
    if verdict.ok:
        log.info("Using the GPU: %s.", verdict.detail)
        return "gpu"
    log.info("Using the CPU (%s: %s).", verdict.subject, verdict.detail)
    return "cpu"


@cache
def _create(name: str) -> Backend:
    if name == "cpu":
        from gpucontour.backends.cpu import CpuBackend

        return CpuBackend()
    require_gpu()
    from gpucontour.backends.gpu import GpuBackend
    from gpucontour.backends.gpu.notice import announce_compilation

    announce_compilation("pictures")
    return GpuBackend()
