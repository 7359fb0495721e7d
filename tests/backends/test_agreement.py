"""The whole GPU backend against the CPU backend, from pixels to probabilities."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import canny

from gpucontour import measure_leaves
from gpucontour.backends.protocol import Plane
from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels
from gpucontour.data.pictures import read_picture
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.errors import UnreadablePictureError
from gpucontour.prediction import predict, stream_leaf_predictions
from gpucontour.settings import PRESETS
from gpucontour.training import train
from tests.backends.loops import tile_of
from tests.backends.test_primitives import moved
from tests.classify.test_set_up import TwoLamps
from tests.gpu_host import DEVICE_NAME
from tests.shapes import described_on
from tests.specimens.drawn_sheets import sheet

presets = pytest.mark.parametrize("preset", PRESETS)
CPU, GPU = Execution("cpu", jobs=1), Execution("gpu", jobs=1)


def small(preset):
    return replace(PRESETS[preset], plant_size=96, scene_size=96, points=64, segments=48, paired_segments=24, words=4)


@cache
def leaves(first_seed, each):
    species = [name for name in SPECIES[:3] for _ in range(each)]
    return [draw_leaf(name, first_seed + index, 160) for index, name in enumerate(species)], species


@cache
def odd_pictures():
    """Blank, tiny, thin, cluttered, a silhouette, and a small leaf, which is looked at twice."""
    leaf = draw_leaf(SPECIES[0], 0, 160)
    silhouette = np.repeat(255 * (leaf[..., 2:] > 140).astype(np.uint8), 3, axis=2)
    clutter = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
    far = np.pad(silhouette, ((200, 60), (30, 190), (0, 0)), constant_values=255)
    return [np.full((40, 30, 3), 200, np.uint8), leaf[:1, :1], leaf[80:81], clutter, silhouette, far, leaf]


@cache
def cpu_model(preset):
    pictures, species = leaves(0, 5)
    return train(pictures, Labels(species), small(preset), CPU, preset).model


def vectors_of(backend, model, pictures):
    described = described_on(backend, pictures, model.settings, model.encoder.parameters)
    return model.encoder.encode(backend.xp, described.tables), described


@presets
def test_a_cpu_model_gives_the_same_probabilities_on_the_gpu(gpu, preset):
    pictures = leaves(100, 2)[0] + odd_pictures()
    expected, found = (predict(cpu_model(preset), pictures, execution) for execution in (CPU, GPU))
    assert_array_equal(found.status == "no-contours", expected.status == "no-contours")
    assert_array_equal(found.probabilities[:6].argmax(axis=1), expected.probabilities[:6].argmax(axis=1))
    assert {"no-contours"} < set(found.status)
    gaps = np.abs(found.probabilities - expected.probabilities).max(axis=1)[found.status != "no-contours"]
    # A real device rounds the frames otherwise, which may move a point in a few of the pictures.
    most_gap = 1e-3 if gpu.device_name() == DEVICE_NAME else 0.05
    assert np.median(gaps) <= 1e-3 and gaps.max() <= most_gap, f"probabilities differ by {gaps}"


def test_probabilities_are_compared_on_a_real_device_too(emulated, monkeypatch):
    def slightly_wrong(model, pictures, execution, predict=predict):
        found = predict(model, pictures, execution)
        return replace(found, probabilities=0.99 * found.probabilities) if execution is GPU else found

    monkeypatch.setattr(emulated, "device_name", lambda: "H100")
    monkeypatch.setitem(globals(), "predict", slightly_wrong)
    with pytest.raises(AssertionError, match="probabilities differ"):
        test_a_cpu_model_gives_the_same_probabilities_on_the_gpu(emulated, "fast")


@presets
def test_vectors_agree_and_repeat_to_the_byte(cpu, gpu, preset):
    model, pictures = cpu_model(preset), odd_pictures()
    first, second = (gpu.to_host(vectors_of(gpu, model, pictures)[0]) for _ in range(2))
    assert first.dtype == np.float32 and first.tobytes() == second.tobytes()
    # On a device the array code rounds otherwise, which may move a contour by a point.
    assert np.linalg.norm(first - vectors_of(cpu, model, pictures)[0], axis=1).max() < 0.05 * len(model.encoder.sizes)


@presets
def test_on_the_host_every_parameter_is_the_cpus(cpu, emulated, preset):
    expected, found = (vectors_of(one, cpu_model(preset), odd_pictures())[1] for one in (cpu, emulated))
    assert_array_equal(found.canvas.pyramid.planes.get(), expected.canvas.pyramid.planes)
    for name, table in expected.tables.items():
        for parameter, values in table.values.items():
            assert_allclose(found.tables[name].values[parameter].get(), values, atol=1e-4, err_msg=parameter)


@presets
def test_a_gpu_model_gives_the_same_labels_on_the_cpu(gpu, preset):
    pictures, species = leaves(0, 5)
    model = train(pictures, Labels(species), small(preset), GPU, preset).model
    unseen, truth = leaves(100, 2)
    on_cpu, on_gpu = (predict(model, unseen, execution).probabilities.argmax(axis=1) for execution in (CPU, GPU))
    assert_array_equal(on_cpu, on_gpu)
    assert (np.array(model.classes)[on_gpu] == truth).mean() > 0.8


@presets
def test_a_batch_without_any_contour(gpu, preset):
    assert list(predict(cpu_model(preset), odd_pictures()[:2], GPU).status) == ["no-contours"] * 2


@presets
def test_attributions_add_up(gpu, preset):
    model = cpu_model(preset)
    vectors, described = vectors_of(gpu, model, leaves(100, 2)[0][:1])
    coefficients = gpu.xp.asarray(np.cos(np.arange(vectors.shape[1], dtype=np.float32)))
    parts = model.encoder.attribute(gpu.xp, described.tables, coefficients)
    assert sum(float(part.sum()) for part in parts) == pytest.approx(float((vectors @ coefficients)[0]), abs=0.01)


@presets
def test_launches_and_waits_do_not_grow_with_the_batch(emulated, counts, preset):
    model, tallies = cpu_model(preset), []
    for copies in (1, 1, 4):  # The first batch brings the constants up.
        counts.clear()
        vectors = vectors_of(emulated, model, odd_pictures()[-3:] * copies)[0]
        emulated.to_host(model.tree.project(emulated.xp, vectors))
        tallies.append({name: counts[name] for name in ("launches", "uploads", "syncs", "canny")})
    assert tallies[1] == tallies[2]
    assert tallies[1]["canny"] == 1 and tallies[1]["syncs"] <= 12


def test_a_sheet_of_several_leaves_is_measured_and_named_alike(gpu):
    pixels = sheet(np.random.default_rng(0), ["oval", "lobed", "strap"], ["ruler", "writing", "edge line"], fall=0.3)[0]
    expected, found = (measure_leaves(pixels, objects="all", backend=name) for name in ("cpu", "gpu"))
    assert_array_equal(found["role"], expected["role"])
    assert_allclose(found["area_px2"], expected["area_px2"], rtol=1e-3)
    expected, found = (next(stream_leaf_predictions(cpu_model("fast"), [pixels], own)) for own in (CPU, GPU))
    assert found.leaf.tolist() == [0, 1, 2]
    assert_allclose(found.probabilities, expected.probabilities, atol=0.02)


def test_device_pictures_are_not_copied(emulated, counts):
    pictures = [emulated.xp.asarray(pixels) for pixels in odd_pictures()]
    counts.clear()
    assert emulated.upload(pictures).table[:, 0].tolist()[-1] == pictures[-1].data.ptr
    assert counts["uploads"] == counts["syncs"] == 0
    emulated.upload(odd_pictures())
    assert (counts["uploads"], counts["syncs"]) == (1, 0)


def test_device_arrays_are_predicted_as_their_host_twins(gpu):
    model, pictures = cpu_model("fast"), leaves(100, 2)[0]
    for execution in (CPU, GPU):
        found = predict(model, [gpu.xp.asarray(pixels) for pixels in pictures], execution)
        expected = predict(model, pictures, execution)
        assert_allclose(found.probabilities, expected.probabilities, atol=1e-3)
        assert_array_equal(found.fingerprints, expected.fingerprints)


def test_pca_is_cumls_where_it_is_installed_and_else_scikit_learns(emulated, counts, monkeypatch):
    samples = emulated.xp.asarray(np.random.default_rng(0).normal(size=(60, 5)) * [9, 3, 1, 1, 1], np.float32)
    by_cuml = emulated.principal_axes(samples, 2).get()
    monkeypatch.setattr("gpucontour.backends.gpu.pca.find_spec", lambda name: None)
    assert_allclose(np.abs(emulated.principal_axes(samples, 2).get() @ by_cuml.T), np.eye(2), atol=1e-3)
    assert counts["cuml"] == 1


def test_cuml_leaves_cupys_allocator_as_it_was(emulated, counts):
    before = emulated.xp.cuda.get_allocator()
    emulated.principal_axes(emulated.xp.eye(4, dtype=np.float32), 2)
    assert counts["cuml"] == 1 and emulated.xp.cuda.get_allocator() == before


def test_cuml_gets_no_more_columns_than_rows_and_gives_the_same_axes(emulated, counts):
    samples = np.random.default_rng(0).normal(5, 1, (12, 300)) * np.geomspace(9, 1, 12)[:, None]
    exact = np.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)[2][:11]
    found = emulated.principal_axes(emulated.xp.asarray(samples, np.float32), 11).get()
    assert counts["cuml columns"] == 12 and found.dtype == np.float32
    assert_allclose(np.abs(found @ exact.T), np.eye(11), atol=1e-3)


def test_a_batch_too_large_to_count_is_a_memory_error(emulated, monkeypatch):
    monkeypatch.setattr("gpucontour.backends.gpu.launcher.MOST_ITEMS", 5000)
    with pytest.raises(MemoryError):
        described_on(emulated, odd_pictures()[-1:], small("fast"), {})


def test_canny_is_scikit_images(backend):
    pyramid = described_on(backend, odd_pictures()[3:], small("paper"), {}).canvas.pyramid
    chains = moved(backend.edges(pyramid, backend.xp.full(len(pyramid.tiles), 8, np.float32), 0.3), backend.to_host)
    pyramid, differing = moved(pyramid, backend.to_host), 0
    for tile in range(len(pyramid.tiles)):
        rows, columns = np.nonzero(canny(tile_of(pyramid, tile, Plane.LUMA), 1, 8, 8, mode="nearest"))
        # A point keeps its pixel's gradient, which as good as names the pixel.
        expected = tile_of(pyramid, tile, Plane.GRADIENT)[rows, columns]
        differing += len(np.setxor1d(expected, chains.contrast[chains.tile == tile]))
    assert len(chains.tile) > 3000 and differing <= 0.001 * len(chains.tile)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, bool])
@pytest.mark.parametrize("channels", [0, 1, 2, 3, 4])
def test_a_device_array_is_read_where_it_is(gpu, dtype, channels):
    white = {np.uint8: 255, np.uint16: 4095}.get(dtype, 1)
    samples = (np.random.default_rng(0).random((9, 7, channels or 1)) * white).round(2).astype(dtype)
    samples = samples if channels else samples[..., 0]
    pixels = read_picture(gpu.xp.asarray(samples)).pixels
    assert isinstance(pixels, gpu.xp.ndarray)
    assert_array_equal(pixels.get(), read_picture(samples).pixels, strict=True)


def test_a_device_array_with_nan_is_refused(gpu):
    with pytest.raises(UnreadablePictureError, match="NaN"):
        read_picture(gpu.xp.full((4, 4), np.nan))


def test_both_backends_measure_new_colours_alike(gpu):
    lamps, on_cpu = TwoLamps(backend=gpu), TwoLamps()
    assert lamps.tree.nodes[0].colours.limits == pytest.approx(on_cpu.tree.nodes[0].colours.limits, rel=0.1)
    rows = lamps.rows(np.arange(4), lamp=5).astype(np.float32)
    projected = gpu.to_host(lamps.tree.project(gpu.xp, gpu.xp.asarray(rows)))
    assert projected == pytest.approx(lamps.tree.project(np, rows), abs=1e-3)
