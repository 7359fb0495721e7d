"""Check the GPU backend on this machine's GPU, time it, and write one report. It needs no network."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.gpu_check import kernels, networks, profiles, speed, steps
from bench.gpu_check.measures import Row, SkippedError, Workload
from gpucontour.data.outputs import check_destination, replacing
from gpucontour.data.synthetic import write_leaves
from gpucontour.errors import GpuContourError

# Each step, and its weight in sharing out the time. What one step leaves over goes to those after it.
STEPS: dict[str, tuple[Callable[[Workload], Iterator[Row]], int]] = {
    "installation": (steps.installation, 3),
    "stages": (steps.stages, 10),  # compiles for both backends
    "pipeline": (speed.pipeline, 6),
    "batch": (profiles.batch, 2),
    "kernels": (kernels.kernels, 2),
    "training": (speed.training, 8),
    "predictions": (steps.predictions, 4),
    "primitives": (kernels.primitives, 4),
    "threads": (profiles.threads, 2),
    "timeline": (profiles.timeline, 3),
    "networks": (networks.networks, 4),
    "device-tests": (steps.device_tests, 4),
    "sanitizer": (steps.sanitizer, 2),
}
_SKIPPED_CODE, _ROW_MARK = 77, "row: "


@dataclass(frozen=True)
class Outcome:
    step: str
    status: str  # passed, failed or skipped
    rows: Sequence[Row] = ()
    note: str = ""


def run_step(step: str, command: Sequence[str], limit: float) -> Outcome:
    """Run a step in a process of its own: a CUDA fault spoils its process for good, and a kernel may hang."""
    with tempfile.TemporaryFile("w+", errors="replace") as out, tempfile.TemporaryFile("w+", errors="replace") as err:
        process = subprocess.Popen(command, cwd=steps.ROOT, stdout=out, stderr=err, start_new_session=True)
        try:
            code = process.wait(limit)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        out.seek(0), err.seek(0)
        rows = [Row(**json.loads(line.removeprefix(_ROW_MARK))) for line in out if line.startswith(_ROW_MARK)]
        errors = err.read().strip().splitlines()
    if code == _SKIPPED_CODE:
        return Outcome(step, "skipped", rows, errors[-1])
    if code != 0:
        ending = f"Stopped after {limit:.0f} s." if code is None else f"Exit code {code}."
        return Outcome(step, "failed", rows, "\n".join([*errors[-30:], ending]))
    return Outcome(step, "passed" if rows and all(row.ok for row in rows) else "failed", rows)


def outcomes(names: Sequence[str], command: Sequence[str], seconds: float) -> Iterator[Outcome]:
    """Every step runs whatever became of the others, unless there is no GPU to run it on."""
    deadline, has_gpu = time.monotonic() + seconds, True
    for index, name in enumerate(names):
        if not has_gpu:
            yield Outcome(name, "skipped", note="The GPU backend cannot run.")
            continue
        # Most steps need far less than their share, so one may take twice that, but never all that is left.
        own, later = 2 * STEPS[name][1], sum(STEPS[other][1] for other in names[index + 1 :])
        limit = max(deadline - time.monotonic(), 1) * own / (own + later)
        yield (outcome := run_step(name, [*command, name, str(limit)], limit))
        has_gpu = name != "installation" or "the GPU backend cannot run" not in outcome.note


def _table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|").replace("\n", "<br>") for cell in cells) + " |"


def section(outcome: Outcome) -> str:
    """Markdown."""
    lines = [f"## {outcome.step}: {outcome.status}", ""]
    if outcome.rows:
        heads = [*outcome.rows[0].cells, ""]
        lines += [_table_line(heads), _table_line(["---"] * len(heads))]
        lines += [*(_table_line([*row.cells.values(), "" if row.ok else "FAILED"]) for row in outcome.rows), ""]
    return "\n".join([*lines, *(["```", outcome.note, "```", ""] if outcome.note else []), ""])


def summary(found: Sequence[Outcome]) -> str:
    """Short enough for the end of a log: each step's verdict, with its chief figures and its first failures."""
    lines = ["## Summary", ""]
    for outcome in found:
        lines.append(f"- {outcome.step}: {outcome.status}. {' '.join(outcome.note.splitlines()[-2:])[-300:]}".rstrip())
        failures = [row for row in outcome.rows if not row.ok][:3]
        for row in [row for row in outcome.rows if row.headline and row.ok] + failures:
            cells = "; ".join(f"{head}: {' '.join(cell.split())[-200:]}" for head, cell in row.cells.items() if cell)
            lines.append(f"  - {cells}{'' if row.ok else '; FAILED'}")
    return "\n".join([*lines, ""])


def _work(folder: str, step: str, seconds: str) -> int:
    try:
        for row in STEPS[step][0](Workload(Path(folder), seconds=float(seconds))):
            print(_ROW_MARK + json.dumps(asdict(row)), flush=True)
    except SkippedError as reason:
        print(reason, file=sys.stderr)
        return _SKIPPED_CODE
    return 0


def draw(work: Workload) -> None:
    for seed, split in enumerate(("train", "test")):
        write_leaves(work.folder / split, work.per_species, seed, work.side)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m bench.gpu_check", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("gpu-check.md"), help="the report (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=STEPS, default=list(STEPS), help="the steps to run")
    parser.add_argument(
        "--seconds", type=float, default=540, help="the limit for the whole check (default: %(default)s)"
    )
    parser.add_argument("--worker", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if options.worker:
        return _work(*options.worker)

    check_destination(options.output)
    title, found = f"# GPU check\n\nPictures are synthetic leaves, {Workload.side} pixels square.\n\n", []
    deadline = time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as folder:
        draw(Workload(Path(folder)))
        command = [sys.executable, "-m", "bench.gpu_check", "--worker", folder]
        for outcome in outcomes(options.only, command, deadline - time.monotonic()):
            print(section(outcome), end="", flush=True)
            found.append(outcome)
            with replacing(options.output) as path:
                path.write_text(title + "".join(map(section, found)) + summary(found), encoding="utf-8")
        print(summary(found), end="", flush=True)
    return int(any(outcome.status == "failed" for outcome in found))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except GpuContourError as error:
        sys.exit(f"error: {error}")
