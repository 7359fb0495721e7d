"""The public names, and what the package imports."""

import subprocess
import sys

import gpucontour


def test_importing_the_package_loads_no_library():
    code = "import sys, gpucontour; print(*{'numpy', 'sklearn', 'PIL'} & set(sys.modules), end='')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b""


def test_every_public_name_can_be_imported():
    for name in gpucontour.__all__:
        assert gpucontour.__getattr__(name).__name__ == name
    assert set(gpucontour.__all__) <= set(dir(gpucontour))
    assert not hasattr(gpucontour, "no_such_name")
