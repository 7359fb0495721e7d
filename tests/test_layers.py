"""Imports point down the table of layers in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "gpucontour"
# The package's public names and `python -m` stand above all layers.
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.stem.startswith("__")
}


def depths():
    """Each part's place in the table, read row by row."""
    section = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("| Layer |")[1].split("\n\n")[0]
    cells = " ".join(line.split("|")[2] for line in section.splitlines()[2:])
    return {part: depth for depth, part in enumerate(re.findall(r"`(.+?)`", cells))}


def part_of(name, parts):
    return max((part for part in parts if f"{name}.".startswith(f"{part}.")), key=len, default=None)


def imported(path):
    """What a file imports from the package, wherever in the file."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (name.removeprefix("gpucontour.") for name in names if name.startswith("gpucontour."))


def test_the_table_lists_every_part_and_no_other():
    parts = depths()
    assert {part_of(name, parts) or name for name in MODULES} == set(parts)


def test_a_part_imports_only_from_those_after_it():
    parts = depths()
    wrong = []
    for name, path in MODULES.items():
        own = part_of(name, parts)
        for target in set(imported(path)) - {"__version__"}:
            other = part_of(target, parts)
            if other != own and parts.get(other, -1) <= parts[own]:
                wrong.append(f"{name} imports {target}")
    assert wrong == []
