"""scikit-learn's ``X``, ``y`` and fit parameters, as pictures and labels."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from gpucontour.classify.fitting import Labels
from gpucontour.data.pictures import PictureSource, read_picture, refuse_several_pages
from gpucontour.data.pixels import array_module, on_host
from gpucontour.data.samples import is_missing, normal_background, normal_name, normal_organ
from gpucontour.data.twins import twin_notes
from gpucontour.errors import DataError, UnreadablePictureError

Pictures = Iterable[PictureSource]
Values = Iterable[object] | None


def pictures_of(X: Pictures) -> list[PictureSource]:
    """From an iterable, a stack of equal pictures, a Series, or a table with one column. Each gets one answer."""
    sources = _listed(X)
    frames = Counter(id(source) for source in sources if isinstance(source, Image.Image))
    refuse_several_pages(sources)
    for source in sources:
        if frames[id(source)] > 1 and getattr(source, "is_animated", False):
            raise DataError("X holds one Pillow image of several frames many times; give the iterator, not its list")
    return sources


def _listed(X: Pictures) -> list[PictureSource]:
    if isinstance(X, str | bytes | os.PathLike) or not isinstance(X, Iterable):
        raise DataError(f"X must be a sequence of pictures, not one {type(X).__name__}; put it in a list")
    values: Any = X.to_numpy() if hasattr(X, "to_numpy") else X
    if array_module(values) is not None and values.ndim > 1:
        if values.dtype.kind in "OUT" and values.shape[1:] == (1,):
            return list(values[:, 0])
        if values.dtype.kind in "OUT":
            raise DataError(f"X is a table of shape {values.shape}; give only the column that holds the pictures")
        if values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4):
            raise DataError(f"X has shape {values.shape}, which is no stack of pictures; put one picture in a list")
    is_stored = isinstance(values, list | tuple) or array_module(values) is not None
    return list(values if is_stored else map(_snapshot, values))


def _snapshot(source: Any) -> Any:
    """An iterator may fill the same object with its next picture, or close it."""
    if not isinstance(source, Image.Image):
        return source if array_module(source) is None else source.copy()
    try:
        return read_picture(source, max_pixels=sys.maxsize)  # The estimator's own limit is applied later.
    except UnreadablePictureError as error:
        return UnreadablePictureError(str(error))


def texts(values: Values, count: int, what: str, spelling: Callable[[str], str] = normal_name) -> list[str | None]:
    """A name for each of ``count`` rows, or None where it is missing. One string stands for every row."""
    listed = [values] * count if values is None or isinstance(values, str) else list(on_host(values))
    if len(listed) != count:
        raise DataError(f"X has {count} rows but there are {len(listed)} {what}")
    names = ("" if value is None else str(value) for value in listed)
    return [None if is_missing(name) else spelling(name) for name in names]


def routes_of(count: int, backgrounds: Values, organs: Values) -> tuple[list[str | None], list[str | None]]:
    return texts(backgrounds, count, "backgrounds", normal_background), texts(organs, count, "organs", normal_organ)


def labels_from(
    count: int, y: ArrayLike, plants: Values, backgrounds: Values, organs: Values
) -> tuple[np.ndarray, Labels]:
    """The sorted classes as they were given, and the labels as text."""
    given = column_or_1d(on_host(y), warn=True)
    if missing := sum(not name for name in texts(given, count, "labels")):
        raise DataError(f"y lacks {missing} labels: they are None, NaN, empty, or text such as NULL and NA")
    check_classification_targets(given)
    species, names = [normal_name(str(label)) for label in given], texts(plants, count, "plants")
    for note in twin_notes(species):
        logging.getLogger("gpucontour").warning("Note: %s", note)
    # Collections often number the plants of each species from 1.
    uses = Counter(name for name, _ in set(zip(names, species, strict=True)))
    names = [f"{label}/{name}" if name and uses[name] > 1 else name for name, label in zip(names, species, strict=True)]
    return np.unique(given), Labels(species, names, *routes_of(count, backgrounds, organs))


def in_order_of(classes: np.ndarray, names: Sequence[str], probabilities: np.ndarray) -> np.ndarray:
    """Columns for ``classes`` from those for a tree's ``names``, which sort as text and may be fewer."""
    column = {normal_name(str(label)): index for index, label in enumerate(classes)}
    # A stored model may hold two names that differ only by invisible characters.
    exact = {str(label): index for index, label in enumerate(classes)}
    ordered = np.zeros((len(probabilities), len(classes)))
    ordered[:, [exact.get(name, column[normal_name(name)]) for name in names]] = probabilities
    totals = ordered.sum(axis=1, keepdims=True)
    return ordered / np.where(totals > 0, totals, 1)
