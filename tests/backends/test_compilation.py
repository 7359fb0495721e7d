"""The kernels under NVIDIA's own compiler, which needs no driver, and under AddressSanitizer."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.gpu_host import require

ROOT = Path(__file__).parents[2]
FILES = sorted(path.stem for path in (ROOT / "kernels").glob("*.cu"))


def compiled(code, options):
    """The compiler's report, and whether it succeeded."""
    from cuda.bindings import nvrtc

    _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    return log.decode(), status == nvrtc.nvrtcResult.NVRTC_SUCCESS


@pytest.fixture
def architectures():
    require(find_spec("cuda") and find_spec("cuda.bindings"), "cuda-bindings")
    from cuda.bindings import nvrtc

    try:
        supported = nvrtc.nvrtcGetSupportedArchs()[1]
    except RuntimeError:
        require(False, "NVRTC")
    # Volta is the oldest that we support; CUDA 13 begins later.
    return {"oldest": min(number for number in supported if number >= 70), "hopper": 90}


@pytest.mark.parametrize("architecture", ["oldest", "hopper"])
@pytest.mark.parametrize("file", FILES)
def test_nvrtc_compiles_it_without_warnings_or_local_memory(architectures, counts, file, architecture):
    from gpucontour.backends.gpu import launcher
    from tests.gpu_host.kernels import signatures

    code = launcher.source(file)
    # CuPy adds -ftz.
    options = [*launcher.OPTIONS, "-ftz=true", f"-arch=sm_{architectures[architecture]}", "--ptxas-options=-v"]
    report, succeeded = compiled(code, options)
    assert succeeded and not re.search("warning(?!: Architectures prior)", report), report
    local = re.findall(r"properties for (\w+)\n.*?(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+)", report)
    assert {name for name, *_ in local} >= set(signatures(code))
    assert {size for _, *sizes in local for size in sizes} == {"0"}, report
    # More would leave room for under half of a multiprocessor's threads.
    assert max(map(int, re.findall(r"Used (\d+) registers", report))) <= 64, report
    # Only sums, minima and bits of whole numbers are the same in any order.
    assert not re.search(r"#include|atomic(?!Add\(\(unsigned long long\*\)|Min|Or)[A-Z]|__shared__|__syncthreads", code)


def under_sanitizer(*arguments):
    from tests.gpu_host.kernels import SANITIZE

    asked = subprocess.run(["g++", "-print-file-name=libasan.so"], capture_output=True, text=True)
    require(Path(library := asked.stdout.strip()).is_absolute(), "AddressSanitizer")
    environment = os.environ | {SANITIZE: "1", "LD_PRELOAD": library, "ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True)


SANITIZED = """
from inspect import signature

from gpucontour.backends.protocol import Backend
from gpucontour.backends.switch import get_backend
from tests.backends import test_primitives as tests
from tests.gpu_host import gpu_on_host

with gpu_on_host():
    from gpucontour.backends.gpu import launcher
    from tests.gpu_host.kernels import launched, signatures

    backend = get_backend("gpu")
    for name in vars(Backend):
        if "seed" in signature(test := getattr(tests, f"test_{name}", lambda: 0)).parameters:
            test(backend, 1)
    tests.test_nothing_found_is_empty_arrays(backend)
    kernels = {name for file in launcher.KERNELS.glob("*.cu") for name in signatures(file.read_text())}
    print("not run:", sorted(kernels - set(launched)), flush=True)
    launcher.launch("probe.squares", 1, 2001, 2001, backend.xp.zeros(2000, "int32"))
"""


def test_the_sanitizer_faults_no_kernel_but_sees_a_deliberate_overrun(counts):
    result = under_sanitizer("-c", SANITIZED)
    assert result.stdout == "not run: []\n", result.stderr
    assert re.search(r"(?s)heap-buffer-overflow.*WRITE of size 4.* 8000-byte region", result.stderr), result.stderr
