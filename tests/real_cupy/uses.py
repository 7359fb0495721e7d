"""What is run on the mirror. Each is the product's own entry point, so a new primitive is met without an edit here."""

import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

import gpucontour
from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels
from gpucontour.prediction import predict, stream_leaf_predictions
from gpucontour.settings import PRESETS
from gpucontour.training import train
from tests.backends import small_check
from tests.backends.test_agreement import GPU, leaves, odd_pictures, small
from tests.classify.test_set_up import TwoLamps
from tests.specimens.drawn_sheets import sheet


def product():
    xp, (pictures, species) = get_backend("gpu").xp, leaves(0, 3)
    models = {preset: train(pictures, Labels(species), small(preset), GPU, preset).model for preset in PRESETS}
    for model in models.values():
        predict(model, odd_pictures(), GPU)
        predict(model, odd_pictures()[:1], GPU)  # without any contour

    model, leaf = models["default"], pictures[0]
    predict(model, [xp.asarray(pixels) for pixels in (leaf, leaf[..., 0], leaf.astype(np.float32) / 255)], GPU)
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(leaf).save(path := Path(folder, "leaf.jpg"))
        for decoder in ("host", "device"):
            predict(model, [path] * 3, Execution("gpu", jobs=2, decoder=decoder))
    gpucontour.explain(model, leaf, execution=GPU)

    tree = TwoLamps(backend=get_backend("gpu")).tree  # has colours, which need more pictures than those
    tree.project(xp, xp.asarray(tree.nodes[0].prototypes))

    scan = sheet(np.random.default_rng(0), ["oval", "lobed"], ["ruler", "writing"], fall=0.3)[0]
    gpucontour.measure_leaves(scan, objects="all", backend="gpu")
    list(stream_leaf_predictions(model, [scan], GPU))

    # The parts of bench.gpu_check that call CuPy themselves.
    with tempfile.TemporaryDirectory() as folder:
        work = small_check.draw(Path(folder))
        for step in ("primitives", "kernels", "batch"):
            assert all(row.ok for row in small_check.rows_of(step, work))


VARIABLE_LENGTH_ARRAY = """
KERNEL only_for_the_host(int count, int* out) {
    int scratch[count];
    scratch[0] = 1;
    out[0] = scratch[0];
}
"""


def mistakes():
    """One of each kind that the stand-ins let through."""
    import cupy

    from gpucontour.backends.gpu import launcher

    numbers = cupy.zeros(4, np.int32)
    cupy.sort(numbers, kind="heapsort")
    with mock.patch("numpy.sqrt", np.negative):
        cupy.sqrt(numbers)
    cupy.ascontiguousarray(numbers.reshape(2, 2).T + 1)
    kernel = cupy.RawKernel(launcher.source("probe") + VARIABLE_LENGTH_ARRAY, "only_for_the_host", launcher.OPTIONS)
    kernel((1, 1), (1,), (np.int32(1), numbers))
