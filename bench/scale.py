"""Time and peak memory of train, predict and extract on the CPU, as pictures and classes grow.

The pictures are small synthetic leaves, so --data is not read. The largest run needs about 3 GB of temporary disk.
"""

from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import simplejpeg

from bench.common.commands import Cost, command_line
from bench.common.options import add_choice, parser_for, run
from bench.common.results import Results, Row, note
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.settings import PRESETS

SIDE, LEAVES_PER_SPECIES = 160, 12
RATIOS = ("Time against the first", "Memory against the first")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("scale", __doc__)
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=_size,
        default=[(5000, 40), (50_000, 40), (5000, 1000), (10_000, 5000)],
        metavar="PICTURES:CLASSES",
    )
    add_choice(parser, "--commands", ("predict", "extract"))
    parser.add_argument("--preset", choices=PRESETS, default="default")
    run(benchmark, parser.parse_args(arguments))


def _size(text: str) -> tuple[int, int]:
    pictures, classes = map(int, text.split(":"))
    return pictures, classes


def write_collection(folder: Path, pictures: int, classes: int) -> None:
    """Class folders of distinct JPEGs. A class is a drawn species, stretched and sheared in a way of its own."""
    leaves = [[draw_leaf(species, seed, SIDE) for seed in range(LEAVES_PER_SPECIES)] for species in SPECIES]
    centre = np.full(2, SIDE / 2)

    def write_class(label: int) -> None:
        rng, own = np.random.default_rng(label), folder / f"class-{label:04d}"
        own.mkdir(parents=True)
        form = np.array([[rng.uniform(0.55, 0.95), rng.uniform(-0.25, 0.25)], [0, rng.uniform(0.55, 0.95)]])
        for number in range(label, pictures, classes):
            leaf = leaves[label % len(SPECIES)][rng.integers(LEAVES_PER_SPECIES)]
            linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), rng.uniform(0.9, 1))[:, :2] @ form
            matrix = np.column_stack([linear, centre - linear @ centre])
            pixels = cv2.warpAffine(leaf, matrix, (SIDE, SIDE), borderValue=leaf[0, 0].tolist())
            (own / f"{number}.jpg").write_bytes(simplejpeg.encode_jpeg(pixels))

    with ThreadPoolExecutor() as threads:
        list(threads.map(write_class, range(classes)))


def benchmark(options: Namespace, results: Results) -> None:
    _costs((4, 2), options.preset, [], options.jobs)  # A first run may have to compile.
    costs = {size: _costs(size, options.preset, options.commands, options.jobs) for size in options.sizes}
    rows: list[Row] = []
    for command, first in costs[options.sizes[0]].items():
        for (pictures, classes), own in costs.items():
            cost = own[command]
            ratios = dict(zip(RATIOS, (cost.seconds / first.seconds, cost.megabytes / first.megabytes), strict=True))
            size = {"Command": f"`{command}`", "Pictures": pictures, "Classes": classes}
            rows.append(size | {"Seconds": cost.seconds, "Peak MB": round(cost.megabytes)} | ratios)
    results.add("Synthetic leaves", rows, dict.fromkeys(RATIOS, 2))


def _costs(size: tuple[int, int], preset: str, commands: Sequence[str], jobs: int | None) -> dict[str, Cost]:
    pictures, classes = size
    with TemporaryDirectory(prefix="gpucontour-bench-") as name:
        data, model = Path(name, "data"), Path(name, "bench.model")
        write_collection(data, pictures, classes)
        lines = {
            "train": (data, "--model", model, "--preset", preset),
            "predict": (model, data, "--format", "csv", "--output", Path(name, "answers.csv")),
            "extract": (data, "--model", model, "--output", Path(name, "vectors.parquet")),
        }
        costs = {}
        for command in ("train", *commands):
            costs[command] = cost = command_line(command, *lines[command], jobs=jobs)
            note(f"{command}, {pictures} pictures, {classes} classes: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
        return costs


if __name__ == "__main__":
    main()
