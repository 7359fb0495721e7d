"""The errors that users can cause. Each message is one line that names the cause."""


class GpuContourError(Exception):
    """Base of every error that users' input can cause. The command line prints it without a traceback.

    Examples
    --------
    >>> from gpucontour import GpuContourError, load_model
    >>> try:
    ...     load_model("missing.model")
    ... except GpuContourError as error:
    ...     print(error)
    cannot read the model missing.model: No such file or directory
    """


class DataError(GpuContourError, ValueError):
    """A data set, manifest, XML file or run file cannot be used."""


class UnreadablePictureError(GpuContourError, ValueError):
    """A file or array is not a whole picture within the limits.

    Examples
    --------
    >>> from gpucontour import UnreadablePictureError, describe
    >>> try:
    ...     describe("missing.jpg")
    ... except UnreadablePictureError as error:
    ...     print(error)
    missing.jpg: ...
    """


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
    """An estimator went on without some pictures, which are unreadable or have no contours.

    Examples
    --------
    To stop at such a picture instead:

    >>> import warnings
    >>> from gpucontour import PictureWarning, PlantClassifier
    >>> with warnings.catch_warnings(action="error", category=PictureWarning):
    ...     PlantClassifier.load("leaves.model").predict(["missing.jpg"])
    Traceback (most recent call last):
    gpucontour.errors.PictureWarning: 1 of 1 pictures get the label None: ...
    """
