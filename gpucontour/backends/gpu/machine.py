"""Which device this is, whether it works, and how much memory it has left."""

import cupy
import numpy as np
from cucim.skimage.feature import canny
from numpy import float32, int32

from gpucontour.backends.gpu.launcher import launch
from gpucontour.backends.gpu.notice import announce_compilation
from gpucontour.backends.gpu.transfers import to_host
from gpucontour.errors import BackendError


def self_test() -> None:
    """Use each library once. Each compiles or loads what it needs only then, and so can fail where the others work."""
    announce_compilation("the self-test")
    _test_kernel_and_algebra()
    _test_canny()


def _test_kernel_and_algebra() -> None:
    squares = cupy.zeros(4, int32)
    launch("probe.squares", 1, 4, 4, squares)
    identity = cupy.eye(4, dtype=float32)
    answer = to_host(cupy.linalg.solve(identity @ identity, squares.astype(float32))).tolist()
    if answer != [0, 1, 4, 9]:
        raise BackendError(f"the squares of 0 to 3 came out as {answer}")


def _test_canny() -> None:
    """Unlike ours, its kernels include the toolkit's headers, which a compiler of another version may refuse."""
    steepest_in_column_3 = np.tile(np.array([0, 0, 1, 4, 7, 8, 8], float32), (5, 1))
    try:
        edges = canny(cupy.asarray(steepest_in_column_3), sigma=0, low_threshold=1, high_threshold=1, mode="nearest")
        columns = np.flatnonzero(to_host(edges).any(axis=0)).tolist()
    except Exception as error:
        raise BackendError(f"cuCIM's Canny does not run: {error}") from error
    if columns != [3]:
        raise BackendError(f"cuCIM's Canny found an edge of column 3 in columns {columns}")


def device_count() -> int:
    """The devices that this process can see. It uses one."""
    return cupy.cuda.runtime.getDeviceCount()


def device_name() -> str:
    return cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()


def free_bytes() -> int:
    """What a batch may use: the device's free memory and what CuPy's pool holds unused, within the pool's limit."""
    pool, free = cupy.get_default_memory_pool(), cupy.cuda.runtime.memGetInfo()[0]
    # The program may have chosen another allocator, as it does by importing cuML.
    if cupy.cuda.get_allocator() != pool.malloc:
        return free
    free += pool.free_bytes()
    return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free
