"""Time every method from files to labels, taking turns, on one core and on all. Nothing else should be running.

FOLDER holds train/ and test/, or labelled pictures (half are held out), or any pictures (no accuracy then).
Without it, imageclef2011 under --data is used, and without that, drawn leaves.
"""

import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cloudpickle

from bench.common.commands import measure
from bench.common.networks import NETWORK_PRESET
from bench.common.options import add_choice, parser_for, run
from bench.common.results import Results, Row, note
from bench.common.splits import (
    Split,
    drawn_split,
    halves,
    named_split,
    paths_of,
    ranks_of,
    read_split,
    spread,
    top1,
    trained,
)
from bench.peers import DINOV2, PEERS, peer_labeller, peer_probabilities
from bench.throughput.large import large_sets
from bench.throughput.methods import Method, label_with, only_decode
from bench.throughput.opinion import second_opinion
from bench.throughput.plot import plot
from bench.throughput.stages import stage_times
from gpucontour.batches.cores import core_count
from gpucontour.batches.records import Execution
from gpucontour.data.samples import SHEET, Sample
from gpucontour.data.sources import read_dataset, read_inputs
from gpucontour.errors import DataError
from gpucontour.model import Model
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS

REFERENCES = ("MobileNetV3-Large", "ResNet-18", DINOV2)
# These are timed on an even part of the pictures.
SLOW, SLOW_SHARE = ("SIFT, Fisher vectors", "ResNet-18", DINOV2), 5
# A second opinion is timed on the sheets of these sets too.
NETWORK_SETS = ("leaves100", "leafsnap", "imageclef2011")
ON_LARGE = ("MobileNetV3-Large", "decoding alone")
WARM_UP_PICTURES, DRAWN_PER_SPECIES = 64, 40


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("throughput", __doc__)
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER")
    add_choice(parser, "--presets", PRESETS)
    add_choice(parser, "--peers", PEERS)
    add_choice(parser, "--network-sets", NETWORK_SETS)
    parser.add_argument("--only-network", action="store_true", help="only time the second opinion against DINOv2")
    parser.add_argument("--pictures", type=int, default=960, metavar="N", help="the most to time (default: 960)")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="the median is shown (default: 3)")
    parser.add_argument("--no-memory", action="store_true", help="skip the run of each method in a new process")
    parser.add_argument("--no-large", action="store_true", help="skip the 12-megapixel photographs and the scans")
    run(benchmark, parser.parse_args(arguments))


def benchmark(options: Namespace, results: Results) -> None:
    execution = Execution("cpu", options.jobs)
    with_network = NETWORK_PRESET in options.presets and DINOV2 in options.peers
    if options.only_network or (with_network and options.data and not options.folder):
        rows = [_against_dinov2(name, options, execution) for name in options.network_sets]
        results.add("A second opinion against DINOv2 alone, 1 core", rows, {"ms a picture": 2, "Times as fast": 2})
    if options.only_network:
        return
    cores = sorted({1, core_count(execution)})
    folder = options.folder or (options.data and options.data / "imageclef2011")
    title = folder.absolute().name if folder else "synthetic leaves"
    with TemporaryDirectory(prefix="gpucontour-bench-") as scratch:
        split = _split(folder and folder.absolute(), Path(scratch))
        paths = spread(paths_of(split.test), options.pictures)
        models = {f"`{preset}`": trained(split.train, PRESETS[preset], execution) for preset in options.presets}
        methods = [_ours(name, model, split, paths, execution) for name, model in models.items()]
        methods += [second_opinion(split, paths, execution)] if with_network else []
        methods += [_peer(name, split, paths) for name in options.peers]
        methods.append(Method("decoding alone", partial(only_decode, PRESETS["default"].decode_size), paths))

        times = {count: interleaved(methods, count, options.repeats) for count in cores}
        for count in cores:
            rows = [speed_row(method, times, count) for method in methods]
            for row, method in zip(rows, methods, strict=True):
                row["Peak MB"] = None if options.no_memory else _peak(method, count, Path(scratch))
            results.add(f"{title}, {count} core(s)", rows, dict.fromkeys(rows[0], 2) | {"Top-1": 1, "Asked, %": 1})
        one_leaf = [sample.path for sample in split.test if sample.background != "natural"] or paths
        for name, files in ({} if options.no_large else large_sets(options.data, one_leaf, Path(scratch))).items():
            timed = [replace(own, paths=files, top1=None) for own in methods if own.name in (*models, *ON_LARGE)]
            large = {1: interleaved(timed, 1, options.repeats)}
            rows = [speed_row(method, large, 1) for method in timed]
            results.add(f"{name}, 1 core", rows, dict.fromkeys(rows[0], 2))
        stages: dict[str, Row] = defaultdict(dict)
        for name, model in models.items():
            for stage, spent in stage_times(model, paths).items():
                stages[stage] |= {"Stage": stage, name: spent}
        results.add("Milliseconds a picture by stage, one core", list(stages.values()), dict.fromkeys(models, 2))
    if any(method.top1 is not None for method in methods):
        plot(methods, {name: median(own) for name, own in times[1].items()}, title, results.file.with_suffix(".png"))


def interleaved(methods: Sequence[Method], cores: int, repeats: int) -> dict[str, list[float]]:
    """Milliseconds a picture in each round. A first round on a few pictures is not counted."""
    times: dict[str, list[float]] = {method.name: [] for method in methods}
    for method in methods:
        method.label(method.paths if method.ours and cores > 1 else method.paths[:WARM_UP_PICTURES], cores)
    for repeat in range(repeats):
        note(f"{cores} core(s), round {repeat + 1} of {repeats}")
        for method in methods[:: -1 if repeat % 2 else 1]:
            began = time.perf_counter()
            method.label(method.paths, cores)
            times[method.name].append(1000 * (time.perf_counter() - began) / len(method.paths))
    return times


def speed_row(method: Method, times: dict[int, dict[str, list[float]]], cores: int) -> Row:
    """A ratio says how many times as fast the method is."""
    own = times[cores][method.name]
    row = {"Method": method.name, "Top-1": method.top1, "Pictures": len(method.paths), "ms a picture": median(own)}
    row["Range"] = f"{min(own):.2f} to {max(own):.2f}"
    row |= {} if method.asked is None else {"Asked, %": method.asked}
    row |= {f"Against {name}": median(times[cores][name]) / median(own) for name in REFERENCES if name in times[cores]}
    return row | ({"Against one core": median(times[1][method.name]) / median(own)} if cores > 1 else {})


def _against_dinov2(name: str, options: Namespace, execution: Execution) -> Row:
    whole = named_split(options.data, name)
    sheets = Split(whole.train, [sample for sample in whole.test if sample.background in (SHEET, None)])
    paths = spread(paths_of(sheets.test), options.pictures)
    ours, alone = second_opinion(sheets, paths, execution), _peer(DINOV2, whole, paths, sheets.test)
    times = {method: median(own) for method, own in interleaved([ours, alone], 1, options.repeats).items()}
    return {
        "Sheets of": name,
        "Top-1": ours.top1,
        "DINOv2's top-1": alone.top1,
        "Asked, %": ours.asked,
        "ms a picture": times[ours.name],
        "DINOv2's ms": times[alone.name],
        "Times as fast": times[alone.name] / times[ours.name],
    }


def _split(folder: Path | None, scratch: Path) -> Split:
    if folder is None:
        return drawn_split(scratch, DRAWN_PER_SPECIES)
    if (folder / "train").is_dir() or (folder / "train.csv").is_file():
        return read_split(folder)
    try:
        return halves(read_dataset([folder]).samples)
    except DataError:
        pictures = [Sample(sample.path) for sample in read_inputs([folder]).samples]
        return Split(drawn_split(scratch, DRAWN_PER_SPECIES // 4).train, pictures)


def _ours(name: str, model: Model, split: Split, paths: Sequence[Path], execution: Execution) -> Method:
    accuracy = None
    if split.test[0].label:
        chances = predict(model, paths_of(split.test), execution).probabilities
        accuracy = top1(ranks_of(split.test, model.classes, chances))
    return Method(name, partial(label_with, model), paths, accuracy, ours=True)


def _peer(name: str, split: Split, paths: Sequence[Path], scored: Sequence[Sample] = ()) -> Method:
    """The accuracy is that on the test split, or on its ``scored`` part."""
    note(f"Training {name}")
    training, accuracy = (paths_of(split.train), [str(sample.label) for sample in split.train]), None
    if split.test[0].label:
        ranks = ranks_of(split.test, *peer_probabilities(name, split.train, split.test))
        counted = set(scored or split.test)
        accuracy = top1(ranks[[sample in counted for sample in split.test]])
    timed = spread(paths, max(len(paths) // SLOW_SHARE, WARM_UP_PICTURES)) if name in SLOW else paths
    return Method(name, peer_labeller(name, *training), timed, accuracy)


def _peak(method: Method, cores: int, scratch: Path) -> int:
    call = scratch / "call.pickle"
    call.write_bytes(cloudpickle.dumps(partial(method.label, method.paths, cores)))
    return round(measure("-m", "bench.throughput.methods", call).megabytes)


if __name__ == "__main__":
    main()
