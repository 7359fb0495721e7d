"""The product's calls suit the real CuPy and cuCIM, and NVRTC compiles what they generate."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from tests.gpu_host import require
from tests.real_cupy.wheels import wheel


def report(use):
    require(find_spec("cupy"), "CuPy")
    wheel("cucim").close()
    # Compiled code is kept beside the wheels, so that only a first run pays for it.
    cache = {"CUPY_CACHE_DIR": str(Path(os.environ["GPUCONTOUR_GPU_SOURCES"], "compiled").absolute())}
    command = [sys.executable, "-m", "tests.real_cupy", use]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], env=cache | os.environ, capture_output=True)
    assert result.returncode in (0, 1), result.stderr.decode()
    found = json.loads(result.stdout)
    assert result.returncode == bool(found["faults"])
    return found


def test_the_product_runs_on_the_real_libraries():
    found = report("product")
    assert found["faults"] == []
    assert {"canny", "RawKernel", "solve", "PCA"} <= set(found["calls"]) and found["compiled"] > 100


def test_it_finds_what_the_stand_ins_let_through():
    refused, other_type, other_view, not_compiled = report("mistakes")["faults"]
    assert refused.startswith("tests/real_cupy/uses.py:") and "sort: raises ValueError" in refused
    assert "gives float64 (4,), but the stand-in int32 (4,)" in other_type
    assert "gives a view, not a copy" in other_view
    assert "only_for_the_host: NVRTC refuses it" in not_compiled
