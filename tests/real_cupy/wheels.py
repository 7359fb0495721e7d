"""The wheels of NVIDIA's libraries that are read but not installed; see docs/backends.md."""

import os
import zipfile
from pathlib import Path

from tests.gpu_host import require


def wheel(name):
    folder = os.environ.get("GPUCONTOUR_GPU_SOURCES")
    found = sorted(Path(folder).glob(f"{name}_cu1*.whl")) if folder else []
    require(found, f"the wheel of {name} in GPUCONTOUR_GPU_SOURCES")
    return zipfile.ZipFile(found[-1])
