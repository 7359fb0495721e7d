"""Where each specimen lies, and by which colours it differs from its ground."""

from dataclasses import dataclass

import numpy as np

from gpucontour.backends.cpu.compiler import compiled, compiled_in_any_order, rehearsal
from gpucontour.backends.protocol import Plane
from gpucontour.specimens.departure import LEAST_COLOUR, contrast_and_colour, departure_axes, to_colours
from gpucontour.specimens.findings import Look
from gpucontour.specimens.records import Rows
from gpucontour.specimens.samples import DEPARTURES
from gpucontour.specimens.shapes import CUBE, LEAN, SPREAD, STRETCH, main_axis, merged_moments

# Variances that luma and chroma have at least, so that a flat colour does not decide the figure's axis alone.
NOISE = np.diag([25.0, 5.0, 5.0]).astype(np.float32)
TINY = 1e-6
# The order of the two classes in weights and colour moments.
PLANT_CLASS, GROUND_CLASS = range(2)
# What the samples at a ring count for in the colour of the plant and of the ground: its margin, its core, beside it,
# and further out.
OF_PLANT, OF_GROUND = (1, 2, 0, 0), (0, 0, 1, 1)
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
        spread, stretch, axis = moments[:, SPREAD].real, np.abs(moments[:, STRETCH]), main_axis(moments)
        tail = (moments[:, CUBE] * axis.conj() ** 3 + 3 * moments[:, LEAN] * axis.conj()).real / 4
        figure = np.column_stack([direction, -(direction * ground).sum(axis=1)])
        slimness = np.sqrt(np.maximum(spread - stretch, 0) / (spread + stretch))
        return cls(plant, figure, centre, axis, np.sqrt(spread), slimness, tail / spread**1.5)


@compiled_in_any_order
def colour_moments(pixels: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(4, 4): the weighted sums of the products of (luma, red, yellow, 1), for (3, n) float32 colours."""
    luma, red, yellow = pixels[0], pixels[1], pixels[2]
    total = lu = re = ye = lu_lu = lu_re = lu_ye = re_re = re_ye = ye_ye = np.float32(0)
    for at in range(len(weight)):
        own_lu, own_re, own_ye = weight[at] * luma[at], weight[at] * red[at], weight[at] * yellow[at]
        total, lu, re, ye = total + weight[at], lu + own_lu, re + own_re, ye + own_ye
        lu_lu, lu_re, lu_ye = lu_lu + own_lu * luma[at], lu_re + own_lu * red[at], lu_ye + own_lu * yellow[at]
        re_re, re_ye, ye_ye = re_re + own_re * red[at], re_ye + own_re * yellow[at], ye_ye + own_ye * yellow[at]
    return np.array(
        ((lu_lu, lu_re, lu_ye, lu), (lu_re, re_re, re_ye, re), (lu_ye, re_ye, ye_ye, ye), (lu, re, ye, total))
    )


def colour_axis(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean colours of plant and ground, and Fisher's direction between them, scaled to span 1: (rows, 3) each.

    ``moments`` holds their ``colour_moments`` as (rows, 2, 4, 4).
    """
    # The last row and column are products with 1: the sums of the colours, and in their corner the weight.
    weight = moments[..., -1:, -1:].astype(float) + TINY
    means = moments[..., :-1, :] / weight
    products, colour = means[..., :-1], means[..., -1]
    spreads = products - colour[..., None] * colour[..., None, :]
    plant, ground = colour.swapaxes(0, 1)
    scatter = NOISE + 0.3 * spreads[:, PLANT_CLASS] + spreads[:, GROUND_CLASS]
    direction = np.linalg.solve(scatter, (plant - ground)[..., None])[..., 0]
    # Colours that hardly differ make no figure.
    return plant, ground, direction / np.maximum((direction * (plant - ground)).sum(axis=1, keepdims=True), 0.25)


@compiled
def _ring_moments(samples: np.ndarray, on_edge: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """What ``colour_axis`` takes, from (rings, 4, stations, 4) samples."""
    rings, kinds, stations, _ = samples.shape
    moments = np.empty((rings, 2, 4, 4), np.float32)
    pixels, weights = np.empty((3, kinds * stations), np.float32), np.empty((2, kinds * stations), np.float32)
    for ring in range(rings):
        for kind in range(kinds):
            for station in range(stations):
                at, (darkening, red, yellow, figure) = kind * stations + station, samples[ring, kind, station]
                for channel in range(3):
                    of_darkening, of_red, of_yellow = mixes[ring, channel]
                    pixels[channel, at] = of_darkening * darkening + of_red * red + of_yellow * yellow
                weights[PLANT_CLASS, at] = OF_PLANT[kind] * ((figure > 1) + 1e-3)
                weights[GROUND_CLASS, at] = OF_GROUND[kind] * (figure <= 1 and not on_edge[ring, station])
        for side in range(2):
            moments[ring, side] = colour_moments(pixels, weights[side])
        # The bare sheet counts too, beside the shadows that lie along a leaf.
        moments[ring, GROUND_CLASS, -1, -1] += stations
    return moments


@rehearsal
def _without_a_leaf() -> None:
    _ring_moments(np.zeros((0, 4, 1, 4), np.float32), np.zeros((0, 1), bool), np.zeros((0, 3, 3)))


def leaf_poses(look: Look, things: np.ndarray) -> Poses:
    """From the rings of a look's things, and the colours sampled along their main pieces."""
    samples, ground = look.pieces.samples[things], look.grounds.colour[look.picture[things]]
    on_thing, found = (
        samples.margin[..., Plane.FIGURE] > 1,
        (samples.margin, samples.core, samples.beside, samples.afar),
    )
    mixes = to_colours(departure_axes(ground))
    plant, bare, direction = colour_axis(
        _ring_moments(np.ascontiguousarray(np.stack(found, axis=1)), samples.on_edge, mixes)
    )

    height = (samples.margin[..., DEPARTURES] @ (direction[:, None] @ mixes).swapaxes(1, 2))[..., 0]
    height -= (bare * direction).sum(axis=1, keepdims=True)
    contrast, colour = contrast_and_colour(np, *np.moveaxis(samples.margin[..., DEPARTURES], -1, 0))
    pale = on_thing & (colour > 1.5 * LEAST_COLOUR) & (colour > contrast / 4) & (height < 0.5)
    pale_height = (height * pale).sum(axis=1) / np.maximum(pale.sum(axis=1), 1)
    direction /= np.where(pale.mean(axis=1) > PALE_SHARE, np.maximum(pale_height, 1 / MOST_RAISED), 1)[:, None]

    shape = look.pieces.shape
    centres, moments = shape.centre[things], shape.moments[things]
    for at, thing in enumerate(things.tolist()):
        if len(own := look.members[thing]) > 1:
            centres[at], moments[at] = merged_moments(shape.area[own], shape.centre[own], shape.moments[own])
    return Poses.of(plant + ground, bare + ground, direction, centres, moments)
