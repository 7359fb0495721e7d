"""Learn plant species from labelled pictures by their contours."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpucontour.batches.records import Execution as Execution
    from gpucontour.errors import GpuContourError as GpuContourError
    from gpucontour.errors import PictureWarning as PictureWarning
    from gpucontour.errors import UnreadablePictureError as UnreadablePictureError
    from gpucontour.estimators.classifier import PlantClassifier as PlantClassifier
    from gpucontour.estimators.features import ContourFeatures as ContourFeatures
    from gpucontour.estimators.tree import LdaTree as LdaTree
    from gpucontour.explaining.explanation import explain as explain
    from gpucontour.explaining.similarity import similar as similar
    from gpucontour.extraction.files import extract as extract
    from gpucontour.extraction.in_memory import describe as describe
    from gpucontour.extraction.in_memory import measure_leaves as measure_leaves
    from gpucontour.inspection import inspect_data as inspect_data
    from gpucontour.inspection import inspect_model as inspect_model
    from gpucontour.model_file import load_model as load_model
    from gpucontour.report.explanation import explanation_figure as explanation_figure
    from gpucontour.report.page import write_report as write_report
    from gpucontour.report.plate import save_figure as save_figure
    from gpucontour.report.sheet import contact_sheet as contact_sheet
    from gpucontour.report.stages import show as show

__version__ = "0.1.0"

# Each public name's module. It is imported on first use, so that the command line starts at once.
_HOMES = {
    "ContourFeatures": "estimators.features",
    "Execution": "batches.records",
    "GpuContourError": "errors",
    "LdaTree": "estimators.tree",
    "PictureWarning": "errors",
    "PlantClassifier": "estimators.classifier",
    "UnreadablePictureError": "errors",
    "contact_sheet": "report.sheet",
    "describe": "extraction.in_memory",
    "explain": "explaining.explanation",
    "explanation_figure": "report.explanation",
    "extract": "extraction.files",
    "inspect_data": "inspection",
    "inspect_model": "inspection",
    "load_model": "model_file",
    "measure_leaves": "extraction.in_memory",
    "save_figure": "report.plate",
    "show": "report.stages",
    "similar": "explaining.similarity",
    "write_report": "report.page",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
