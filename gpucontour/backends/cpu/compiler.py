"""Numba's settings for every loop, and the notice that a first run is compiling."""

import logging
from typing import Any

import numba
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic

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


@intrinsic
def add_four(typing: Any, target: Any, to: Any, source: Any, start: Any, weight: Any) -> Any:
    """``target[to : to + 4] += weight * source[start : start + 4]`` in float32, as one vector, which Numba never makes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        four = ir.VectorType(ir.FloatType(), 4)

        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            return builder.bitcast(builder.gep(data, [values[array + 1]]), four.as_pointer())

        factors = ir.Constant(four, None)
        for lane in range(4):
            factors = builder.insert_element(factors, values[4], ir.IntType(32)(lane))
        added = builder.fmul(factors, builder.load(address(2), align=4))
        builder.store(builder.fadd(builder.load(address(0), align=4), added), address(0), align=4)

    return numba.void(target, to, source, start, weight), generate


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
