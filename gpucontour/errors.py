"""The errors that users can cause. Each message is one line that names the cause."""


class GpuContourError(Exception):
    """Base of every error that the command line prints without a traceback."""


class DataError(GpuContourError, ValueError):
    """A data set, manifest, XML file or run file cannot be used."""


class UnreadablePictureError(GpuContourError, ValueError):
    """A file or array is not a whole picture within the limits."""


class SettingsError(GpuContourError, ValueError):
    """A setting or option is unknown or out of range."""


class ModelFileError(GpuContourError, ValueError):
    """A model file is missing, damaged or from a newer release."""


class OutputError(GpuContourError):
    """A result cannot be written where it was asked for."""


class BackendError(GpuContourError, RuntimeError):
    """The requested backend or cluster cannot run."""


class NetworkError(GpuContourError, RuntimeError):
    """A network cannot run: torch is missing, or its weights are out of reach or not the right ones."""


class PictureWarning(UserWarning):
    """An estimator went on without some pictures, which are unreadable or have no contours."""
