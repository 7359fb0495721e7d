"""The CPU backend: NumPy arrays, with the loops compiled by Numba."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import complex64, float32, int32

from gpucontour.backends.cpu import chains, compiler, contours, lookups, memory, pyramid, things, words
from gpucontour.backends.protocol import Chains, Contours, Plane, Probed, Pyramid, Resampling, ThingRule, tile_areas
from gpucontour.backends.residents import resident
from gpucontour.data.pixels import on_host

# Here alone, a device array is a host array too.
type Array = Any

# The dither is kept tiled for pyramids up to this width.
WIDEST = 512


def _xy(position: Array) -> np.ndarray:
    return position.view(float32).reshape(-1, 2)


def _chains(xy: Array, contrast: Array, tile: Array, follower: Array) -> Chains:
    return Chains(xy.view(complex64)[:, 0], contrast, tile, follower)


def _tiled(dither: np.ndarray, width: int = WIDEST) -> np.ndarray:
    return np.tile(dither, -(-width // len(dither)))


class CpuBackend:
    """See ``Backend`` for what each primitive computes."""

    name = "cpu"
    xp: Any = np
    pixels_at_once = 1_850_000  # Fewer pay more for each NumPy call, and more only take memory.

    def __init__(self) -> None:
        memory.keep_freed_memory()

    def to_host(self, arrays: Array | list[Array], /) -> Any:
        return arrays if isinstance(arrays, list) else np.asarray(arrays)

    def send(self, *arrays: np.ndarray) -> list[Array]:
        return list(arrays)

    def upload(self, pictures: Sequence[Array]) -> list[np.ndarray]:
        uploaded = [np.ascontiguousarray(pixels).reshape(len(pixels), -1) for pixels in map(on_host, pictures)]
        for rows in uploaded:
            rows.flags.writeable = False  # one compiled form serves arrays of both kinds
        return uploaded

    def pyramid(
        self, uploaded: Any, resampling: Resampling, tiles: np.ndarray, dither: np.ndarray, gaussian: np.ndarray
    ) -> Pyramid:
        count = len(Plane) if len(gaussian) else int(Plane.SMOOTH)
        planes: Array = memory.recycled((count, int(tile_areas(tiles).sum())))
        levels = len(tiles) // len(resampling.sources)
        _, _, widest = tiles.max(axis=0)
        noise = resident(np, dither, _tiled) if widest <= WIDEST else _tiled(dither, widest)
        flare, cleared = float32(resampling.flare), resampling.cleared
        sources, by_picture = resampling.sources.tolist(), tiles.reshape(-1, levels, 3)
        each = sources, resampling.boxes, resampling.gains, resampling.colours, resampling.backdrops, by_picture
        for source, box, gains, colours, backdrop, own in zip(*each, strict=True):
            pyramid.fill(uploaded[source], box, gains, flare, colours, cleared, backdrop, noise, gaussian, own, planes)
        return Pyramid(planes, tiles, levels)

    def probe_views(self, views: Pyramid, rule: ThingRule, steps: int, signs: Array, places: np.ndarray) -> Array:
        found = np.empty((len(Probed), len(signs), len(places)), float32)
        things.probe(views.planes, views.side, rule, steps, signs, places, found)
        return found

    def bare_reach(self, views: Pyramid, rule: ThingRule, limits: Array, toward: np.ndarray) -> Array:
        reach = np.empty((len(limits), toward.shape[1]), float32)
        things.bare_reach(views.planes, views.side, rule, limits, toward, reach)
        return reach

    def mark_things(
        self,
        views: Pyramid,
        rule: ThingRule,
        steps: int,
        limits: Array,
        hulls: Array,
        directions: np.ndarray,
    ) -> Array:
        label = np.zeros((len(views.tiles), views.side, views.side), int32)
        things.mark(views.planes, rule, steps, limits, hulls, directions, label)
        return label

    def edges(self, pyramid: Pyramid, thresholds: Array, min_alignment: float) -> Chains:
        smooth, gradient = pyramid.planes[Plane.SMOOTH], pyramid.planes[Plane.GRADIENT]
        limits = np.ascontiguousarray(thresholds, float32), float32(min_alignment)
        return _chains(*chains.edges(smooth, gradient, pyramid.tiles, *limits))

    def isolines(self, pyramid: Pyramid, height: float) -> Chains:
        return _chains(*chains.isolines(pyramid.planes[Plane.FIGURE], pyramid.tiles, pyramid.levels, float32(height)))

    def trace(self, chains: Chains, min_length: float, min_peaks: Array) -> Contours:
        xy, contrast = _xy(chains.position), chains.contrast
        path, walked, kept = contours.order(xy, contrast, chains.tile, chains.follower, float32(min_length), min_peaks)
        even_xy, even_contrast, owner, offsets, closed, tile = contours.space_evenly(
            xy, contrast, chains.tile, path, walked, kept
        )
        return Contours(even_xy.view(complex64)[:, 0], even_contrast, owner, offsets, closed, tile)

    def amplitudes(self, lines: Contours, half_windows: np.ndarray, probes: np.ndarray) -> tuple[Array, Array]:
        left, right = np.full((2, len(half_windows), len(lines.position)), -1, float32)
        if len(lines.closed):
            contours.amplitudes(_xy(lines.position), lines.offsets, lines.closed, half_windows, probes, left, right)
        return left, right

    def walk(self, lines: Contours, point: Array, stride: Array, offsets: np.ndarray) -> Array:
        reached = np.empty((len(offsets), len(point)), int32)
        lookups.walk(lines.contour, lines.offsets, lines.closed, point, stride, offsets, reached)
        return reached

    def chords(self, lines: Contours, point: Array, half_windows: np.ndarray, out: Array) -> None:
        lookups.chords(_xy(lines.position), lines.contour, lines.offsets, lines.closed, point, half_windows, out)

    def sample(
        self,
        pyramid: Pyramid,
        tile: Array,
        origin: Array,
        step: Array,
        offsets: np.ndarray,
        planes: np.ndarray,
    ) -> Array:
        values = np.empty((len(offsets), len(tile)), float32)
        lookups.sample(pyramid.planes, pyramid.tiles, tile, origin, step, offsets, planes, values)
        return values

    def sample_moments(
        self,
        pyramid: Pyramid,
        tile: Array,
        origin: Array,
        step: Array,
        offsets: np.ndarray,
        planes: np.ndarray,
    ) -> Array:
        moments = np.empty((2, len(planes), len(offsets), len(tile)), float32)
        origin, step = np.ascontiguousarray(origin), np.ascontiguousarray(step)
        lookups.sample_moments(pyramid.planes, pyramid.tiles, tile, origin, step, offsets, planes, moments)
        return moments

    def partners(self, middle: Array, length: Array, group: Array, count: int, mismatch: float) -> Array:
        nearest = np.full((*middle.shape, count), -1, int32)
        lookups.partners(middle, length, group, float32(mismatch), nearest)
        return nearest

    def word_sums(
        self,
        values: Array,
        rows: np.ndarray,
        share: Array,
        slopes: np.ndarray,
        offsets: np.ndarray,
        lowest: float,
    ) -> Array:
        sums = np.empty((len(share), len(slopes), len(rows) + 1), float32)
        # Read-only or not, and of whatever type, they share one compiled form.
        values, *given = (np.require(array, float32, ["C", "W"]) for array in (values, share, slopes, offsets))
        words.word_sums(values, rows, *given, float32(lowest), sums)
        return sums

    def principal_axes(self, samples: Array, count: int) -> Array:
        from sklearn.decomposition import PCA

        return PCA(count, svd_solver="randomized", iterated_power=1, random_state=0).fit(samples).components_


@compiler.rehearsal
def _loops_that_not_every_preset_uses() -> None:
    backend = CpuBackend()
    place, size, index = backend.send(np.zeros(1, complex64), np.ones(1, float32), np.zeros(1, int32))
    offsets, closed = backend.send(np.arange(2, dtype=int32), np.zeros(1, bool))
    point = Contours(place, size, index, offsets, closed, index)
    backend.amplitudes(point, index + 1, index[None])
    backend.chords(point, index, index, np.empty((2, 1, 1), float32))
    pixel = Pyramid(size[None], np.array([[0, 1, 1]]), 1)
    backend.sample_moments(pixel, index, place[None], place[None], place[None], index)
    backend.partners(place[None], size[None], index[None], 1, 0)
    backend.word_sums(size[None, None], index, size[None], size[None], size, 0)
