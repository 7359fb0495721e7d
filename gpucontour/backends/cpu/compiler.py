"""Numba's settings for every loop, and the notice that a first run is compiling."""

import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from gpucontour.errors import BackendError

# No fast-math: without contraction or reordering, the loops round as the CUDA kernels do.
# Their scalars are float32 and uint32, which Python's types cannot say, so calls to them go unchecked.
inlined: Any = numba.njit(forceinline=True, error_model="numpy")


# Numba notices changes to a loop's own file alone, so those to the files that loops share go into its name.
_SHARED = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("lanes.py", "runs.py")))
_rehearsals: list[Callable[[], object]] = []


def compiled(loop: Any, fastmath: frozenset[str] = frozenset()) -> Any:
    """Compiled on first use, and kept beside the source or else in the user's cache folder.

    Constants are compiled in, so those of other files must be arguments.
    """
    loop.__qualname__ += f"_{_SHARED:x}"
    try:
        return numba.njit(loop, cache=True, nogil=True, error_model="numpy", fastmath=set(fastmath))
    except RuntimeError as error:
        raise BackendError("found no folder to keep compiled code in; set NUMBA_CACHE_DIR to a writable one") from error


def compiled_in_any_order(loop: Any) -> Any:
    """For loops that no kernel must round like: sums may be taken in vectors."""
    return compiled(loop, frozenset({"reassoc", "contract", "nsz", "nnan"}))


def rehearsal(call: Callable[[], object]) -> Callable[[], object]:
    """Mark a small call of loops that not every picture or preset needs."""
    _rehearsals.append(call)
    return call


def rehearse() -> None:
    """A run that has compiled any loop compiles those too, so that no later run must."""
    while notice.given and _rehearsals:
        _rehearsals.pop()()


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and str(started.data["dispatcher"].py_func.__module__).startswith("gpucontour."):
            self.given = True
            logging.getLogger("gpucontour").info("Compiling the CPU loops for this machine; later runs skip this.")

    def on_end(self, ended: event.Event) -> None:
        """Nothing is left to say."""


notice = _CompileNotice()
event.register("numba:compile", notice)
