"""A stand-in for ``cupy.RawKernel`` that compiles the real source with g++ and runs it on the host."""

import ctypes
import os
import re
import subprocess
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from tests.gpu_host.arrays import ndarray
from tests.gpu_host.costs import charge_kernel

HEADER = Path(__file__).with_name("cuda_on_host.h")
SANITIZE = "GPUCONTOUR_TEST_SANITIZE"
_DTYPES = {"int": "i4", "long long": "i8", "float": "f4", "bool": "?", "Point": "c8", "Window": "i4"}
_DTYPES |= {"ThingRule": "f4", "unsigned": "u4", "unsigned char": "u1"}
_DTYPES |= {"Box": "f4", "Mix": "f4", "Backdrop": "f4", "Span": "c8", "RegionSums": "i8"}
_ALIGNMENTS = {"Point": 8, "Span": 8, "Window": 16}

launched = Counter()


def signatures(code):
    """For each kernel, each parameter's type, whether it is a pointer, and its name."""
    pattern = r"(?:const )?([\w ]+?)(\*?) (?:__restrict__ )?(\w+)"
    return {
        name: [re.fullmatch(pattern, " ".join(part.split())).groups() for part in listed.split(",")]
        for name, listed in re.findall(r"^KERNEL (\w+)\(([^)]*)\)", code, re.MULTILINE)
    }


@cache
def _library(code):
    text = HEADER.read_text() + code + "".join(f"RUNNABLE({name})\n" for name in signatures(code))
    checks = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    flags = [
        "-std=c++17",
        "-O1",
        "-ffp-contract=off",
        "-Wall",
        "-Werror",
        "-Wdouble-promotion",
        "-Wno-unknown-pragmas",
        "-shared",
        "-fPIC",
    ]
    with tempfile.TemporaryDirectory() as folder:
        command = ["g++", *flags, *checks * (SANITIZE in os.environ), "-x", "c++", "-", "-o", f"{folder}/kernels.so"]
        built = subprocess.run(command, input=text, text=True, capture_output=True, env={"PATH": os.environ["PATH"]})
        assert built.returncode == 0, built.stderr
        return ctypes.CDLL(f"{folder}/kernels.so")


def _packed(value, kind, pointer, name):
    """CuPy passes an argument's bytes unchecked, so a wrong type would be garbage on a device."""
    if not isinstance(value, ndarray if pointer else np.generic) or value.dtype != _DTYPES[kind]:
        raise TypeError(f"{name} is {kind}{pointer}, but got {type(value).__name__} of {getattr(value, 'dtype', '')}")
    if not pointer:
        return np.array(value)
    if not value.flags.c_contiguous or (value.size and value.data.ptr % _ALIGNMENTS.get(kind, 1)):
        raise TypeError(f"{name} is not contiguous and aligned")
    return np.array(value.data.ptr, np.uintp)


class RawKernel:
    def __init__(self, code, name, options=()):
        assert "--fmad=false" in options
        self.code, self.name, self.parameters = code, name, signatures(code)[name]

    def __call__(self, grid, block, args):
        (across, down), (threads,) = grid, block
        assert 0 < across < 2**31 and 0 < down < 2**16 and 0 < threads <= 1024
        packed = [_packed(value, *parameter) for value, parameter in zip(args, self.parameters, strict=True)]
        named = zip(self.parameters, args, strict=True)
        charge_kernel(
            self.name,
            {
                name: value.host if pointer else int(value) if kind == "int" else value
                for (kind, pointer, name), value in named
            },
        )
        launched[self.name] += 1
        # Every other launch of a kernel runs its threads backwards.
        shape = (ctypes.c_uint * 4)(across, down, threads, launched[self.name] % 2)
        values = (ctypes.c_void_p * len(packed))(*(value.ctypes.data for value in packed))
        getattr(_library(self.code), f"run_{self.name}")(shape, values)
