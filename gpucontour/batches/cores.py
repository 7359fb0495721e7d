"""How many cores a run may use, and keeping linear algebra within them."""

from contextlib import AbstractContextManager
from importlib import import_module

from threadpoolctl import ThreadpoolController, threadpool_limits

from gpucontour.batches.records import Execution
from gpucontour.process_wide import SharedContext

# Decoding takes 3 to 12 bytes for each pixel. A single picture may exceed these, and is then alone.
LEAST_PIXELS_IN_FLIGHT, PIXELS_IN_FLIGHT_PER_CORE = 80_000_000, 25_000_000


def core_count(execution: Execution) -> int:
    """``execution.jobs``, or the cores that the process's affinity and its container's quota allow."""
    return execution.jobs or import_module("joblib").cpu_count()


def pixels_in_flight(cores: int) -> int:
    """The most pixels to hold decoded at one time."""
    return max(LEAST_PIXELS_IN_FLIGHT, PIXELS_IN_FLIGHT_PER_CORE * cores)


def within_cores(execution: Execution) -> AbstractContextManager:
    """Holds this process's own linear algebra to the run's cores, or to fewer if it was held to fewer already."""
    import_module("scipy.linalg")  # It has a BLAS of its own, which can be limited only once it is loaded.
    libraries, cores = ThreadpoolController(), core_count(execution)
    return libraries.limit(limits={info["prefix"]: min(info["num_threads"], cores) for info in libraries.info()})


one_blas_thread = SharedContext(lambda: threadpool_limits(1, "blas"))
