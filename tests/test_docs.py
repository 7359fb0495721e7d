"""The docs' links lead somewhere, their generated page is current, and the tutorials run."""

import csv
import re
import runpy
import shlex
from itertools import dropwhile, takewhile
from pathlib import Path
from string import Template

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from gpucontour.cli import app

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    parsed = tokens(page)
    headings = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in inline)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            yield link


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# `A`, b\n\n[1](#a-b) [2](a.md#c) ![3](b.png) [4](a.md) `[5](c.md)`\n\n```\n# c\n```\n")
    assert list(broken_links(page)) == ["a.md#c", "b.png"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    assert list(broken_links(page)) == []


def test_the_page_of_parameters_is_current():
    page = runpy.run_path(ROOT / "docs" / "parameters.py")["page"]()
    assert (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8") == page, "run: python docs/parameters.py"


def test_the_readme_shows_what_its_command_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = runpy.run_path(ROOT / "docs" / "scan.py")
    lines = (ROOT / "README.md").read_text(encoding="utf-8").splitlines()
    assert script["COMMAND"] in lines

    table = takewhile(bool, dropwhile(lambda line: not line.startswith("| leaf |"), lines))
    header, _, *rows = (line.strip("| ").split(" | ") for line in table)
    measured = script["measure"]()
    shown = pd.DataFrame(rows, columns=header).astype(measured.dtypes)
    # The README rounds to tenths, and other processors round otherwise.
    pd.testing.assert_frame_equal(shown, measured, rtol=0.002, atol=0.1, obj="the rows of: python docs/scan.py")


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = [token.content for token in tokens(ROOT / "docs" / "tutorial.md") if token.info == "sh"]
    variables = {}
    for line in "".join(blocks).splitlines():
        program, *words = shlex.split(Template(line).substitute(variables))
        if program == "gpucontour":
            result = CliRunner().invoke(app, words if words[0] == "inspect" else [*words, "--jobs", "1"])
            assert result.exit_code == 0, (line, result.output)
        else:
            name, value = program.split("=")
            variables[name] = value

    assert {"report.html", "why.png", "similar.png", "stages.png"} <= {path.name for path in tmp_path.iterdir()}
    with Path("answers.csv").open(encoding="utf-8") as file:
        right = [row["label"] == Path(row["path"]).parent.name for row in csv.DictReader(file) if row["rank"] == "1"]
    assert sum(right) > 0.8 * len(right)


def test_the_measuring_tutorial_runs(tmp_path, monkeypatch):
    """All but its R."""
    monkeypatch.chdir(tmp_path)
    for block in tokens(ROOT / "docs" / "measuring.md"):
        if block.info == "python":
            exec(block.content, {})
        for line in block.content.splitlines() if block.info == "sh" else ():
            result = CliRunner().invoke(app, [*shlex.split(line)[1:], "--jobs", "1"])
            assert result.exit_code == 0, (line, result.output)

    assert {"blades.png", "shapes.tps", "fourier.csv"} <= {path.name for path in tmp_path.iterdir()}
    leaves = pd.read_csv("leaves.csv")
    assert leaves.px_per_mm.tolist() == pytest.approx([5] * 24, rel=0.01)
    named = (leaves.species == [Path(path).stem for path in leaves.path]) & (leaves.species_status == "ok")
    assert named.mean() > 0.7
