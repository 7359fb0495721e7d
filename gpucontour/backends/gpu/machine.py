"""Which device this is, whether it works, and how much memory it has left."""

import cupy
from numpy import float32, int32

from gpucontour.backends.gpu.launcher import launch
from gpucontour.errors import BackendError


def self_test() -> None:
    """Compile and run a tiny kernel, and touch cuBLAS and cuSOLVER, which CuPy loads only when they are used."""
    squares = cupy.zeros(4, int32)
    launch("probe.squares", 1, 4, 4, squares)
    identity = cupy.eye(4, dtype=float32)
    answer = cupy.linalg.solve(identity @ identity, squares.astype(float32)).get().tolist()
    if answer != [0, 1, 4, 9]:
        raise BackendError(f"the squares of 0 to 3 came out as {answer}")


def device_count() -> int:
    """The devices that this process can see. It uses one."""
    return cupy.cuda.runtime.getDeviceCount()


def device_name() -> str:
    return cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()


def free_bytes() -> int:
    """What a batch may use: the device's free memory and what CuPy's pool holds unused, within the pool's limit."""
    pool = cupy.get_default_memory_pool()
    free = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
    return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free
