"""Learn plant species from labelled pictures by their contours."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpucontour.errors import GpuContourError as GpuContourError

__version__ = "0.1.0"

# Each public name's module. It is imported on first use, so that the command line starts at once.
_HOMES = {
    "GpuContourError": "errors",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
