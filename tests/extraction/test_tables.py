import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pyarrow import parquet
from pytest import approx
from typer.testing import CliRunner

from gpucontour import ContourFeatures, Execution, extract
from gpucontour.cli import app
from gpucontour.errors import OutputError, SettingsError, UnreadablePictureError
from gpucontour.extraction import parts
from gpucontour.extraction.in_memory import describe
from gpucontour.extraction.leaves import LeafTable
from gpucontour.extraction.tables import EMPTY, LEAF_TABLES
from gpucontour.parameters import PARAMETERS
from gpucontour.traits.parameters import TRAITS
from tests.shapes import GREEN, ellipse, painted, rectangle

ONE_CORE = Execution("cpu", 1)
CENTRE = 190 + 120j


def command(*arguments):
    return CliRunner().invoke(app, ["extract", *map(str, arguments), "--jobs", "1"])


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    Image.fromarray(painted((260, 340), (ellipse(160, 80) + CENTRE, GREEN))).save(folder / "leaf, é.png")
    Image.new("RGB", (40, 40), "white").save(folder / "blank.png")
    (folder / "broken.jpg").write_bytes(b"no picture")
    rows = ["path,label,plant", "broken.jpg,Acer,", '"leaf, é.png",=Tilia,tree 1', "blank.png,,"]
    (folder / "list.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder / "list.csv"


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_describe_gives_places_in_the_full_size_picture(preset, tmp_path):
    disc = Image.fromarray(painted((260, 340), (ellipse(160, 160) + CENTRE, GREEN)))
    disc.resize((2040, 1560), Image.Resampling.BICUBIC).save(tmp_path / "disc.jpg", quality=95)
    found = describe(tmp_path / "disc.jpg", preset, dpi=254)
    segments = pd.DataFrame(found.segments)
    places = [contour.points @ [1, 1j] for contour in found.contours]
    places += [segments[f"{end}_x"] + 1j * segments[f"{end}_y"] for end in ("start", "middle", "end")]
    assert np.abs(np.concatenate(places) - 6 * CENTRE) == approx(480, abs=4)
    assert all(contour.closed for contour in found.contours)
    assert set(PARAMETERS["segments"]) < set(segments)
    chord = np.hypot(segments.end_x - segments.start_x, segments.end_y - segments.start_y)
    assert np.array(2 * 480 * np.sin(segments.length_px / (2 * 480))) == approx(np.array(chord), rel=0.02)
    assert found.segments["length_mm"] == approx(found.segments["length_px"] / 10)
    assert segments.weight.sum() == approx(1)


def test_a_pair_names_its_segments_rows():
    found = describe(painted((260, 340), (rectangle(240, 30) + CENTRE, GREEN)), levels=1)
    for member in ("first", "second"):
        for axis in "xy":
            own = found.segments[f"middle_{axis}"][found.pairs[f"{member}_segment"]]
            np.testing.assert_array_equal(found.pairs[f"{member}_{axis}"], own)
    assert found.pairs["distance_px"][found.pairs["weight"].argmax()] == approx(30, abs=0.5)
    assert 2 ** found.pairs["mid_distance"] - 1 == approx(found.pairs["distance_px"] / found.pairs["scale"], rel=1e-3)


def test_describe_gives_nothing_for_a_blank_picture_and_names_an_unreadable_one(manifest):
    found = describe(manifest.with_name("blank.png"))
    assert (found.contours, len(found.segments["bendness"]), len(found.pairs["closure"])) == ([], 0, 0)
    with pytest.raises(UnreadablePictureError, match=r"broken\.jpg"):
        describe(manifest.with_name("broken.jpg"))


@pytest.mark.parametrize("table", EMPTY)
def test_no_picture_is_lost_and_csv_equals_parquet(table, manifest, tmp_path):
    result = extract(manifest, tmp_path / "t.parquet", table=table, execution=ONE_CORE)
    assert extract(manifest, tmp_path / "t.csv", table=table, execution=ONE_CORE) == result
    frame, text = pd.read_parquet(tmp_path / "t.parquet"), pd.read_csv(tmp_path / "t.csv")
    assert (result.pictures, result.rows, result.empty) == (3, len(frame), (manifest.with_name("blank.png"),))
    assert frame.status.tolist() == ["unreadable", *["ok"] * (len(frame) - 2), EMPTY[table]]
    assert frame.iloc[1, :3].tolist() == [str(manifest.with_name("leaf, é.png")), "=Tilia", "tree 1"]
    assert text.iloc[1, :3].tolist() == [frame.path[1], "'=Tilia", "tree 1"]
    assert frame.iloc[[0, -1], 4:].isna().all(axis=None)
    assert frame.iloc[1:-1].drop(columns=[*TRAITS], errors="ignore").notna().all(axis=None)
    assert list(text) == list(frame)
    assert ("FALSE" in (tmp_path / "t.csv").read_text(encoding="utf-8")) == (table in LEAF_TABLES)
    assert all(name.isidentifier() and name[0].isalpha() for name in frame)
    numbers = (own.iloc[1:-1, 4:].drop(columns="role", errors="ignore").to_numpy(float) for own in (text, frame))
    np.testing.assert_allclose(*numbers, rtol=1e-6)
    about = json.loads(parquet.read_metadata(tmp_path / "t.parquet").metadata[b"gpucontour"])
    assert (about["format"], about["table"]) == (1, table)


@pytest.mark.parametrize("table", ["segments", "pairs"])
def test_rows_are_those_of_describe_however_they_are_split_into_parts(table, leaves, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 1)
    monkeypatch.setattr(parts, "PART_BYTES_PER_COLUMN", 0)
    paths = sorted((leaves / "train").glob("*/*"))[:35]
    monkeypatch.setattr("gpucontour.batches.tasks.TASK_PICTURES", 8)
    extract(paths, tmp_path / "t.parquet", table=table, preset="fast", execution=ONE_CORE)
    assert parquet.read_metadata(tmp_path / "t.parquet").num_row_groups > 1
    frame = pd.read_parquet(tmp_path / "t.parquet")
    assert frame.path.unique().tolist() == list(map(str, paths))
    own = frame[frame.path == str(paths[-2])].iloc[:, 4:].reset_index(drop=True)
    pd.testing.assert_frame_equal(own, pd.DataFrame(getattr(describe(paths[-2], "fast"), table)), atol=1e-3)


@pytest.mark.parametrize("with_model", [False, True])
def test_vectors_are_those_of_the_estimator(with_model, leaves, models, tmp_path):
    chosen = ["--model", models["fast"]] if with_model else []
    assert command(leaves / "test", "--output", tmp_path / "v.parquet", *chosen).exit_code == 0
    frame = pd.read_parquet(tmp_path / "v.parquet")
    features = ContourFeatures.load(models["fast"]) if with_model else ContourFeatures("paper").fit(frame.path)
    assert list(frame)[4:] == features.get_feature_names_out().tolist()
    np.testing.assert_allclose(frame.iloc[:, 4:], features.set_params(n_jobs=1).transform(frame.path), atol=1e-4)
    assert frame.label.nunique() == 8


def test_an_imageclef_folder_gives_labels_and_plants(real_data, tmp_path):
    extract(real_data / "imageclef2013-sample" / "train", tmp_path / "t.csv", table="outlines", execution=ONE_CORE)
    assert pd.read_csv(tmp_path / "t.csv")[["label", "plant"]].notna().all(axis=None)


def test_the_command_names_unreadable_files_and_exits_with_3(manifest, tmp_path):
    result = command(manifest, "--output", tmp_path / "t.csv", "--table", "outlines", "--dpi", 25.4)
    assert result.exit_code == 3
    assert "broken.jpg" in result.stderr
    assert "no-leaves" in result.stderr
    assert pd.read_csv(tmp_path / "t.csv").length_mm[1] == approx(160, rel=0.02)


def test_the_command_takes_settings(manifest, tmp_path):
    leaf = manifest.with_name("leaf, é.png")
    assert command(leaf, "--output", tmp_path / "t.csv", "--table", "segments", "--set", "segments=8").exit_code == 0
    assert pd.read_csv(tmp_path / "t.csv").segment.tolist() == list(range(8))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("t.xlsx", {}, "must end in .parquet or .csv"),
        ("t.csv", {"table": "veins"}, "the table must be one of"),
        ("t.csv", {"preset": "default"}, "need the codebooks of a trained model"),
        ("t.csv", {"model": "m.model", "preset": "fast"}, "brings its own settings"),
        ("t.csv", {"table": "outlines", "preset": "fast"}, "takes no preset"),
        ("t.csv", {"dpi": 300}, "vectors hold no lengths"),
        ("t.csv", {"table": "pairs", "dpi": 0}, "above 0"),
        ("t.csv", {"table": "pairs", "dpi": float("nan")}, "above 0"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(name, arguments, message, manifest, tmp_path):
    with pytest.raises(SettingsError, match=message):
        extract(manifest, tmp_path / name, **arguments)
    assert not list(tmp_path.iterdir())


def test_the_manifest_is_not_overwritten(manifest):
    with pytest.raises(OutputError, match="would overwrite the input"):
        extract(manifest, manifest)


def test_an_interrupted_run_keeps_the_old_table_and_goes_on_later(manifest, tmp_path, monkeypatch):
    paths = [shutil.copy(manifest.with_name("blank.png"), tmp_path / f"{index}.png") for index in range(300)]
    (tmp_path / "out").mkdir()
    output = tmp_path / "out" / "t.csv"
    output.write_text("old")
    done, stop_at = [], [280]
    measure = LeafTable.__call__

    def counting(job, backend, pictures):
        if sum(done) >= stop_at[0]:
            raise KeyboardInterrupt
        done.append(len(pictures))
        return measure(job, backend, pictures)

    monkeypatch.setattr(LeafTable, "__call__", counting)
    with pytest.raises(KeyboardInterrupt):
        extract(paths, output, table="outlines", execution=ONE_CORE)
    assert output.read_text() == "old"
    done.clear()
    extract(paths, output, table="outlines", execution=ONE_CORE)
    assert sum(done) < 100
    assert pd.read_csv(output).path.tolist() == list(map(str, paths))
    assert list(output.parent.iterdir()) == [output]
