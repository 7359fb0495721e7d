"""Every trait's name, unit and meaning, declared once, in the terms of the Manual of Leaf Architecture.

A released name never changes its meaning: tables and model files refer to traits by name.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trait:
    """A column of the ``outlines`` table. A name that ends in ``_px`` or ``_px2`` has a twin in millimetres."""

    name: str
    unit: str
    meaning: str

    @property
    def is_count(self) -> bool:
        return self.unit == "count"


TRAITS: dict[str, Trait] = {
    trait.name: trait
    for trait in (
        Trait("tissue_area_px2", "square pixels", "area of the whole leaf, less its holes"),
        Trait("base_x", "pixels", "where the stalk (petiole) meets the blade (lamina), from the left"),
        Trait("base_y", "pixels", "the same, from the top"),
        Trait("apex_x", "pixels", "the tip of the main axis, from the left"),
        Trait("apex_y", "pixels", "the same, from the top"),
        Trait("blade_length_px", "pixels", "length of the axis from base to apex: the midvein length"),
        Trait("blade_width_px", "pixels", "extent of the blade across that axis"),
        Trait(
            "blade_area_px2",
            "square pixels",
            "area of the blade without the stalk; with its holes, unless the leaf is compound",
        ),
        Trait("petiole_length_px", "pixels", "length along the stalk, up to the blade or the first leaflet"),
        Trait("teeth", "count", "teeth on the whole margin; 0 if it is entire"),
        Trait("lobes", "count", "lobes, with the one at the apex; 0 for an unlobed blade and for a compound leaf"),
        Trait("leaflets", "count", "leaflets; 0 for a simple leaf"),
        Trait("tooth_height_px", "pixels", "median depth of the sinuses between teeth, below the line of their tips"),
        Trait("tooth_spacing_px", "pixels", "median distance between the tips of neighbouring teeth"),
        Trait(
            "sinus_depth", "share", "how far the sinuses between lobes cut in, as a median share of the way to the axis"
        ),
        Trait("apex_angle", "degrees", "angle between the two rays from the apex that hold the blade"),
        Trait("base_angle", "degrees", "the same from the base; over 180 if it is cordate"),
        Trait("solidity", "share", "the blade's area over that of its convex hull"),
        Trait("circularity", "share", "the blade's area over that of a circle with the same perimeter"),
        Trait(
            "asymmetry",
            "share",
            "difference between the areas on either side of the line from base to apex, over their sum",
        ),
    )
}
COUNTS = tuple(name for name, trait in TRAITS.items() if trait.is_count)
