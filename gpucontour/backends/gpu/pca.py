"""Principal axes, by cuML where it is installed."""

from functools import cache
from importlib.util import find_spec
from typing import Any

import cupy

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.gpu.transfers import to_host


def principal_axes(samples: DeviceArray, count: int) -> DeviceArray:
    # cuML refuses a single sample or feature.
    if find_spec("cuml") is None or min(samples.shape) < 2:
        from gpucontour.backends.cpu import CpuBackend

        return cupy.asarray(CpuBackend().principal_axes(to_host(samples), count))
    rows, columns = samples.shape
    if columns <= rows:
        return _by_cuml(samples, count)
    # cuML forms a matrix of columns by columns. In a basis of their own span, n rows have only n columns.
    basis, coordinates = cupy.linalg.qr(samples.T)
    return _by_cuml(coordinates.T, count) @ basis.T


def _by_cuml(samples: DeviceArray, count: int) -> DeviceArray:
    # cuML works in place on an array that is in Fortran order already, so it gets a copy.
    fitted = _cuml_pca()(n_components=int(count), svd_solver="full", output_type="cupy").fit(samples.copy(order="F"))
    return cupy.ascontiguousarray(fitted.components_)


@cache
def _cuml_pca() -> Any:
    """Importing cuML gives all of CuPy an allocator without a pool, under which every array waits for the device."""
    allocator = cupy.cuda.get_allocator()
    try:
        from cuml.decomposition import PCA
    finally:
        if cupy.cuda.get_allocator() != allocator:
            cupy.cuda.set_allocator(allocator)
    return PCA
