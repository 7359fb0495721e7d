"""Where the plant is in a picture without a plain ground."""

from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array, Backend, RegionSum
from gpucontour.specimens.pose import TINY, Poses, colour_axis

# The weight of a pixel falls off from the middle at this rate.
CENTRING = 3.0
# Shares of the plant's distance from the rim's colour: where clutter begins, the ground ends, and the plant is sure.
CLUTTER, GROUND, PLANT = 0.2, 0.5, 0.97
# How far clutter reaches into the corners of its box: 1 for a rectangle, 0.71 for an ellipse.
SQUARENESS = 0.9


def scene_poses(backend: Backend, thumbnails: Array, extent: np.ndarray) -> Poses:
    """From (pictures, 3, side, side) colours.

    The plant is first taken to be the middle, and then what has the middle's colours. Where clutter fills the picture,
    the middle says little, and the plant is what is least like the rim.
    """
    xp, (count, _, side, _) = backend.xp, thumbnails.shape
    centres = (np.arange(side, dtype=np.float32) + 0.5) / side
    near_middle = np.exp(-CENTRING * np.square(2 * centres - 1))
    middle = np.outer(near_middle, near_middle).reshape(1, 1, -1)
    usual, distance, bare = from_the_rim(xp, thumbnails)
    pixels = thumbnails.reshape(count, 3, -1) - usual
    cluttered = _is_cluttered(backend, distance)
    unlike, like = (own.reshape(count, 1, -1) for own in (distance > PLANT, bare))

    middle, on_plant, on_ground = (xp.asarray(own) for own in (middle, middle * middle, (1 - middle) ** 8))
    for _ in range(2):
        weights = xp.where(cluttered, unlike, on_plant), xp.where(cluttered, like, on_ground)
        plant, ground, direction = colour_axis(xp, pixels, *weights)
        height = direction.swapaxes(1, 2) @ pixels - (direction * ground).sum(axis=1, keepdims=True)
        likeness = xp.clip(2 * height - 0.5, 0, 1)
        on_plant, on_ground = likeness * middle, (1 - likeness) * (1 - middle)
    powers = xp.asarray((centres[:, None] - 0.5) ** np.arange(4, dtype=np.float32))
    sums = powers.T @ (on_plant.reshape(count, side, side) + TINY) @ powers
    parts = [plant + usual, ground + usual, direction, sums.reshape(count, 16, 1)]
    plant, ground, direction, sums = np.split(
        backend.to_host(xp.concatenate(parts, axis=1))[..., 0].astype(float), [3, 6, 9], axis=1
    )
    centre, moments = _complex_moments(sums.reshape(count, 4, 4), extent)
    moments[:, 0] += np.abs(extent / side) ** 2 / 12
    return Poses.of(plant, ground, direction, centre + extent / 2, moments)


def from_the_rim(xp: Any, thumbnails: Array) -> tuple[Array, Array, Array]:
    """The rim's median colour as (pictures, 3, 1), each pixel's distance from it, and the pixels well within it.

    A distance is a share of that of the picture's most unlike part.
    """
    count, _, side, _ = thumbnails.shape
    rim = np.flatnonzero(np.pad(np.zeros((side - 2, side - 2), bool), 1, constant_values=True))
    pixels = thumbnails.reshape(count, 3, -1)
    usual = xp.sort(pixels.take(xp.asarray(rim), axis=2), axis=2)[..., len(rim) // 2, None]
    squares = xp.square(pixels - usual)
    # Chroma counts threefold, because a shadow changes luma alone.
    distance = xp.sqrt(squares[:, 0] + 9 * (squares[:, 1] + squares[:, 2]))

    def mean(weight: Array) -> Array:
        return (distance * weight).sum(axis=1, keepdims=True) / (weight.sum(axis=1, keepdims=True) + TINY)

    far = mean((distance > 0.5 * mean(distance)).astype(np.float32))
    distance = (distance / xp.maximum(far, 8)).reshape(count, side, side)
    clear = distance < GROUND
    clear = clear[:, :-2] & clear[:, 1:-1] & clear[:, 2:]
    bare = xp.zeros(distance.shape, bool)
    bare[:, 1:-1, 1:-1] = clear[..., :-2] & clear[..., 1:-1] & clear[..., 2:]
    return usual, distance, bare


def _is_cluttered(backend: Backend, distance: Array) -> Array:
    """(pictures, 1, 1): whether the largest region unlike the rim fills a wide box to its corners."""
    xp, (count, side, _) = backend.xp, distance.shape
    unlike = xp.zeros(distance.shape, bool)
    unlike[:, 1:-1, 1:-1] = distance[:, 1:-1, 1:-1] > CLUTTER
    regions = backend.regions(unlike, xp.zeros((0, *distance.shape), np.float32))
    area = regions.sums[:, int(RegionSum.AREA)].astype(np.int32).take(regions.label)
    largest = unlike & (area == area.reshape(count, -1).max(axis=1)[:, None, None])
    used, places = largest.any(axis=2), xp.arange(side)
    left = xp.where(used, largest.argmax(axis=2), 4 * side)
    right = xp.where(used, side - 1 - largest[..., ::-1].argmax(axis=2), -4 * side)
    rows = xp.stack([xp.where(used, places, 4 * side), xp.where(used, places, -4 * side)])
    width, height = (
        xp.maximum(most.max(axis=1) - least.min(axis=1), 1)[:, None] for least, most in ((left, right), rows)
    )
    diagonals = [
        (right / width + slope).max(axis=1) - (left / width + slope).min(axis=1)
        for slope in (places / height, -places / height)
    ]
    filled = xp.maximum(right - left, 0).sum(axis=1, keepdims=True) / (width * height)
    square = (diagonals[0] + diagonals[1])[:, None] > 4 * SQUARENESS
    cluttered = square & (filled > 0.7) & (width * height > 0.3 * side**2)
    return cluttered[..., None]


def _complex_moments(sums: np.ndarray, extent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From ``[picture, i, j]``, the sum of y**i * x**j in shares of the picture, to a centre and central moments."""
    power = np.arange(4)
    mean = (
        sums / sums[:, :1, :1] * extent.imag[:, None, None] ** power[:, None] * extent.real[:, None, None] ** power
    ).T
    centre, norm, square = (
        mean[1, 0] + 1j * mean[0, 1],
        mean[2, 0] + mean[0, 2],
        mean[2, 0] - mean[0, 2] + 2j * mean[1, 1],
    )
    cube = mean[3, 0] - 3 * mean[1, 2] + 1j * (3 * mean[2, 1] - mean[0, 3])
    lean = mean[3, 0] + mean[1, 2] + 1j * (mean[2, 1] + mean[0, 3])
    size = np.abs(centre) ** 2
    central = (
        norm - size,
        square - centre**2,
        cube - 3 * square * centre + 2 * centre**3,
        lean - 2 * norm * centre - square * centre.conj() + 2 * centre * size,
    )
    return centre, np.stack(central, axis=1)
