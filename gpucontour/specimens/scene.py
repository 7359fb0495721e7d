"""Where the plant is in a picture without a plain ground."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy import float32

from gpucontour.backends.cpu.compiler import compiled, compiled_in_any_order, rehearsal
from gpucontour.backends.cpu.runs import packed, runs_of
from gpucontour.specimens.pose import GROUND_CLASS, PLANT_CLASS, TINY, Poses, colour_axis, colour_moments
from gpucontour.specimens.shapes import SPREAD

# The weight of a pixel falls off from the middle at this rate.
CENTRING = 3.0
# Shares of the plant's distance from the rim's colour: where clutter begins, the ground ends, and the plant is sure.
CLUTTER, GROUND, PLANT = 0.2, 0.5, 0.97
# How far clutter reaches into the corners of its box: 1 for a rectangle, 0.71 for an ellipse.
SQUARENESS = 0.9


def scene_poses(thumbnails: Sequence[np.ndarray], extent: np.ndarray) -> Poses:
    """From (3, side, side) colours.

    The plant is first taken to be the middle, and then what has the middle's colours. Where clutter fills the picture,
    the middle says little, and the plant is what is least like the rim.
    """
    side = thumbnails[0].shape[1]
    middle, about_the_middle, powers = _weights(side)
    usual, pixels, distance, bare = zip(*(from_the_rim(np.ascontiguousarray(own)) for own in thumbnails), strict=True)
    by_the_rim = {
        at: np.array([own > PLANT, bare[at]], float32).reshape(2, -1)
        for at, own in enumerate(distance)
        if _is_cluttered(own)
    }
    weights = np.broadcast_to(about_the_middle, (len(pixels), *about_the_middle.shape)).copy()
    for _ in range(2):
        moments = [
            [colour_moments(own, weight) for weight in by_the_rim.get(at, weights[at])] for at, own in enumerate(pixels)
        ]
        plant, ground, direction = colour_axis(np.array(moments))
        figures = np.column_stack([direction, -(direction * ground).sum(axis=1)]).astype(float32)
        for own, figure, out in zip(pixels, figures, weights, strict=True):
            _weigh_by_likeness(own, figure, middle, out)
    sums = powers.T @ (weights[:, PLANT_CLASS].reshape(-1, side, side) + TINY) @ powers
    centre, moments_of_place = _complex_moments(sums.astype(float), extent)
    moments_of_place[:, SPREAD] += np.abs(extent / side) ** 2 / 12
    return Poses.of(plant + usual, ground + usual, direction, centre + extent / 2, moments_of_place)


@rehearsal
def _without_a_scene() -> None:
    scene_poses([np.zeros((3, 8, 8), float32)], np.ones(1) + 1j)


@cache
def _weights(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's nearness to the middle, its first weights as plant and as ground, and the powers of its place."""
    centres = (np.arange(side, dtype=float32) + 0.5) / side
    near_middle = np.exp(-CENTRING * np.square(2 * centres - 1))
    middle = np.outer(near_middle, near_middle).ravel()
    return (
        middle,
        np.stack([middle * middle, (1 - middle) ** 8]),
        (centres[:, None] - 0.5) ** np.arange(4, dtype=float32),
    )


@compiled_in_any_order
def _weigh_by_likeness(pixels: np.ndarray, figure: np.ndarray, middle: np.ndarray, weights: np.ndarray) -> None:
    one, (to_luma, to_red, to_yellow, offset) = float32(1), figure
    for at in range(len(middle)):
        height = to_luma * pixels[0, at] + to_red * pixels[1, at] + to_yellow * pixels[2, at] + offset
        likeness = min(max(height + height - float32(0.5), float32(0)), one)
        weights[PLANT_CLASS, at] = likeness * middle[at]
        weights[GROUND_CLASS, at] = (one - likeness) * (one - middle[at])


def from_the_rim(thumbnail: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rim's median colour, the (3, pixels) colours less it, each pixel's distance, and the pixels well within it.

    A distance is a share of that of the picture's most unlike part.
    """
    pixels, rim = thumbnail.reshape(3, -1), _rim(thumbnail.shape[1])
    usual = np.sort(pixels.take(rim, axis=1))[:, len(rim) // 2]
    pixels = pixels - usual[:, None]
    distance, bare = _distances(pixels, thumbnail.shape[1])
    return usual, pixels, distance, bare


@cache
def _rim(side: int) -> np.ndarray:
    return np.flatnonzero(np.pad(np.zeros((side - 2, side - 2), bool), 1, constant_values=True))


@compiled_in_any_order
def _distances(pixels: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    distance, total, squares = np.empty(side * side, float32), float32(0), float32(0)
    for at in range(len(distance)):
        luma, red, yellow = pixels[0, at], pixels[1, at], pixels[2, at]
        # Chroma counts threefold, because a shadow changes luma alone.
        square = luma * luma + float32(9) * (red * red + yellow * yellow)
        distance[at] = np.sqrt(square)
        total, squares = total + distance[at], squares + square
    least, far, count = float32(0.5 * squares / (total + 1e-6)), float32(0), float32(0)
    for at in range(len(distance)):
        is_far = float32(distance[at] > least)
        far, count = far + is_far * distance[at], count + is_far
    distance /= np.maximum(far / (count + float32(1e-6)), float32(8))

    clear, bare = distance < float32(GROUND), np.zeros(side * side, np.bool_)
    clear = clear[: -2 * side] & clear[side:-side] & clear[2 * side :]
    bare[side + 1 : -side - 1] = clear[:-2] & clear[1:-1] & clear[2:]
    bare[::side] = False
    bare[side - 1 :: side] = False
    return distance.reshape(side, side), bare.reshape(side, side)


@compiled
def _is_cluttered(distance: np.ndarray) -> bool:
    """Whether the largest region unlike the rim fills a wide box to its corners."""
    side = len(distance)
    runs = runs_of(packed(distance[1:-1, 1:-1] > float32(CLUTTER)))
    areas = np.zeros(runs.regions + 1, np.int64)
    for run, region in enumerate(runs.region):
        areas[region] += runs.end[run] - runs.start[run]
    left, right, largest = np.full(side, side), np.full(side, -1), areas.max()
    for run, y in enumerate(runs.row):
        if areas[runs.region[run]] == largest:
            left[y], right[y] = min(left[y], runs.start[run]), runs.end[run] - 1
    rows = np.flatnonzero(right >= 0)
    if not len(rows):
        return False
    left, right = left[rows], right[rows]
    width, height = max(right.max() - left.min(), 1), max(rows[-1] - rows[0], 1)
    diagonals = 0.0
    for slope in (1 / height, -1 / height):
        diagonals += (right / width + slope * rows).max() - (left / width + slope * rows).min()
    return diagonals > 4 * SQUARENESS and (right - left).sum() > 0.7 * width * height and width * height > 0.3 * side**2


def _complex_moments(sums: np.ndarray, extent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From ``[picture, i, j]``, the sum of y**i * x**j in shares of the picture, to a centre and central moments."""
    power = np.arange(4)
    heights, widths = extent.imag[:, None, None] ** power[:, None], extent.real[:, None, None] ** power
    mean = (sums / sums[:, :1, :1] * heights * widths).T  # mean[i, j] is that of x**i * y**j, in pixels
    centre = mean[1, 0] + 1j * mean[0, 1]
    norm, square = mean[2, 0] + mean[0, 2], mean[2, 0] - mean[0, 2] + 2j * mean[1, 1]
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
