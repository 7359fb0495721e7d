"""Finding, compiling and launching the kernels."""

from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from gpucontour.backends.arrays import DeviceArray

# Without fused multiply-adds, the kernels round as the CPU loops do.
OPTIONS = ("--std=c++17", "--fmad=false")
THREADS = 256
# Enough to fill any device several times over; threads stride through what is left.
MOST_BLOCKS = 16384
# Kernels count in 32 bits, and make up to two items of one.
MOST_ITEMS = 2**30 - 1

_PACKAGE = Path(__file__).parents[2]
# A wheel holds them inside the package, a checkout beside it.
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"


def source(file: str) -> str:
    """The text to compile. The header is pasted in, because CuPy's cache would not notice a change to an include."""
    header, body = ((KERNELS / name).read_text(encoding="utf-8") for name in ("common.cuh", f"{file}.cu"))
    return f'{header}#line 1 "{file}.cu"\n{body}'


@cache
def _kernel(name: str) -> Any:
    file, function = name.split(".")
    return cupy.RawKernel(source(file), function, options=OPTIONS)


def countable(items: int) -> int:
    """``items``, or the ``MemoryError`` on which a batch is halved."""
    if items > MOST_ITEMS:
        raise MemoryError(f"a batch with {items:,} pixels or points is more than the kernels can count")
    return items


def _argument(value: Any) -> Any:
    if isinstance(value, int):
        return np.int32(countable(value))
    if isinstance(value, float):
        return np.float32(value)
    return cupy.ascontiguousarray(cupy.asarray(value))


def launch(name: str, rows: int, items: int, *arguments: Any) -> None:
    """Run ``file.function`` over ``rows`` of at most ``items`` items each.

    Python's numbers become ``int`` and ``float``, and host arrays are uploaded. Outputs must be contiguous.
    """
    if rows and items:
        down = min(rows, MOST_BLOCKS)
        across = min(-(-items // THREADS), MOST_BLOCKS // down)
        _kernel(name)((across, down), (THREADS,), tuple(_argument(value) for value in arguments))


def prefix_sums(counts: DeviceArray) -> DeviceArray:
    """Inclusive, and of the counts' own type."""
    return cupy.cumsum(counts, dtype=counts.dtype) if len(counts) else counts


def total(sums: DeviceArray) -> int:
    """The last prefix sum. This waits for the device."""
    return int(sums[-1]) if len(sums) else 0


def empty(count: int, *dtypes: type) -> list[DeviceArray]:
    """An output of ``count`` items for each type."""
    return [cupy.empty(count, dtype) for dtype in dtypes]
