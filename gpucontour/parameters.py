"""Every parameter's name, group, unit, range and meaning, declared once.

A released name never changes its meaning: model files refer to parameters by name.
"""

from dataclasses import dataclass, replace

# Half-windows, in pixels of a contour's level, at which single points are measured.
MARGIN_WINDOWS = (2, 3, 5, 8, 12)
LOBE_WINDOWS = (20, 32, 50, 80, 128, 200)
EDGE_WINDOWS = (2, 4, 8, 16)
# How far to either side of a contour its profile is sampled.
PROFILE = (2, 4, 7)
# How far inward and outward from the outline the figure is looked for.
BREADTHS, GAPS = (5, 12, 28, 60), (6, 15, 35)


@dataclass(frozen=True)
class Parameter:
    """``low`` and ``high`` span its histogram; a value beyond them counts in the outer bin."""

    name: str
    group: str
    unit: str
    low: float
    high: float
    meaning: str


def _group(group: str, *rows: tuple[str, str, float, float, str]) -> list[Parameter]:
    return [Parameter(name, group, unit, low, high, meaning) for name, unit, low, high, meaning in rows]


def _appearance(place: str, where: str) -> list[Parameter]:
    return [
        *_group(
            "colour",
            (f"{place}_luma", "grey level", 0, 255, f"brightness {where}"),
            (f"{place}_red", "", -0.35, 0.55, f"redness against green {where}"),
            (f"{place}_yellow", "", -0.35, 0.65, f"yellowness against blue {where}"),
            (f"{place}_red_deviation", "log", 0, 3, f"variation of redness {where}"),
            (f"{place}_yellow_deviation", "log", 0, 3, f"variation of yellowness {where}"),
        ),
        *_group(
            "texture",
            (f"{place}_texture", "log", 1, 6, f"strength of the texture {where}"),
            (f"{place}_luma_deviation", "log", 0, 4.3, f"variation of brightness {where}"),
            (f"{place}_texture_deviation", "log", 0, 5, f"unevenness of the texture {where}"),
        ),
    ]


_PLACE = _group(
    "place",
    ("radius", "radii", 0, 2, "distance from the plant's centre"),
    ("along_axis", "radii", 0, 1.9, "distance from the centre along the main axis"),
    ("off_axis", "radii", 0, 1.2, "distance from the main axis"),
    ("axis_alignment", "cosine", 0, 1, "how nearly it runs along the main axis"),
    ("radial_alignment", "cosine", 0, 1, "how nearly it points at the centre"),
)
_FACING = _group("place", ("facing", "cosine", -1, 1, "how squarely its darker or inner side faces the centre"))
_LEVEL = _group("shape", ("level", "", 0, 2, "coarseness of the pyramid level that it was found on"))
_ORIENTATION = _group("orientation", ("orientation", "degrees", 0, 180, "direction in the picture, 0 when level"))
_BENDING = _group(
    "shape",
    ("bendness", "", 0, 0.6, "how strongly it is bent"),
    ("edginess", "", 0, 1.3, "how much the bend is a corner rather than a smooth arc"),
    ("alternation", "", 0, 0.8, "how much it swings from side to side, as teeth do"),
)
_STRENGTH, _FUZZINESS = _CONTRAST = _group(
    "texture",
    ("contrast", "log", 2.3, 6.6, "contrast across the contour"),
    ("fuzziness", "pixels", -0.5, 5, "width of the edge; near 0 for a thin line such as a vein"),
)
_SIDES = {"left": "on the lighter or outer side", "right": "on the darker or inner side"}
_SURROUNDINGS = [
    *_group(
        "colour",
        ("red_step", "", -3.5, 3.5, "change of redness across it"),
        ("yellow_step", "", -6, 4, "change of yellowness across it"),
    ),
    *(
        parameter
        for side, where in (_SIDES | {"contour": "on the contour"}).items()
        for parameter in _appearance(side, where)
    ),
]

_SEGMENTS = [
    *_ORIENTATION,
    *_LEVEL,
    *_BENDING,
    *_group(
        "shape",
        ("length", "log2 pixels", 2.6, 8.5, "length"),
        ("relative_length", "log2 radii", -4, 1.8, "length for the size of the plant"),
        ("window", "log2 pixels", 2, 6, "size of the window that shows it"),
        ("contour_length", "log2 pixels", 3, 11, "length of the whole contour that it is part of"),
        ("convexity", "", -0.55, 0.55, "bulge toward the lighter or outer side"),
        ("curvature", "", 0, 0.5, "tightness of the bend"),
        ("straightness", "", 0.5, 1, "chord over length"),
        ("roughness", "", 0.05, 0.65, "depth of the small wiggles along it"),
        ("symmetry", "", 0.3, 1, "likeness of its two halves"),
        ("fullness", "", 0.3, 0.8, "how round rather than pointed the bulge is"),
        ("turning", "radians", 0, 3.2, "change of direction from end to end"),
        ("sharpest_turn", "radians", 0, 2, "sharpest turn along it"),
        ("end_turn", "", -1.3, 1.3, "outward turn at its ends"),
        *(
            (f"amplitude_{half}", "", -0.9, 0.9, f"outward bulge over {2 * half} pixels round its middle")
            for half in (2, 4, 8, 16, 32)
        ),
    ),
    *_PLACE,
    *_FACING,
    *_CONTRAST,
    *_group("texture", ("contrast_deviation", "", 0, 0.7, "variation of the contrast along it")),
    *_SURROUNDINGS,
]

_PAIRS = [
    *_ORIENTATION,
    *_LEVEL,
    *_group(
        "shape",
        ("closure", "", 0, 1, "how much both bulge outward, as in ()"),
        ("ribbon", "", 0, 1, "how straight, parallel and abreast they are, as in ||"),
        ("hyperbola", "", 0, 1, "how much both bulge inward, as in )("),
        ("corner", "", 0, 0.8, "how much two straight pieces meet, as in V"),
        ("nesting", "", 0, 1, "how much both bulge the same way, as in (("),
        ("axis_symmetry", "", 0, 1, "mirror symmetry about the axis between them"),
        ("mid_symmetry", "", 0, 1, "mirror symmetry about the line through their middles"),
        ("near_distance", "log2 pixels", 1, 7, "distance between their nearer ends"),
        ("far_distance", "log2 pixels", 2, 7.5, "distance between their farther ends"),
        ("mid_distance", "log2 pixels", 1.5, 7.2, "distance between their middles"),
        ("elongation", "log2", -2.5, 3.5, "length over the distance between them"),
        ("opening", "", 0, 0.9, "how much wider one end is than the other"),
        ("swelling", "", -0.45, 0.3, "how much wider the middle is than the ends"),
        ("angle", "degrees", 0, 90, "angle between them"),
        ("abreast", "", 0, 1, "how much they lie side by side rather than in line"),
        ("length", "log2 pixels", 2.8, 7.5, "mean length of their chords"),
        ("length_ratio", "", 0.4, 1, "the shorter chord over the longer"),
        ("bulge", "", -0.5, 0.5, "mean bulge away from each other"),
        ("darker_inside", "", -1, 1, "whether the darker or inner sides face each other"),
    ),
    *_BENDING,
    *_CONTRAST,
    *(
        Parameter(
            f"{own.name}_difference", own.group, own.unit, 0, (own.high - own.low) / 2, f"difference in {own.name}"
        )
        for own in _BENDING + _CONTRAST
    ),
    *_PLACE,
    *_appearance("between", "between them"),
]


def _windows(group: str, half_windows: tuple[int, ...]) -> list[Parameter]:
    return [
        parameter
        for half in half_windows
        for parameter in _group(
            group,
            (f"bow_{half}", "", -0.9, 0.9, f"outward bulge over {2 * half} pixels"),
            (f"slack_{half}", "", 0.07, 0.9, f"winding over {2 * half} pixels"),
        )
    ]


_POINTS = [
    *_PLACE,
    *_FACING,
    *_group(
        "place",
        ("toward_tail", "radii", -2, 2, "distance from the centre toward the plant's narrower end"),
        ("fanning", "", -1, 1, "how it fans out from the main axis toward the narrower end"),
        ("slimness", "", 0, 1, "the whole plant's spread sideways over lengthways"),
    ),
    *_group(
        "orientation",
        ("lit_from_above", "cosine", -1, 1, "in a scene, how much its lighter or outer side faces up"),
        ("steepness", "sine", 0, 1, "in a scene, how nearly upright it runs"),
        ("height", "radii", -2, 2, "in a scene, height above the plant's centre"),
    ),
    replace(_STRENGTH, group="profile"),
    *(
        parameter
        for side, where in _SIDES.items()
        for far in PROFILE
        for parameter in _group(
            "profile",
            (f"step_{side}_{far}", "", -0.8, 0.8, f"change of brightness {far} pixels away {where}"),
            (f"grain_{side}_{far}", "log", -4, 2, f"relative contrast {far} pixels away {where}"),
        )
    ),
    _FUZZINESS,
    *_SURROUNDINGS,
]
_BREADTH = _group(
    "breadth",
    *((f"breadth_{far}", "", 0, 1, f"whether the plant goes on {far} pixels inward") for far in BREADTHS),
    *((f"neighbour_{far}", "", 0, 1, f"whether another part lies {far} pixels outward") for far in GAPS),
)
_EDGES = [*_windows("shape", EDGE_WINDOWS), *_POINTS]

# By table, then by name.
PARAMETERS: dict[str, dict[str, Parameter]] = {
    table: {parameter.name: parameter for parameter in parameters}
    for table, parameters in {
        "segments": _SEGMENTS,
        "pairs": _PAIRS,
        "outline": [*_windows("margin", MARGIN_WINDOWS), *_windows("lobes", LOBE_WINDOWS), *_POINTS, *_BREADTH],
        "edges": _EDGES,
        "coarse_edges": _EDGES,
    }.items()
}
GROUPS = sorted({parameter.group for table in PARAMETERS.values() for parameter in table.values()})
