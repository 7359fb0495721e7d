"""Only a first run compiles the CPU loops."""

import os
import subprocess
import sys

import pytest

from gpucontour.backends.cpu.compiler import compiled
from gpucontour.errors import BackendError


def test_what_the_first_run_compiles_serves_every_preset_and_table(models, leaves, tmp_path):
    def compiles(*words):
        command = [sys.executable, "-m", "gpucontour", *words, "--backend", "cpu", "--jobs", "1"]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        )
        assert done.returncode == 0, done.stderr
        return "Compiling" in done.stderr

    picture = next(leaves.glob("test/*/*.jpg"))
    assert compiles("predict", models["default"], picture)
    assert not compiles("predict", models["paper"], picture)
    assert not compiles("extract", picture, "--table", "outlines", "--output", tmp_path / "leaves.csv")


def test_nowhere_to_keep_a_loop_is_one_clear_line():
    # Numba finds no folder for a function without a file, as for a read-only install without a home.
    with pytest.raises(BackendError, match="set NUMBA_CACHE_DIR"):
        compiled(eval("lambda: 0"))
