"""Pictures onto the device."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cupy
import cupyx
import numpy as np

from gpucontour.backends.protocol import Array


@dataclass(frozen=True)
class Uploaded:
    """Pictures wherever they lie on the device, so that one which was there already is not copied."""

    table: np.ndarray  # (pictures, 3) int64: address, height, width
    owners: tuple[Array, ...]  # keep the addresses valid


def _staged(pictures: list[np.ndarray]) -> Array:
    """Host pictures end to end, by one copy from pinned memory that the host does not wait for."""
    try:
        pinned = cupyx.empty_pinned(sum(pixels.size for pixels in pictures), np.uint8)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise MemoryError(f"no pinned memory for {len(pictures)} pictures: {error}") from error
    return cupy.asarray(np.concatenate([pixels.reshape(-1) for pixels in pictures], out=pinned))


def upload(pictures: Sequence[Array]) -> Uploaded:
    on_host = np.array([isinstance(pixels, np.ndarray) for pixels in pictures])
    table = np.array([(0, *pixels.shape[:2]) for pixels in pictures], np.int64)
    owners = [cupy.ascontiguousarray(cupy.asarray(pixels)) for pixels in compress(pictures, ~on_host)]
    table[~on_host, 0] = [pixels.data.ptr for pixels in owners]
    if on_host.any():
        owners.append(_staged(list(compress(pictures, on_host))))
        sizes = 3 * table[on_host, 1] * table[on_host, 2]
        table[on_host, 0] = owners[-1].data.ptr + sizes.cumsum() - sizes
    return Uploaded(table, tuple(owners))
