"""The notice that a first run is compiling."""

import hashlib
import logging

import cupy

from gpucontour import __version__
from gpucontour.backends.gpu.launcher import KERNELS


class _CompilerLog:
    """CuPy writes to it only when it compiles, and not when it finds the code in its cache."""

    given = False

    def write(self, text: str) -> None:
        if not self.given:
            self.given = True
            logging.getLogger("gpucontour").info(
                "Compiling the GPU kernels for this machine, which may take 10 to 20 seconds; later runs skip this."
            )


_log = _CompilerLog()


def announce_compilation(purpose: str) -> None:
    """Say so, once in a process, if this release has not yet compiled for that purpose on this machine.

    An empty module goes through CuPy's cache beside the kernels. So it is missing whenever they are: with a new cache
    folder, CuPy, compiler or kind of GPU.
    """
    kernels = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(KERNELS.glob("*.cu*")))).hexdigest()
    cupy.RawModule(code=f"// {purpose}: gpucontour {__version__}, {kernels}\n").compile(log_stream=_log)
