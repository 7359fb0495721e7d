"""Pictures to species."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from gpucontour.data.pictures import MAX_PIXELS, PictureSource
from gpucontour.data.pixels import on_host
from gpucontour.encode.network import network_from
from gpucontour.errors import DataError
from gpucontour.estimators.base import PictureEstimator, naming_settings, warn_of
from gpucontour.estimators.inputs import Pictures, Values, in_order_of, labels_from, pictures_of, routes_of, texts
from gpucontour.model import Model
from gpucontour.model_file import save_model
from gpucontour.prediction import (
    NO_CONTOURS,
    WHOLE_PICTURE,
    Predictions,
    answered_by,
    by_plant,
    predict,
    stream_leaf_predictions,
)
from gpucontour.training import train


@dataclass(frozen=True)
class Identification:
    """The answer for one picture, or for one plant."""

    label: Any  # None without a ranking
    probability: float
    status: str  # ok, mixed, unfamiliar, no-contours or unreadable
    probabilities: np.ndarray  # in the order of ``classes_``; zeros without a ranking
    error: str | None = None  # why a picture is unreadable
    answered_by: str | None = None  # contours, or both if a network was asked; None without a ranking


@dataclass(frozen=True, kw_only=True)
class LeafIdentification(Identification):
    """The answer for one leaf, or for a picture without leaves."""

    picture: int  # by index into X
    leaf: int | None  # its number in the ``outlines`` table; None if the picture has no leaves
    box: tuple[float, float, float, float] | None  # left, top, right and bottom, as in that table


class PlantClassifier(ClassifierMixin, PictureEstimator):
    """Learns species from paths, Pillow images, or NumPy or CuPy arrays.

    It finds each picture's leaves, describes their contours, encodes those as one vector, and names it by LDA.

    Parameters
    ----------
    preset : "default", "fast", "accurate" or "paper"
        The settings to start from.
    fallback_label : object
        What ``predict`` gives for a picture that is unreadable or has no contours.
    network : str or None
        ``"dinov2"`` or any name in timm's registry adds that network's second opinion. It needs the extra ``network``.
    weights : path or None
        A safetensors file of the network's weights, in place of the hub's.
    ask : "unsure", "always", "never" or None
        When the network is asked. It may be changed after ``fit``. None is ``"unsure"``, or a loaded model's own.
    backend : "auto", "cpu", "gpu" or None
        None reads ``GPUCONTOUR_BACKEND``.
    n_jobs : int or None
        Cores in all. None and -1 take every usable one.
    scheduler : Dask client, scheduler address or None
        A cluster to describe the pictures on.
    max_pixels : int
        A larger picture is unreadable.
    **settings
        Each field of ``Settings``. None keeps the preset's value.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, as they were given.
    model_ : Model
        What ``save`` writes.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import PlantClassifier
    >>> paths = sorted(Path("leaves/train").glob("*-smooth/*.jpg"))
    >>> classifier = PlantClassifier("fast", words=8).fit(paths, [path.parent.name for path in paths])
    >>> classifier.predict([min(Path("leaves/test/oval-smooth").iterdir())]).tolist()
    ['oval-smooth']
    """

    @naming_settings
    def __init__(
        self,
        preset: str = "default",
        *,
        fallback_label: Any = None,
        network: str | None = None,
        weights: str | os.PathLike | None = None,
        ask: str | None = None,
        backend: str | None = None,
        n_jobs: int | None = None,
        scheduler: Any = None,
        max_pixels: int = MAX_PIXELS,
        **settings: Any,
    ) -> None:
        super().__init__(preset, backend=backend, n_jobs=n_jobs, scheduler=scheduler, max_pixels=max_pixels, **settings)
        self.fallback_label = fallback_label
        self.network = network
        self.weights = weights
        self.ask = ask

    def fit(
        self, X: Pictures, y: ArrayLike, plants: Values = None, backgrounds: Values = None, organs: Values = None
    ) -> Self:
        """Train. Pictures that are unreadable or have no contours are left out, with a ``PictureWarning``.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.
        y : (pictures,) array-like
            The species, as text or numbers.
        plants : sequence, optional
            Each row's plant, whose pictures stay in one fold of the cross-validation that tunes the model.
        backgrounds, organs : sequence of str, optional
            They grow the tree's upper levels. None or NaN stands for one that is unknown.

        Returns
        -------
        self

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import PlantClassifier
        >>> paths = sorted(Path("leaves/train").glob("*-smooth/*.jpg"))
        >>> PlantClassifier("fast", words=8).fit(paths, [0] * 8 + [1] * 8, plants=[*"aabbccddeeffgghh"]).classes_
        array([0, 1])
        """
        settings, sources = self._settings(), pictures_of(X)
        classes, labels = labels_from(len(sources), y, plants, backgrounds, organs)
        network = network_from(self.network, self.weights)
        training = train(sources, labels, settings, self._execution(), self.preset, network=network, ask=self.ask)
        warn_of(sources, training.unreadable, training.without_contours, "were left out of training")
        self.classes_, self.model_ = classes, _with_labels(training.model, classes)
        return self

    def predict_proba(self, X: Pictures, backgrounds: Values = None, organs: Values = None) -> np.ndarray:
        """Each species' calibrated probability.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.
        backgrounds, organs : str or sequence of str, optional
            Each picture's route through the tree, or one for all. By default it comes from the pixels.

        Returns
        -------
        probabilities : (pictures, classes) array
            In the order of ``classes_``. An unreadable or blank picture gets even chances and a ``PictureWarning``.

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import PlantClassifier
        >>> picture = min(Path("leaves/test/five-pointed").iterdir())
        >>> PlantClassifier.load("leaves.model").predict_proba([picture]).shape
        (1, 8)
        """
        probabilities = self._probabilities(X, backgrounds, organs, "get even chances")
        probabilities[~probabilities.any(axis=1)] = 1 / len(self.classes_)
        return probabilities

    def predict(self, X: Pictures, backgrounds: Values = None, organs: Values = None) -> np.ndarray:
        """The likeliest species.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.
        backgrounds, organs : str or sequence of str, optional
            Each picture's route through the tree, or one for all. By default it comes from the pixels.

        Returns
        -------
        labels : (pictures,) array
            An unreadable or blank picture gets ``fallback_label`` and a ``PictureWarning``.

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import PlantClassifier
        >>> picture = min(Path("leaves/test/five-pointed").iterdir())
        >>> PlantClassifier.load("leaves.model").predict([picture]).tolist()
        ['five-pointed']
        """
        probabilities = self._probabilities(X, backgrounds, organs, f"get the label {self.fallback_label!r}")
        labels, ranked = self.classes_[probabilities.argmax(axis=1)], probabilities.any(axis=1)
        if ranked.all():
            return labels
        alike = self.classes_.dtype.kind == np.asarray(self.fallback_label).dtype.kind
        return np.where(ranked, labels if alike else labels.astype(object), self.fallback_label)

    def score(self, X: Pictures, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of pictures that are named rightly.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.
        y : (pictures,) array-like
            The species, as text or numbers.
        sample_weight : (pictures,) array-like, optional

        Returns
        -------
        accuracy : float
            From 0 to 1. A picture that is unreadable or has no contours counts as wrong.

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import PlantClassifier
        >>> picture = min(Path("leaves/test/five-pointed").iterdir())
        >>> PlantClassifier.load("leaves.model").score([picture, picture], ["five-pointed", "oval-smooth"])
        0.5
        """
        probabilities, y = self._probabilities(X, None, None, "count as wrong"), column_or_1d(on_host(y))
        check_consistent_length(probabilities, y)
        right = (self.classes_[probabilities.argmax(axis=1)] == y) & probabilities.any(axis=1)
        return float(np.average(right, weights=on_host(sample_weight)))

    def identify(self, X: Pictures, backgrounds: Values = None, organs: Values = None) -> list[Identification]:
        """Each picture's answer with its status, in place of warnings.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.
        backgrounds, organs : str or sequence of str, optional
            Each picture's route through the tree, or one for all. By default it comes from the pixels.

        Returns
        -------
        answers : list of Identification
            One for each picture.

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import PlantClassifier
        >>> picture = min(Path("leaves/test/five-pointed").iterdir())
        >>> found, missing = PlantClassifier.load("leaves.model").identify([picture, "missing.jpg"])
        >>> found.label, missing.label, missing.status
        ('five-pointed', None, 'unreadable')
        """
        _, found = self._predictions(X, backgrounds, organs)
        return self._identifications(found.probabilities, found.status, found.error, found.asked)

    def identify_leaves(
        self, X: Pictures, backgrounds: Values = None, organs: Values = None
    ) -> list[LeafIdentification]:
        """An answer for each leaf of each picture, and one for a picture without leaves.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.
        backgrounds, organs : str or sequence of str, optional
            Each picture's route through the tree, or one for all. By default it comes from the pixels.

        Returns
        -------
        answers : list of LeafIdentification
            By picture, and its largest leaf first. Each ``box`` is in the picture's pixels.

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import PlantClassifier
        >>> picture = min(Path("leaves/test/five-pointed").iterdir())
        >>> (answer,) = PlantClassifier.load("leaves.model").identify_leaves([picture])
        >>> answer.picture, answer.leaf, answer.label
        (0, 0, 'five-pointed')
        """
        check_is_fitted(self)
        sources, answers = pictures_of(X), []
        backgrounds, organs = routes_of(len(sources), backgrounds, organs)
        for part in stream_leaf_predictions(
            self._model(), sources, self._execution(), backgrounds=backgrounds, organs=organs
        ):
            own = self._identifications(part.probabilities, part.status, part.error, part.asked)
            for answer, picture, leaf, box in zip(
                own, part.picture.tolist(), part.leaf.tolist(), part.box.tolist(), strict=True
            ):
                number, place = (None, None) if leaf == WHOLE_PICTURE else (leaf, tuple(box))
                answers.append(LeafIdentification(**vars(answer), picture=picture, leaf=number, box=place))
        return answers

    def identify_plants(
        self, X: Pictures, plants: Iterable[Hashable], backgrounds: Values = None, organs: Values = None
    ) -> dict[Any, Identification]:
        """One answer for each plant, from the mean log probabilities of its pictures.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.
        plants : str or sequence
            Each picture's plant, or one name for all.
        backgrounds, organs : str or sequence of str, optional
            Each picture's route through the tree, or one for all. By default it comes from the pixels.

        Returns
        -------
        answers : dict of Identification
            By plant, in order of appearance.

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import PlantClassifier
        >>> paths = sorted(Path("leaves/test/five-pointed").iterdir())
        >>> PlantClassifier.load("leaves.model").identify_plants(paths, "tree 1")["tree 1"].label
        'five-pointed'
        """
        sources = pictures_of(X)
        plants = [plants] * len(sources) if isinstance(plants, str) else [*on_host(plants)]
        if None in texts(plants, len(sources), "plants"):
            raise DataError("every picture needs a plant")
        _, found = self._predictions(sources, backgrounds, organs)
        answers = by_plant([found], plants)
        probabilities = np.reshape([own.probabilities for own in answers.values()], (-1, len(self.model_.classes)))
        status, asked = [own.status for own in answers.values()], [own.asked for own in answers.values()]
        return dict(
            zip(answers, self._identifications(probabilities, status, [None] * len(status), asked), strict=True)
        )

    def save(self, path: str | os.PathLike) -> None:
        """Write the model file, which ``load`` and the command line read.

        Parameters
        ----------
        path : path
            What is there is replaced only once the new file is whole.

        Examples
        --------
        >>> from gpucontour import PlantClassifier
        >>> PlantClassifier.load("leaves.model").save("copy.model")
        """
        check_is_fitted(self)
        save_model(self._model(), path)

    def _adopt(self, model: Model) -> None:
        self.classes_, self.model_ = np.array(model.given_labels or model.classes), model
        self.network = model.opinion.network.name if model.opinion else None

    def _model(self) -> Model:
        return self.model_.asking(self.ask, self.weights)

    def _predictions(self, X: Pictures, backgrounds: Values, organs: Values) -> tuple[list[PictureSource], Predictions]:
        check_is_fitted(self)
        sources = pictures_of(X)
        backgrounds, organs = routes_of(len(sources), backgrounds, organs)
        return sources, predict(
            self._model(),
            sources,
            self._execution(),
            backgrounds=backgrounds,
            organs=organs,
            fingerprints=False,
            listed=True,
        )

    def _probabilities(self, X: Pictures, backgrounds: Values, organs: Values, outcome: str) -> np.ndarray:
        sources, found = self._predictions(X, backgrounds, organs)
        unreadable = {index: error for index, error in enumerate(found.error) if error}
        warn_of(sources, unreadable, np.flatnonzero(found.status == NO_CONTOURS).tolist(), outcome)
        return in_order_of(self.classes_, self.model_.classes, found.probabilities)

    def _identifications(
        self, probabilities: np.ndarray, status: Iterable[str], errors: Iterable[str | None], asked: Iterable[bool]
    ) -> list[Identification]:
        labels = self.classes_.tolist()
        rows = zip(in_order_of(self.classes_, self.model_.classes, probabilities), status, errors, asked, strict=True)
        return [
            Identification(
                labels[row.argmax()] if row.any() else None,
                float(row.max()),
                state,
                row,
                error,
                answered_by(state, both),
            )
            for row, state, error, both in rows
        ]


def _with_labels(model: Model, classes: np.ndarray) -> Model:
    """Keep the labels that the model's text would not give back: numbers, other spellings, and classes left out."""
    given = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
    storable = all(type(label) in (str, int, float, bool) for label in given)
    alike = [*map(str, given)] == [*map(str, classes)]
    return replace(model, given_labels=given) if storable and alike and given != model.classes else model
