"""Sheets of several leaves, through every command and its Python counterpart."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx

from gpucontour import Execution, PlantClassifier, describe, explain, extract, measure_leaves, similar
from gpucontour.data.synthetic import draw_leaf
from gpucontour.errors import OutputError, SettingsError
from gpucontour.specimens import finder
from tests.specimens.drawn_sheets import written

CPU = Execution("cpu", 1)
BOX = ["left", "top", "right", "bottom"]
MIXED = ("five-pointed", "narrow-smooth", "oval-toothed")


def sheet_of(*species, seed=50):
    """Synthetic leaves in a row, on one sheet with writing and a scanner's edge line."""
    row = []
    for at, name in enumerate(species):
        pixels = draw_leaf(name, seed + at, 256).astype(float)
        row.append(np.minimum(pixels * 240 / np.median(pixels[:4].reshape(-1, 3), axis=0), 240))
    pixels = np.pad(np.hstack(row), ((10, 90), (10, 10), (0, 0)), constant_values=240).astype(np.uint8)
    pixels[:2] = 40
    return Image.fromarray(written(pixels, 120 + 305j))


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")
    sheet_of(*MIXED).save(folder / "mixed.png")
    sheet_of(*["oval-toothed"] * 3).save(folder / "one-species.png")
    return folder


def test_a_picture_has_one_answer_and_is_mixed_if_its_leaves_differ(predicted, models, sheets):
    mixed, alike = predicted(models["default"], sheets)
    assert mixed["status"] == "mixed" and mixed["label"] in MIXED and float(mixed["probability"]) < 0.8
    assert (alike["status"], alike["label"]) == ("ok", "oval-toothed")


@pytest.mark.parametrize("preset", ["default", "fast"])
def test_each_leaf_has_the_number_and_box_of_the_outlines_table(predicted, models, sheets, preset):
    rows = pd.DataFrame(predicted(models[preset], sheets / "mixed.png", "--by", "leaf"))
    table = pd.DataFrame(measure_leaves(sheets / "mixed.png"))
    assert rows.leaf.astype(int).tolist() == table.leaf.tolist() == [0, 1, 2]
    assert rows[BOX].to_numpy(float) == approx(table[BOX].to_numpy(), abs=0.06)
    assert rows.label.tolist() == [MIXED[place] for place in table.reading_order]
    answers = PlantClassifier.load(models[preset], backend="cpu").identify_leaves([sheets / "mixed.png"] * 2)
    assert [(own.picture, own.leaf, own.label) for own in answers[3:]] == [(1, at, rows.label[at]) for at in range(3)]
    assert answers[1].box == approx(tuple(table.loc[1, BOX]))


def test_a_picture_without_leaves_keeps_its_row_and_gets_a_cause(run, models, sheets, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)).resize((200, 200)).save(
        tmp_path / "a.png"
    )
    (tmp_path / "b.png").write_text("no picture")
    result = run(
        "predict", models["default"], tmp_path, sheets / "mixed.png", "--by", "leaf", "--format", "json", code=3
    )
    rows = json.loads(result.stdout)
    assert [(row["leaf"], bool(row["ranking"]), row["left"] is None) for row in rows[:3]] == [
        (None, True, True),
        (None, False, True),
        (0, True, False),
    ]
    assert "each got one answer" in result.stderr and "--background sheet" in result.stderr
    assert re.match(
        r"Rank +Species +Probability +Status +Leaf +Left", run("predict", models["fast"], sheets, "--by", "leaf").stdout
    )


def test_the_whole_picture_is_the_specimen_without_crop(refused, predicted, models, sheets):
    assert "crop=false" in refused("predict", models["paper"], sheets, "--by", "leaf", code=2)
    assert "crop=false" in refused("explain", models["paper"], sheets / "mixed.png", "--leaf", 0, code=2)
    assert "mixed" not in {row["status"] for row in predicted(models["paper"], sheets)}


def test_a_model_learns_single_leaves_from_sheets_of_four(run, figures, leaves, tmp_path):
    for name in MIXED:
        (tmp_path / name).mkdir()
        for seed in range(4):
            sheet_of(*[name] * 4, seed=100 + 4 * seed).save(tmp_path / name / f"{seed}.png")
    assert "Found 48 leaves in 12 pictures." in run("train", tmp_path, "--model", tmp_path / "m.model").stdout
    classifier = PlantClassifier.load(tmp_path / "m.model", backend="cpu", n_jobs=1)
    singles = [path for name in MIXED for path in sorted((leaves / "train" / name).iterdir())]
    assert classifier.score(singles, [path.parent.name for path in singles]) == 1
    assert classifier.model_.counts.tolist() == [4] * 3
    result = run("crossval", tmp_path, "--folds", 2, "--preset", "fast", "--json")
    assert json.loads(result.stdout)["pictures"] == 12 and "Found 48 leaves in 12 pictures" in result.stdout


def test_the_leaves_of_one_picture_are_never_held_out_against_each_other():
    classifier = PlantClassifier("fast", backend="cpu", n_jobs=1).fit([sheet_of(*[name] * 6) for name in MIXED], MIXED)
    assert classifier.model_.tree.nodes[0].choices.held_out == 0


def test_figures_take_the_largest_leaf_or_the_one_asked_for(run, refused, models, sheets, tmp_path):
    picture, order = sheets / "mixed.png", measure_leaves(sheets / "mixed.png")["reading_order"]
    assert explain(models["default"], picture, execution=CPU).species == MIXED[order[0]]
    for leaf in range(3):
        assert explain(models["default"], picture, leaf=leaf, execution=CPU).species == MIXED[order[leaf]]
        assert similar(models["default"], picture, leaf=leaf, execution=CPU).neighbours[0].label == MIXED[order[leaf]]
    assert "This is leaf 0 of 3" in run("explain", models["default"], picture).stdout
    assert "This is leaf 2 of 3" in run("similar", models["default"], picture, "--leaf", 2).stdout
    assert "This is leaf 1 of 3" in run("show", picture, "--leaf", 1, "--output", tmp_path / "a.png").stderr
    assert "its leaves are 0 to 2" in refused("show", picture, "--leaf", 3, "--output", tmp_path / "a.png", code=2)


def test_segments_and_pairs_cover_every_leaf_of_a_picture(sheets):
    found = describe(sheets / "mixed.png", "default", backend="cpu")
    segments, pairs = pd.DataFrame(found.segments), pd.DataFrame(found.pairs)
    assert segments.segment.tolist() == list(range(len(segments))) and pairs.pair.tolist() == list(range(len(pairs)))
    assert (segments.weight.sum(), pairs.weight.sum()) == approx((1, 1))
    assert set((segments.middle_x - 10) // 256) == {0, 1, 2}
    assert segments.middle_x[pairs.second_segment].tolist() == approx(pairs.second_x.tolist())


def test_check_pictures_show_every_input_and_put_the_doubtful_first(run, sheets, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        sheet_of(*MIXED).save(tmp_path / folder / "<b>scan.png")
    Image.new("RGB", (80, 60), "white").save(tmp_path / "b" / "zz.png")
    words = ("extract", tmp_path, "--table", "outlines", "--output", tmp_path / "t.csv", "--check", tmp_path / "check")
    for _ in range(2):  # The second run does not measure the first one's pictures.
        result = run(*words, "--jobs", 1)
        assert "7 rows from 3 pictures" in result.stdout and re.search(r"set aside \(.*label", result.stderr)
    page = (tmp_path / "check" / "index.html").read_text(encoding="utf-8")
    files = re.findall(r'<img src="(.+?)"', page)
    assert files == ["zz.check.jpg", "_b_scan.check.jpg", "_b_scan.2.check.jpg"] and "&lt;b&gt;scan" in page

    drawn, table = np.asarray(Image.open(tmp_path / "check" / files[1]), int), pd.read_csv(tmp_path / "t.csv")[:3]
    zoom = drawn.shape[1] / sheet_of(*MIXED).width
    rows, columns = np.nonzero((np.abs(drawn - (213, 94, 0)).sum(axis=2) < 70)[: int(280 * zoom)])
    corners = [columns.min(), rows.min(), columns.max(), rows.max()]
    assert np.divide(corners, zoom) == approx(
        [table.left.min(), table.top.min(), table.right.max(), table.bottom.max()], abs=3
    )


@pytest.mark.parametrize("name", ["index.html", "mixed.check.jpg"])
def test_a_check_folder_replaces_nothing_of_the_users(sheets, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(OutputError, match="overwrite"):
        extract(sheets, tmp_path / "t.csv", table="outlines", check=tmp_path, execution=CPU)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_all_objects_follow_the_leaves(sheets, tmp_path):
    extract(sheets / "mixed.png", tmp_path / "t.parquet", table="outlines", objects="all", execution=CPU)
    table, leaves = pd.read_parquet(tmp_path / "t.parquet"), pd.DataFrame(measure_leaves(sheets / "mixed.png"))
    pd.testing.assert_frame_equal(table[leaves.columns][:3], leaves, check_dtype=False)
    assert "label" in set(table.role[3:]) and "leaf" not in set(table.role[3:])
    with pytest.raises(SettingsError, match="outlines"):
        extract(sheets, tmp_path / "t.csv", objects="all")


def test_a_picture_with_too_many_leaves_is_named_and_costs_no_other_its_answer(
    run, models, sheets, leaves, monkeypatch
):
    monkeypatch.setattr(finder, "MOST_LEAVES", 2)
    single = next((leaves / "test").glob("*/*"))
    result = run("predict", models["fast"], single, sheets / "mixed.png", "--format", "json", code=3)
    assert [row["status"] == "unreadable" for row in json.loads(result.stdout)] == [False, True]
    assert "mixed.png: it holds more than 2 leaves" in result.stderr
