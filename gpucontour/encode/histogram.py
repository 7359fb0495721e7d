"""The paper's image vector: ten bins for each parameter, across all descriptors."""

from dataclasses import dataclass

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.residents import resident
from gpucontour.encode.descriptors import Descriptors

BINS = 10
# Bins are square roots of shares, but linear below this share, where the root would magnify rounding.
KNEE = 1e-3


@dataclass(frozen=True)
class Histograms:
    """A value is shared between the two nearest of ten bin centres from ``low`` to ``high``."""

    low: np.ndarray  # (parameters,) float32
    high: np.ndarray

    @property
    def size(self) -> int:
        return BINS * len(self.low)

    def feature_names(self, parameters: tuple[str, ...]) -> list[str]:
        return [f"{name}_bin{index}" for name in parameters for index in range(BINS)]

    def encode(self, xp: ArrayModule, descriptors: Descriptors) -> DeviceArray:
        """(pictures, size)."""
        values, share = descriptors.values(xp), descriptors.share
        counts = self._counts(xp, self._places(xp, values), share)
        return (counts / xp.sqrt((counts + KNEE) * len(self.low))).reshape(len(values), -1)

    def attribute(self, xp: ArrayModule, descriptors: Descriptors, coefficients: DeviceArray) -> DeviceArray:
        """Split ``encode(...) @ coefficients`` among the (pictures, parameters, slots) that made it."""
        places, share = self._places(xp, descriptors.values(xp)), descriptors.share
        worth = coefficients.reshape(-1, BINS) / xp.sqrt((self._counts(xp, places, share) + KNEE) * len(self.low))
        by_bin = (xp.maximum(1 - xp.abs(places - index), 0) * worth[..., index, None] for index in range(BINS))
        return sum(by_bin) * share[:, None]

    def _places(self, xp: ArrayModule, values: DeviceArray) -> DeviceArray:
        low, high = resident(xp, self.low)[:, None], resident(xp, self.high)[:, None]
        return xp.clip((values - low) * ((BINS - 1) / (high - low)), 0, BINS - 1)

    def _counts(self, xp: ArrayModule, places: DeviceArray, share: DeviceArray) -> DeviceArray:
        # A triangular bin is the second difference of max(place, bin): one pass and one product for each.
        limits = np.arange(-1, BINS + 1, dtype=np.float32).tolist()
        sums = xp.concatenate([xp.maximum(places, limit) @ share[..., None] for limit in limits], axis=2)
        return xp.maximum(xp.diff(sums, n=2, axis=2), 0)
