"""The colour and the edge of each thing, from the samples along its ring."""

import math
from dataclasses import dataclass

import numpy as np

from gpucontour.backends.protocol import Plane
from gpucontour.specimens.departure import COLOUR_WEIGHT, contrast_and_colour, departure_axes, to_colours
from gpucontour.specimens.ground import tint_of
from gpucontour.specimens.pyramid import FLARE
from gpucontour.specimens.records import Rows
from gpucontour.specimens.samples import DARKENING, DEPARTURES, Samples
from gpucontour.specimens.shapes import Shapes

# A ground of up to the first tint is white under coloured light; from the second on it is coloured paper.
WHITE_TINT, PAPER_TINT = 0.2, 0.35
# A plant has at least this tint, toward green, yellow, brown or red.
PLANT_TINT = 0.028
# Nothing but a leaf is likely to be as green as this.
GREEN_TINT = 0.06
# A ring is cut into this many stretches, whose tints in one leaf seldom lie further apart than this.
STRETCHES, HEAP_TINT = 8, 0.17


@dataclass(frozen=True)
class Appearance(Rows):
    """A row for each thing."""

    colour: np.ndarray  # (things, 3) opponent: of its inside
    margin_colour: np.ndarray
    plant: np.ndarray  # the share of it that has a plant's colour
    green: np.ndarray
    tint_spread: np.ndarray  # how far the tints of stretches of its inside lie apart
    darkening: np.ndarray  # in percent of the ground's light; negative if it is lighter
    strength: np.ndarray  # that, or its colour if it stands out more by colour
    sharpness: np.ndarray  # the share of its contrast that it reaches across its edge
    filled: np.ndarray  # the share of its inside that is not ground
    edge_share: np.ndarray  # the share of its outline on the edge of the sheet


def appearance_of(samples: Samples, ground: np.ndarray) -> Appearance:
    """``ground`` has a row for each thing."""
    # (departure or figure, things, samples), so that every step runs along whole rows.
    inside = np.concatenate([np.moveaxis(own, 2, 0) for own in (samples.margin, samples.core)], axis=2)
    stations, on_thing = samples.margin.shape[1], (inside[Plane.FIGURE] > 1) + np.float32(1e-3)
    share = on_thing / on_thing.sum(axis=1, keepdims=True)
    colours = to_colours(departure_axes(ground)).astype(np.float32) @ inside[DEPARTURES].swapaxes(0, 1)
    colours += ground[..., None]
    luma, raw_red, raw_yellow = colours.swapaxes(0, 1)
    light = np.maximum(luma, 0) + FLARE
    paper = tint_of(ground)
    whiteness = np.clip((PAPER_TINT - np.abs(paper)) / (PAPER_TINT - WHITE_TINT), 0, 1)
    cast = (paper * whiteness).astype(np.complex64)[:, None]
    lit = luma / (luma + FLARE)
    red, yellow = raw_red / light - cast.real * lit, raw_yellow / light - cast.imag * lit
    tint = np.sqrt(red * red + yellow * yellow)

    def hue_beyond(degrees: float) -> np.ndarray:
        """By less than half a turn. Red is at 0 degrees, and yellow at 90."""
        return yellow * math.cos(math.radians(degrees)) > red * math.sin(math.radians(degrees))

    # From crimson through yellow to bluish green. JPEG leaves a level or two of colour, which in black would be a tint.
    plant = (tint > PLANT_TINT + 1 / light) & (hue_beyond(-8) | hue_beyond(15))

    def amount(departures: np.ndarray) -> np.ndarray:
        contrast, colour = contrast_and_colour(np, *departures[DEPARTURES])
        return np.maximum(contrast, COLOUR_WEIGHT * colour)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.vecdot(share, values).astype(float)

    strength = amount(inside)
    margin, beside = strength[:, :stations], amount(np.moveaxis(samples.beside, 2, 0))
    free = ~samples.on_edge + 1e-3
    sharp = np.maximum(margin - beside, 0) / np.maximum(margin, 1)
    tissue = on_thing[:, stations:].reshape(-1, STRETCHES, stations // STRETCHES)
    # A stretch along a stalk has no inside, and gets the tint of the whole.
    reds, yellows = (
        np.vecdot(own[:, stations:].reshape(tissue.shape), tissue) + mean(own)[:, None] for own in (red, yellow)
    )
    stretches = (reds + 1j * yellows) / (tissue.sum(axis=2) + 1)
    return Appearance(
        colour=np.vecdot(share[:, None], colours).astype(float),
        margin_colour=np.sort(colours[..., :stations])[..., stations // 2].astype(float),
        plant=mean(plant),
        green=mean(plant & hue_beyond(100) & (tint > GREEN_TINT)),
        tint_spread=np.abs(stretches[:, None] - stretches[..., None]).max(axis=(1, 2)),
        darkening=mean(inside[DARKENING]),
        strength=mean(strength),
        sharpness=np.vecdot(sharp, free) / free.sum(axis=1),
        filled=(inside[Plane.FIGURE, :, stations:] > 1).mean(axis=1),
        edge_share=samples.on_edge.mean(axis=1),
    )


def is_heap(shapes: Shapes, appearance: Appearance) -> np.ndarray:
    """Leaves that lie over each other have no neck to cut, but a ragged outline round wide parts of unlike colours."""
    ragged = np.minimum(shapes.perimeter**2 / (100 * shapes.area), 2).clip(1)
    return (
        (appearance.tint_spread * ragged > HEAP_TINT)
        & (shapes.solidity < 0.8)
        & (shapes.thickness > 0.06 * shapes.length)
    )
