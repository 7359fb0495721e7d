import json
import shutil

import pytest
from typer.testing import CliRunner

from gpucontour import inspect_data, inspect_model
from gpucontour.cli import app
from gpucontour.data.synthetic import SPECIES


def command(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


@pytest.fixture
def data(leaves, tmp_path):
    pictures = sorted((leaves / "test").glob("*/*"))
    copies = {"Acer/t1_a": 0, "Acer/t1_b": 1, "Acer/t2_a": 1, "[red]Tilia/t1_a": 0, "[red]Tilia/t1_b": 2}
    for name, index in copies.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(pictures[index], tmp_path / "data" / f"{name}.jpg")
    (tmp_path / "data" / "Acer" / "notes.txt").write_text("collected in May")
    return tmp_path / "data"


def test_a_data_set_is_counted_and_its_twins_are_found(data):
    report = inspect_data(data, plant_from=r"t\d")
    assert report.pictures == {"Acer": 3, "[red]Tilia": 2}
    assert report.plants == {"Acer": 2, "[red]Tilia": 1}
    assert [file.path.name for file in report.dataset.skipped] == ["notes.txt"]
    assert len(report.identical) == 2
    assert [[sample.label for sample in group] for group in report.conflicts] == [["Acer", "[red]Tilia"]]
    assert json.loads(command(data, "--plant-from", r"t\d", "--json").stdout) == report.summary()


def test_the_command_prints_the_survey_and_exits_with_3_for_unreadable_files(data):
    result = command(data)
    assert result.exit_code == 0
    for text in ("5 pictures of 2 species", "[red]Tilia  ", "notes.txt", "With conflicting labels: 1", "optimistic"):
        assert text in result.stdout
    (data / "Acer" / "empty.jpg").touch()
    result = command(data)
    assert result.exit_code == 3
    assert "empty.jpg" in result.stderr


def test_the_manifest_holds_the_same_data_and_never_replaces_an_input(data, tmp_path):
    manifest = tmp_path / "list.csv"
    assert command(data, "--plant-from", r"t\d", "--manifest", manifest).exit_code == 0
    assert inspect_data(manifest).dataset.samples == inspect_data(data, plant_from=r"t\d").dataset.samples
    result = command(manifest, "--manifest", manifest)
    assert result.exit_code == 1
    assert "would overwrite the input" in result.stderr


def test_a_model_is_known_by_its_content(models, tmp_path):
    path = shutil.copy(models["fast"], tmp_path / "leaves.bin")
    report = inspect_model(path)
    assert (report.preset, report.pictures) == ("fast", dict.fromkeys(SPECIES, 8))
    accuracy = report.tree.nodes[0].choices.accuracy
    for text in ("8 species from 64 pictures", f"{accuracy:.1%} of 64, by picture", "encoding=fisher", SPECIES[0]):
        assert text in command(path).stdout
    assert json.loads(command(path, "--json").stdout)["levels"][0]["accuracy"] == accuracy
    assert command(path, "--manifest", tmp_path / "list.csv").exit_code == 2


def test_a_damaged_model_gets_one_line(models, tmp_path):
    (tmp_path / "cut.model").write_bytes(models["fast"].read_bytes()[:5])
    result = command(tmp_path / "cut.model")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "is damaged" in result.stderr
