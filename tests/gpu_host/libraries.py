"""Stand-ins for the modules that the GPU backend imports. ``test_libraries`` holds them against the real ones."""

import io
import os
from enum import Enum
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import ClassVar

import cupy as real
import numpy as np
from PIL import Image
from scipy import ndimage

from tests.gpu_host import DEVICE_NAME, arrays
from tests.gpu_host.arrays import counts, ndarray
from tests.gpu_host.costs import charge
from tests.gpu_host.kernels import RawKernel

FREE_BYTES = 1 << 30
BackendKind = Enum("BackendKind", "CPU_ONLY GPU_ONLY HYBRID_CPU_GPU HW_GPU_ONLY")


class RawModule:
    """It only keeps a cache of what it has compiled, which outlasts the stand-ins as CuPy's outlasts a process."""

    cache: ClassVar[set] = set()

    def __init__(self, *, code):
        self.code = code

    def compile(self, log_stream):
        if self.code not in self.cache:
            self.cache.add(self.code)
            log_stream.write("")


def canny(image, sigma, low_threshold, high_threshold, *, mode):
    """cuCIM's is a port of scikit-image's."""
    from skimage import feature

    assert image.host.dtype == np.float32
    counts["canny"] += 1
    charge("canny", calls=1, pixels=image.size)
    return ndarray(feature.canny(image.host, sigma, low_threshold, high_threshold, mode=mode))


def label(input, structure):
    """CuPy's numbers regions by their first pixels, as SciPy's does, and waits for their count."""
    assert type(structure) is np.ndarray
    counts["launches"] += 6
    counts["syncs"] += 1
    labels, count = ndimage.label(input.host, structure)
    return ndarray(labels), count


class PCA:
    def __init__(self, *, n_components, svd_solver, output_type):
        assert type(n_components) is int and svd_solver in ("auto", "full", "jacobi") and output_type == "cupy"
        self.count = n_components

    def fit(self, X):
        assert min(X.shape) >= 2 and self.count <= X.shape[1]
        counts["cuml"] += 1
        counts["cuml columns"] = X.shape[1]
        axes = np.linalg.svd(X.host - X.host.mean(axis=0), full_matrices=False)[2]
        self.components_ = ndarray(np.asfortranarray(axes[: self.count]))
        if X.flags.f_contiguous:
            X.host[:] = np.nan
        return self


class Decoder:
    """Like nvJPEG, it makes a picture of a file whose data stop early. Without nvJPEG, the CPU takes over if it may."""

    has_nvjpeg = True

    def __init__(self, device_id, max_num_cpu_threads=0, backends=None):
        assert device_id == 0
        counts["decoder threads"] += max_num_cpu_threads or os.cpu_count()
        kinds = set(backends or BackendKind)
        self.works = BackendKind.CPU_ONLY in kinds or (self.has_nvjpeg and BackendKind.HYBRID_CPU_GPU in kinds)

    def decode(self, srcs, *, params, cuda_stream):
        counts["device decodes"] += 1
        return [self._decoded(source) if self.works else None for source in srcs]

    @staticmethod
    def _decoded(data):
        with Image.open(io.BytesIO(data + b"\xff\xd9")) as image:
            if "progressive" in image.info:  # Stands for any file that the real one gives up on.
                return None
            return SimpleNamespace(device_pixels=np.asarray(image.convert("RGB")))


def _module(name, **members):
    module = ModuleType(name)
    vars(module).update(members, __spec__=ModuleSpec(name, None), __path__=[], __version__="0")
    return module


def _like(original, **members):
    assert all(hasattr(original, name) for name in members)
    return SimpleNamespace(**members)


def modules():
    """By name, for ``sys.modules``."""
    runtime = _like(
        real.cuda.runtime,
        getDevice=lambda: 0,
        setDevice=lambda device: None,
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda device: {"name": DEVICE_NAME.encode()},
        memGetInfo=lambda: (FREE_BYTES, FREE_BYTES),
        deviceSynchronize=lambda: None,
        CUDARuntimeError=real.cuda.runtime.CUDARuntimeError,
    )
    stream = _like(real.cuda.Stream, synchronize=lambda: None, use=lambda: None)
    stream.ptr = 0
    pool = _like(
        real.cuda.MemoryPool, free_bytes=int, used_bytes=int, get_limit=int, free_all_blocks=list, malloc=bytes
    )
    allocators = [pool.malloc]
    cuda = _like(
        real.cuda,
        runtime=runtime,
        get_current_stream=lambda: stream,
        get_allocator=lambda: allocators[-1],
        set_allocator=allocators.append,
        Event=lambda: _like(real.cuda.Event, record=lambda: None, synchronize=lambda: None),
        get_elapsed_time=lambda start_event, end_event: 1.0,
    )

    def import_from_cuml(name):
        if name != "PCA":
            raise AttributeError(name)
        cuda.set_allocator("RMM's")
        return PCA

    own = _like(
        real,
        ndarray=ndarray,
        asarray=arrays.asarray,
        asnumpy=arrays.asnumpy,
        RawKernel=RawKernel,
        RawModule=RawModule,
        get_default_memory_pool=lambda: pool,
        cuda=cuda,
        linalg=_module("cupy.linalg", __getattr__=lambda name: arrays.attribute(name, real.linalg, np.linalg)),
    )
    codec = _module(
        "nvidia.nvimgcodec",
        Decoder=Decoder,
        Backend=BackendKind,
        BackendKind=BackendKind,
        CodeStream=bytes,
        DecodeParams=lambda apply_exif_orientation, color_spec: None,
        ColorSpec=SimpleNamespace(SRGB=1),
    )
    made = [
        _module("cupy", __getattr__=arrays.attribute, __file__=__file__, **vars(own)),
        _module("cupyx", empty_pinned=lambda shape, dtype: np.empty(shape, dtype)),
        *(_module(name) for name in ("cucim", "cucim.skimage", "cuml", "cupyx.scipy")),
        _module("cupyx.scipy.ndimage", label=label),
        _module("cucim.skimage.feature", canny=canny),
        _module("cuml.decomposition", __getattr__=import_from_cuml),
        _module("nvidia", nvimgcodec=codec),
    ]
    return {module.__name__: module for module in made}
