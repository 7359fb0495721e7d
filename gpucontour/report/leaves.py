"""The report's table of species: each one's blade, and the spread of its characters on a scale that all share."""

from dataclasses import dataclass

import numpy as np

from gpucontour.model import Characters
from gpucontour.traits.characters import CHARACTERS, Character

MOST_SPECIES = 300
# A blade is drawn in a square with this side, in whole units.
BLADE_BOX = 400


@dataclass(frozen=True)
class Spread:
    """One species' leaves in one character."""

    words: str
    places: list[float]  # of each leaf, from 0 at the least of all species to 1 at the most


@dataclass(frozen=True)
class SpeciesRow:
    label: str
    leaves: int
    mean_blade: str  # an SVG polygon's points; empty if no leaf had an axis
    typical_blade: str
    spreads: list[Spread]


@dataclass(frozen=True)
class LeafTable:
    characters: list[Character]
    rows: list[SpeciesRow]
    not_shown: int  # species that were measured
    not_measured: int


def leaf_table(classes: tuple[str, ...], learnt: Characters) -> LeafTable:
    """A character that is 0 or empty for every leaf gets no column."""
    shown = [own for name, own in CHARACTERS.items() if name in learnt.names and learnt.of(name).any()]
    measured = np.unique(learnt.classes).tolist()
    rows = []
    for number in measured[:MOST_SPECIES]:
        own = learnt.classes == number
        mean, typical = _polygons(np.stack([learnt.mean_blades[number], learnt.typical_blades[number]]))
        spreads = [_spread(character, learnt.of(character.name, own), learnt.of(character.name)) for character in shown]
        rows.append(SpeciesRow(classes[number], int(own.sum()), mean, typical, spreads))
    return LeafTable(shown, rows, len(measured) - len(rows), len(classes) - len(measured))


def _spread(character: Character, own: np.ndarray, of_all: np.ndarray) -> Spread:
    if not len(own):
        return Spread("", [])
    places = (own - of_all.min()) / max(np.ptp(of_all), character.least_spread)
    return Spread(character.written(own.min(), own.max()), np.unique(places.astype(float).round(2)).tolist())


def _polygons(blades: np.ndarray) -> list[str]:
    """(blades, points, 2), brought together into the middle of the box."""
    if not np.isfinite(blades := blades.astype(float)).all():
        return [""] * len(blades)
    low, high = blades.min(axis=(0, 1)), blades.max(axis=(0, 1))
    scale = 0.96 * BLADE_BOX / max((high - low).max(), 1)
    placed = np.rint((blades - (low + high) / 2) * scale + BLADE_BOX / 2).astype(int)
    return [" ".join(map(str, blade.ravel().tolist())) for blade in placed]
