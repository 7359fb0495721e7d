"""Time each command from a new process to its exit, on the CPU, with the peak memory of all its processes.

The model and the ordinary pictures come from imageclef2011 under --data, or else are drawn. The rest are drawn.
"""

import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common.commands import Cost, command_line, measure
from bench.common.options import parser_for, run
from bench.common.results import Results, Row, note
from bench.common.splits import drawn_split, paths_of, read_split
from bench.interfaces.pictures import A4_AT_600_DPI, PHOTOGRAPH, clutter, leaf_on_sheet, write_copies
from gpucontour.batches.cores import core_count
from gpucontour.batches.records import Execution
from gpucontour.settings import PRESETS

DECIMALS = {"Seconds": 2, "ms a picture": 2, "Against describing": 2}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("interfaces", __doc__)
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--pictures", type=int, default=1000, metavar="N", help="others scale with it (default: 1000)")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="of the short commands (default: 3)")
    run(benchmark, parser.parse_args(arguments))


def benchmark(options: Namespace, results: Results) -> None:
    cores = core_count(Execution(jobs=options.jobs))
    with TemporaryDirectory(prefix="gpucontour-bench-") as name:
        scratch = Path(name)
        data = options.data.absolute() / "imageclef2011" if options.data else scratch
        split = read_split(data) if options.data else drawn_split(scratch, max(options.pictures // 8, 2))
        model, picture = scratch / "bench.model", split.test[0].path

        note("Training")
        train = partial(command_line, "train", "--model", model, "--preset", options.preset, jobs=cores)
        drawn_split(scratch / "few", 2)
        train(scratch / "few" / "train")  # A first run may have to compile.
        training = train(data / "train")
        describing = command_line("predict", model, data / "train", "--format", "csv", jobs=cores)
        rows = [
            _row(task, cost, len(split.train), cores) | {"Against describing": cost.seconds / describing.seconds}
            for task, cost in (("`train`", training), ("describing its pictures (`predict`)", describing))
        ]
        results.add("Training", rows, DECIMALS)

        short: dict[str, Callable[[], Cost]] = {
            "`--help`": partial(measure, "-m", "gpucontour", "--help"),
            "`predict`, one picture": partial(command_line, "predict", model, picture),
            "`show`": partial(command_line, "show", picture, "--output", scratch / "show.png"),
            "`explain`": partial(command_line, "explain", model, picture, "--output", scratch / "explain.png"),
            "`similar`": partial(command_line, "similar", model, picture, "--data", data / "train"),
        }
        rows = [_row(task, _median(command, options.repeats)) for task, command in short.items()]
        results.add("One answer from a new process", rows, DECIMALS)

        folders = _folders(scratch, paths_of(split.test), options.pictures)
        results.add("Many pictures", list(_many(model, folders, sorted({1, cores}))), DECIMALS)


def _folders(scratch: Path, ordinary: Sequence[Path], count: int) -> dict[str, Path]:
    (copies := scratch / "ordinary").mkdir()
    for number, path in enumerate(islice(cycle(ordinary), count)):
        shutil.copyfile(path, copies / f"{number}{path.suffix}")
    photographs, scans = max(count // 20, 1), max(count // 80, 1)
    return {
        "ordinary pictures": copies,
        "cluttered pictures": write_copies(scratch / "clutter", clutter(), ".jpg", count, quality=90),
        "12-megapixel JPEGs": write_copies(scratch / "12", leaf_on_sheet(PHOTOGRAPH), ".jpg", photographs, quality=92),
        "600-dpi A4 TIFFs": write_copies(scratch / "a4", leaf_on_sheet(A4_AT_600_DPI), ".tif", scans),
    }


def _many(model: Path, folders: dict[str, Path], cores: Sequence[int]) -> Iterator[Row]:
    counts = {name: len(list(folder.iterdir())) for name, folder in folders.items()}
    for name, folder in folders.items():
        note(f"Predicting {name}")
        for jobs in cores:
            cost = command_line("predict", model, folder, "--format", "csv", jobs=jobs)
            yield _row(f"`predict`, {name}", cost, counts[name], jobs)
    for task, name, kind in (
        ("arrays", "ordinary pictures", "arrays"),
        ("Pillow images", "ordinary pictures", "images"),
        ("12-megapixel arrays", "12-megapixel JPEGs", "arrays"),
    ):
        note(f"Predicting {task}")
        for jobs in cores:
            cost = measure("-m", "bench.interfaces.arrays", model, folders[name], kind, counts[name], jobs)
            yield _row(f"Python, second call, {task}", replace(cost, seconds=float(cost.output)), counts[name], jobs)


def _median(command: Callable[[], Cost], repeats: int) -> Cost:
    return sorted((command() for _ in range(repeats)), key=lambda cost: cost.seconds)[repeats // 2]


def _row(task: str, cost: Cost, pictures: int = 0, cores: int = 0) -> Row:
    many = {"Pictures": pictures, "Cores": cores, "ms a picture": 1000 * cost.seconds / pictures} if pictures else {}
    return {"Task": task} | many | {"Seconds": cost.seconds, "Peak MB": round(cost.megabytes)}


if __name__ == "__main__":
    main()
