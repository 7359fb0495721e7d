"""The model file: safetensors arrays, JSON metadata and a checksum. Loading runs no code and trusts nothing."""

import os
from pathlib import Path

from safetensors import SafetensorError

from gpucontour.errors import ModelFileError
from gpucontour.model import Model
from gpucontour.model_file.checks import StoredArrays
from gpucontour.model_file.container import read_file, write_file
from gpucontour.model_file.reading import model_from
from gpucontour.model_file.writing import arrays_of, metadata_of


def save_model(model: Model, path: str | os.PathLike) -> None:
    """Write the model, replacing what is at ``path`` only once it is whole. The same model gives the same bytes."""
    write_file(Path(path), metadata_of(model), arrays_of(model))


def load_model(path: str | os.PathLike) -> Model:
    """Read a model. Raises ``ModelFileError`` for a file that is missing, damaged or from a newer release."""
    try:
        metadata, arrays = read_file(Path(path))
        return model_from(metadata, StoredArrays(arrays))
    except OSError as error:
        raise ModelFileError(f"cannot read the model {path}: {error.strerror or error}") from error
    except ModelFileError as error:
        raise ModelFileError(f"{path} {error}") from None
    # The file's JSON may have any structure at all, and each wrong one raises one of these.
    except (SafetensorError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ModelFileError(f"{path} is damaged or is not a gpucontour model ({reason[:160]})") from error


def as_model(model: Model | str | os.PathLike) -> Model:
    """A model as it is, or the one in a file."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"expected a model, its file or a fitted classifier's model_, not a {type(model).__name__}")
    return load_model(model)
