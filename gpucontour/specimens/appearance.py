"""The colour and the edge of each thing, from the samples along its ring."""

from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.departure import COLOUR_WEIGHT, colours_of, contrast_and_colour, departure_axes
from gpucontour.specimens.ground import tint_of
from gpucontour.specimens.pyramid import FLARE
from gpucontour.specimens.records import Rows
from gpucontour.specimens.shapes import Shapes
from gpucontour.specimens.things import Samples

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
    motley: np.ndarray  # how far the tints of stretches of its inside lie apart
    darkening: np.ndarray  # in percent of the ground's light; negative if it is lighter
    strength: np.ndarray  # that, or its colour if it stands out more by colour
    sharpness: np.ndarray  # the share of its contrast that it reaches across its edge
    filled: np.ndarray  # the share of its inside that is not ground
    contact: np.ndarray  # the share of its outline on the edge of the sheet


def appearance_of(samples: Samples, ground: np.ndarray) -> Appearance:
    """``ground`` has a row for each thing."""
    inside = np.concatenate([samples.margin, samples.core], axis=1)
    on_thing = (inside[..., 3] > 1) + 1e-3
    share = on_thing / on_thing.sum(axis=1, keepdims=True)
    colours = colours_of(inside[..., :3], departure_axes(ground))
    paper = tint_of(ground)
    cast = paper * np.clip((PAPER_TINT - np.abs(paper)) / (PAPER_TINT - WHITE_TINT), 0, 1)
    tint = tint_of(np.maximum(colours, [0, -255, -255])) - (cast[:, None] * colours[..., 0] / (colours[..., 0] + FLARE))
    # From bluish green through yellow to crimson, with yellow at 90 degrees.
    hue = (np.angle(tint, deg=True) + 90) % 360 - 90
    # JPEG leaves a level or two of colour in anything, which in black would be a tint.
    plant = (np.abs(tint) > PLANT_TINT + 1 / (colours[..., 0].clip(0) + FLARE)) & (hue > -8) & (hue < 195)

    def amount(values: np.ndarray) -> np.ndarray:
        contrast, colour = contrast_and_colour(np, *np.moveaxis(values[..., :3], -1, 0))
        return np.maximum(contrast, COLOUR_WEIGHT * colour)

    margin, beside = amount(samples.margin), amount(samples.beside)
    free = ~samples.on_edge + 1e-3
    sharp = np.clip((margin - beside) / np.maximum(margin, 1), 0, 1)
    stations = samples.margin.shape[1]
    tissue = on_thing[:, stations:].reshape(-1, STRETCHES, stations // STRETCHES)
    # A stretch along a stalk has no inside, and gets the tint of the whole.
    whole = (share * tint).sum(axis=1, keepdims=True)
    stretches = ((tint[:, stations:].reshape(tissue.shape) * tissue).sum(axis=2) + whole) / (tissue.sum(axis=2) + 1)
    return Appearance(
        colour=(share[:, None] @ colours)[:, 0],
        margin_colour=np.sort(colours[:, :stations], axis=1)[:, stations // 2],
        plant=(share * plant).sum(axis=1),
        green=(share * (plant & (hue > 100) & (np.abs(tint) > GREEN_TINT))).sum(axis=1),
        motley=np.abs(stretches[:, None] - stretches[..., None]).max(axis=(1, 2)),
        darkening=(share * inside[..., 0]).sum(axis=1),
        strength=(share * amount(inside)).sum(axis=1),
        sharpness=(sharp * free).sum(axis=1) / free.sum(axis=1),
        filled=(samples.core[..., 3] > 1).mean(axis=1),
        contact=samples.on_edge.mean(axis=1),
    )


def is_heap(shapes: Shapes, looks: Appearance) -> np.ndarray:
    """Leaves that lie over each other have no neck to cut, but a ragged outline round wide parts of unlike colours."""
    ragged = np.minimum(shapes.perimeter**2 / (100 * shapes.area), 2).clip(1)
    return (looks.motley * ragged > HEAP_TINT) & (shapes.solidity < 0.8) & (shapes.thickness > 0.06 * shapes.length)
