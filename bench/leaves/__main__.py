"""Count and measure the leaves of real sheets, name leaves on spoilt and shared sheets, and time crowded ones."""

import json
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from bench.common.options import add_choice, add_tuning, parser_for, run
from bench.common.results import Results, Row
from bench.common.splits import Split, named_split, paths_of, ranks_of, spread, top1, trained
from bench.leaves import plantcv_recipe, scales, traits
from bench.leaves.sheets import in_a_grid, in_a_row
from bench.robustness.changes import unevenly_lit, with_edge_lines
from gpucontour import measure_leaves
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.data.pictures import read_picture
from gpucontour.data.samples import SHEET, Sample
from gpucontour.data.sources import read_dataset
from gpucontour.extraction.leaves import OutlineTable
from gpucontour.model import Model
from gpucontour.prediction import MIXED, predict, stream_leaf_predictions
from gpucontour.settings import settings_for

PARTS = ("scans", "scales", "traits", "single", "touching", "naming", "time", "plantcv")
SINGLE = ("leafsnap", "imageclef2011", "swedish", "leaves100")
NAMED = ("swedish", "imageclef2011")
# How many sheets are put together for a figure, and the shares of a leaf that another covers.
SHEETS, OVERLAPS = 300, {"touching": 0.002, "overlapping": 0.04}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("leaves", __doc__)
    add_choice(parser, "--parts", PARTS)
    add_tuning(parser)
    run(benchmark, parser.parse_args(arguments))


def benchmark(options: Namespace, results: Results) -> None:
    execution, settings = Execution("cpu", options.jobs), settings_for("default", dict(options.set))
    splits = {name: _on_sheets(named_split(options.data, name, options.split)) for name in SINGLE}
    if "scans" in options.parts:
        counts, areas = real_sheets(options.data / "scans")
        results.add("Sheets with the right number of leaves", counts)
        results.add("Tissue area against ImageJ", areas, {"Difference, %": 2})
    if "scales" in options.parts:
        results.add("Area by four dots against LeafByte", scales.dots(options.data / "scans"), {"Difference, %": 2})
        results.add("The ruler against the traced centimetre", scales.rulers(options.data / "scans"))
        results.add("Scales read where there is no such reference", scales.false_scales(options.data))
    if "traits" in options.parts:
        traits.benchmark(options, results)
    if "plantcv" in options.parts:
        if plantcv_recipe.is_installed():
            results.add("Measuring the scans on one core", plantcv_recipe.side_by_side(options.data / "scans"))
        else:
            print("Skipped the comparison with PlantCV: the package plantcv is not installed.", file=sys.stderr)
    if "single" in options.parts:
        sets = {name: split.test for name, split in splits.items()}
        sets["leafsnap/lab"] = read_dataset([options.data / "leafsnap" / "lab"]).samples
        results.add("Pictures of one leaf", [single_leaves(name, own, execution) for name, own in sets.items()])
    if "touching" in options.parts:
        results.add("Two swedish leaves pushed together", touching(splits["swedish"].test))
    if {"naming", "time"} & set(options.parts):
        models = {
            name: trained(named_split(options.data, name, options.split).train, settings, execution) for name in NAMED
        }
    if "naming" in options.parts:
        results.add(
            "Points of top-1 lost, and sheets called mixed",
            [naming(name, models[name], splits[name].test, execution) for name in NAMED],
        )
    if "time" in options.parts:
        results.add(
            "One core, by the number of leaves on a sheet", crowding(models["swedish"], splits["swedish"].test[0])
        )


def _on_sheets(split: Split) -> Split:
    return Split(split.train, [sample for sample in split.test if sample.background in (None, SHEET)])


def real_sheets(folder: Path) -> tuple[list[Row], list[Row]]:
    right: dict[str, list[bool]] = defaultdict(list)
    areas = []
    for name, known in json.loads((folder / "truth.json").read_text(encoding="utf-8")).items():
        found = measure_leaves(folder / name, dpi=known.get("dpi"), backend="cpu")
        if "leaves" in known:
            for group in (name.partition("/")[0], "all"):
                right[group].append(len(found["leaf"]) == known["leaves"])
        for leaf, expected in enumerate(known.get("tissue_area_mm2", ())):
            tissue = found["tissue_area_mm2"][leaf : leaf + 1].sum()
            areas.append({"Picture": name, "Leaf": leaf, "Difference, %": float(100 * (tissue / expected - 1))})
    return [{"Folder": name, "Sheets": len(own), "Right": sum(own)} for name, own in sorted(right.items())], areas


def single_leaves(name: str, samples: Sequence[Sample], execution: Execution) -> Row:
    batches = [batch.arrays for batch in run_batches(OutlineTable(), paths_of(samples), execution)]
    counts, rows = (np.concatenate([arrays[key] for arrays in batches]) for key in ("counts", "rows"))
    return {
        "Set": name,
        "Pictures": len(samples),
        "Exactly one leaf, %": 100 * float((counts == 1).sum() / len(samples)),
        "Wrong": len(samples) - int((counts == 1).sum()),
        "Leaves marked touching, %": 100 * float(rows["touching"].mean()),
    }


def _pixels(samples: Iterable[Sample]) -> list[np.ndarray]:
    return [read_picture(sample.path).pixels for sample in samples]


def touching(samples: Sequence[Sample]) -> list[Row]:
    rows, rng = [], np.random.default_rng(0)
    for name, overlap in OVERLAPS.items():
        pairs = (_pixels(samples[at] for at in rng.choice(len(samples), 2)) for _ in range(SHEETS))
        found = [measure_leaves(in_a_row(pair, rng, overlap), backend="cpu")["touching"] for pair in pairs]
        split, marked = np.mean([(len(own) == 2, len(own) == 2 or own.any()) for own in found], axis=0).tolist()
        rows.append({"Leaves": name, "Split, %": 100 * split, "Split or marked, %": 100 * marked})
    return rows


def _threes(samples: Sequence[Sample], rng: np.random.Generator, *, mixed: bool) -> list[list[Sample]]:
    """Three pictures of a random one's species or, if ``mixed``, two and one of another."""
    by_species: dict[object, list[Sample]] = defaultdict(list)
    for sample in samples:
        by_species[sample.label].append(sample)
    threes = []
    for first in (samples[at] for at in rng.choice(len(samples), SHEETS)):
        same = by_species[first.label]
        last = [sample for sample in samples if sample.label != first.label] if mixed else same
        threes.append([first, same[rng.integers(len(same))], last[rng.integers(len(last))]])
    return threes


def naming(name: str, model: Model, samples: Sequence[Sample], execution: Execution) -> Row:
    rng = np.random.default_rng(0)

    def accuracy(known: Sequence[Sample], pictures: Sequence[np.ndarray]) -> float:
        return top1(
            ranks_of(known, model.classes, predict(model, pictures, execution, fingerprints=False).probabilities)
        )

    scans = _pixels(some := spread(samples, 3 * SHEETS))
    plain = accuracy(some, scans)
    row: Row = {"Set": name, "Top-1": plain}
    row["Edge lines"] = plain - accuracy(some, [with_edge_lines(pixels, rng) for pixels in scans])
    row["Uneven light"] = plain - accuracy(some, [unevenly_lit(pixels, rng) for pixels in scans])

    for mixed in (False, True):
        threes = _threes(samples, rng, mixed=mixed)
        sheets = [in_a_row(_pixels(three), rng) for three in threes]
        answers = predict(model, sheets, execution, fingerprints=False)
        each = [sample for three in threes for sample in three]
        if mixed:
            row["Three, by leaf"] = accuracy(each, _pixels(each)) - _right_by_leaf(model, sheets, threes, execution)
        else:
            pooled = top1(ranks_of([three[0] for three in threes], model.classes, answers.probabilities))
            row["Three, pooled"] = accuracy(each, _pixels(each)) - pooled
        row[f"Mixed, % of {'mixed' if mixed else 'other'} sheets"] = 100 * float((answers.status == MIXED).mean())
    return row


def _right_by_leaf(
    model: Model, sheets: Sequence[np.ndarray], threes: Sequence[Sequence[Sample]], execution: Execution
) -> float:
    """In percent. All leaves of a sheet count as wrong unless exactly three were found."""
    right = 0
    for part in stream_leaf_predictions(model, sheets, execution):
        for picture in np.unique(part.picture).tolist():
            own = part[part.picture == picture]
            labels = [model.classes[at] for at in own.probabilities[own.box[:, 0].argsort()].argmax(axis=1)]
            right += len(own) == 3 and sum(
                label == sample.label for label, sample in zip(labels, threes[picture], strict=True)
            )
    return 100 * right / (3 * len(sheets))


def crowding(model: Model, sample: Sample) -> list[Row]:
    def milliseconds(work: Callable[[], object]) -> float:
        times = []
        for _ in range(3):
            began = time.perf_counter()
            work()
            times.append(time.perf_counter() - began)
        return 1000 * float(np.median(times))

    rows = []
    for shape in ((2, 2), (4, 4), (8, 8), (16, 16), (25, 40)):
        sheet, count = in_a_grid(_pixels([sample])[0], *shape, side=120), shape[0] * shape[1]
        named = milliseconds(lambda sheet=sheet: predict(model, [sheet], Execution("cpu", 1), fingerprints=False))
        measured = milliseconds(lambda sheet=sheet: measure_leaves(sheet, backend="cpu"))
        found = len(measure_leaves(sheet, backend="cpu")["leaf"])
        rows.append(
            {
                "Leaves": count,
                "Found": found,
                "Naming, ms a leaf": named / count,
                "Measuring, ms a leaf": measured / count,
            }
        )
    return rows


if __name__ == "__main__":
    main()
