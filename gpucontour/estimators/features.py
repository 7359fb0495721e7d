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
from gpucontour.estimators.inputs import Pictures, pictures_of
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
        The preset with its changes.
    encoder_ : Encoder
        A codebook or histograms for each block.
    block_sizes_ : tuple of int
        The number of columns in each block of the vector, for ``LdaTree``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sklearn.pipeline import make_pipeline
    >>> from gpucontour import ContourFeatures, LdaTree
    >>> paths = sorted(Path("leaves/train").glob("*-smooth/*.jpg"))
    >>> pipeline = make_pipeline(ContourFeatures("fast", words=8), LdaTree())
    >>> pipeline.fit(paths, [path.parent.name for path in paths]).predict(paths[:1]).tolist()
    ['narrow-smooth']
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

    def fit(self, X: Pictures, y: object = None) -> Self:
        """Fit the codebooks on a sample of the pictures. Histograms read no picture.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import ContourFeatures
        >>> paths = sorted(Path("leaves/train").glob("*-smooth/*.jpg"))
        >>> len(ContourFeatures("fast", words=8).fit(paths).block_sizes_)
        5
        """
        settings, sources = self._settings(), pictures_of(X)
        if not sources:
            raise DataError("X holds no pictures")
        if settings.encoding != "histogram":
            sources = [sources[index] for index in canonical_order(sources)]
        settings = sized_for(settings, sources, self._execution())
        self.settings_, self.encoder_ = settings, fit_encoder(settings, sources, self._execution())
        return self

    def transform(self, X: Pictures) -> np.ndarray:
        """Describe and encode the pictures.

        Parameters
        ----------
        X : sequence of pictures
            Paths, Pillow images, and NumPy or CuPy arrays, in any mix.

        Returns
        -------
        vectors : (pictures, features) float32 array
            The blocks side by side, as in ``block_sizes_``.

        Raises
        ------
        UnreadablePictureError, DataError
            For an unreadable picture and a blank one. With ``errors="zeros"`` they get zeros and a ``PictureWarning``.

        Examples
        --------
        >>> from pathlib import Path
        >>> from gpucontour import ContourFeatures
        >>> picture = min(Path("leaves/test/five-pointed").iterdir())
        >>> features = ContourFeatures.load("leaves.model")
        >>> features.transform([picture]).shape == (1, sum(features.block_sizes_))
        True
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

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The names of the vector's columns.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        names : (features,) array of str
            The block's table and number, then the place in its encoding, as in ``segments0_bendness_bin3``.

        Examples
        --------
        >>> from gpucontour import ContourFeatures
        >>> ContourFeatures.load("leaves.model").get_feature_names_out()[0]
        'outline0_word0_axis0'
        """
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
