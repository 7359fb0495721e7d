"""Every form of every primitive against its defining loop, on generated inputs."""

import inspect
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy import complex64, float32, int32
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, sobel

from gpucontour.backends.protocol import Backend, Chains, Contours, Plane, Pyramid, Resampling, ThingRule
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


# Quarters and powers of two keep the sums exact, so that no comparison hangs on rounding.
RULE = ThingRule(*float32([0.5, 0.125, 2, 7, 3, -1.25, 1.25, 0.4375, 1.5]))
DIRECTIONS = float32([np.cos(turns := np.arange(20) * np.pi / 10), np.sin(turns)])


@cache
def patchy_views(seed):
    """Less than a vector, ragged, and wider than a word of bits. The last view is green all over."""
    rng, side = np.random.default_rng(seed), (7, 21, 70)[seed]
    planes = np.rint(4 * gaussian_filter(rng.normal(0, 30, (4, 3, side, side)), (0, 0, 1, 1))) / 4
    planes[1:3, -1] += np.array([-30, 30])[:, None, None]
    planes[Plane.FIGURE] = np.nan
    return planes.astype(float32), float32([1, -1, 1])


def views_on(backend, planes):
    return Pyramid(backend.xp.asarray(planes.reshape(4, -1).copy()), tiles_for([planes.shape[2:]] * 3), 1)


@seeds
def test_probe_views(backend, seed):
    planes, signs = patchy_views(seed)
    places = np.random.default_rng(seed).integers(planes[0, 0].size, size=90, dtype=int32)
    found = backend.probe_views(views_on(backend, planes), RULE, 2, backend.xp.asarray(signs), places)
    for at, own in enumerate(backend.to_host(found).swapaxes(0, 1)):
        assert_array_equal(
            own, loops.departures(planes[:, at], RULE, 2, signs[at]).reshape(4, -1)[[2, 1, 3]][:, places]
        )


@seeds
def test_bare_reach(backend, seed):
    planes, limits = patchy_views(seed)[0], float32([40, 14, 9])
    found = backend.to_host(backend.bare_reach(views_on(backend, planes), RULE, backend.xp.asarray(limits), DIRECTIONS))
    for at, limit in enumerate(limits):
        amount = loops.departures(planes[:, at], RULE, 2, 1)[2]
        assert_allclose(found[at], loops.bare_reach(amount, limit, DIRECTIONS), atol=1e-4)
    assert np.isfinite(found[0]).all() and np.isinf(found[-1]).all()


@seeds
def test_mark_things(backend, seed):
    (planes, signs), rng = patchy_views(seed), np.random.default_rng(seed)
    side, views = planes.shape[2], views_on(backend, planes)
    limits = np.vstack([signs, rng.uniform([[9], [2], [7], [7], [12], [3]], [[20], [6], [9], [11], [16], [5]], (6, 3))])
    hulls = (side - 1) / 2 * DIRECTIONS.sum(axis=0) + side * rng.uniform(
        [[[0.4]], [[0.2]]], [[[0.6]], [[0.4]]], (2, 3, 20)
    )
    limits, hulls = limits.astype(float32), hulls.astype(float32)
    label = backend.to_host(backend.mark_things(views, RULE, 2, *backend.send(limits, hulls), DIRECTIONS))
    for at, figure in enumerate(backend.to_host(views.planes)[Plane.FIGURE].reshape(label.shape)):
        heights, regions = loops.mark_things(planes[:, at], RULE, 2, limits[:, at], hulls[:, at], DIRECTIONS)
        assert_array_equal(label[at], np.where(regions, regions + at * side * side, 0))
        assert_allclose(figure, heights, atol=1e-5)
    assert len(np.unique(label)) > 2 + 3 * seed


def test_arrays_come_back_as_they_were_sent(backend):
    arrays = np.arange(6.0).reshape(2, 3).T, np.array([True, False, True]), np.zeros((2, 0), int32), complex64([1j])
    for back, array in zip(backend.to_host(backend.send(*arrays)), arrays, strict=True):
        assert_array_equal(back, array, strict=True)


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
def test_chords(backend, seed):
    rng, halves = np.random.default_rng(seed), int32([1, 3, 200])
    lines, found = wiggly_contours(rng), backend.xp.empty((2, 3, 301), float32)
    point = rng.integers(len(lines.position), size=301, dtype=int32)
    backend.chords(moved(lines, backend.xp.asarray), backend.xp.asarray(point), halves, found)
    behind, ahead = (
        lines.position[[[loops.walk(lines, own, sign, half) for own in point] for half in halves]] for sign in (-1, 1)
    )
    expected = ((lines.position[point] - behind).conj() * (ahead - behind)).imag, abs(ahead - behind)
    assert_allclose(backend.to_host(found), expected, rtol=1e-5, atol=1e-3)


@seeds
def test_sample_moments(backend, seed):
    rng, xp, pyramid = np.random.default_rng(seed), backend.xp, hilly_pyramid(seed)
    tile = np.sort(rng.integers(len(pyramid.tiles) if seed else 1, size=270, dtype=int32))
    origin, step = 8 * noise(rng, 1 + seed, 270) + (8 + 8j), noise(rng, 1 + seed, 270)
    offsets, planes = 2 * noise(rng, 2, 3 - seed), int32([Plane.GRADIENT, Plane.RED])
    found = backend.sample_moments(moved(pyramid, xp.asarray), *map(xp.asarray, (tile, origin, step)), offsets, planes)
    for (index, group, at), mean in np.ndenumerate((found := backend.to_host(found))[0]):
        plane, places = (
            loops.tile_of(pyramid, tile[at], planes[index]),
            origin[:, [at]] + step[:, [at]] * offsets[group],
        )
        samples = [loops.bilinear(plane, place) for place in places.ravel()]
        assert (mean, found[1, index, group, at]) == pytest.approx((np.mean(samples), np.std(samples)), abs=3e-3)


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
    values, share = rng.standard_normal((parameters + 2, 3, slots), float32), rng.random((3, slots), float32)
    share[1], rows = 0, rng.permutation(parameters + 2)[2:].astype(int32)
    codebook = 2 * rng.standard_normal((words, parameters), float32), rng.standard_normal(words, float32), -9.0
    found = backend.word_sums(backend.xp.asarray(values), rows, backend.xp.asarray(share), *codebook)
    expected = [loops.word_sums(*own, *codebook) for own in zip(values[rows].swapaxes(0, 1), share, strict=True)]
    assert found.dtype == float32
    assert_allclose(backend.to_host(found), expected, rtol=1e-5, atol=1e-5)


def test_principal_axes(backend):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    samples = np.asfortranarray(rng.normal(size=(500, 12)) * 0.2 ** np.arange(12) @ axes + 5, float32)
    given = backend.xp.asarray(samples.copy(order="F"))
    assert_allclose(np.abs(backend.to_host(backend.principal_axes(given, 3)) @ axes[:3].T), np.eye(3), atol=0.05)
    assert_array_equal(backend.to_host(given), samples)


@pytest.mark.parametrize(
    "test", [test_pyramid, test_edges, test_isolines, test_trace, test_walk, test_sample, test_mark_things]
)
def test_threads_stride_through_more_than_the_grid_holds(gpu, monkeypatch, test):
    monkeypatch.setattr("gpucontour.backends.gpu.launcher.MOST_BLOCKS", 2)
    monkeypatch.setattr("gpucontour.backends.gpu.launcher.THREADS", 32)
    test(gpu, 0)
