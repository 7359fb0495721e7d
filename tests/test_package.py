"""The public names, and what the package imports."""

import ast
import subprocess
import sys
from pathlib import Path

import gpucontour


def test_importing_the_package_loads_no_library():
    code = "import sys, gpucontour; print(*{'numpy', 'sklearn', 'PIL'} & set(sys.modules), end='')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b""


def test_every_public_name_can_be_imported():
    for name in gpucontour.__all__:
        assert gpucontour.__getattr__(name).__name__ == name
    assert set(gpucontour.__all__) <= set(dir(gpucontour))
    assert not hasattr(gpucontour, "no_such_name")


def test_nothing_in_the_package_imports_opencv():
    """Its several distributions overwrite each other, so it may not come with ours."""
    files = Path(gpucontour.__file__).parent.rglob("*.py")
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    libraries = {module.partition(".")[0] for module in modules}
    assert "numpy" in libraries and "cv2" not in libraries
