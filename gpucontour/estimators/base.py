"""What the estimators over pictures share: their parameters, and how they speak of pictures that they cannot use."""

import copy
import inspect
import os
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, fields
from typing import Any, Self

from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from gpucontour.batches.records import Execution
from gpucontour.data.pictures import MAX_PIXELS, PictureSource, is_file
from gpucontour.errors import PictureWarning
from gpucontour.model import Model
from gpucontour.model_file import load_model
from gpucontour.settings import PRESETS, Settings, settings_for

_SETTINGS = tuple(setting.name for setting in fields(Settings))


def naming_settings[Init: Callable[..., None]](init: Init) -> Init:
    """Show ``**settings`` as a keyword for each setting, which is where scikit-learn and ``help`` look for them."""
    *own, _ = inspect.signature(init).parameters.values()
    named = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in _SETTINGS]
    init.__signature__ = inspect.Signature([*own, *named])  # type: ignore[attr-defined]
    return init


class PictureEstimator(BaseEstimator):
    """The base of ``PlantClassifier`` and ``ContourFeatures``."""

    @naming_settings
    def __init__(
        self,
        preset: str = "default",
        *,
        backend: str | None = None,
        n_jobs: int | None = None,
        scheduler: Any = None,
        max_pixels: int = MAX_PIXELS,
        **settings: Any,
    ) -> None:
        self.preset = preset
        self.backend = backend
        self.n_jobs = n_jobs
        self.scheduler = scheduler
        self.max_pixels = max_pixels
        for name in _SETTINGS:
            setattr(self, name, settings.pop(name, None))
        if settings:
            raise TypeError(f"{type(self).__name__} has no parameter {min(settings)!r}")

    @classmethod
    def load(cls, path: str | os.PathLike, **parameters: Any) -> Self:
        """A fitted estimator from a model file.

        Parameters
        ----------
        path : path
            A file from ``gpucontour train`` or ``PlantClassifier.save``.
        **parameters
            How it runs, such as ``backend`` and ``n_jobs``. The settings come from the file.

        Returns
        -------
        estimator

        Examples
        --------
        >>> from gpucontour import PlantClassifier
        >>> len(PlantClassifier.load("leaves.model", n_jobs=1).classes_)
        8
        """
        model = load_model(path)
        if fixed := parameters.keys() & {"preset", "network", *_SETTINGS}:
            raise TypeError(f"{min(fixed)} comes from the model file")
        preset = model.preset if model.preset in PRESETS else "default"
        usual = asdict(PRESETS[preset])
        changes = {name: value for name, value in asdict(model.settings).items() if value != usual[name]}
        estimator = cls(preset, **changes, **parameters)
        estimator._adopt(model)
        return estimator

    def _adopt(self, model: Model) -> None:
        raise NotImplementedError

    def _settings(self) -> Settings:
        return settings_for(self.preset, {name: own for name in _SETTINGS if (own := getattr(self, name)) is not None})

    def _execution(self) -> Execution:
        jobs = None if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        return Execution(self.backend, jobs, self.max_pixels, scheduler=self.scheduler)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags

    def __sklearn_clone__(self) -> Self:
        # A copy names a Dask client by its address; a clone shares the client itself.
        return BaseEstimator.__sklearn_clone__(copy.copy(self)).set_params(scheduler=self.scheduler)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if not hasattr(self.scheduler, "scheduler"):
            return state
        connection = self.scheduler.scheduler  # None once the client is closed
        return state | {"scheduler": None if connection is None else connection.address}


def problems_of(
    sources: list[PictureSource], unreadable: Mapping[int, str], blank: Collection[int], outcome: str
) -> str:
    """One line for all pictures that are unreadable or have no contours."""
    reasons = dict(unreadable)
    for index in blank:
        source = sources[index]
        reasons[index] = f"{source}: no contours" if is_file(source) else "no contours"
    listed = "; ".join(f"X[{index}], {reasons[index]}" for index in sorted(reasons)[:3])
    return f"{len(reasons)} of {len(sources)} pictures {outcome}: {listed}{'; and others' * (len(reasons) > 3)}"


def warn_of(sources: list[PictureSource], unreadable: Mapping[int, str], blank: Collection[int], outcome: str) -> None:
    if unreadable or blank:
        warnings.warn(problems_of(sources, unreadable, blank, outcome), PictureWarning, 3)
