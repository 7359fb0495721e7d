"""Every form of every primitive against its defining loop, on generated inputs."""

import inspect
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy import complex64, float32, int32
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, sobel

from gpucontour.backends.protocol import Backend, Chains, Contours, Plane, Pyramid, Resampling
from gpucontour.descriptors.space import HALF_WINDOWS, PROBES
from gpucontour.specimens.pyramid import GAUSSIAN
from tests.backends import loops

seeds = pytest.mark.parametrize("seed", range(3))


def moved(record, move):
    fixed = ("tiles", "levels")
    return replace(record, **{name: move(value) for name, value in vars(record).items() if name not in fixed})


def noise(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(complex64)


def tiles_for(shapes):
    areas = np.prod(shapes, axis=1)
    return np.column_stack([areas.cumsum() - areas, shapes]).astype(np.int64)


@cache
def hilly_pyramid(seed):
    """Smooth noise in enough tiles for several shelves of the mosaic, some too thin to have an inside."""
    rng = np.random.default_rng(seed)
    shapes = [*rng.integers(8, 26, (12, 2)), (1, 1), (9, 2), (1, 7), (3, 3), (6, 1), (2, 2)]
    parts = []
    for shape in shapes:
        planes = gaussian_filter(rng.normal(0, 100, (len(Plane), *shape)), (0, 1.3, 1.3)).astype(float32)
        planes[Plane.FIGURE] = rng.random(shape)
        planes[Plane.GRADIENT] = np.hypot(sobel(planes[Plane.SMOOTH], 0), sobel(planes[Plane.SMOOTH], 1))
        parts.append(planes.reshape(len(Plane), -1))
    return Pyramid(np.concatenate(parts, axis=1), tiles_for(shapes), 2)


def wiggly_contours(rng):
    counts = np.array([2, 4, 5, 8, 9, 16, 17, 130, 257, *rng.integers(2, 70, 4)]).repeat(2)
    position = np.exp(1j * rng.normal(0, 0.4, counts.sum()).cumsum()).cumsum().astype(complex64)
    contours, offsets = np.arange(len(counts), dtype=int32), np.cumsum([0, *counts], dtype=int32)
    return Contours(position, np.abs(position), contours.repeat(counts), offsets, contours % 2 == 0, 0 * contours)


def assert_chains(backend, found, rows):
    found, (position, contrast, tile, follower) = moved(found, backend.to_host), zip(*rows, strict=True)
    assert [array.dtype for array in vars(found).values()] == [complex64, float32, int32, int32]
    assert_array_equal(found.tile, tile)
    assert_array_equal(found.follower, follower)
    assert_allclose(found.position, position, atol=2e-3)
    assert_allclose(found.contrast, contrast, rtol=1e-5)
    assert (found.follower >= 0).mean() > 0.5


def test_the_signatures_are_the_protocols(backend):
    for name, method in vars(Backend).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            own = inspect.signature(getattr(type(backend), name))
            assert list(own.parameters) == list(inspect.signature(method).parameters)


@cache
def resizing(seed):
    rng = np.random.default_rng(seed)
    pictures = [rng.integers(0, 256, (*shape, 3), np.uint8) for shape in ((31, 40), (1, 1), (5, 9), (23, 2))]
    pictures[2] = pictures[2][:, ::-1]
    sources = np.array([2, 0, 1, 0, 3], int32)
    boxes = np.column_stack([rng.uniform(-4, 4, (5, 2)), rng.uniform(0.3, 3.5, (5, 2))]).astype(float32)
    colours = (rng.normal(size=(5, 4, 4)) * [[1], [1], [1], [0.004]]).astype(float32)
    sheets = (rng.normal(size=(5, 5)) * [100, 10, 10, 0.5, 1]).astype(float32)
    # The second is several vectors high and wide.
    shapes = np.array([rng.integers(5, 14, 2), (18 + seed, 35 - seed), rng.integers(5, 14, 2), (1, 6), (3, 1)])
    shapes = -(-shapes[:, None] >> np.arange(3)[:, None])
    dither = rng.random((4, 4), float32)
    tiles = tiles_for(shapes.reshape(-1, 2))
    # The first seed has neither gains nor cleared pixels.
    gains = rng.uniform(0.5, 1.5, (5, 3, 3 * seed, 3 * seed)).astype(float32)
    cleared = rng.random(int(tiles[:, 1] @ tiles[:, 2]) * bool(seed)) < 0.3
    own = [pictures[index] for index in sources], boxes.astype(float), gains, [cleared[at:] for at in tiles[::3, 0]]
    rows = zip(*own, colours, sheets, shapes, strict=True)
    expected = [level.reshape(-1, len(Plane)) for row in rows for level in loops.levels_of(*row, 9, dither, GAUSSIAN)]
    arguments = Resampling(sources, boxes, colours, sheets, gains, 9.0, cleared), tiles, dither, GAUSSIAN
    return pictures, arguments, np.concatenate(expected).T


@seeds
def test_pyramid(backend, seed):
    pictures, arguments, expected = resizing(seed)
    # None, some or all of them are on the device already.
    pictures = [backend.xp.asarray(pixels) if at % 2 < seed else pixels for at, pixels in enumerate(pictures)]
    found = backend.pyramid(backend.upload(pictures), *arguments)
    assert found.levels == 3
    assert_allclose(backend.to_host(found.planes), expected, atol=3e-3)
    without_gradients = backend.pyramid(backend.upload(pictures), *arguments[:-1], GAUSSIAN[:0])
    assert_allclose(backend.to_host(without_gradients.planes), expected[: Plane.SMOOTH], atol=3e-3)


@seeds
def test_regions(backend, seed):
    rng = np.random.default_rng(seed)
    masks = rng.random((4, 13, 9 + seed)) < np.array([0.55, 1, 0, 0.7])[:, None, None]
    values = rng.normal(0, 300, (seed, *masks.shape)).astype(float32)
    found = backend.regions(backend.xp.asarray(masks), backend.xp.asarray(values))
    for own, expected in zip((found.label, found.sums), loops.regions(masks, values), strict=True):
        assert_array_equal(backend.to_host(own), expected)


@cache
def expected_edges(seed):
    thresholds = np.random.default_rng(seed).uniform(3, 70, len(hilly_pyramid(seed).tiles)).astype(float32)
    return thresholds, loops.edges(hilly_pyramid(seed), thresholds, 0.3)


@seeds
def test_edges(backend, seed):
    thresholds, expected = expected_edges(seed)
    found = backend.edges(moved(hilly_pyramid(seed), backend.xp.asarray), backend.xp.asarray(thresholds), 0.3)
    assert_chains(backend, found, expected)


@seeds
def test_isolines(backend, seed):
    found = backend.isolines(moved(hilly_pyramid(seed), backend.xp.asarray), 0.5)
    assert_chains(backend, found, loops.isolines(hilly_pyramid(seed), 0.5))


def shuffled_chains(rng, sizes):
    """An open and a closed chain of each size, with their points in any order."""
    total = 2 * sum(sizes)
    position, follower = np.empty(total, complex64), np.full(total, -1, int32)
    for index, path in enumerate(np.split(rng.permutation(total), np.repeat(sizes, 2).cumsum()[:-1])):
        turn = np.exp(2j * np.pi * np.arange(len(path)) / len(path))
        position[path] = turn * len(path) / 7 + 0.1 * noise(rng, len(path))
        follower[path[:-1]] = path[1:]
        if index % 2 and len(path) > 1:
            follower[path[-1]] = path[0]
    return Chains(position, rng.random(total, float32), np.sort(rng.integers(3, size=total, dtype=int32)), follower)


@seeds
def test_trace(backend, seed):
    rng = np.random.default_rng(seed)
    # Pointer jumping has its edge cases at the powers of its step.
    chains = shuffled_chains(rng, [1, 2, 3, 4, 7, 8, 9, 63, 64, 65, 511, 512, 513, *rng.integers(2, 30, 12)])
    peaks = np.array([0, 0.9, 0.97], float32)
    found = moved(backend.trace(moved(chains, backend.xp.asarray), 2.0, backend.xp.asarray(peaks)), backend.to_host)
    positions, contrasts, closed, tile = zip(*loops.trace(chains, 2.0, peaks), strict=True)
    sizes = [len(line) for line in positions]
    assert [array.dtype for array in vars(found).values()] == [complex64, float32, int32, int32, bool, int32]
    assert_array_equal(found.offsets, np.cumsum([0, *sizes]))
    assert_array_equal(found.contour, np.arange(len(sizes)).repeat(sizes))
    assert_array_equal(found.closed, closed)
    assert_array_equal(found.tile, tile)
    assert_allclose(found.position, np.concatenate(positions), atol=2e-3)
    assert_allclose(found.contrast, np.concatenate(contrasts), atol=2e-3)


def test_a_very_long_chain_is_traced_whole(backend):
    chains = moved(shuffled_chains(np.random.default_rng(0), [40_000]), backend.xp.asarray)
    found = moved(backend.trace(chains, 2.0, backend.xp.zeros(3, float32)), backend.to_host)
    assert sorted(found.closed) == [False, True]
    for line in np.split(found.position, found.offsets[1:-1]):
        assert_allclose(np.unwrap(np.angle(line))[-1] - np.angle(line[0]), 2 * np.pi, atol=1e-3)


def test_nothing_found_is_empty_arrays(backend):
    flat = Pyramid(backend.xp.zeros((len(Plane), 25), float32), tiles_for([(5, 5)]), 1)
    one = backend.xp.ones(1, float32)
    for chains in (backend.edges(flat, one, 0.3), backend.isolines(flat, 0.5)):
        lines = backend.trace(chains, 2.0, one)
        assert (len(chains.position), len(lines.position), backend.to_host(lines.offsets).tolist()) == (0, 0, [0])
        assert backend.amplitudes(lines, HALF_WINDOWS, PROBES)[0].shape == (len(HALF_WINDOWS), 0)


@seeds
def test_amplitudes(backend, seed):
    lines = wiggly_contours(np.random.default_rng(seed))
    found = backend.amplitudes(moved(lines, backend.xp.asarray), HALF_WINDOWS, PROBES)
    assert_allclose([backend.to_host(side) for side in found], loops.amplitudes(lines, HALF_WINDOWS, PROBES), atol=1e-3)


@seeds
def test_walk(backend, seed):
    rng, xp = np.random.default_rng(seed), backend.xp
    lines = wiggly_contours(rng)
    point, stride = rng.integers(len(lines.position), size=300, dtype=int32), rng.integers(80, size=300) / 4
    offsets = np.array([-40, -1, -0.25, 0, 0.5, 1, 33], float32)
    found = backend.walk(moved(lines, xp.asarray), xp.asarray(point), xp.asarray(stride), offsets)
    expected = [[loops.walk(lines, *start, offset) for start in zip(point, stride, strict=True)] for offset in offsets]
    assert_array_equal(backend.to_host(found), np.array(expected, int32), strict=True)


@seeds
def test_sample(backend, seed):
    rng, xp, pyramid = np.random.default_rng(seed), backend.xp, hilly_pyramid(seed)
    # Long runs in one tile take another path on the CPU.
    tile = rng.integers(len(pyramid.tiles), size=300, dtype=int32)
    tile = np.sort(tile // 2 * 2 + seed - 1) if seed else tile
    origin, step = 8 * noise(rng, 300) + (8 + 8j), noise(rng, 300)
    offsets, planes = np.array([0, 0, 3j, 1 - 2j], complex64), rng.integers(len(Plane), size=4, dtype=int32)
    found = backend.sample(moved(pyramid, xp.asarray), *map(xp.asarray, (tile, origin, step)), offsets, planes)
    for row, offset, plane in zip(backend.to_host(found), offsets, planes, strict=True):
        places = zip(tile, origin + step * offset, strict=True)
        assert_allclose(row, [loops.bilinear(loops.tile_of(pyramid, at, plane), to) for at, to in places], atol=2e-3)


@seeds
def test_partners(backend, seed):
    rng = np.random.default_rng(seed)
    # Whole numbers and powers of two make many exact ties.
    middle, length = np.rint(2 * noise(rng, 9, 33)), (2.0 ** rng.integers(3, size=(9, 33))).astype(float32)
    group = rng.choice(4, (9, 33), p=[0.2, 0.6, 0.15, 0.05]).astype(int32) - 1
    found = backend.partners(*map(backend.xp.asarray, (middle, length, group)), 6, 4.0)
    expected = [loops.partners(*rows, 6, 4.0) for rows in zip(middle, length, group, strict=True)]
    assert_array_equal(backend.to_host(found), np.array(expected, int32), strict=True)


@seeds
def test_word_sums(backend, seed):
    rng = np.random.default_rng(seed)
    # Less than a vector, ragged ends, and whole blocks.
    words, parameters, slots = [(1, 1, 3), (37, 6, 141), (32, 8, 128)][seed]
    values, share = rng.standard_normal((3, parameters, slots), float32), rng.random((3, slots), float32)
    share[1] = 0
    codebook = 2 * rng.standard_normal((words, parameters), float32), rng.standard_normal(words, float32), -9.0
    found = backend.word_sums(backend.xp.asarray(values), backend.xp.asarray(share), *codebook)
    expected = [loops.word_sums(*own, *codebook) for own in zip(values, share, strict=True)]
    assert found.dtype == float32
    assert_allclose(backend.to_host(found), expected, rtol=1e-5, atol=1e-5)


def test_principal_axes(backend):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    samples = np.asfortranarray(rng.normal(size=(500, 12)) * 0.2 ** np.arange(12) @ axes + 5, float32)
    given = backend.xp.asarray(samples.copy(order="F"))
    assert_allclose(np.abs(backend.to_host(backend.principal_axes(given, 3)) @ axes[:3].T), np.eye(3), atol=0.05)
    assert_array_equal(backend.to_host(given), samples)


@pytest.mark.parametrize("test", [test_pyramid, test_edges, test_isolines, test_trace, test_walk, test_sample])
def test_threads_stride_through_more_than_the_grid_holds(gpu, monkeypatch, test):
    monkeypatch.setattr("gpucontour.backends.gpu.launcher.MOST_BLOCKS", 2)
    monkeypatch.setattr("gpucontour.backends.gpu.launcher.THREADS", 32)
    test(gpu, 0)
