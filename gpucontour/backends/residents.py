"""Host arrays that go up to the device once, and stay there for every later batch."""

import weakref
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray

_copies: dict[tuple, DeviceArray] = {}


def resident(xp: ArrayModule, owner: Any, form: Callable[[Any], np.ndarray] | None = None) -> DeviceArray:
    """The device's copy of an array, or of a ``form`` of any record, kept while its owner lives. It must not change."""
    if xp is np and form is None:
        return owner
    if (key := (xp, id(owner), form)) not in _copies:
        _copies[key] = xp.asarray(np.ascontiguousarray(form(owner) if form else owner))
        weakref.finalize(owner, _copies.pop, key, None)
    return _copies[key]


def constant(xp: ArrayModule, array: np.ndarray) -> DeviceArray:
    """The same for a small array that is made anew each time, but with the same values."""
    return xp.asarray(array) if xp is np else _constant(xp, array.tobytes(), array.dtype, array.shape)


@lru_cache(maxsize=256)
def _constant(xp: ArrayModule, values: bytes, dtype: np.dtype, shape: tuple[int, ...]) -> DeviceArray:
    return xp.asarray(np.frombuffer(values, dtype).reshape(shape))
