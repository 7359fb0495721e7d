"""Which candidates fill a picture's fixed number of slots."""

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray

# A sort key holds the picture, above the weakness, above the candidate's index.
_INDEX_BITS, _WEAKNESS_BITS = 28, 20
_PICTURE_SHIFT = _INDEX_BITS + _WEAKNESS_BITS


def strongest(
    xp: ArrayModule, picture: DeviceArray, strength: DeviceArray, pictures: int, slots: int
) -> tuple[DeviceArray, DeviceArray]:
    """Indices of each picture's strongest candidates as (pictures, slots), and which slots are filled."""
    # One integer key, with strength in coarse steps and ties in list order, sorts alike on every backend.
    most = (1 << _WEAKNESS_BITS) - 1
    weakness = most - xp.clip(strength * 16, 0, most).astype(np.int64)
    keys = xp.sort((picture.astype(np.int64) << _PICTURE_SHIFT) | (weakness << _INDEX_BITS) | xp.arange(len(picture)))
    starts = xp.searchsorted(keys, xp.arange(pictures + 1) << _PICTURE_SHIFT)
    rank = starts[:-1, None] + xp.arange(slots)
    chosen = keys[xp.minimum(rank, len(keys) - 1)] & ((1 << _INDEX_BITS) - 1)
    return chosen, (rank < starts[1:, None]) & (strength[chosen] > 0)
