"""Pictures onto the device, by one copy from pinned memory that the host does not wait for."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise
from weakref import WeakValueDictionary

import cupy
import cupyx
import numpy as np

# By their ids, the arrays that are known to be pinned.
_pinned: WeakValueDictionary[int, np.ndarray] = WeakValueDictionary()


@dataclass(frozen=True)
class Uploaded:
    """Pictures wherever they lie on the device, so that one which was there already is not copied."""

    table: np.ndarray  # (pictures, 3) int64: address, height, width
    owners: tuple[cupy.ndarray, ...]  # keep the addresses valid


class PinnedBuffer:
    """Memory for one batch after another. Pictures that were packed into it go up without a copy on the host."""

    def __init__(self) -> None:
        self._memory = np.empty(0, np.uint8)

    def rooms(self, sizes: Sequence[int]) -> Sequence[np.ndarray | None]:
        """Consecutive parts of so many bytes, in the last batch's place. None for each if no more can be pinned."""
        if sum(sizes) > len(self._memory):
            self._memory = np.empty(0, np.uint8)
            with suppress(MemoryError):
                # CuPy's pool rounds up in this way, whether or not the rest is used.
                self._memory = _empty_pinned(1 << (sum(sizes) - 1).bit_length())
        return _parts(self._memory, sizes) if sum(sizes) <= len(self._memory) else [None] * len(sizes)

    def apart(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The arrays, with a copy of any that the next batch would overwrite."""
        return {name: own.copy() if np.may_share_memory(own, self._memory) else own for name, own in arrays.items()}


def on_this_device() -> Callable[[], None]:
    """A function that gives another thread this one's device and stream. CUDA starts every thread on the first."""
    device, stream = cupy.cuda.runtime.getDevice(), cupy.cuda.get_current_stream()

    def adopt() -> None:
        cupy.cuda.runtime.setDevice(device)
        stream.use()

    return adopt


def pack(pictures: Sequence[np.ndarray], room: np.ndarray) -> list[np.ndarray]:
    """Copies of the pictures that lie end to end and fill ``room``."""
    np.concatenate([pixels.reshape(-1) for pixels in pictures], out=room)
    parts = _parts(room, [pixels.size for pixels in pictures])
    return [part.reshape(pixels.shape) for part, pixels in zip(parts, pictures, strict=True)]


def upload(pictures: Sequence[np.ndarray | cupy.ndarray]) -> Uploaded:
    on_host = np.array([isinstance(pixels, np.ndarray) for pixels in pictures])
    table = np.array([(0, *pixels.shape[:2]) for pixels in pictures], np.int64)
    owners = [cupy.ascontiguousarray(cupy.asarray(pixels)) for pixels in compress(pictures, ~on_host)]
    table[~on_host, 0] = [pixels.data.ptr for pixels in owners]
    if on_host.any():
        sizes = 3 * table[on_host, 1] * table[on_host, 2]
        owners.append(cupy.asarray(_end_to_end(list(compress(pictures, on_host)), sizes)))
        table[on_host, 0] = owners[-1].data.ptr + sizes.cumsum() - sizes
    return Uploaded(table, tuple(owners))


def _end_to_end(pictures: list[np.ndarray], sizes: np.ndarray) -> np.ndarray:
    """The pictures' bytes in pinned memory: where they are, if they lie so already."""
    memory, total = _pinned.get(id(pictures[0].base)), int(sizes.sum())
    if memory is not None and all(pixels.base is memory and pixels.flags.c_contiguous for pixels in pictures):
        starts = np.array([pixels.ctypes.data for pixels in pictures]) - memory.ctypes.data
        if np.array_equal(np.diff(starts), sizes[:-1]):
            return memory[starts[0] : starts[0] + total]
    return np.concatenate([pixels.reshape(-1) for pixels in pictures], out=_empty_pinned(total))


def _empty_pinned(size: int) -> np.ndarray:
    try:
        memory = cupyx.empty_pinned(size, np.uint8)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise MemoryError(f"cannot pin {size:,} bytes: {error}") from error
    _pinned[id(memory)] = memory
    return memory


def _parts(memory: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    return [memory[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]
