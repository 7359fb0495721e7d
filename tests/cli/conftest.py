import csv
import io
import json
import shutil

import pytest
from typer.testing import CliRunner

from gpucontour.cli import app

READS_PICTURES = ("demo", "train", "predict", "evaluate", "crossval")


@pytest.fixture(scope="session")
def run():
    """Run a command in this process, on one core, and check its exit code."""

    def invoke(*words, code=0):
        jobs = ["--jobs", "1"] if words[0] in READS_PICTURES and "--jobs" not in words else []
        result = CliRunner().invoke(app, [*map(str, words), *jobs], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def refused(run):
    """The one line of a command that fails and prints no results."""

    def invoke(*words, code=1):
        result = run(*words, code=code)
        assert result.stdout == "" and result.stderr.count("Error: ") == 1
        line = result.stderr.splitlines()[-1]
        assert line.startswith("Error: ")
        return line

    return invoke


@pytest.fixture(scope="session")
def predicted(run):
    """The rows of `predict --format csv`."""

    def invoke(*words, code=0):
        return list(csv.DictReader(io.StringIO(run("predict", *words, "--format", "csv", code=code).stdout)))

    return invoke


@pytest.fixture(scope="session")
def figures(run):
    """What a command prints with `--json`."""
    return lambda *words, code=0: json.loads(run(*words, "--json", code=code).stdout)


@pytest.fixture(scope="session")
def copy_leaves(leaves):
    """Copy the first training pictures of a drawn species into a folder, and return their new paths."""

    def copy(species, folder, count=3, split="train"):
        folder.mkdir(parents=True, exist_ok=True)
        paths = sorted((leaves / split / species).iterdir())[:count]
        return [shutil.copyfile(path, folder / path.name) for path in paths]

    return copy


@pytest.fixture
def small(copy_leaves, tmp_path):
    """Class folders of two very different species."""
    for species in ("five-pointed", "narrow-smooth"):
        copy_leaves(species, tmp_path / "data" / species)
    return tmp_path / "data"
