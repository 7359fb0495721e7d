import csv
import json
import shutil

import pytest


def test_every_format_gives_the_same_answers_in_input_order(run, predicted, models, leaves, tmp_path):
    pictures = sorted(leaves.glob("test/*/*0.jpg"), reverse=True)[:3]
    command = (models["default"], *pictures, "--top", 2)
    rows = predicted(*command)
    assert list(rows[0]) == ["path", "rank", "label", "probability", "status"]
    assert [(row["path"], row["rank"]) for row in rows] == [(str(path), rank) for path in pictures for rank in "12"]
    assert [row["label"] for row in rows[::2]] == [path.parent.name for path in pictures]
    expected = [(row["label"], pytest.approx(float(row["probability"]), abs=1e-3)) for row in rows]

    assert run("predict", *command, "--output", tmp_path / "out.json").stdout == ""
    entries = json.loads((tmp_path / "out.json").read_text())
    assert [(one["label"], one["probability"]) for entry in entries for one in entry["ranking"]] == expected
    lines = [line.split() for line in run("predict", *command, "--format", "imageclef").stdout.splitlines()]
    assert [(words[1], float(words[3])) for words in lines] == expected
    lines = [line.split() for line in run("predict", *command).stdout.splitlines()[1:]]
    assert [(words[1], float(words[2][:-1]) / 100) for words in lines] == expected

    run("predict", *command, "--output", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        assert list(csv.DictReader(file)) == rows
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "out.json"]


def test_probabilities_fall_and_add_up_to_one(predicted, models, leaves):
    rows = predicted(models["fast"], next(leaves.glob("test/*/*")), "--top", 100)
    chances = [float(row["probability"]) for row in rows]
    assert len(rows) == 8 and chances == sorted(chances, reverse=True) and sum(chances) == pytest.approx(1, abs=1e-4)


def test_one_answer_for_each_plant(run, refused, predicted, models, small):
    names = [path.relative_to(small) for path in sorted(small.glob("*/*"))]
    plants = ["a", "a", "a", "b", "b", ""]
    lines = [f"{name},{plant}" for name, plant in zip(names, plants, strict=True)]
    (small / "list.csv").write_text("\n".join(["path,plant", *lines, "gone.jpg,a", "lost.jpg,c"]))
    rows = predicted(models["fast"], small / "list.csv", "--by", "plant", code=3)
    assert [(row["plant"], row["label"]) for row in rows] == [
        ("a", "five-pointed"),
        ("b", "narrow-smooth"),
        (str(small / names[-1]), "narrow-smooth"),
        ("c", ""),
    ]
    by_folder = (models["fast"], small, "--by", "plant", "--plant-from", "folder")
    assert [row["label"] for row in predicted(*by_folder)] == ["five-pointed", "narrow-smooth"]
    lines = run("predict", *by_folder, "--format", "imageclef", "--top", 1).stdout.splitlines()
    assert len(lines) == 6 and len({line.split(" ", 1)[1] for line in lines}) == 2
    assert "--plant-from" in refused("predict", models["fast"], small, "--by", "plant", code=2)


def test_no_output_overwrites_an_input(refused, models, small, tmp_path):
    model, picture = shutil.copyfile(models["fast"], tmp_path / "m"), next(small.glob("*/*"))
    (manifest := small / "list.csv").write_text(f"path,label\n{picture},a\nother.jpg,b\n")
    (xml := picture.with_suffix(".xml")).write_text("<annotation/>")
    (link := tmp_path / "link").symlink_to(picture)
    before = {path: path.read_bytes() for path in (model, picture, manifest, xml, link)}
    for path in before:
        assert "overwrite the input" in refused("predict", model, manifest, "--output", path)
        assert "overwrite the input" in refused("evaluate", model, manifest, "--report", path)
    for path in (picture, manifest):
        assert "overwrite the input" in refused("train", manifest, "--model", path)
        assert "overwrite the input" in refused("crossval", manifest, "--report", path)
    assert before == {path: path.read_bytes() for path in before}


def test_wrong_requests_get_one_line(run, refused, models, small, tmp_path):
    model, picture = models["fast"], next(small.glob("*/*"))
    assert "no such file" in refused("predict", model, tmp_path / "nothing")
    assert "not a gpucontour model" in refused("predict", picture, picture)
    assert "there is no folder" in refused("predict", model, picture, "--output", tmp_path / "no" / "out.csv")
    assert "GPU backend" in refused("predict", model, picture, "--backend", "cpu", "--decoder", "device", code=2)
    twin = shutil.copyfile(picture, tmp_path / picture.name)
    assert "by name" in refused("predict", model, picture, twin, "--format", "imageclef")
    for option in (("--top", 0), ("--jobs", 0), ("--format", "xml"), ("--backend", "tpu")):
        assert option[0] in refused("predict", model, picture, *option, code=2)
    assert "changes nothing" in run("predict", model, picture, "--organ", "flower").stderr


def test_running_out_of_memory_gets_one_line(refused, models, small, monkeypatch):
    def exhausted(path):
        raise MemoryError

    monkeypatch.setattr("gpucontour.model_file.load_model", exhausted)
    assert "out of memory" in refused("predict", "model", small)


def test_no_picture_is_taken_for_the_output(refused, models, small):
    first, *others = sorted(small.glob("*/*"))
    content = first.read_bytes()
    assert "overwrite a picture" in refused("predict", models["fast"], "--output", first, *others)
    assert "overwrite a picture" in refused("train", small, "--model", first.rename(small.parent / "leaf.jpg"))
    assert (small.parent / "leaf.jpg").read_bytes() == content


def test_an_outputs_name_does_not_mislead(run, refused, models, small, monkeypatch):
    monkeypatch.chdir(small.parent)
    assert "five-pointed" in run("predict", models["fast"], small, "--output", "-").stdout
    assert "writes text" in refused("predict", models["fast"], small, "--output", "answers.xlsx", code=2)
    assert list(small.parent.iterdir()) == [small]


def test_pictures_in_unsupported_formats_are_noted(run, refused, models, small):
    next(small.glob("*/*")).with_suffix(".NEF").touch()
    assert "unsupported" not in run("predict", models["fast"], small).stderr
    (small / "herbarium").mkdir()
    (small / "herbarium" / "sheet.jxl").touch()
    assert "1 picture(s) in unsupported formats" in run("predict", models["fast"], small).stderr
    assert "sheet.jxl" in refused("predict", models["fast"], small / "herbarium")
