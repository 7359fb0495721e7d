"""The GPU check on a machine with no network: gather five wheels elsewhere, and then run there from them.

That machine needs Python 3.12, CUDA 13 and the packages in ``USUAL``. This module needs only the standard library.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[2]
WHEELS = (
    "cucim-cu13==26.10.0",
    "defusedxml==0.7.1",
    "nvidia-nvimgcodec-cu13==0.9.0.20",
    "nvidia-nvjpeg==13.0.1.86",  # of CUDA 13.0, so that every driver for CUDA 13 runs it
    "simplejpeg==1.9.0",
)
# With what these need themselves, and CuPy for CUDA 13.
USUAL = (
    "charset-normalizer",
    "click",
    "jinja2",
    "matplotlib",
    "numba",
    "opencv-python-headless",
    "pandas",
    "pillow",
    "pyarrow",
    "pytest",
    "rich",
    "safetensors",
    "scikit-image",
    "scikit-learn",
    "typer",
)
MOST_BYTES = 64 << 20
_PLATFORMS = ("manylinux_2_28", "manylinux_2_27", "manylinux_2_17", "manylinux2014")
_PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet")


def _wheels_in(folder: Path) -> list[Path]:
    """Other versions in the folder are left out."""
    patterns = ("{}-{}-*.whl".format(*wheel.replace("-", "_").split("==")) for wheel in WHEELS)
    found = {pattern: sorted(folder.glob(pattern)) for pattern in patterns}
    if missing := [pattern for pattern, paths in found.items() if not paths]:
        sys.exit(f"error: {folder} lacks {', '.join(missing)}; gather the wheels first")
    return [paths[-1] for paths in found.values()]


def gather(folder: Path) -> int:
    target = ["--python-version=3.12", *(f"--platform={name}_x86_64" for name in _PLATFORMS), "--only-binary=:all:"]
    if code := subprocess.call([*_PIP, "download", "--no-deps", *target, "--dest", folder, *WHEELS]):
        return code
    size = sum(path.stat().st_size for path in _wheels_in(folder))
    print(f"{len(WHEELS)} wheels in {folder}: {size / 2**20:.1f} MiB, of at most {MOST_BYTES >> 20}")
    return int(size > MOST_BYTES)


def run(folder: Path, arguments: Sequence[str]) -> int:
    """The wheels go into a temporary folder, so the machine's own Python stays as it is."""
    with tempfile.TemporaryDirectory() as site:
        install = [*_PIP, "install", "--no-index", "--no-deps", "--no-compile", "--target", site, *_wheels_in(folder)]
        paths = os.pathsep.join(filter(None, (str(ROOT), site, os.environ.get("PYTHONPATH"))))
        check = [sys.executable, "-m", "bench.gpu_check", *arguments]
        return subprocess.call(install) or subprocess.call(check, env=os.environ | {"PYTHONPATH": paths})


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m bench.gpu_check.offline", description=__doc__)
    parser.add_argument("action", choices=("gather", "run"), help="run passes further options on to bench.gpu_check")
    parser.add_argument("--wheels", type=Path, default=Path(".whl"), help="their folder (default: %(default)s)")
    options, others = parser.parse_known_args(arguments)
    if options.action == "run":
        return run(options.wheels, others)
    return gather(parser.parse_args(arguments).wheels)


if __name__ == "__main__":
    sys.exit(main())
