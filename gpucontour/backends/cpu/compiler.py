"""Numba's settings for every loop, and the notice that a first run is compiling."""

import logging
from typing import Any

import numba
from numba.core import event

# No fast-math: without contraction or reordering, the loops round as the CUDA kernels do.
# Their scalars are float32 and uint32, which Python's types cannot say, so calls to them go unchecked.
compiled: Any = numba.njit(cache=True, nogil=True, error_model="numpy")
inlined: Any = numba.njit(inline="always", error_model="numpy")


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.given = True
            logging.getLogger("gpucontour").info("Compiling the CPU loops for this machine; later runs skip this.")

    def on_end(self, ended: event.Event) -> None:
        """Nothing is left to say."""


event.register("numba:compile", _CompileNotice())
