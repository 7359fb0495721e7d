"""Scales, traits, species and shapes, from the command line to the files."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pyarrow import parquet
from pytest import approx
from scipy import ndimage

from gpucontour import Execution, extract, load_model, measure_leaves
from gpucontour.data.sources import read_dataset
from gpucontour.errors import DataError, SettingsError
from gpucontour.extraction import check_picture, sheets
from gpucontour.prediction import stream_leaf_predictions
from gpucontour.traits.parameters import COUNTS, TRAITS
from tests.cli.test_leaves import MIXED, sheet_of
from tests.extraction.test_tables import command
from tests.shapes import GREEN, blade, painted, rectangle

ONE_CORE = Execution("cpu", 1)
TOOTHED = blade(300, 170, 24, 4)
LEAVES = (TOOTHED + 330 + 120j, GREEN), (rectangle(90, 7) + 140 + 120j, GREEN), (blade(240, 90) + 330 + 310j, GREEN)


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    square = (rectangle(80, 80) + 90 + 310j, (20, 20, 20))
    Image.fromarray(painted((400, 520), *LEAVES, square)).save(folder / "a.png")
    Image.fromarray(painted((400, 520), *LEAVES)).save(folder / "b.png")
    Image.new("RGB", (60, 60), "white").save(folder / "c.png")
    return folder


def test_traits_have_twins_and_a_missing_scale_is_empty_and_named(scans, tmp_path):
    arguments = ("--table", "outlines", "--scale", "square=20", "--objects", "all", "--check", tmp_path / "check")
    for name in ("t.csv", "t.parquet"):
        result = command(scans, "--output", tmp_path / name, *arguments)
    assert result.exit_code == 0
    assert "2 picture(s) have no scale" in result.stderr and "b.png" in result.stderr
    table, frame = parquet.read_table(tmp_path / "t.parquet"), pd.read_parquet(tmp_path / "t.parquet")
    assert frame.role.tolist()[:5] == ["leaf", "leaf", "scale", "leaf", "leaf"]
    assert {str(table.schema.field(name).type) for name in COUNTS} == {"int32"}
    assert table["teeth"].is_null().to_pylist() == [False, False, True, False, False, True]
    assert (
        table["area_mm2"].is_null().to_pylist() == table["px_per_mm"].is_null().to_pylist() == [False] * 3 + [True] * 3
    )
    for name in (name for name in TRAITS if name.endswith(("_px", "_px2"))):
        twin = frame[name.replace("_px", "_mm")][0]
        assert twin == approx(frame[name][0] / 4 ** (1 + name.endswith("2")), rel=0.02, nan_ok=True)
    assert frame.blade_length_mm[0] == approx(75, rel=0.05)
    text = pd.read_csv(tmp_path / "t.csv", dtype=str, keep_default_na=False)
    assert text.teeth[0].isdecimal() and text.teeth[2] == text.area_mm2[3] == ""

    doubtful, plain = (tmp_path / "check" / "index.html").read_text(encoding="utf-8").split("<h2>Plain")
    assert "b.png" in doubtful and "No scale: the reference was not found" in doubtful
    assert "a.png" in plain and "pixels a millimetre" in plain


def test_the_check_picture_marks_each_tooth_and_the_scale(scans, tmp_path):
    extract(
        scans / "a.png", tmp_path / "t.csv", table="outlines", scale="square=20", check=tmp_path, execution=ONE_CORE
    )

    pixels = np.asarray(Image.open(tmp_path / "a.check.jpg"))[: 400 * 900 // 520].astype(int)

    def shown(colour):
        return np.abs(pixels - [*bytes.fromhex(colour[1:])]).max(axis=2) < 60

    _, marks = ndimage.label(ndimage.binary_opening(shown(check_picture.COUNTED["teeth"][0]), np.ones((2, 2))))
    assert marks == pd.read_csv(tmp_path / "t.csv").teeth.sum() > 15
    rows, columns = np.nonzero(shown(check_picture.READ))
    assert np.array([np.median(columns), np.median(rows)]) * 520 / 900 == approx([90, 310], abs=41)


@pytest.mark.parametrize("blank", ["", "NA"])
@pytest.mark.parametrize(
    ("options", "expected", "note"),
    [
        ({}, [10, np.nan], "the manifest gives no dpi"),
        ({"dpi": 127}, [10, 5], None),
        ({"scale": "square=20"}, [10, 4], "although the reference disagrees"),
    ],
)
def test_a_manifests_dpi_comes_first(options, expected, note, blank, scans, tmp_path):
    rows = f"path;DPI\n{scans / 'a.png'};254,0\n{scans}/./a.png;{blank}\n"
    (tmp_path / "list.csv").write_text(rows, encoding="utf-8")
    written = extract(tmp_path / "list.csv", tmp_path / "t.csv", table="outlines", execution=ONE_CORE, **options)
    frame = pd.read_csv(tmp_path / "t.csv").query("leaf == 1")
    assert frame.px_per_mm.tolist() == approx(expected, rel=0.01, nan_ok=True)
    assert frame.length_mm.tolist() == approx(240 / np.array(expected), rel=0.02, nan_ok=True)
    assert [note in own for own in written.notes if "set aside" not in own] == [True] * bool(note)


@pytest.mark.parametrize("cell", ["0", "-300", "300x600", "1,200", "1,200 dpi", "1.200", "high", "inf"])
def test_a_dpi_that_is_no_number_stops_measuring_but_not_training(cell, scans, tmp_path):
    (listed := tmp_path / "list.csv").write_text(f"path;label;dpi\n{scans / 'a.png'};Acer;{cell}\n", encoding="utf-8")
    assert len(read_dataset([listed], min_classes=1).samples) == 1
    with pytest.raises(DataError, match=r"dpi for .*a\.png"):
        extract(listed, tmp_path / "t.csv", table="outlines")


def test_species_are_those_of_predict_by_leaf_and_leaves_are_found_once(models, tmp_path, monkeypatch):
    sheet_of(*MIXED).save(picture := tmp_path / "sheet.png")
    model, surveys, survey = load_model(models["fast"]), [], sheets.survey_to_measure
    (expected,) = stream_leaf_predictions(model, [picture], ONE_CORE)
    monkeypatch.setattr(sheets, "survey_to_measure", lambda *given: surveys.append(given) or survey(*given))
    output = tmp_path / "t.csv"
    assert (
        command(
            picture, "--output", output, "--table", "outlines", "--objects", "all", "--model", models["fast"]
        ).exit_code
        == 0
    )
    frame = pd.read_csv(output)
    assert len(surveys) == 1
    assert frame.species[:3].tolist() == [model.classes[at] for at in expected.probabilities.argmax(axis=1)]
    assert frame.probability[:3].tolist() == approx(expected.probabilities.max(axis=1))
    assert frame.species_status[:3].tolist() == expected.status.tolist()
    assert len(frame) > 3 and frame[["species", "probability", "species_status"]][3:].isna().all(axis=None)
    assert set(measure_leaves(picture, table="fourier", model=model)["species"]) == set(MIXED)
    with pytest.raises(SettingsError, match="whole picture is one specimen"):
        measure_leaves(picture, model=models["paper"])


def test_shapes_start_at_the_base_and_are_the_same_in_tps(scans, tmp_path):
    for name in ("s.parquet", "s.tps"):
        result = command(scans, "--output", tmp_path / name, "--table", "shapes", "--points", 300, "--dpi", 101.6)
    assert "4 outlines from 3 pictures" in result.stdout
    frame, leaves = pd.read_parquet(tmp_path / "s.parquet"), measure_leaves(scans / "a.png", dpi=101.6)
    first = frame[:300]
    assert len(frame) == 4 * 300 + 1 and first.point.tolist() == list(range(300))
    assert (first.x[0], first.y[0]) == approx((leaves["base_x"][0], leaves["base_y"][0]), abs=1)
    points = first.x_mm.to_numpy() + 1j * first.y_mm.to_numpy()
    assert points[0] == 0
    assert (points.conj() * np.roll(points, -1)).imag.sum() / 2 == approx(leaves["blade_area_mm2"][0], rel=0.01)

    lines = (tmp_path / "s.tps").read_text().splitlines()
    assert lines.count("LM=300") == lines.count("SCALE=0.25") == 4
    assert lines[301].endswith("a.png:0")
    written = np.loadtxt(lines[1:301]) @ [1, 1j]
    assert (written - written[0]) * 0.25 == approx(points, abs=0.001)


@pytest.mark.parametrize("table", ["shapes", "fourier"])
def test_an_outline_that_may_start_at_the_apex_says_so(table, scans):
    rows = pd.DataFrame(measure_leaves(scans / "b.png", table=table))
    assert rows.groupby("leaf").from_base.all().tolist() == [True, False]
    assert np.isnan(measure_leaves(scans / "b.png")["base_x"]).tolist() == [False, True]


def test_fourier_coefficients_do_not_change_with_the_pictures_turn(scans):
    pixels = np.asarray(Image.open(scans / "b.png"))
    upright, turned = (
        pd.DataFrame(measure_leaves(own, table="fourier", harmonics=6)) for own in (pixels, np.rot90(pixels))
    )
    assert list(upright)[4:] == [f"{letter}{harmonic}" for letter in "ABCD" for harmonic in range(1, 7)]
    assert upright.A1.tolist() == approx([1, 1]) and upright.D1[0] > upright.D1[1] > 0.4
    assert turned.iloc[0, 4:].to_numpy(float) == approx(upright.iloc[0, 4:].to_numpy(float), abs=0.01)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("t.tps", {"table": "outlines"}, "for shapes in .tps"),
        ("t.csv", {"table": "outlines", "scale": "ruler", "dpi": 300}, "either dpi or a scale"),
        ("t.csv", {"table": "segments", "scale": "ruler"}, "scales go with"),
        ("t.csv", {"table": "outlines", "scale": "coin"}, "the scale must be"),
        ("t.csv", {"table": "outlines", "points": 50}, "points go with the shapes table"),
        ("t.csv", {"table": "shapes", "points": 2}, "from 3 to"),
        ("t.csv", {"table": "fourier", "harmonics": 0}, "from 1 to"),
        ("t.csv", {"table": "shapes", "objects": "all"}, "go with the outlines table"),
    ],
)
def test_wrong_usage_is_refused(name, arguments, message, scans, tmp_path):
    with pytest.raises(SettingsError, match=message):
        extract(scans, tmp_path / name, **arguments)
