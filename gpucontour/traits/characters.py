"""A leaf's characters: the traits that need no scale, by which species are described and compared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gpucontour.specimens.outlines import Outline
from gpucontour.specimens.tracing import LEAF_SIZE
from gpucontour.traits.curves import evenly, spacing_of
from gpucontour.traits.measure import leaf_traits
from gpucontour.traits.shapes import evenly_spaced

# A JPEG is decoded with at least this long side, and a leaf is measured at no more than this length, in pixels.
DECODE_SIZE, LONGEST = 900, 600.0
SIDE_POINTS = 128
# The deviation, in pixels, of the blur that a picture's own pixels give to an outline.
PIXEL_BLUR = 0.45


@dataclass(frozen=True)
class Character:
    """Model files refer to it by name, so a released name never changes its meaning."""

    name: str
    title: str
    phrase: str  # for one leaf, with a place for its number
    number: str  # a format
    least_spread: float  # leaves of one species differ by about this much at the least
    of: Callable[[Mapping[str, float]], float] | None = None  # from the traits, unless it is the trait of that name
    needs_detail: bool = False  # it changes with the resolution

    def written(self, low: float, high: float | None = None) -> str:
        """A value, or a range such as ``25 to 60``."""
        return " to ".join(dict.fromkeys(format(end, self.number) for end in (low, low if high is None else high)))


def _over(above: str, below: str) -> Callable[[Mapping[str, float]], float]:
    return lambda traits: traits[above] / traits[below] if traits[below] > 0 else np.nan


CHARACTERS = {
    character.name: character
    for character in (
        Character("leaflets", "Leaflets", "{} leaflets", ".0f", 1),
        Character("lobes", "Lobes", "{} lobes", ".0f", 1),
        Character("teeth", "Teeth", "{} teeth", ".0f", 4, needs_detail=True),
        Character(
            "length_to_width",
            "Length to width",
            "a length-to-width ratio of {}",
            ".1f",
            0.15,
            _over("blade_length_px", "blade_width_px"),
        ),
        Character(
            "petiole_to_blade",
            "Stalk to blade",
            "a stalk {} as long as the blade",
            ".0%",
            0.06,
            _over("petiole_length_px", "blade_length_px"),
        ),
        Character("sinus_depth", "Sinus depth", "sinuses that cut in by {}", ".0%", 0.08),
        Character("apex_angle", "Apex angle", "an apex angle of {} degrees", ".0f", 10),
        Character("base_angle", "Base angle", "a base angle of {} degrees", ".0f", 12),
        Character("solidity", "Solidity", "a blade that fills {} of its convex hull", ".0%", 0.03),
    )
}


@dataclass(frozen=True)
class LeafCharacters:
    """One leaf."""

    values: np.ndarray  # (characters,) in the order of ``CHARACTERS``; NaN where the leaf has none
    length: float  # of the whole leaf, in the pixels in which it was measured
    blade: np.ndarray  # (2 * SIDE_POINTS,) complex, from the base at 0 by way of the apex at -1j; NaN without an axis


def leaf_characters(outline: Outline, reduction: float, longest: float = LONGEST) -> LeafCharacters:
    """Measure a leaf as if it were at most ``longest`` pixels long, since a sharper picture shows more teeth.

    ``reduction`` is that of the ``Picture`` in which it was traced.
    """
    traced = max(reduction, max(outline.right - outline.left, outline.bottom - outline.top) / LEAF_SIZE)
    pixel = max(traced, outline.length_px / longest)
    rings, holes = ([_coarser(ring, pixel / traced) for ring in own] for own in (outline.rings, outline.holes))
    traits = leaf_traits(rings, holes, cut_by_frame=outline.cut_by_frame)
    values = [own.of(traits.values) if own.of else traits.values[name] for name, own in CHARACTERS.items()]
    return LeafCharacters(np.array(values, np.float32), outline.length_px / pixel, _upright(traits.blade, traits.axis))


def _coarser(ring: np.ndarray, factor: float) -> np.ndarray:
    """About the ring that pixels so many times as large would give: as blurred, and with its points as far apart."""
    if factor < 1.05:
        return ring
    step = spacing_of(ring)
    even = evenly(ring, step)
    blur = PIXEL_BLUR * np.sqrt(factor**2 - 1)
    gaussian = np.exp(-2 * (np.pi * blur * np.fft.fftfreq(len(even))) ** 2)
    blurred = np.fft.ifft(np.fft.fft(even) * gaussian)
    return evenly(blurred, step * factor)


def _upright(blade: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """Each side gets half of the points, so that the apices of several leaves meet in their mean."""
    if not len(axis) or axis[0] == axis[-1]:
        return np.full(2 * SIDE_POINTS, np.nan, complex)
    base, apex = axis[[0, -1]]
    dense = (evenly_spaced(blade, 8 * SIDE_POINTS) - base) * -1j / (apex - base)
    at_apex = np.abs(dense + 1j).argmin()
    places = np.interp(np.arange(2 * SIDE_POINTS), [0, SIDE_POINTS, 2 * SIDE_POINTS], [0, at_apex, len(dense)])
    return np.interp(places, np.arange(len(dense)), dense)
