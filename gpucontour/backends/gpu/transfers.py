"""Several arrays between host and device for the price of one."""

from collections.abc import Sequence
from typing import Any

import cupy
import cupyx
import numpy as np

from gpucontour.backends.arrays import DeviceArray

# Every array starts on a multiple of this many bytes, which suits any type.
ALIGNMENT = 16


def send(arrays: Sequence[np.ndarray]) -> list[DeviceArray]:
    """One upload of all their bytes, of which the results are views."""
    starts = np.cumsum([0, *(-(-array.nbytes // ALIGNMENT) * ALIGNMENT for array in arrays)]).tolist()
    spans = [slice(start, start + array.nbytes) for start, array in zip(starts, arrays, strict=False)]
    packed = np.zeros(starts[-1], np.uint8)
    for span, array in zip(spans, arrays, strict=True):
        packed[span] = array.ravel().view(np.uint8)
    sent = cupy.asarray(packed)
    return [sent[span].view(array.dtype).reshape(array.shape) for span, array in zip(spans, arrays, strict=True)]


def to_host(arrays: cupy.ndarray | list[cupy.ndarray]) -> Any:
    """An array, or a list of them, after one wait."""
    if not isinstance(arrays, list):
        return cupy.asnumpy(arrays)
    # Copies into pinned memory queue up behind each other, so waiting for the last waits for all.
    fetched = [cupyx.empty_pinned(array.shape, array.dtype) for array in arrays]
    filled = [(array, own) for array, own in zip(arrays, fetched, strict=True) if array.size]
    for at, (array, own) in enumerate(filled, 1):
        array.get(out=own, blocking=at == len(filled))
    return fetched
