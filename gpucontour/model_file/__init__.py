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
    """Write a model to a file. The same model gives the same bytes.

    Parameters
    ----------
    model : Model
        From ``load_model``, or a fitted classifier's ``model_``.
    path : path
        What is there is replaced only once the new file is whole.

    Raises
    ------
    OutputError
        If the file cannot be written, or would replace a picture.

    Examples
    --------
    >>> from gpucontour.model_file import load_model, save_model
    >>> save_model(load_model("leaves.model"), "copy.model")
    >>> load_model("copy.model").preset
    'fast'
    """
    model = as_model(model)
    write_file(Path(path), metadata_of(model), arrays_of(model))


def load_model(path: str | os.PathLike) -> Model:
    """Read a model of this release or an earlier one. Every array and name in it is checked.

    Parameters
    ----------
    path : path
        A file from ``gpucontour train``, ``PlantClassifier.save`` or ``save_model``.

    Returns
    -------
    model : Model
        Its ``classes`` are the sorted species, and ``counts`` the training pictures of each.

    Raises
    ------
    ModelFileError
        If the file is missing, damaged or from a newer release.

    Examples
    --------
    >>> from gpucontour import load_model
    >>> model = load_model("leaves.model")
    >>> model.classes[0], int(model.counts[0])
    ('five-pointed', 8)
    """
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
