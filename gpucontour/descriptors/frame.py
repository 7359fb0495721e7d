"""Where the plant is in each picture, and by which colours it differs from its ground, judged on thumbnails."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array, Backend, Plane, Pyramid
from gpucontour.descriptors.geometry import TINY, clipped, fenced_in, long_side
from gpucontour.descriptors.parts import Parts, find_parts
from gpucontour.descriptors.pyramid import build_pyramid

SIDE = 80
FENCE = np.exp(2j * np.pi * np.arange(16) / 16).astype(np.complex64)
# The fence's distance from the plant, and its distance inside the edge of a sheet, in pixels of the thumbnail.
MARGIN = 2.5
# The longest stalk, as a share of what a first look saw of the plant.
STALK = 0.5
# A ground's grain and unevenness are shares of its difference from the figure. A sheet is fine and even, or, if it
# has more luma than LIGHT, very fine however it is shaded. A dark, uneven ground is more often a blurred garden.
FINE, EVEN, VERY_FINE, LIGHT = 0.01, 0.07, 0.007, 100
# Variances that luma and chroma have at least, so that a flat colour does not decide the figure's axis alone.
NOISE = np.diag([25.0, 5.0, 5.0]).astype(np.float32)

_CENTRES = np.arange(SIDE, dtype=np.float32) + 0.5
_NEAR_MIDDLE = np.exp(-3 * np.square(2 * _CENTRES / SIDE - 1))
_MIDDLE = np.outer(_NEAR_MIDDLE, _NEAR_MIDDLE)
_RIM = np.flatnonzero(np.pad(np.zeros((SIDE - 2, SIDE - 2), bool), 1, constant_values=True))


@dataclass(frozen=True)
class Frames:
    """A row for each picture, on the host. Places and lengths are in source pixels; colours are opponent."""

    on_sheet: np.ndarray  # bool
    holds_sheet: np.ndarray  # bool: the figure is itself a sheet, on a table or between the corners of a turned scan
    ground: np.ndarray  # (pictures, 3)
    plant: np.ndarray  # (pictures, 3)
    figure: np.ndarray  # (pictures, 4): (colour, 1) to 0 for the ground and 1 for the plant
    fence: np.ndarray  # (pictures, sides, 3), as in ``Canvas``
    low: np.ndarray  # complex: the top left corner of the box round the plant
    high: np.ndarray
    centre: np.ndarray
    axis: np.ndarray
    radius: np.ndarray
    slimness: np.ndarray
    skew: np.ndarray


def _mean(values: Array, weight: Array) -> Array:
    """Weighted means of (pictures, rows, columns), as (pictures, 1, 1)."""
    return (values * weight).sum(axis=(1, 2), keepdims=True) / (weight.sum(axis=(1, 2), keepdims=True) + TINY)


def _distance_from_ground(xp: Any, colours: Array) -> Array:
    """How far each pixel is from the ground's colour, which is 0, as a share of how far the figure is."""
    squares = xp.square(colours)
    # Chroma counts threefold, because a shadow changes luma alone.
    distance = xp.sqrt(squares[:, 0] + 9 * (squares[:, 1] + squares[:, 2]))
    far = _mean(distance, (distance > 0.5 * _mean(distance, distance)).astype(np.float32))
    return distance / xp.maximum(far, 8)


def _bare_ground(xp: Any, distance: Array) -> tuple[Array, Array]:
    """The pixels well away from any figure, as weights, and the ground's grain there."""
    clear = distance < 0.5
    clear = clear[:, :-2] & clear[:, 1:-1] & clear[:, 2:]
    bare = xp.zeros(distance.shape, np.float32)
    bare[:, 1:-1, 1:-1] = clear[..., :-2] & clear[..., 1:-1] & clear[..., 2:]
    around = (distance[:, :-2, 1:-1] + distance[:, 2:, 1:-1]) + (distance[:, 1:-1, :-2] + distance[:, 1:-1, 2:])
    return bare, _mean(xp.abs(distance[:, 1:-1, 1:-1] - 0.25 * around), bare[:, 1:-1, 1:-1])


def _colour_axis(xp: Any, colours: Array, on_plant: Array, on_ground: Array) -> tuple[Array, Array, Array]:
    """The mean colours under two weights, and Fisher's direction between them, scaled to span 1: (pictures, 3, 1)."""
    pixels = colours.reshape(len(colours), 3, -1)
    means, spread = [], xp.asarray(NOISE)
    for weight, say in ((on_plant, 0.3), (on_ground, 1.0)):
        weight = weight.reshape(len(colours), 1, -1)
        total = weight.sum(axis=2, keepdims=True) + TINY
        weighted = pixels * weight
        means.append(weighted.sum(axis=2, keepdims=True) / total)
        spread = spread + say * (weighted @ pixels.swapaxes(1, 2) / total - means[-1] * means[-1].swapaxes(1, 2))
    plant, ground = means
    direction = xp.linalg.solve(spread, plant - ground)
    # Colours that hardly differ make no figure.
    return plant, ground, direction / xp.maximum((direction * (plant - ground)).sum(axis=1, keepdims=True), 0.25)


def _moments(xp: Any, weight: Array, pixel: Array) -> tuple[Array, Array]:
    """The centre of (pictures, rows, columns) weights, and ``[picture, i, j]``, the mean of y**i * x**j about it."""
    weight = weight + TINY
    centres = xp.asarray(_CENTRES)
    by_column, by_row = weight.sum(axis=1), weight.sum(axis=2)
    total = by_row.sum(axis=1, keepdims=True)
    x, y = ((sums * centres).sum(axis=1, keepdims=True) / total for sums in (by_column, by_row))
    offsets = xp.stack([(centres - x) * pixel.real, (centres - y) * pixel.imag])
    xs, ys = xp.stack([xp.ones_like(offsets), offsets, offsets * offsets, offsets * offsets * offsets], axis=3)
    return xp.concatenate([x, y], axis=1), ys.swapaxes(1, 2) @ weight @ xs / total[..., None]


def _reach(xp: Any, parts: Parts, pixel: Array, directions: Array) -> Array:
    """How far the parts reach in each of (pictures, n) directions, from the thumbnail's corner."""
    ends = xp.concatenate([parts.left, parts.right], axis=1) + 0.5
    place = ends * pixel.real + 1j * (xp.asarray(np.tile(_CENTRES, 2)) * pixel.imag)
    covered = xp.tile(parts.left <= parts.right, 2)
    return xp.where(covered[:, None], (place[:, None] * directions.conj()[..., None]).real, -1e9).max(axis=2)


def _measure(backend: Backend, thumbnails: Pyramid, pixel: Array, colours: Array, ground: Array) -> dict[str, Array]:
    """Everything that needs pixels. ``colours`` (pictures, 3, rows, columns) has had ``ground`` taken off."""
    xp = backend.xp
    distance = _distance_from_ground(xp, colours)
    bare, grain = _bare_ground(xp, distance)
    rim = xp.asarray(_RIM)
    crowded = (distance.reshape(len(distance), -1)[:, rim] > 0.5).mean(axis=1)[:, None, None] > 0.4
    figure = thumbnails.planes[Plane.FIGURE].reshape(distance.shape)
    figure[:, 1:-1, 1:-1] = distance[:, 1:-1, 1:-1]
    parts = find_parts(backend, thumbnails, pixel)
    columns = xp.arange(SIDE, dtype=np.float32)
    within = (parts.left[..., None] <= columns) & (columns <= parts.right[..., None])
    smooth = ((grain < FINE) & (_mean(distance, bare) < EVEN)) | ((grain < VERY_FINE) & (ground[:, :1] > LIGHT))
    on_sheet = smooth & ~crowded & (parts.left <= parts.right).any(axis=1)[:, None, None]

    middle = xp.asarray(_MIDDLE)
    by_parts = on_sheet | parts.oblong[..., None]
    # Of a sheet on a table, the colour wanted is that of the paper without what lies on it.
    solid = within & xp.where(parts.oblong[..., None], distance > 0.97, distance > 0.5)
    solid = solid.astype(np.float32)
    # In a scene, the plant is first taken to be the middle, and then what has the middle's colours.
    on_plant, on_ground = middle * middle, xp.asarray((1 - _MIDDLE) ** 8)
    for _ in range(2):
        on_plant, on_ground = xp.where(by_parts, solid, on_plant), xp.where(by_parts, bare, on_ground)
        plant, bare_colour, direction = _colour_axis(xp, colours, on_plant, on_ground)
        offset = -(direction * bare_colour).sum(axis=1, keepdims=True)
        height = direction.swapaxes(1, 2) @ colours.reshape(len(colours), 3, -1) + offset
        likeness = xp.clip(2 * height - 0.5, 0, 1).reshape(distance.shape)
        on_plant, on_ground = likeness * middle, (1 - likeness) * (1 - middle)
    weight = xp.where(on_sheet, likeness * within, on_plant)
    centre, moments = _moments(xp, weight, pixel)
    upright = xp.broadcast_to(xp.asarray(FENCE[::4]), (len(pixel), 4))
    return {
        "on_sheet": on_sheet,
        "oblong": parts.oblong,
        "plant": plant + ground,
        "ground": bare_colour + ground,
        "direction": direction,
        "centre": centre,
        "moments": moments,
        "turn": xp.angle(parts.turn),
        "reach": _reach(xp, parts, pixel, xp.concatenate([parts.turn * xp.asarray(FENCE), upright], axis=1)),
    }


def _to_host(backend: Backend, arrays: dict[str, Array]) -> dict[str, np.ndarray]:
    """One copy for all. Each array becomes (pictures, n) float64."""
    rows = [array.reshape(len(array), -1).astype(np.float32) for array in arrays.values()]
    joined = backend.to_host(backend.xp.concatenate(rows, axis=1)).astype(np.float64)
    return dict(zip(arrays, np.split(joined, np.cumsum([row.shape[1] for row in rows[:-1]]), axis=1), strict=True))


def _frames(found: dict[str, np.ndarray], corner: np.ndarray, pixel: np.ndarray) -> Frames:
    plant, ground, direction, reach = found["plant"], found["ground"], found["direction"], found["reach"]
    paper_white = (plant[:, 0] > np.maximum(ground[:, 0] + 30, 120)) & (np.abs(plant[:, 1:]).max(axis=1) < 20)
    holds_sheet = (found["oblong"][:, 0] > 0) & paper_white
    margin = MARGIN * long_side(pixel) * np.where(holds_sheet, -1, 1)
    sides = np.exp(1j * found["turn"]) * FENCE
    limits = reach[:, :-4] + margin[:, None] + (corner[:, None] * sides.conj()).real
    right, bottom, left, top = reach[:, -4:].T + margin

    moment = found["moments"].reshape(-1, 4, 4).transpose(2, 1, 0)
    stretch = moment[2, 0] - moment[0, 2] + 2j * moment[1, 1]
    spread = moment[2, 0] + moment[0, 2] + np.abs(pixel) ** 2 / 12
    axis = np.exp(0.5j * np.angle(stretch))
    tail = sum(ways * moment[3 - k, k] * axis.real ** (3 - k) * axis.imag**k for k, ways in enumerate((1, 3, 3, 1)))
    return Frames(
        on_sheet=found["on_sheet"][:, 0] > 0,
        holds_sheet=holds_sheet,
        ground=ground,
        plant=plant,
        figure=np.column_stack([direction, -(direction * ground).sum(axis=1)]),
        fence=np.stack([sides.real, sides.imag, -limits], axis=2),
        low=corner - (left + 1j * top),
        high=corner + (right + 1j * bottom),
        centre=corner + found["centre"][:, 0] * pixel.real + 1j * found["centre"][:, 1] * pixel.imag,
        axis=axis,
        radius=np.sqrt(spread),
        slimness=np.sqrt((spread - np.abs(stretch)) / (spread + np.abs(stretch))),
        skew=tail / spread**1.5,
    )


def _look(
    backend: Backend,
    uploaded: Any,
    sources: np.ndarray,
    corner: np.ndarray,
    extent: np.ndarray,
    known: tuple[np.ndarray, np.ndarray] | None = None,
) -> Frames:
    """Judge a box of each picture. ``known`` is an earlier look's fence, and the colour to put outside it."""
    xp = backend.xp
    pixel = extent / SIDE
    thumbnails = build_pyramid(backend, uploaded, sources, corner, pixel, np.full((len(sources), 2), SIDE))
    pixels = thumbnails.planes[:3].reshape(3, len(sources), -1).swapaxes(0, 1)
    if known is None:
        ground = xp.sort(pixels[..., xp.asarray(_RIM)], axis=2)[..., len(_RIM) // 2, None]
        colours = pixels - ground
    else:
        fence, ground = (xp.asarray(array.astype(np.float32)) for array in (known[0], known[1][..., None]))
        grid = np.outer(pixel.real, _CENTRES)[:, None] + 1j * np.outer(pixel.imag, _CENTRES)[..., None]
        place = (corner[:, None] + grid.reshape(len(sources), -1)).astype(np.complex64)
        colours = (pixels - ground) * fenced_in(xp, fence, xp.asarray(place))[:, None]
    true_pixel = xp.asarray(pixel.astype(np.complex64)[:, None])
    found = _measure(backend, thumbnails, true_pixel, colours.reshape(len(sources), 3, SIDE, SIDE), ground)
    return _frames(_to_host(backend, found), corner, pixel)


def find_frames(backend: Backend, uploaded: Any, extent: np.ndarray) -> Frames:
    """Frame pictures whose sizes are ``extent``, width + 1j * height.

    A second look goes inside a sheet that lies on something else, and a further one closes in on a small plant.
    """
    frames = _look(backend, uploaded, np.arange(len(extent)), np.zeros_like(extent), extent)
    seen = np.abs(extent)
    for _ in range(2):
        # A stalk may have been too thin to see, so the closer look leaves room for one.
        box = frames.high - frames.low
        room = np.where(frames.holds_sheet, 0, STALK * long_side(box))
        box += room * (2 + 2j)
        again = np.flatnonzero(frames.holds_sheet | (frames.on_sheet & (np.abs(box) < 0.85 * seen)))
        if not len(again):
            break
        corner = clipped(frames.low - room * (1 + 1j), extent)[again]
        far = clipped(frames.high + room * (1 + 1j), extent)[again]
        fence = frames.fence[again] - room[again, None, None] * [0, 0, 1]
        cover = np.where(frames.holds_sheet[:, None], frames.plant, frames.ground)[again]
        closer = _look(backend, uploaded, again, corner, far - corner, (fence, cover))
        better = closer.on_sheet & ~closer.holds_sheet
        frames.holds_sheet[again], seen[again] = False, np.abs(box[again])
        for field in fields(Frames):
            getattr(frames, field.name)[again[better]] = getattr(closer, field.name)[better]
    return frames
