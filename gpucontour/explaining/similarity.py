"""The training specimens nearest to a picture, in the discriminant space of its likeliest route."""

import os
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from gpucontour.batches.records import Execution
from gpucontour.data.pages import file_of
from gpucontour.data.pictures import PictureSource
from gpucontour.errors import SettingsError
from gpucontour.explaining.examination import View
from gpucontour.explaining.verdict import Verdict, judge
from gpucontour.model import Model
from gpucontour.model_file import as_model


@dataclass(frozen=True)
class Neighbour:
    """``path`` is relative to the folder that held all training pictures; it is empty if the picture was no file."""

    label: str
    distance: float
    path: str


@dataclass(frozen=True)
class Similarity:
    """A picture, the model's answer, and the nearest specimens, nearest first."""

    view: View
    verdict: Verdict
    neighbours: tuple[Neighbour, ...]


def similar(
    model: Model | str | os.PathLike,
    image: PictureSource,
    top: int = 7,
    *,
    leaf: int | None = None,
    background: str | None = None,
    organ: str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Similarity:
    """Find the training specimens nearest to a picture. No training picture is read.

    Distances are in the discriminant space of the picture's likeliest route. If the model asks its network about the
    picture, they are those of both opinions together.

    Parameters
    ----------
    model : Model or path
        A trained model, or its file.
    image : path, Pillow image, or NumPy or CuPy array
        One picture; an array is (height, width) or (height, width, channels).
    top : int, optional
        How many specimens, of those that the model keeps.
    leaf : int, optional
        A leaf's number in the ``outlines`` table. By default the largest is taken.
    background, organ : str, optional
        The route through the tree. By default it comes from the pixels.
    execution : Execution, optional
        The backend, and the limit on pixels.

    Returns
    -------
    similarity : Similarity
        The model's ``verdict``, and the ``neighbours``, nearest first.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import similar
    >>> picture = min(Path("leaves/test/five-pointed").iterdir())
    >>> [neighbour.label for neighbour in similar("leaves.model", picture, top=2).neighbours]
    ['five-pointed', 'five-pointed']
    """
    if top < 1:
        raise SettingsError(f"top must be 1 or more, not {top}")
    model = as_model(model)
    examination, verdict = judge(model, image, execution, leaf, background, organ)
    specimens = model.specimens
    own = specimens.node == verdict.node_index
    # A route may know a species only from pictures of another, as leaves on sheets teach it leaves in photographs.
    borrowed = np.setdiff1d([model.classes.index(label) for label in verdict.node.labels], specimens.classes[own])
    on_route = np.flatnonzero(own | np.isin(specimens.classes, borrowed))
    space = model.opinion.panel if model.opinion and verdict.asked else model.tree
    coordinates = space.coordinates(specimens.projected[on_route].astype(np.float32), verdict.node_index)
    distances = np.linalg.norm(coordinates - space.coordinates(verdict.projected, verdict.node_index), axis=1)
    nearest = np.argsort(distances, kind="stable")[:top]
    neighbours = tuple(
        Neighbour(model.classes[specimens.classes[at]], distance, specimens.paths[at])
        for at, distance in zip(on_route[nearest], distances[nearest].tolist(), strict=True)
    )
    return Similarity(examination.view, verdict, neighbours)


def file_below(root: Path, path: str) -> Path | None:
    """The file at a specimen's ``path``, or None if it is not there.

    A model may come from a stranger, so a path that is absolute or climbs out of ``root`` is not there. Links below
    ``root`` are the user's own, and are followed.
    """
    # Windows' grammar knows both separators, drives and network shares: none is ever looked up.
    spelled = PureWindowsPath(path)
    if spelled.anchor or ".." in spelled.parts:
        return None
    return root / path if os.path.isfile(file_of(root / path)) else None  # noqa: PTH113 - never raises
