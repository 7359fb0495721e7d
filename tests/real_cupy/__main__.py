"""Run the product on the real CuPy and cuCIM without a driver, and compile with NVRTC all that they generate.

    GPUCONTOUR_GPU_SOURCES=FOLDER python -m tests.real_cupy [a function of uses.py]

It prints a report as JSON, and its exit code is 1 if that holds a fault.
"""

import json
import os
import sys
import tempfile
import traceback
from contextlib import closing

from tests.real_cupy import no_driver
from tests.real_cupy.wheels import wheel


def check(use):
    no_driver.install()
    from tests.real_cupy.compilation import Compilations

    with closing(Compilations()) as compilations:
        from tests.real_cupy import mirror, uses

        with mirror.gpu_mirrored():
            getattr(uses, use)()
        faults = [*mirror.faults, *compilations.complaints()]
    return {"calls": mirror.calls, "compiled": len(compilations.started), "faults": faults}


def main(use="product"):
    with tempfile.TemporaryDirectory() as folder, wheel("cucim") as cucim:
        # Its Canny is all Python. The rest of the wheel reads microscope slides.
        cucim.extractall(folder, [name for name in cucim.namelist() if name.endswith((".py", ".pyi", "VERSION"))])
        sys.path.insert(0, folder)
        report = check(use)
    print(json.dumps(report, indent=1))
    return int(bool(report["faults"]))


if __name__ == "__main__":
    try:
        code = main(*sys.argv[1:])
    except BaseException:
        traceback.print_exc()
        code = 2
    sys.stdout.flush()
    # At a usual exit, CuPy would free its memory through functions that are gone by then.
    os._exit(code)
