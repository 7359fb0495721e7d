import re
import shutil

import pytest
from PIL import Image
from typer.testing import CliRunner

from gpucontour.cli import app


def run(*words):
    return CliRunner().invoke(app, [*map(str, words), "--backend", "cpu"])


@pytest.fixture
def leaf(leaves):
    return min((leaves / "test" / "round-lobed").iterdir())


@pytest.fixture(params=["show", "explain", "similar"])
def command(request, models, leaves):
    words = {"show": [], "explain": [models["fast"]], "similar": ["--data", leaves / "train", models["fast"]]}
    return [request.param, *words[request.param]]


def test_each_command_writes_a_png(command, leaf, tmp_path):
    result = run(*command, leaf, "--output", tmp_path / "figure.png")
    assert result.exit_code == 0, result.output
    with Image.open(tmp_path / "figure.png") as figure:
        assert (figure.format, figure.width) == ("PNG", 1800)


@pytest.mark.parametrize(
    ("picture", "output", "message"),
    [
        ("blank.png", "figure.png", "blank.png has no contours"),
        ("broken.png", "figure.png", "broken.png: "),
        ("leaf.png", "leaf.png", "would overwrite the input"),
        ("leaf.png", "figure.pdf", "must end in .png or .svg"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(command, leaf, tmp_path, picture, output, message):
    Image.new("RGB", (200, 200), "white").save(tmp_path / "blank.png")
    (tmp_path / "broken.png").write_text("no picture")
    shutil.copy(leaf, tmp_path / "leaf.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    result = run(*command, tmp_path / picture, "--output", tmp_path / output)

    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_explain_prints_terms_that_add_up(models, leaf):
    lines = run("explain", models["default"], leaf, "--against", "oval-smooth", "--parameters").stdout.split("\n\n")
    assert lines[0].startswith("Why round-lobed and not oval-smooth")
    *terms, total = (float(line.split()[-1]) for line in lines[2].splitlines()[2:])
    assert sum(terms) == pytest.approx(total, abs=0.05 * (len(terms) + 1))
    assert "Typical round-lobed" in lines[3] and "Typical oval-smooth" in lines[3]


def test_explain_opens_with_characters_and_keeps_parameters_behind_their_option(models, leaf):
    _, characters, shares = run("explain", models["default"], leaf, "--against", "oval-smooth").stdout.split("\n\n")
    assert re.search(r"^  \d+ lobes; round-lobed has \d+( to \d+)?, oval-smooth 0$", characters, re.MULTILINE)
    assert re.search(r"Baseline \(midway between them\) +\+0\.0\n", shares) and "pixels" not in shares


def test_similar_lists_specimens_whose_pictures_are_gone(models, leaf, tmp_path):
    result = run("similar", models["fast"], leaf, "--top", 3, "--data", tmp_path, "--output", tmp_path / "sheet.svg")
    assert [line.split()[:2] for line in result.stdout.splitlines()[2:]] == [[rank, "round-lobed"] for rank in "123"]
    assert "3 of these pictures are not in" in result.stderr and (tmp_path / "sheet.svg").exists()


def test_similar_never_overwrites_a_specimen(models, leaves, leaf, tmp_path):
    shutil.copytree(leaves / "train", tmp_path / "train")
    result = run("similar", models["fast"], leaf, "--data", tmp_path / "train", "--output", min(tmp_path.glob("*/*/*")))
    assert result.exit_code == 1 and "would overwrite the input" in result.stderr


def test_show_takes_a_model_s_settings_or_a_preset_s(models, leaf, tmp_path):
    run("show", leaf, "--model", models["fast"], "--output", tmp_path / "model.svg")
    run("show", leaf, "--preset", "fast", "--output", tmp_path / "preset.svg")
    assert (tmp_path / "model.svg").read_bytes() == (tmp_path / "preset.svg").read_bytes()
    both = run("show", leaf, "--model", models["fast"], "--set", "crop=false", "--output", tmp_path / "both.svg")
    assert both.exit_code == 2
