"""Every Python example in the docs runs, each page's in order, in a folder that holds what the pages speak of."""

import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from gpucontour.backends.switch import get_backend
from tests.gpu_host import gpu_on_host

ROOT = Path(__file__).parent.parent
# Its examples alternate with commands, so test_docs.py runs them.
TUTORIAL = ROOT / "docs" / "measuring.md"
SCHEDULER = "tcp://127.0.0.1:8786"


def examples(page):
    blocks = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    # Blank lines in front, so that a traceback shows the page's own line.
    return ["\n" * (block.map[0] + 1) + block.content for block in blocks if block.info in ("python", "py")]


PAGES = sorted(page for page in {*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")} - {TUTORIAL} if examples(page))


@pytest.fixture
def scheduler():
    """The address of a cluster of our own, in place of the one that the reader starts."""
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def readers_folder(leaves, models, tmp_path, monkeypatch):
    """Class folders in leaves/, a model and a new leaf, and demo/ as `gpucontour demo` leaves it."""
    monkeypatch.chdir(tmp_path)
    for folder in ("leaves", "demo"):
        shutil.copytree(leaves, folder)
    for model in ("leaves.model", "demo/leaves.model"):
        shutil.copy(models["default"], model)
    shutil.copy(min(leaves.glob("test/*/*.jpg")), "new-leaf.jpg")


@pytest.fixture
def names(page, readers_folder):
    """What a page's examples take for granted."""
    if page.name == "backends.md":
        with gpu_on_host():
            from gpucontour.backends.gpu.launcher import launch

            yield {"launch": launch, "count": 4, "out": get_backend("gpu").xp.zeros(4, "int32")}
    elif page.name == "README.md":
        paths = sorted(Path("leaves/train").glob("*/*.jpg"))
        yield {"paths": paths, "species": [path.parent.name for path in paths]}
    else:
        yield {}


def test_the_pages_with_examples_are_found():
    assert {"explaining.md", "formats.md", "python.md", "scaling.md"} <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_in_order(page, names, request):
    for example in examples(page):
        if SCHEDULER in example:
            example = example.replace(SCHEDULER, request.getfixturevalue("scheduler"))
        exec(compile(example, page, "exec"), names)
