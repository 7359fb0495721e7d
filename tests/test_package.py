"""The public names, and the examples in the docs."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpucontour

DOCS = Path(__file__).parent.parent / "docs"


def test_importing_the_package_loads_no_library():
    code = "import sys, gpucontour; print(*{'numpy', 'sklearn', 'PIL'} & set(sys.modules), end='')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b""


def test_every_public_name_can_be_imported():
    for name in gpucontour.__all__:
        assert gpucontour.__getattr__(name).__name__ == name
    assert set(gpucontour.__all__) <= set(dir(gpucontour))
    assert not hasattr(gpucontour, "no_such_name")


@pytest.mark.parametrize("page", ["python.md", "tables.md"])
def test_the_examples_run_in_order(page, leaves, tmp_path, monkeypatch):
    shutil.copytree(leaves, tmp_path / "leaves")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    names = {}
    for example in examples:
        exec(example, names)
