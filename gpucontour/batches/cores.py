"""How many cores a run may use, and keeping linear algebra within them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from threadpoolctl import ThreadpoolController, threadpool_limits

from gpucontour.batches.records import Execution
from gpucontour.data.process_wide import SharedContext

# Decoding takes 3 to 12 bytes for each pixel. A single picture may exceed these, and is then alone.
LEAST_PIXELS_IN_FLIGHT, PIXELS_IN_FLIGHT_PER_CORE = 80_000_000, 25_000_000
_IN_SCIPYS_WHEEL = re.compile(r"scipy\.libs|scipy/\.dylibs")


def core_count(execution: Execution) -> int:
    """``execution.jobs``, or the cores that the process's affinity and its container's quota allow."""
    return execution.jobs or import_module("joblib").cpu_count()


def pixels_in_flight(cores: int) -> int:
    """The most pixels to hold decoded at one time."""
    return max(LEAST_PIXELS_IN_FLIGHT, PIXELS_IN_FLIGHT_PER_CORE * cores)


@contextmanager
def within_cores(execution: Execution) -> Iterator[None]:
    """Holds this process's own linear algebra to the run's cores, or to fewer if it was held to fewer already."""
    import_module("scipy.linalg")  # It has a BLAS of its own, which can be limited only once it is loaded.
    libraries, cores = ThreadpoolController(), core_count(execution)
    limits = {info["prefix"]: min(info["num_threads"], cores) for info in libraries.info()}
    # Fitting calls both in turn, and the idle threads of one would spin on the cores that the other needs.
    of_scipy = [info["filepath"] for info in libraries.info() if _IN_SCIPYS_WHEEL.search(info["filepath"])]
    with libraries.limit(limits=limits), libraries.select(filepath=of_scipy).limit(limits=1):
        yield


one_blas_thread = SharedContext(lambda: threadpool_limits(1, "blas"))
