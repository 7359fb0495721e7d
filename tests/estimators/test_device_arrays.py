"""The Python API on the GPU backend and on CuPy arrays, with the host's stand-ins."""

import numpy as np
import pytest

from gpucontour import LdaTree, PlantClassifier, measure_leaves
from gpucontour.backends.switch import get_backend
from gpucontour.data.synthetic import draw_leaf
from gpucontour.extraction.in_memory import describe
from tests.gpu_host import gpu_on_host

SPECIES = ["five-pointed", "narrow-smooth"]
LEAVES = np.stack([draw_leaf(name, 0, 96) for name in SPECIES])


@pytest.fixture
def cupy():
    with gpu_on_host():
        yield get_backend("gpu").xp


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_estimators_take_device_arrays(cupy, backend):
    stack, y = cupy.asarray(LEAVES), cupy.asarray(np.array([7, 3]))
    classifier = PlantClassifier("fast", words=2, points=32, backend=backend, n_jobs=1)
    assert classifier.fit(stack, y).predict(stack).tolist() == [7, 3]
    rows = cupy.asarray(np.eye(2))
    assert LdaTree(backend=backend).fit(rows, y).predict(rows).tolist() == [7, 3]


def test_tables_are_those_of_the_cpu(cupy):
    def tables(picture, backend):
        found = describe(picture, "fast", backend=backend)
        return found.segments, found.pairs, measure_leaves(picture, backend=backend)

    for ours, expected in zip(tables(cupy.asarray(LEAVES[0]), "gpu"), tables(LEAVES[0], "cpu"), strict=True):
        for name in (name for name in expected if name.endswith(("_px", "_x", "_px2"))):
            assert len(expected[name])
            np.testing.assert_allclose(ours[name], expected[name], atol=0.1, err_msg=name)
