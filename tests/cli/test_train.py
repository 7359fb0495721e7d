import errno
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
from PIL import Image

from gpucontour.model_file import load_model
from gpucontour.settings import PRESETS, Settings, settings_for

FAST = ("--preset", "fast")


def test_two_runs_give_the_same_bytes_as_the_library(run, models, leaves, tmp_path):
    result = run("train", leaves / "train", "--model", tmp_path / "m", *FAST)
    assert (tmp_path / "m").read_bytes() == models["fast"].read_bytes()
    assert "8 species from 64 pictures" in result.stdout and "by picture (optimistic)" in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_plants_and_settings_reach_the_model(run, small, tmp_path):
    changes = ("--set", "words=4", "--set", "without=colour,texture")
    run("train", small, "--model", tmp_path / "m", *FAST, *changes, "--plant-from", r"(\d)\.jpg")
    model = load_model(tmp_path / "m")
    assert model.settings == settings_for("fast", {"words": 4, "without": ("colour", "texture")})
    assert len(model.plant_marks) == 6


def test_what_is_left_out_or_odd_is_said(run, small, copy_leaves, tmp_path):
    copy_leaves("round-lobed", small / "lonely", 1)
    shutil.copyfile(next(small.glob("five*/*")), small / "narrow-smooth" / "misfiled.jpg")
    (small / "five-pointed" / "empty.jpg").touch()
    (small / "blank").mkdir()
    for name in "ab":
        Image.new("RGB", (64, 64), "white").save(small / "blank" / f"{name}.png")
    messages = run("train", small, "--model", tmp_path / "m", *FAST, code=3).stderr
    for expected in (
        "only one picture of 'lonely'",
        f"Unreadable: {small / 'five-pointed' / 'empty.jpg'}",
        f"No contours, so left out: {small / 'blank' / 'a.png'}",
        "for want of a usable picture: 'blank'",
        "2 pictures in 1 group(s) are identical but differ in species",
    ):
        assert expected in messages
    model = load_model(tmp_path / "m")
    assert dict(zip(model.classes, model.counts, strict=True)) == {"five-pointed": 3, "lonely": 1, "narrow-smooth": 4}


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("copies", [1, 3])
def test_classes_without_inner_variation(preset, copies, run, predicted, copy_leaves, tmp_path):
    for species in ("five-pointed", "narrow-smooth"):
        (original,) = copy_leaves(species, tmp_path / "data" / species, 1)
        for number in range(1, copies):
            shutil.copyfile(original, original.with_stem(str(number)))
    run("train", tmp_path / "data", "--model", tmp_path / "m", "--preset", preset)
    rows = predicted(tmp_path / "m", tmp_path / "data")
    assert [(row["label"], row["status"]) for row in rows] == [(Path(row["path"]).parent.name, "ok") for row in rows]


@pytest.mark.parametrize(("failure", "code"), [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)])
def test_a_failure_in_the_middle_of_writing_keeps_the_previous_model(failure, code, run, small, tmp_path, monkeypatch):
    (model := tmp_path / "leaves.model").write_bytes(b"previous")
    write = Path.write_bytes

    def half(path, content):
        if path.suffix != ".model":
            return write(path, content)
        write(path, content[: len(content) // 2])
        raise failure

    monkeypatch.setattr(Path, "write_bytes", half)
    result = run("train", small, "--model", model, *FAST, code=code)
    assert ("No space left" in result.stderr) == (code == 1) and result.stdout == ""
    assert model.read_bytes() == b"previous" and not list(tmp_path.glob(".partial*"))


def test_mistakes_are_refused_before_any_work(refused, small, leaves, tmp_path, monkeypatch):
    monkeypatch.delattr("gpucontour.training.train")
    model = ("--model", tmp_path / "m")
    assert "there is no folder" in refused("train", small, "--model", tmp_path / "no" / "m")
    assert "it is a folder" in refused("train", small, "--model", tmp_path)
    assert "NAME=VALUE" in refused("train", small, *model, "--set", "words", code=2)
    assert "from 2 to 256" in refused("train", small, *model, "--set", "words=1", code=2)
    assert "'wordz'" in refused("train", small, *model, "--set", "wordz=4", code=2)
    assert "default, fast, accurate, paper" in refused("train", small, *model, "--preset", "best", code=2)
    shutil.copytree(small / "five-pointed", tmp_path / "one" / "five-pointed")
    for wrong in (small / "five-pointed", leaves, tmp_path / "one"):
        assert "DATA/" in refused("train", wrong, *model)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_listed_settings_can_be_given_back(preset, run):
    lines = run("settings", "--preset", preset).stdout.split("\n\n")[0].splitlines()[::2]
    changes = dict(line.split("=") for line in lines)
    assert list(changes) == [setting.name for setting in fields(Settings)]
    assert settings_for("default", changes) == PRESETS[preset]
