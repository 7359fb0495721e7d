"""Principal axes, by cuML where it is installed."""

from importlib.util import find_spec

import cupy

from gpucontour.backends.protocol import Array


def principal_axes(samples: Array, count: int) -> Array:
    # cuML refuses a single sample or feature.
    if find_spec("cuml") is None or min(samples.shape) < 2:
        from gpucontour.backends.cpu import CpuBackend

        return cupy.asarray(CpuBackend().principal_axes(cupy.asnumpy(samples), count))
    from cuml.decomposition import PCA

    # cuML works in place on an array that is in Fortran order already, so it gets a copy.
    fitted = PCA(n_components=int(count), svd_solver="full", output_type="cupy").fit(samples.copy(order="F"))
    return cupy.ascontiguousarray(fitted.components_)
