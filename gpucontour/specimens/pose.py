"""Where each specimen lies, and by which colours it differs from its ground."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Array
from gpucontour.specimens.departure import LEAST_COLOUR, colours_of, contrast_and_colour, departure_axes
from gpucontour.specimens.findings import Finding
from gpucontour.specimens.records import Rows
from gpucontour.specimens.shapes import STATIONS, main_axis, merged_moments
from gpucontour.specimens.things import Samples

# Variances that luma and chroma have at least, so that a flat colour does not decide the figure's axis alone.
NOISE = np.diag([25.0, 5.0, 5.0]).astype(np.float32)
TINY = 1e-6
# What the samples at a ring count for in the colour of the plant and of the ground: its margin, its core, beside it,
# further out, and the bare sheet.
OF_PLANT, OF_GROUND = np.array([[1, 2, 0, 0, 0], [0, 0, 1, 1, 1]])[..., None]
# A margin is pale if this share of it is tissue that the figure would leave out. The figure is then raised to take it
# in, by at most this factor.
PALE_SHARE, MOST_RAISED = 0.25, 4.0


@dataclass(frozen=True)
class Poses(Rows):
    """A row for each specimen. Places and lengths are in decoded pixels; colours are opponent."""

    plant: np.ndarray  # (rows, 3)
    figure: np.ndarray  # (rows, 4): (colour, 1) to 0 for the ground and 1 for the plant
    centre: np.ndarray
    axis: np.ndarray
    radius: np.ndarray  # root mean square distance from the centre
    slimness: np.ndarray  # the spread across the main axis over that along it
    skew: np.ndarray  # positive where the longer tail points along the axis

    @classmethod
    def of(
        cls, plant: np.ndarray, ground: np.ndarray, direction: np.ndarray, centre: np.ndarray, moments: np.ndarray
    ) -> "Poses":
        """``moments`` are as in ``Shapes``."""
        spread, stretch, axis = moments[:, 0].real, np.abs(moments[:, 1]), main_axis(moments)
        tail = (moments[:, 2] * axis.conj() ** 3 + 3 * moments[:, 3] * axis.conj()).real / 4
        figure = np.column_stack([direction, -(direction * ground).sum(axis=1)])
        slimness = np.sqrt(np.maximum(spread - stretch, 0) / (spread + stretch))
        return cls(plant, figure, centre, axis, np.sqrt(spread), slimness, tail / spread**1.5)


def colour_axis(xp: Any, pixels: Array, on_plant: Array, on_ground: Array) -> tuple[Array, Array, Array]:
    """The means of (rows, 3, n) colours under two weights, and Fisher's direction between them, scaled to span 1."""
    means, spread = [], xp.asarray(NOISE)
    for weight, say in ((on_plant, 0.3), (on_ground, 1.0)):
        total = weight.sum(axis=2, keepdims=True) + TINY
        weighted = pixels * weight
        means.append(weighted.sum(axis=2, keepdims=True) / total)
        spread = spread + say * (weighted @ pixels.swapaxes(1, 2) / total - means[-1] * means[-1].swapaxes(1, 2))
    plant, ground = means
    direction = xp.linalg.solve(spread, plant - ground)
    # Colours that hardly differ make no figure.
    return plant, ground, direction / xp.maximum((direction * (plant - ground)).sum(axis=1, keepdims=True), 0.25)


def leaf_poses(leaves: Sequence[tuple[Finding, int]]) -> Poses:
    """From the rings of things, and the colours sampled along their main pieces."""
    samples = Samples.joined([finding.pieces.samples[thing : thing + 1] for finding, thing in leaves])
    ground = np.concatenate([finding.ground.colour for finding, _ in leaves])
    # The bare sheet counts too, beside the shadows that lie along a leaf.
    kinds = np.stack([samples.margin, samples.core, samples.beside, samples.afar, 0 * samples.afar], axis=1)
    colours = colours_of(kinds[..., :3].reshape(len(leaves), -1, 3), departure_axes(ground)) - ground[:, None]
    on_thing = kinds[..., 3] > 1
    on_sheet = ~on_thing & ~samples.on_edge[:, None]
    on_sheet[:, -1] = True
    weights = (own.reshape(len(leaves), 1, -1) for own in ((on_thing + 1e-3) * OF_PLANT, on_sheet * OF_GROUND))
    plant, bare, direction = (own[..., 0] for own in colour_axis(np, colours.swapaxes(1, 2), *weights))

    height = ((colours[:, :STATIONS] - bare[:, None]) @ direction[..., None])[..., 0]
    contrast, colour = contrast_and_colour(np, *np.moveaxis(samples.margin[..., :3], -1, 0))
    pale = on_thing[:, 0] & (colour > 1.5 * LEAST_COLOUR) & (colour > contrast / 4) & (height < 0.5)
    pale_height = (height * pale).sum(axis=1) / np.maximum(pale.sum(axis=1), 1)
    direction /= np.where(pale.mean(axis=1) > PALE_SHARE, np.maximum(pale_height, 1 / MOST_RAISED), 1)[:, None]

    centres, moments = [], []
    for finding, thing in leaves:
        shape, own = finding.pieces.shape, finding.pieces_of(thing)
        centre, whole = merged_moments(shape.area[own], shape.centre[own], shape.moments[own])
        centres.append(centre)
        moments.append(whole)
    return Poses.of(plant + ground, bare + ground, direction, np.array(centres), np.array(moments))
