"""The real GPU backend and its real kernels, run on the host. It proves results, and says nothing about speed."""

import os
import shutil
import sys
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

from gpucontour import backends
from gpucontour.backends import diagnosis, switch

DEVICE_NAME = "a stand-in on the host"


def require(present, what):
    """Skip for want of a tool, unless GPUCONTOUR_STRICT_TESTS forbids it."""
    if not present:
        (pytest.fail if os.environ.get("GPUCONTOUR_STRICT_TESTS") else pytest.skip)(f"needs {what}")


def forget_backends():
    for cached in (switch._gpu_verdict, switch._automatic, switch._create):
        cached.cache_clear()


def _unload_backend():
    names = [name for name in sys.modules if name.startswith("gpucontour.backends.gpu")]
    vars(backends).pop("gpu", None)
    forget_backends()
    return {name: sys.modules.pop(name) for name in names}


@contextmanager
def gpu_on_host():
    """Within it, this process seems to have a GPU, and ``get_backend("gpu")`` runs on the stand-ins."""
    require(shutil.which("g++"), "g++")
    require(find_spec("cupy"), "CuPy")
    from tests.gpu_host import arrays, libraries

    loaded = _unload_backend()
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, module in libraries.modules().items():
                patch.setitem(sys.modules, name, module)
            patch.setattr(diagnosis, "_driver_version", lambda: 12090)
            arrays.counts.clear()
            yield arrays.counts
    finally:
        _unload_backend()
        sys.modules.update(loaded)
        if loaded:
            backends.gpu = loaded["gpucontour.backends.gpu"]
