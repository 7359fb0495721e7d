"""Tables, printed as Markdown and kept as JSON as soon as each is finished."""

import json
import platform
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from joblib import cpu_count

from gpucontour.data.outputs import replacing

Row = dict[str, Any]


def markdown(rows: Sequence[Row], decimals: Mapping[str, int] | None = None) -> str:
    """Columns come in order of appearance. A float has one decimal unless ``decimals`` names its column."""

    def cell(column: str, value: object) -> str:
        if isinstance(value, float):
            return f"{value:z,.{(decimals or {}).get(column, 1)}f}"
        return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value).replace("|", r"\|")

    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([cell(name, row.get(name)) for name in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def note(message: str) -> None:
    """Progress, kept out of the tables."""
    print(message, file=sys.stderr, flush=True)


class Results:
    """One run of a benchmark, with the machine and the options that its figures belong to."""

    def __init__(self, file: Path, options: Mapping[str, object]) -> None:
        machine = {"processor": _processor(), "cores": cpu_count(), "system": platform.system()}
        versions = {"Python": platform.python_version()} | {name: version(name) for name in ("gpucontour", "numpy")}
        self.file, self.tables = file, dict[str, Sequence[Row]]()
        self._header = {"machine": machine, "versions": versions, "options": dict(options)}
        file.parent.mkdir(parents=True, exist_ok=True)
        print("{processor}, {cores} usable cores, {system}.".format_map(machine))

    def add(self, title: str, rows: Sequence[Row], decimals: Mapping[str, int] | None = None) -> None:
        if not rows:
            return
        print(f"\n### {title}\n\n{markdown(rows, decimals)}", flush=True)
        self.tables[title] = rows
        with replacing(self.file) as temporary:
            temporary.write_text(json.dumps(self._header | {"tables": self.tables}, indent=1, default=str))


def _processor() -> str:
    facts = Path("/proc/cpuinfo")
    lines = facts.read_text().splitlines() if facts.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())
