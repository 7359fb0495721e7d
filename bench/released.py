"""What models of an earlier release still give on the test splits.

FOLDER holds SET-PRESET.model and SET-PRESET.csv for any sets and presets, both made with that release:

    gpucontour train ROOT/SET/train --preset PRESET --model SET-PRESET.model
    gpucontour predict SET-PRESET.model ROOT/SET/test --output SET-PRESET.csv
"""

import csv
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.common.options import parser_for, run
from bench.common.results import Results
from bench.common.splits import named_split, paths_of, ranks_of
from gpucontour.batches.records import Execution
from gpucontour.model_file import load_model
from gpucontour.prediction import predict

SURE = 0.9


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("released", __doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    run(benchmark, parser.parse_args(arguments))


def benchmark(options: Namespace, results: Results) -> None:
    rows = []
    for file in sorted(options.folder.glob("*.model")):
        name, _, preset = file.stem.rpartition("-")
        model, test = load_model(file), named_split(options.data, name).test
        with file.with_suffix(".csv").open(encoding="utf-8") as opened:
            stored = {Path(row["path"]).resolve(): row for row in csv.DictReader(opened)}
        answers = [stored[sample.path.resolve()] for sample in test]
        then = np.array([answer["label"] == sample.label for answer, sample in zip(answers, test, strict=True)])
        sure = then & (np.array([float(answer["probability"] or 0) for answer in answers]) >= SURE)
        found = predict(model, paths_of(test), Execution("cpu", options.jobs), fingerprints=False)
        now = ranks_of(test, model.classes, found.probabilities) == 1
        shares = {"Top-1 then": then, "Top-1 now": now, "Sure and right answers kept, %": now[sure]}
        rows.append({"Set": name, "Preset": preset} | {key: 100 * float(own.mean()) for key, own in shares.items()})
    results.add("Released models", rows, {"Sure and right answers kept, %": 2})


if __name__ == "__main__":
    main()
