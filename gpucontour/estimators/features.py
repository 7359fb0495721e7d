"""Pictures to image vectors."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gpucontour.batches.runner import run_batches
from gpucontour.data.order import canonical_order
from gpucontour.data.pictures import MAX_PIXELS
from gpucontour.encode.sizing import sized_for
from gpucontour.encode.vectors import VectorJob, fit_encoder, picture_vectors
from gpucontour.errors import DataError, SettingsError, UnreadablePictureError
from gpucontour.estimators.base import PictureEstimator, naming_settings, problems_of, warn_of
from gpucontour.estimators.inputs import pictures_of
from gpucontour.model import Model


class ContourFeatures(TransformerMixin, PictureEstimator):
    """The image vector of each picture, or the mean of its leaves' vectors.

    It takes ``PlantClassifier``'s parameters and pictures, with ``errors`` in place of ``fallback_label``.

    Parameters
    ----------
    errors : "raise" or "zeros"
        What ``transform`` does about a picture that is unreadable or has no contours. A later step of a pipeline would
        name a vector of zeros like any other.

    Attributes
    ----------
    settings_ : Settings
    encoder_ : Encoder
    block_sizes_ : tuple of int
        The number of columns in each block of the vector, for ``LdaTree``.
    """

    @naming_settings
    def __init__(
        self,
        preset: str = "default",
        *,
        errors: str = "raise",
        backend: str | None = None,
        n_jobs: int | None = None,
        scheduler: Any = None,
        max_pixels: int = MAX_PIXELS,
        **settings: Any,
    ) -> None:
        super().__init__(preset, backend=backend, n_jobs=n_jobs, scheduler=scheduler, max_pixels=max_pixels, **settings)
        self.errors = errors

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the codebooks on a sample of the pictures. ``y`` is not used, and histograms read no picture."""
        settings, sources = self._settings(), pictures_of(X)
        if not sources:
            raise DataError("X holds no pictures")
        if settings.encoding != "histogram":
            sources = [sources[index] for index in canonical_order(sources)]
        settings = sized_for(settings, sources, self._execution())
        self.settings_, self.encoder_ = settings, fit_encoder(settings, sources, self._execution())
        return self

    def transform(self, X: Any) -> np.ndarray:
        """(pictures, features) float32.

        An unreadable picture raises ``UnreadablePictureError`` and a blank one ``DataError``. With ``errors="zeros"``,
        they get zeros and a ``PictureWarning``.
        """
        check_is_fitted(self)
        if self.errors not in ("raise", "zeros"):
            raise SettingsError(f"errors must be raise or zeros, not {self.errors!r}")
        sources = pictures_of(X)
        vectors = np.zeros((len(sources), sum(self.block_sizes_)), np.float32)
        unreadable: dict[int, str] = {}
        blank: list[int] = []
        for batch in run_batches(VectorJob(self.settings_, self.encoder_), sources, self._execution()):
            unreadable |= batch.errors
            if batch.arrays:
                vectors[batch.readable], described = picture_vectors(batch.arrays)
                blank += batch.readable[~described].tolist()
            if self.errors == "raise" and (unreadable or blank):
                problem = problems_of(sources, unreadable, blank, "give no vector")
                raise (UnreadablePictureError if unreadable else DataError)(f'{problem}; errors="zeros" goes on')
        warn_of(sources, unreadable, blank, "get a vector of zeros")
        return vectors

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as ``segments0_bendness_bin3``: the block's table and number, then the place in its encoding."""
        check_is_fitted(self)
        return np.array(self.encoder_.feature_names(), object)

    @property
    def block_sizes_(self) -> tuple[int, ...]:
        return self.encoder_.sizes

    def _adopt(self, model: Model) -> None:
        self.settings_, self.encoder_ = model.settings, model.encoder

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
