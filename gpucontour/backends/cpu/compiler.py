"""Numba's settings for every loop, and the notice that a first run is compiling."""

import logging
from typing import Any

import numba
from numba.core import event

from gpucontour.errors import BackendError

# No fast-math: without contraction or reordering, the loops round as the CUDA kernels do.
# Their scalars are float32 and uint32, which Python's types cannot say, so calls to them go unchecked.
inlined: Any = numba.njit(inline="always", error_model="numpy")


def compiled(loop: Any) -> Any:
    """Compiled on first use, and kept beside the source or else in the user's cache folder."""
    try:
        return numba.njit(loop, cache=True, nogil=True, error_model="numpy")
    except RuntimeError as error:
        raise BackendError("found no folder to keep compiled code in; set NUMBA_CACHE_DIR to a writable one") from error


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and str(started.data["dispatcher"].py_func.__module__).startswith(__package__):
            self.given = True
            logging.getLogger("gpucontour").info("Compiling the CPU loops for this machine; later runs skip this.")

    def on_end(self, ended: event.Event) -> None:
        """Nothing is left to say."""


notice = _CompileNotice()
event.register("numba:compile", notice)
