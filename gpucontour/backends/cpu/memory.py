"""Memory that outlives a batch. Fresh pages from the system would cost a sixth of a picture's time."""

import math
import weakref
from collections import deque

import numpy as np

# One block of this size waits to be used again. Only the pages that were ever filled take memory.
LARGEST_KEPT = 96 << 20
_spare: deque[np.ndarray] = deque(maxlen=1)


def keep_freed_memory() -> None:
    """Once it has seen a block freed, glibc keeps up to twice as much, rather than hand it back after every batch."""
    np.empty((32 << 20) - (64 << 10), np.uint8)


def recycled(shape: tuple[int, ...]) -> np.ndarray:
    """An empty float32 array, in a block that is used again when no view of it is left."""
    size = 4 * math.prod(shape)
    if not LARGEST_KEPT // 8 < size <= LARGEST_KEPT:
        return np.empty(shape, np.float32)
    try:
        block = _spare.pop()
    except IndexError:
        block = np.empty(LARGEST_KEPT, np.uint8)
    # Through a memoryview, so that views keep this array alive and not only its block.
    array = np.frombuffer(block.data[:size], np.float32)
    weakref.finalize(array, _spare.append, block)
    return array.reshape(shape)
