"""What users bring, from the file to the printed answer."""

import os
import re
import shutil
import struct
import unicodedata
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageOps

from gpucontour import PlantClassifier
from gpucontour.data.synthetic import draw_leaf
from gpucontour.errors import OutputError
from gpucontour.model_file import load_model

SPECIES = "five-pointed"


@pytest.fixture
def leaf(leaves):
    with Image.open(min(leaves.glob(f"test/{SPECIES}/*"))) as image:
        return image.convert("RGB")


@pytest.fixture
def answers(predicted, models, tmp_path):
    """The rows for each picture in `tmp_path`, by its name."""

    def invoke(*words, code=0):
        rows = {}
        for row in predicted(models["default"], tmp_path, "--top", 8, *words, code=code):
            rows.setdefault(Path(row.pop("path")).name, []).append(row)
        return rows

    return invoke


def first(rows):
    return {name: own[0]["label"] for name, own in rows.items()}


def chances(rows):
    return pytest.approx({row["label"]: float(row["probability"]) for row in rows}, abs=1e-3)


def assert_twins(rows, twin, *names):
    for name in names:
        assert chances(rows[name]).expected == chances(rows[twin]), name


def test_files_are_read_by_content(answers, leaf, tmp_path):
    exact = {"a.png": "PNG", "b.TIF": "TIFF", "c.WebP": "WEBP", "d.bmp": "BMP", "e.ppm": "PPM", "wrong.jpg": "PNG"}
    for name, kind in (exact | {"f.gif": "GIF", "g.JPEG": "JPEG", "wrong.png": "JPEG"}).items():
        leaf.save(tmp_path / name, kind, lossless=True)
    pillow_heif.from_pillow(leaf).save(tmp_path / "h.HEIC", quality=90)
    rows = answers()
    assert list(first(rows).values()) == [SPECIES] * 10
    assert_twins(rows, *exact)


def test_other_modes_get_the_answer_of_their_rgb_twin(answers, leaf, tmp_path):
    grey, exif = leaf.convert("L"), Image.Exif()
    exif[0x0112] = 6
    modes = {"palette": leaf.quantize(), "grey": grey, "bits": grey.point(lambda v: 255 * (v > 200)).convert("1")}
    for name, image in modes.items():
        image.save(tmp_path / f"{name}.png")
        image.convert("RGB").save(tmp_path / f"{name}-twin.png")
    leaf.save(tmp_path / "plain.png")
    leaf.rotate(90).save(tmp_path / "exif.png", exif=exif)
    leaf.rotate(90).save(tmp_path / "exif.jpg", exif=exif, quality=95)
    leaf.convert("CMYK").save(tmp_path / "cmyk.tif")
    leaf.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=95)
    leaf.save(tmp_path / "baseline.jpg")
    leaf.save(tmp_path / "progressive.jpg", progressive=True)
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / "grey16.png")
    tifffile.imwrite(tmp_path / "rgb16.tif", np.asarray(leaf).astype(np.uint16) * 257)
    tifffile.imwrite(tmp_path / "rgb12.tif", np.round(np.asarray(leaf) * (4095 / 255)).astype(np.uint16))
    tifffile.imwrite(tmp_path / "float.tif", np.asarray(leaf, np.float32) / 255, photometric="rgb")
    grey.convert("LA").save(tmp_path / "grey-alpha.tif")
    rows = answers()
    assert set(first(rows).values()) == {SPECIES}
    assert_twins(rows, "plain.png", "exif.png", "cmyk.tif", "rgb16.tif", "rgb12.tif", "float.tif")
    assert_twins(rows, "grey.png", "grey16.png", "grey-alpha.tif")
    assert_twins(rows, "baseline.jpg", "progressive.jpg")
    for name in modes:
        assert_twins(rows, f"{name}-twin.png", f"{name}.png")


def test_transparency_keeps_the_outline_and_hides_what_is_hidden(answers, leaf, tmp_path):
    inside = np.asarray(leaf.convert("L"))[..., None] < 200
    noise = np.random.default_rng(0).integers(256, size=(*inside.shape[:2], 3))
    for name, visible, hidden in (("black", 0, 0), ("white", 255, 255), ("green", leaf, 0), ("noise", leaf, noise)):
        colours = np.broadcast_to(np.where(inside, visible, hidden), noise.shape)
        Image.fromarray(np.dstack([colours, inside * 255]).astype(np.uint8)).save(tmp_path / f"{name}.png")
    rows = answers()
    assert first(rows) == dict.fromkeys(rows, SPECIES)
    assert_twins(rows, "green.png", "noise.png")


@pytest.mark.parametrize("species", [SPECIES, "round-lobed"])
def test_size_angle_mirror_and_frame_leave_the_species(species, answers, tmp_path):
    leaf = Image.fromarray(draw_leaf(species, 99, 300))
    leaf.save(tmp_path / "300.png")
    ImageOps.mirror(leaf).save(tmp_path / "mirrored.png")
    leaf.crop((0, 0, 300, 235)).save(tmp_path / "cut.png")
    for angle in (37, 90, 200):
        turned = leaf.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=leaf.getpixel((0, 0)))
        turned.save(tmp_path / f"{angle}.png")
    if species == SPECIES:
        leaf.resize((7100, 7100), Image.Resampling.BILINEAR).save(tmp_path / "50-megapixels.jpg")
    rows = answers()
    assert first(rows) == dict.fromkeys(rows, species)


def test_pictures_without_a_leaf_first_last_and_alone(answers, predicted, models, leaf, tmp_path):
    Image.new("RGB", (200, 100), "white").save(tmp_path / "a-blank.png")
    Image.new("RGB", (1, 1), "black").save(tmp_path / "b-dot.png")
    leaf.crop((0, 128, 256, 129)).save(tmp_path / "c-row.png")
    ImageDraw.Draw(line := Image.new("L", (200, 200), 255)).line((20, 30, 180, 150), 0)
    line.save(tmp_path / "d-line.png")
    leaf.save(tmp_path / "leaf.png")
    Image.new("RGB", (100, 300), (40, 90, 40)).save(tmp_path / "z-flat.png")
    rows = answers()
    nothing = [{"rank": "", "label": "", "probability": "", "status": "no-contours"}]
    assert [rows[name] for name in ("a-blank.png", "b-dot.png", "z-flat.png")] == [nothing] * 3
    assert (rows["leaf.png"][0]["label"], rows["leaf.png"][0]["status"]) == (SPECIES, "ok")
    for name, own in rows.items():
        alone = predicted(models["default"], tmp_path / name, "--top", 8)
        assert alone[0]["status"] == own[0]["status"]
        if own != nothing:
            assert sum(chances(own).expected.values()) == pytest.approx(1, abs=1e-4)
            assert chances(alone).expected == chances(own)


def test_unreadable_files_are_named_and_the_rest_goes_on(run, answers, models, leaf, tmp_path):
    for kind in ("jpg", "png"):
        leaf.save(path := tmp_path / f"cut.{kind}")
        os.truncate(path, path.stat().st_size * 3 // 4)
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.png").write_text("no picture")
    tifffile.imwrite(tmp_path / "nan.tif", np.full((9, 9), np.nan, np.float32))
    leaf.save(tmp_path / "whole.png")
    # Only the header claims this size, so nothing but the header can have refused it.
    header, whole = (
        b"IHDR" + struct.pack(">IIBBBBB", 20_000, 15_000, 8, 2, 0, 0, 0),
        (tmp_path / "whole.png").read_bytes(),
    )
    (tmp_path / "huge.png").write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    leaf.save(locked := tmp_path / "locked.png")
    locked.chmod(0)
    if os.access(locked, os.R_OK):  # as root
        locked.unlink()
    rows = answers(code=3)
    assert rows.pop("whole.png")[0]["label"] == SPECIES and len(rows) >= 6
    assert list(rows.values()) == [[{"rank": "", "label": "", "probability": "", "status": "unreadable"}]] * len(rows)
    lines = run("predict", models["default"], tmp_path, code=3).stderr.splitlines()
    reasons = {name: next(line.split(f"{name}: ")[1] for line in lines if name in line) for name in rows}
    assert "NaN" in reasons["nan.tif"] and "300" in reasons["huge.png"] and "200" in reasons["huge.png"]
    assert answers("--max-pixels", 256 * 256 - 1, code=3)["whole.png"][0]["status"] == "unreadable"
    assert answers("--max-pixels", 256 * 256, code=3)["whole.png"][0]["status"] == "ok"


def test_names_stay_text_and_clutter_is_no_class(run, predicted, figures, copy_leaves, tmp_path):
    names = {
        "five-pointed": "Érable, 楓",
        "narrow-smooth": "007",
        "round-lobed": "=1+1",
        "heart-toothed": "[bold]<b>\x1b[2J",
    }
    for drawn, name in names.items():
        copy_leaves(drawn, tmp_path / "store" / unicodedata.normalize("NFD", name) / "2021" / "May")
        copy_leaves(drawn, tmp_path / "test" / name, 1, "test")
    (data := tmp_path / "data").mkdir()
    for folder in (tmp_path / "store").iterdir():
        (data / folder.name).symlink_to(folder)
    for hidden in ("__MACOSX", ".thumbnails", "007/.cache"):
        copy_leaves("oval-smooth", data / hidden, 1)
    for name in (".DS_Store", "007/._a.jpg", "007/Thumbs.db", "007/notes.txt"):
        (data / name).write_text("clutter")
    run("train", data, "--model", model := tmp_path / "m", "--preset", "fast")
    assert load_model(model).classes == tuple(sorted(names.values())) and set(load_model(model).counts) == {3}
    result = figures("evaluate", model, tmp_path / "test", "--report", tmp_path / "report.html")
    assert (result["top1"]["value"], result["notes"]) == (1, [])
    assert "[bold]<b>" not in (tmp_path / "report.html").read_text()
    assert [row["label"] for row in predicted(model, tmp_path / "test")] == [
        "007",
        "'=1+1",
        *sorted(names.values())[2:],
    ]
    table = run("predict", model, tmp_path / "test").stdout
    assert "[bold]<b>\\x1b[2J" in table and "\x1b" not in table


def test_a_file_name_that_is_not_text(run, predicted, models, leaf, tmp_path):
    leaf.save(tmp_path / "leaf.png")
    try:
        shutil.move(tmp_path / "leaf.png", tmp_path / os.fsdecode(b"caf\xe9\n.png"))
    except OSError:
        pytest.skip("this file system takes only Unicode names")
    assert [row["label"] for row in predicted(models["default"], tmp_path)] == [SPECIES]
    assert run("predict", models["default"], tmp_path).stdout.splitlines()[1].endswith("caf\\xe9\\n.png")


def test_a_spreadsheets_manifest_gives_the_model_of_the_clean_one(run, refused, small, tmp_path):
    rows = [(path.parent.name, path.name, f"Espèce {path.name[0]}") for path in sorted(small.glob("*/*"))]
    clean = "path,label\n" + "".join(f"{folder}/{name},{label}\n" for folder, name, label in rows)
    messy = "Herbier;\r\n;\r\nPath;LABEL\r\n" + "".join(f"{a}\\{b};{label}\r\n;\r\n" for a, b, label in rows)
    made = set()
    for content in (clean.encode(), messy.encode("cp1252"), messy.replace(";", "\t").encode("utf-8-sig")):
        (small / "list.csv").write_bytes(content)
        run("train", small / "list.csv", "--model", tmp_path / "m", "--preset", "fast")
        made.add((tmp_path / "m").read_bytes())
    assert len(made) == 1 and load_model(tmp_path / "m").classes == ("Espèce f", "Espèce n")
    (small / "list.csv").write_text(clean.replace("label", "colour"))
    assert "label" in refused("train", small / "list.csv", "--model", tmp_path / "m")


def test_every_page_is_trained_on_and_answered(run, predicted, refused, models, tmp_path):
    names = [SPECIES, "narrow-smooth"]
    for name, file in zip(names, ("scan.tif", "scan.pdf"), strict=True):
        (tmp_path / "data" / name).mkdir(parents=True)
        first, *others = (Image.fromarray(draw_leaf(name, seed, 256)) for seed in range(3))
        first.save(scan := tmp_path / "data" / name / file, save_all=True, append_images=others)
    assert "2 species from 6 pictures" in run("train", tmp_path / "data", "--model", tmp_path / "m").stdout
    rows = predicted(models["default"], scan, f"{scan}#2")
    assert [row["path"].removeprefix(str(scan)) for row in rows] == ["", "#2", "#3", "#2"]
    assert {row["label"] for row in rows} == {names[1]} and rows[1] == rows[3]
    assert "scan.pdf#1" in refused("explain", models["default"], scan)
    assert names[1] in run("explain", models["default"], f"{scan}#1", "--jobs", 1).stdout


@pytest.mark.parametrize("name", ["figure.png", "figure.svg"])
def test_a_figure_replaces_a_figure_but_no_picture(run, refused, models, leaf, tmp_path, name):
    for file in ("1.png", "2.png"):
        leaf.save(tmp_path / file)
    assert "overwrite a picture" in refused("show", "--output", tmp_path / "1.png", tmp_path / "2.png")
    with pytest.raises(OutputError, match="overwrite a picture"):
        PlantClassifier.load(models["fast"]).save(tmp_path / "1.png")
    assert (tmp_path / "1.png").read_bytes() == (tmp_path / "2.png").read_bytes()
    for _ in range(2):
        run("explain", models["fast"], tmp_path / "1.png", "--output", tmp_path / name, "--jobs", 1)


def test_control_characters_in_labels_leave_figures_and_reports_well_formed(run, copy_leaves, tmp_path):
    for species, label in ((SPECIES, "a\x01\x0b--"), ("narrow-smooth", "b\ufffe\uffff\x1b")):
        paths = copy_leaves(species, tmp_path / "data" / species)
        with (manifest := tmp_path / "list.csv").open("a", encoding="utf-8") as file:
            file.writelines(["path,label\n", *(f"{path},{label}\n" for path in paths)])
    run("train", manifest, "--model", model := tmp_path / "m", "--preset", "fast")
    run("explain", model, paths[0], "--output", tmp_path / "why.svg", "--jobs", 1)
    run("evaluate", model, manifest, "--report", tmp_path / "report.html")
    charts = re.findall("<svg.*?</svg>", (tmp_path / "report.html").read_text("utf-8"), re.DOTALL)
    assert {ElementTree.fromstring(chart).tag for chart in charts} == {"svg"}
    assert ElementTree.parse(tmp_path / "why.svg").getroot().tag.endswith("svg")


def test_a_web_address_is_not_a_missing_file(run, refused, models):
    assert "download" in refused("inspect", "https://photos.example/list.csv")
    assert "download" in run("predict", models["fast"], "https://photos.example/1.jpg", code=3).stderr
