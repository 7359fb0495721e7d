"""The threads of a process. This module loads no numerical library, so it can be read before they start."""

import threading

# OpenBLAS, MKL, Accelerate, OpenMP and, in the benchmarks' peers, OpenCV read these as they load.
_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


# Set by the command line, which knows that it runs no other thread. A library cannot know what its host has started.
safe_to_fork = threading.Event()


def thread_environment(threads: int) -> dict[str, str]:
    """The environment variables that hold the numerical libraries to so many threads."""
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))
