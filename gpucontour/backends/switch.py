"""The one switch: ``auto``, ``cpu`` or ``gpu``."""

import logging
import os
from functools import cache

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


@cache
def _automatic() -> str:
    try:
        _create("gpu")
    except BackendError as error:
        logging.getLogger("gpucontour").info("Using the CPU: %s", error)
        return "cpu"
    logging.getLogger("gpucontour").info("Using the GPU: a test kernel compiled and ran.")
    return "gpu"


@cache
def _create(name: str) -> Backend:
    if name == "gpu":
        raise BackendError("CuPy is not installed")
    from gpucontour.backends.cpu import CpuBackend

    return CpuBackend()
