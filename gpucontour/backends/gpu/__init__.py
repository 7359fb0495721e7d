"""The GPU backend: CuPy arrays, with the loops in ``kernels/*.cu``. Importing it needs CuPy and cuCIM."""

from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np
from numpy import complex64, float32, int32

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.gpu import chains, contours, machine, pca, pyramid, things, transfers, upload
from gpucontour.backends.gpu.launcher import launch
from gpucontour.backends.protocol import Chains, Contours, Pyramid, Resampling, ThingRule
from gpucontour.backends.residents import constant, resident

# Upper estimates of the device memory that describing and encoding take; see ``bytes_needed``.
BYTES_PER_SOURCE_PIXEL, BYTES_PER_CANVAS_PIXEL, BYTES_PER_PICTURE = 3, 200, 4 << 20


def _typed(*pairs: tuple[DeviceArray, type]) -> list[DeviceArray]:
    """A kernel reads its arguments' bytes unchecked, so what comes from array code is brought to the declared type."""
    return [array.astype(dtype, copy=False) for array, dtype in pairs]


def _constant(array: np.ndarray) -> DeviceArray:
    return constant(cupy, array)


def _sampling_arguments(pyramid: Pyramid, tile: DeviceArray, origin: DeviceArray, step: DeviceArray) -> tuple:
    """The arguments that the sampling kernels begin with."""
    source = (pyramid.planes.shape[1], pyramid.planes, resident(cupy, pyramid.tiles))
    return len(tile), *source, *_typed((tile, int32), (origin, complex64), (step, complex64))


class GpuBackend:
    """See ``Backend`` for what each primitive computes. It works on CuPy's current device and stream."""

    name = "gpu"
    xp = cupy
    pixels_at_once = 1 << 26

    def self_test(self) -> None:
        machine.self_test()

    def device_count(self) -> int:
        return machine.device_count()

    def device_name(self) -> str:
        return machine.device_name()

    def free_bytes(self) -> int:
        return machine.free_bytes()

    def bytes_needed(self, source_pixels: int, size: int) -> int:
        """About the most memory that a decoded picture takes; ``size`` is the larger of the two in ``Settings``."""
        half_resized = 12 * size * int(2 * source_pixels**0.5)
        canvas = BYTES_PER_CANVAS_PIXEL * size * size
        return BYTES_PER_PICTURE + BYTES_PER_SOURCE_PIXEL * source_pixels + half_resized + canvas

    def to_host(self, arrays: DeviceArray | list[DeviceArray], /) -> Any:
        return transfers.to_host(arrays)

    def send(self, *arrays: np.ndarray) -> list[DeviceArray]:
        return transfers.send(arrays)

    def upload(self, pictures: Sequence[np.ndarray | DeviceArray]) -> Any:
        return upload.upload(pictures)

    def pyramid(
        self, uploaded: Any, resampling: Resampling, tiles: np.ndarray, dither: np.ndarray, gaussian: np.ndarray
    ) -> Pyramid:
        return pyramid.build(uploaded, resampling, tiles, dither, gaussian)

    def probe_views(
        self, views: Pyramid, rule: ThingRule, steps: int, signs: DeviceArray, places: np.ndarray
    ) -> DeviceArray:
        return things.probe(views, rule, steps, signs, places)

    def bare_reach(self, views: Pyramid, rule: ThingRule, limits: DeviceArray, toward: np.ndarray) -> DeviceArray:
        return things.bare_reach(views, rule, limits, toward)

    def mark_things(
        self,
        views: Pyramid,
        rule: ThingRule,
        steps: int,
        limits: DeviceArray,
        hulls: DeviceArray,
        directions: np.ndarray,
    ) -> DeviceArray:
        return things.mark(views, rule, steps, limits, hulls, directions)

    def edges(self, pyramid: Pyramid, thresholds: DeviceArray, min_alignment: float) -> Chains:
        return chains.edges(pyramid, thresholds.astype(float32, copy=False), min_alignment)

    def isolines(self, pyramid: Pyramid, height: float) -> Chains:
        return chains.isolines(pyramid, height)

    def trace(self, chains: Chains, min_length: float, min_peaks: DeviceArray) -> Contours:
        return contours.trace(chains, min_length, min_peaks.astype(float32, copy=False))

    def amplitudes(
        self, lines: Contours, half_windows: np.ndarray, probes: np.ndarray
    ) -> tuple[DeviceArray, DeviceArray]:
        points = len(lines.position)
        left, right = cupy.empty((2, len(half_windows), points), float32)
        shape = (points, lines.position, lines.contour, lines.offsets, lines.closed)
        windows = (len(half_windows), _constant(half_windows), probes.shape[1], _constant(probes))
        launch("amplitudes.amplitudes", 1, points, *shape, *windows, left, right)
        return left, right

    def walk(self, lines: Contours, point: DeviceArray, stride: DeviceArray, offsets: np.ndarray) -> DeviceArray:
        count = len(point)
        reached = cupy.empty((len(offsets), count), int32)
        starts = (count, lines.contour, lines.offsets, lines.closed, *_typed((point, int32), (stride, float32)))
        launch("lookups.walk", 1, count, *starts, len(offsets), _constant(offsets), reached)
        return reached

    def chords(self, lines: Contours, point: DeviceArray, half_windows: np.ndarray, out: DeviceArray) -> None:
        starts = (len(point), lines.position, lines.contour, lines.offsets, lines.closed, *_typed((point, int32)))
        launch("lookups.chords", 1, len(point), *starts, len(half_windows), _constant(half_windows), out)

    def sample(
        self,
        pyramid: Pyramid,
        tile: DeviceArray,
        origin: DeviceArray,
        step: DeviceArray,
        offsets: np.ndarray,
        planes: np.ndarray,
    ) -> DeviceArray:
        values = cupy.empty((len(offsets), len(tile)), float32)
        places = _sampling_arguments(pyramid, tile, origin, step)
        launch("lookups.sample", 1, len(tile), *places, len(offsets), _constant(offsets), _constant(planes), values)
        return values

    def sample_moments(
        self,
        pyramid: Pyramid,
        tile: DeviceArray,
        origin: DeviceArray,
        step: DeviceArray,
        offsets: np.ndarray,
        planes: np.ndarray,
    ) -> DeviceArray:
        moments = cupy.empty((2, len(planes), len(offsets), len(tile)), float32)
        probes = (len(origin), *offsets.shape, _constant(offsets), len(planes), _constant(planes))
        places = _sampling_arguments(pyramid, tile, origin, step)
        launch("lookups.sample_moments", 1, len(tile), *places, *probes, moments)
        return moments

    def partners(
        self, middle: DeviceArray, length: DeviceArray, group: DeviceArray, count: int, mismatch: float
    ) -> DeviceArray:
        nearest = cupy.empty((*middle.shape, count), int32)
        segments = (*middle.shape, *_typed((middle, complex64), (length, float32), (group, int32)))
        launch("partners.partners", 1, middle.size, *segments, count, float(mismatch), nearest)
        return nearest

    def word_sums(
        self,
        values: DeviceArray,
        rows: np.ndarray,
        share: DeviceArray,
        slopes: np.ndarray,
        offsets: np.ndarray,
        lowest: float,
    ) -> DeviceArray:
        (pictures, slots), words = share.shape, len(slopes)
        parts = cupy.empty((pictures, slots, words), float32)
        sums = cupy.empty((pictures, words, len(rows) + 1), float32)
        table = (pictures, slots, values, len(rows), _constant(rows), words)
        codebook = (resident(cupy, slopes), resident(cupy, offsets), float(lowest))
        launch("words.split", pictures, slots, *table, *codebook, *_typed((share, float32)), parts)
        launch("words.add_up", pictures, words * (len(rows) + 1), *table, parts, sums)
        return sums

    def principal_axes(self, samples: DeviceArray, count: int) -> DeviceArray:
        return pca.principal_axes(samples, count)
