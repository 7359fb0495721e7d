"""Which candidates fill a picture's fixed number of slots."""

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray


def strongest(
    xp: ArrayModule, picture: DeviceArray, strength: DeviceArray, pictures: int, slots: int
) -> tuple[DeviceArray, DeviceArray]:
    """Indices of each picture's strongest candidates as (pictures, slots), and which slots are filled."""
    # One integer key, with strength in coarse steps and ties in list order, sorts alike on every backend.
    most = (1 << 20) - 1
    weakness = most - xp.clip(strength * 16, 0, most).astype(np.int64)
    keys = xp.sort((picture.astype(np.int64) << 48) | (weakness << 28) | xp.arange(len(picture)))
    starts = xp.searchsorted(keys, xp.arange(pictures + 1) << 48)
    rank = starts[:-1, None] + xp.arange(slots)
    chosen = keys[xp.minimum(rank, len(keys) - 1)] & ((1 << 28) - 1)
    return chosen, (rank < starts[1:, None]) & (strength[chosen] > 0)
