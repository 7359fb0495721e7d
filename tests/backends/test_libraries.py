"""The stand-ins are strict, and true to what ``tests/real_cupy`` cannot run: cuML, nvImageCodec and any values."""

import inspect
import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from tests.gpu_host import require
from tests.real_cupy.wheels import wheel


@pytest.fixture
def libraries():
    require(find_spec("cupy"), "CuPy")
    from tests.gpu_host import libraries

    return libraries


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def test_cucims_canny_leaves_the_mosaic_unsmoothed_with_a_sigma_of_0():
    filters = wheel("cucim").read("cucim/skimage/_vendored/_ndimage_filters.py").decode()
    assert re.search(r"all\(s < sigma_threshold for s in sigmas\):\s+if output is None:\s+return input.copy", filters)


def test_cumls_pca(libraries):
    source = wheel("cuml").read("cuml/decomposition/pca.pyx").decode()
    listed = re.search(r"def __init__\(([^)]*)\)", source)[1]
    assert set(parameters(libraries.PCA)) <= set(re.findall(r"(\w+)=", listed))
    assert "cp.cuda.set_allocator(" in wheel("cuml").read("cuml/__init__.py").decode()
    for text in ("def fit(self, X", "self.components_ =", '("auto", "full")', "ensure_min_samples=2"):
        assert text in source


def test_nvimagecodecs_decoder(libraries, tmp_path):
    wheel("nvidia_nvimgcodec").extractall(tmp_path)
    code = """
import sys
from nvidia import nvimgcodec as codec
codec.DecodeParams(apply_exif_orientation=False, color_spec=codec.ColorSpec.SRGB)
print([codec.Backend(getattr(codec.BackendKind, name)).backend_kind.name for name in sys.argv[1:]])
print(codec.Decoder.__init__.__doc__, codec.Decoder.decode.__doc__, codec.CodeStream.__init__.__doc__, dir(codec.Image))
"""
    kinds = [kind.name for kind in libraries.BackendKind]
    result = subprocess.run([sys.executable, "-c", code, *kinds], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for name in (*parameters(libraries.Decoder), *parameters(libraries.Decoder.decode), "bytes"):
        assert f" {name}: " in result.stdout
    assert str(kinds) in result.stdout and "0 means default value equal to number of cpu cores" in result.stdout
    assert "__cuda_array_interface__" in result.stdout and "None in returned list" in result.stdout


def test_cupys_lack_of_memory_is_pythons(libraries):
    import cupy

    assert issubclass(cupy.cuda.memory.OutOfMemoryError, MemoryError)


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda xp, a: a + np.ones(3), TypeError),
        (lambda xp, a: np.ones(3) * a, TypeError),
        (lambda xp, a: np.ones(3) @ a, TypeError),
        (lambda xp, a: np.asarray(a), TypeError),
        (lambda xp, a: np.ones(3)[a.astype(int)], TypeError),
        (lambda xp, a: xp.stack([a, np.ones(3)]), TypeError),
        (lambda xp, a: xp.where(a > 0, a, np.ones(3)), TypeError),
        (lambda xp, a: xp.sum([1, 2]), TypeError),
        (lambda xp, a: a.sum(initial=1), TypeError),
        (lambda xp, a: xp.add(a, a, where=a > 0), TypeError),
        (lambda xp, a: xp.cumsum(a), TypeError),
        (lambda xp, a: a.__setitem__(xp.zeros(3, int), a), TypeError),
        (lambda xp, a: a[xp.full(1, 3)], IndexError),
        (lambda xp, a: xp.maximum.accumulate, AttributeError),
        (lambda xp, a: xp.errstate, AttributeError),
    ],
)
def test_the_stand_in_refuses(emulated, misuse, error):
    with pytest.raises(error):
        misuse(emulated.xp, emulated.xp.arange(3.0))


def test_a_launch_with_a_wrong_type_is_refused_and_fresh_memory_is_poisoned(emulated):
    from gpucontour.backends.gpu.launcher import launch

    for arguments in ((4.0, emulated.xp.zeros(4, np.int32)), (4, emulated.xp.zeros(4, np.int64)), (4, 4)):
        with pytest.raises(TypeError):
            launch("probe.squares", 1, 4, *arguments)
    assert np.isnan(emulated.xp.empty(3).get()).all()
