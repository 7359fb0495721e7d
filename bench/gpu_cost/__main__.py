"""Count what the GPU path asks of a device, on the stand-in for CuPy, and time the host's part. It needs no GPU.

The pictures are those of imageclef2011 under --data, and without that, drawn leaves. Nothing here is a GPU's speed.
"""

import json
import random
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common.options import parser_for, run
from bench.common.results import Results, Row, note
from bench.common.splits import drawn_split, paths_of, read_split, spread, trained
from bench.gpu_cost.counts import BATCH, BUDGETS, Stages, figures, own_total, prediction_counts, training_counts
from bench.gpu_cost.host import host_microseconds_per_file
from bench.gpu_cost.judging import judging_microseconds_per_picture
from bench.gpu_cost.meter import CUCIM
from gpucontour.batches.records import Execution
from gpucontour.data.outputs import replacing
from gpucontour.settings import PRESETS

DRAWN_PER_SPECIES, HOST_BUDGET = 40, 60


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("gpu_cost", __doc__)
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the totals here, and the tables under them")
    parser.add_argument("--preset", choices=list(PRESETS), default="default")
    parser.add_argument("--batches", type=int, default=4, metavar="N", help="the totals are the worst (default: 4)")
    parser.add_argument("--training", type=int, default=288, metavar="N", help="pictures to count training on")
    parser.add_argument("--files", type=int, default=4096, metavar="N", help="files to time the host on")
    run(benchmark, parser.parse_args(arguments))


def benchmark(options: Namespace, results: Results) -> None:
    settings = PRESETS[options.preset]
    with TemporaryDirectory(prefix="gpucontour-bench-") as scratch:
        split = (
            read_split(options.data / "imageclef2011")
            if options.data
            else drawn_split(Path(scratch), DRAWN_PER_SPECIES)
        )
        model, paths = trained(split.train, settings, Execution("cpu", options.jobs)), paths_of(split.test)
        batches = [random.Random(seed).sample(paths, BATCH) for seed in range(options.batches)]
        note("Counting")
        from_files, from_device = prediction_counts(model, batches)
        training = spread(split.train, options.training)
        in_training = training_counts(training, settings)
        note("Timing the host")
        host = host_microseconds_per_file(model, paths, files=options.files)
        judging = judging_microseconds_per_picture(settings, [path for batch in batches for path in batch])

    named = {f"batch {number}": own for number, own in enumerate(from_files, 1)} | {"1, from the device": from_device}
    each = {name: figures(own_total(stages), BATCH) for name, stages in named.items()}
    totals = {name: max(own[name] for own in each.values()) for name in BUDGETS}
    totals["host_microseconds_per_file"] = host.main
    heaviest = max(from_files, key=lambda stages: own_total(stages)["launches"])
    decimals = {"megabytes_per_picture": 2, "megabytes_copied_per_picture": 2}
    results.add(f"Predicting, batches of {BATCH}", [{"Batch": name} | own for name, own in each.items()], decimals)
    results.add("The batch with most launches, by stage", _by_stage(heaviest, BATCH), decimals)
    results.add(f"Training on {len(training)} pictures, by stage", _by_stage(in_training, len(training)), decimals)
    canny = heaviest.get(CUCIM, {})
    share = {"Calls of Canny a batch": canny.get("calls", 0), "Pixels a picture": canny.get("pixels", 0) // BATCH}
    results.add("cuCIM's share, which is in no total", [share])
    threads = [{"Interface": name} | times for name, times in asdict(host).items()]
    results.add("Microseconds of CPU time for a file, by thread, with a backend that does nothing", threads)
    results.add("The driving thread's own work", [{"Microseconds a picture to find and frame its leaves": judging}])
    budgets = BUDGETS | {"host_microseconds_per_file": HOST_BUDGET}
    results.add("Totals", [{"Key": name, "At most": own, "Budget": budgets[name]} for name, own in totals.items()])
    if options.json:
        report = totals | {"judging_microseconds_per_picture": judging, "tables": results.tables}
        with replacing(options.json) as temporary:
            temporary.write_text(json.dumps(report, indent=1))


def _by_stage(stages: Stages, pictures: int) -> list[Row]:
    own = {stage: counts for stage, counts in stages.items() if stage != CUCIM} | {"all": own_total(stages)}
    return [{"Stage": stage} | figures(counts, pictures) for stage, counts in own.items()]


if __name__ == "__main__":
    main()
