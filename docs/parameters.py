"""Writes parameters.md from the package's tables of parameters: `python docs/parameters.py`."""

from pathlib import Path

from gpucontour.parameters import PARAMETERS, Parameter
from gpucontour.traits.parameters import TRAITS

POINT_TABLES = ("outline", "edges", "coarse_edges")
INTRODUCTION = """\
# Parameters

<!-- Written by `python docs/parameters.py` from parameters.py in gpucontour and gpucontour/traits. -->

A picture is described by tables: [segments](#segments), [pairs](#pairs) and three of [points](#points). Each row of a
table has the parameters below. The setting `blocks` picks tables and groups, as in `--set blocks=segments:shape+place`,
and `--set without=colour` leaves one out. The [traits](#traits) that are measured of each leaf come last.

- The range is that of a parameter's histogram; a value beyond it counts in the outer bin.
- Pixels are [canvas pixels](tables.md#canvas-pixels). `radii` are multiples of the plant's root mean square distance
  from its centre.
- A released name [never changes its meaning](formats.md#what-later-releases-keep).
"""
POINTS = """\
Single points, evenly spread along the plant's `outline`, along its `edges`, or along the `coarse_edges` of the next
pyramid level. These parameters are in all three tables.
"""
TRAITS_OF_LEAVES = """\
The [traits](traits.md) of each leaf are columns of the `outlines` table. They describe a leaf, and take no part in
naming it. A name that ends in `_px` or `_px2` has a twin in millimetres. Pixels are the full-size picture's.

| Name | Unit | Meaning |
| --- | --- | --- |
"""


def row(parameter: Parameter) -> str:
    span, meaning = f"{parameter.low:g} to {parameter.high:g}", parameter.meaning.replace("|", r"\|")
    return f"| `{parameter.name}` | {parameter.group} | {parameter.unit} | {span} | {meaning} |\n"


def table(parameters: list[Parameter]) -> str:
    """The parameters of a group stand together."""
    groups = [parameter.group for parameter in parameters]
    rows = map(row, sorted(parameters, key=lambda parameter: groups.index(parameter.group)))
    return "| Name | Group | Unit | Range | Meaning |\n| --- | --- | --- | --- | --- |\n" + "".join(rows)


def by_holders(names: tuple[str, ...]) -> dict[tuple[str, ...], list[Parameter]]:
    """The parameters of the named tables, by the tables that hold them."""
    groups: dict[tuple[str, ...], list[Parameter]] = {}
    for parameter in dict.fromkeys(one for name in names for one in PARAMETERS[name].values()):
        holders = tuple(name for name in names if parameter in PARAMETERS[name].values())
        groups.setdefault(holders, []).append(parameter)
    return groups


def page() -> str:
    parts = [INTRODUCTION]
    for name in (name for name in PARAMETERS if name not in POINT_TABLES):
        parts += [f"## {name.capitalize()}\n", table(list(PARAMETERS[name].values()))]
    points = by_holders(POINT_TABLES)
    parts += ["## Points\n", POINTS, table(points.pop(POINT_TABLES))]
    for holders, parameters in points.items():
        parts += [f"### Only in {' and '.join(f'`{name}`' for name in holders)}\n", table(parameters)]
    traits = "".join(f"| `{trait.name}` | {trait.unit} | {trait.meaning} |\n" for trait in TRAITS.values())
    return "\n".join([*parts, "## Traits\n", TRAITS_OF_LEAVES + traits])


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8", newline="\n")
