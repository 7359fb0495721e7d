from .batches.records import Execution as Execution
from .errors import GpuContourError as GpuContourError
from .errors import PictureWarning as PictureWarning
from .errors import UnreadablePictureError as UnreadablePictureError
from .estimators.classifier import PlantClassifier as PlantClassifier
from .estimators.features import ContourFeatures as ContourFeatures
from .estimators.tree import LdaTree as LdaTree
from .explaining.explanation import explain as explain
from .explaining.inspection import inspect_data as inspect_data
from .explaining.inspection import inspect_model as inspect_model
from .explaining.similarity import similar as similar
from .extraction.files import extract as extract
from .extraction.in_memory import describe as describe
from .extraction.in_memory import measure_leaves as measure_leaves
from .model_file import load_model as load_model
from .report.explanation import explanation_figure as explanation_figure
from .report.page import write_report as write_report
from .report.plate import save_figure as save_figure
from .report.sheet import contact_sheet as contact_sheet
from .report.stages import show as show

__version__: str
