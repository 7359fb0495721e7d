import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from bench.leaves.__main__ import real_sheets
from bench.leaves.sheets import in_a_row
from tests.shapes import ellipse, on_sheet

pytest.importorskip("platformdirs", reason="needs the bench extra")
pytest.importorskip("psutil", reason="needs the bench extra")

from bench.accuracy.__main__ import ablations
from bench.accuracy.__main__ import main as accuracy
from bench.accuracy.figures import columns
from bench.common.commands import measure
from bench.common.networks import uncached, with_network
from bench.common.results import markdown
from bench.common.splits import halves, read_split, spread
from bench.robustness import changes
from bench.robustness.__main__ import main as robustness
from bench.scale import write_collection
from bench.throughput.__main__ import interleaved, speed_row
from bench.throughput.__main__ import main as throughput
from bench.throughput.methods import Method, label_with
from gpucontour import Execution
from gpucontour.data.samples import Sample
from gpucontour.data.synthetic import write_leaves
from gpucontour.errors import GpuContourError
from gpucontour.settings import PRESETS, Settings

SHEET, GREEN = (240, 240, 230), (40, 100, 40)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Drawn leaves under the names of two real sets. The test pictures are the training pictures."""
    folder = tmp_path_factory.mktemp("sets")
    write_leaves(folder / "swedish" / "train", 2, size=160)
    for copy in ("swedish/test", "leaves100/train", "leaves100/test"):
        shutil.copytree(folder / "swedish" / "train", folder / copy)
    return folder


def tables(main, tmp_path, *arguments):
    main([*map(str, arguments), "--presets", "fast", "--jobs", "1", "--output", str(tmp_path / "figures.json")])
    return json.loads((tmp_path / "figures.json").read_text())["tables"]


def test_markdown_rounds_by_column_and_leaves_gaps():
    rows = [{"name": "a|b", "x": -0.001}, {"name": "c", "n": 5000, "y": 0.126}]
    expected = ["| a\\|b | 0.0 |  |  |", "| c |  | 5,000 | 0.13 |"]
    assert markdown(rows, {"y": 2}).splitlines() == ["| name | x | n | y |", "| --- | --- | --- | --- |", *expected]


def test_a_plant_stays_in_one_half_and_tuning_never_reads_the_test_set(root, tmp_path):
    split = halves([Sample(Path(f"{at}.jpg"), "oak", plant=plant) for at, plant in enumerate("aabcb")])
    assert [[sample.plant for sample in part] for part in (split.train, split.test)] == [list("aac"), list("bb")]
    shutil.copytree(root / "swedish" / "train", tmp_path / "train")
    split = read_split(tmp_path, "train")
    assert len(split.train) == len(split.test) == 8 and not set(split.train) & set(split.test)
    assert spread(range(10), 5) == [0, 2, 4, 6, 8] and spread("ab", 5) == ["a", "b"]


def test_imageclefs_sheets_and_photographs_have_their_own_columns():
    kinds = {"Scan": "sheet", "pseudoscan": "sheet", "photograph": "natural"}
    test = [Sample(Path(kind), "a", background, kind=kind) for kind, background in kinds.items()]
    expected = {"CLEF sheet top-1": 50, "CLEF photograph top-1": 100, "Scan": 1, "pseudoscan": 0, "photograph": 1}
    assert columns("imageclef2011", test, np.array([1, 2, 1])) == expected


def test_a_network_gets_its_rows_and_only_its_timed_runs_compute_features_again(root, tmp_path, monkeypatch, stand_in):
    monkeypatch.setenv("GPUCONTOUR_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("bench.common.networks.has_bfloat16", lambda: False)
    monkeypatch.setattr("bench.accuracy.__main__.NETWORK_PRESET", "fast")
    found = tables(accuracy, tmp_path, "--data", root, "--no-peers", "--sets", "swedish")
    methods = ["`fast`", "`fast --network dinov2`", "`fast --network dinov2 --ask always`"]
    assert found["Accuracy"] == [{"Method": method, "swedish": 100} for method in methods]
    assert "swedish" in found["The network's second opinion"][0] and len(stand_in) == 16

    split = read_split(root / "swedish")
    model = with_network(split.train, PRESETS["fast"], Execution("cpu", 1)).asking("always")
    assert len(stand_in) == 16
    label_with(uncached(model), [split.test[0].path], 1)
    assert len(stand_in) == 17


def test_ablations_that_change_nothing_are_left_out():
    found = ablations(Settings(blocks=("edges:shape+colour", "outline:margin"), routing="hard"), [])
    assert {"`without=colour`", "`crop=false`"} < set(found) and not found["`crop=false`"].crop
    assert not {"`routing=hard`", "`without=segments,pairs`"} & set(found)


def test_accuracy_knows_its_training_pictures_from_species_left_out(root, tmp_path):
    sets = ["--sets", "leaves100", "--ablation", "crop=false"]
    found = tables(accuracy, tmp_path, "--data", root, "--no-peers", *sets)
    assert found["Accuracy"] == [{"Method": "`fast`", "leaves100": 100}]
    assert found["Unfamiliar pictures"][0]["AUROC, leaves100 species left out"] > 0.75
    assert [row["Method"] for row in found["What each part adds"]] == ["`fast`", "`crop=false`"]


def test_a_change_that_wipes_the_leaf_loses_every_point(root, tmp_path, monkeypatch):
    monkeypatch.setitem(changes.CHANGES, "ruler", lambda pixels, rng: np.zeros_like(pixels))
    monkeypatch.setitem(changes.CHANGES, "label", lambda pixels, rng: pixels)
    found = tables(robustness, tmp_path, "--data", root, "--sets", "swedish", "--changes", "ruler", "label")
    assert [row["swedish, `fast`"] for row in found["Points of top-1 lost"]] == [100, 100, 0]


def test_lab_to_field_trains_on_the_lab_and_scores_the_field(root, tmp_path):
    for part in ("lab", "train", "test"):
        shutil.copytree(root / "swedish" / "train", tmp_path / "leafsnap" / part)
    first, second, *_ = sorted((tmp_path / "leafsnap" / "lab").iterdir())
    first.rename(tmp_path / "aside"), second.rename(first), (tmp_path / "aside").rename(second)
    found = tables(robustness, tmp_path, "--data", tmp_path, "--sets", "lab-to-field")
    assert [row["Top-1"] for row in found["Lab to field"]] == [75]


@pytest.mark.parametrize("name", changes.CHANGES)
def test_a_change_is_seeded_and_keeps_the_whole_leaf(name):
    pixels = np.full((200, 120, 3), SHEET, np.uint8)
    pixels[4:190, 4:60] = GREEN
    changed, again = (changes.CHANGES[name](pixels, np.random.default_rng(1)) for _ in range(2))
    assert changed.dtype == np.uint8 and np.array_equal(changed, again) and not np.array_equal(changed, pixels)
    scale = changed.size / pixels.size if name in ("enlarged", "resampled") else 1
    green = changed[100, 30].astype(int) if name in changes.OF_THE_CAMERA else np.array(GREEN)
    assert green.argmax() == 1
    assert (np.abs(changed - green).max(axis=2) < 30).sum() == pytest.approx(186 * 56 * scale, rel=0.08)


def test_another_sheet_leaves_no_halo():
    pixels = np.full((20, 20, 3), SHEET, np.uint8)
    pixels[5:15, 5:15], pixels[5:15, 4] = GREEN, np.mean([SHEET, GREEN], axis=0)
    changed = changes.on_colour(pixels, None, (0, 0, 0))
    assert changed[0, 0].tolist() == [0, 0, 0] and changed[10, 5].tolist() == list(GREEN) and changed[10, 4].max() < 60


def test_methods_take_turns_and_ratios_come_from_medians():
    calls = []
    methods = [Method(name, lambda paths, cores, name=name: calls.append(name), [Path()]) for name in "ab"]
    assert [len(times) for times in interleaved(methods, 1, 2).values()] == [2, 2] and "".join(calls) == "ababba"
    row = speed_row(methods[0], {1: {"a": [4.0]}, 2: {"a": [2.0, 9.0, 1.0], "ResNet-18": [20.0]}}, 2)
    assert (row["ms a picture"], row["Against ResNet-18"], row["Against one core"]) == (2, 10, 2)


def test_throughput_takes_a_folder_and_draws_its_plot(root, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.throughput.large.PHOTOGRAPHS", 1)
    found = tables(throughput, tmp_path, root / "swedish", "--peers", "--repeats", 1, "--no-memory")
    assert [row["Pictures"] for row in found["12-megapixel JPEGs of one leaf, 1 core"]] == [1, 1]
    assert {row["Method"]: row["Top-1"] for row in found["swedish, 1 core(s)"]} == {
        "`fast`": 100,
        "decoding alone": None,
    }
    stages = [row["Stage"] for row in found["Milliseconds a picture by stage, one core"]]
    assert {"`read_picture`", "`encode`"} < set(stages) and (tmp_path / "figures.png").read_bytes()[1:4] == b"PNG"


def test_a_commands_memory_includes_its_children_and_a_failure_is_no_figure():
    child = "import time; held = b'x' * 150_000_000; time.sleep(1)"
    cost = measure("-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}]); print('done')")
    assert 150 < cost.megabytes < 250 and cost.output == "done\n"
    with pytest.raises(GpuContourError, match="the reason"):
        measure("-c", "raise SystemExit('the ' + 'reason')")


def test_a_collection_has_the_distinct_pictures_and_classes_asked_for(tmp_path):
    write_collection(tmp_path, 25, 10)
    assert len(list(tmp_path.iterdir())) == 10 and len({file.read_bytes() for file in tmp_path.glob("*/*")}) == 25


def test_a_sheet_is_counted_wrong_if_its_leaves_or_their_areas_differ_from_the_truth(tmp_path):
    (tmp_path / "drawn").mkdir()
    Image.fromarray(on_sheet(ellipse(254, 127))).save(tmp_path / "drawn" / "a.png")
    shutil.copy(tmp_path / "drawn" / "a.png", tmp_path / "drawn" / "b.png")
    truth = {"drawn/a.png": {"leaves": 1, "dpi": 254, "tissue_area_mm2": [230.3]}, "drawn/b.png": {"leaves": 2}}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    counts, areas = real_sheets(tmp_path)
    assert counts[0] == {"Folder": "all", "Sheets": 2, "Right": 1}
    assert areas[0]["Difference, %"] == pytest.approx(10, abs=1)


@pytest.mark.parametrize(("overlap", "parts"), [(None, 3), (0.01, 1)])
def test_leaves_in_a_row_lie_apart_or_touch(overlap, parts):
    row = in_a_row([on_sheet(ellipse(200, 100))] * 3, np.random.default_rng(0), overlap)
    assert ndimage.label(row[..., 2] < 150)[1] == parts
