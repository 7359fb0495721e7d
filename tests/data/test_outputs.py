import errno
import os
import subprocess
import sys

import pytest
from PIL import Image

from gpucontour.data.escaping import from_spreadsheet_cell, spreadsheet_cell, terminal_text
from gpucontour.data.outputs import FIGURE_MARK, check_destination, replacing
from gpucontour.errors import OutputError

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and permissions")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old.csv").write_text("old")
    return tmp_path / "old.csv"


def test_destinations_are_checked_without_a_trace(tmp_path, old):
    check_destination(tmp_path / "new.csv", [old])
    check_destination(old, [tmp_path / "gone.jpg"])
    assert list(tmp_path.iterdir()) == [old]
    for path, cause in ((tmp_path, "is a folder"), (tmp_path / "no/new.csv", "no folder"), (old, "the input")):
        with pytest.raises(OutputError, match=cause):
            check_destination(path, [old])


@posix_only
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_known_through_a_link(tmp_path, old, link):
    link(old, tmp_path / "link")
    with pytest.raises(OutputError, match="the input"):
        check_destination(tmp_path / "link", [old])


@posix_only
def test_a_folder_without_permission(tmp_path):
    (tmp_path / "locked").mkdir(0o500)
    if os.access(tmp_path / "locked", os.W_OK):
        pytest.skip("this user may write anywhere")
    with pytest.raises(OutputError, match="Permission denied"):
        check_destination(tmp_path / "locked/new.csv", [])


def test_the_file_changes_only_at_the_end(old):
    with replacing(old) as temporary:
        temporary.write_text("new")
        assert (old.read_text(), temporary.suffix) == ("old", ".csv")
    assert (old.read_text(), list(old.parent.iterdir())) == ("new", [old])


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left on device"), OutputError)],
)
def test_a_failure_leaves_the_previous_file(old, failure, seen):
    with pytest.raises(seen), replacing(old) as temporary:
        temporary.write_text("half")
        raise failure
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])


def test_a_killed_runs_file_is_removed_but_not_a_living_ones(tmp_path, old):
    code = (
        "import sys, pathlib, gpucontour.data.outputs as outputs\n"
        "with outputs.replacing(pathlib.Path(sys.argv[1])) as path, path.open('w'): print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code, old], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        check_destination(old)
        assert len(list(tmp_path.glob(".partial-*"))) == 1
        other.kill()
    with replacing(old) as outer:
        with replacing(old) as inner:
            inner.write_text("first")
        assert list(tmp_path.glob(".partial-*")) == [outer]
        outer.write_text("last")
    assert (old.read_text(), list(tmp_path.iterdir())) == ("last", [old])


@posix_only
def test_the_file_behind_standard_output_is_not_replaced(old):
    code = "import pathlib, gpucontour.data.outputs as outputs; outputs.check_destination(pathlib.Path('/dev/stdout'))"
    with old.open("a") as log:
        ended = subprocess.run([sys.executable, "-c", code], stdout=log, stderr=subprocess.PIPE, check=False)
    assert b"standard output or standard error goes there" in ended.stderr


@posix_only
def test_permissions_and_links_are_kept(tmp_path, old):
    usual = old.stat().st_mode
    old.chmod(0o600)
    (tmp_path / "link").symlink_to(old)
    for name in ("link", "new"):
        with replacing(tmp_path / name) as temporary:
            temporary.write_text("new")
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o600)
    assert (tmp_path / "new").stat().st_mode == usual


@pytest.mark.parametrize("text", ["=A1", "+1", "-x", "@x", "\tx", " =A1", "'=A1"])
def test_formulas_become_text(text):
    assert spreadsheet_cell(text) == f"'{text}"
    assert from_spreadsheet_cell(spreadsheet_cell(text)) == text


@pytest.mark.parametrize("text", ["", "Acer", "'Aurea'", "a=b", "007"])
def test_other_cells_are_unchanged(text):
    assert spreadsheet_cell(text) == text == from_spreadsheet_cell(text)


def test_terminal_text():
    assert terminal_text("é楓\x1b[2J\n\u202e\udce9") == "é楓\\x1b[2J\\n\\u202e\\xe9"


@pytest.mark.parametrize(
    ("name", "kind"), [("a.png", "PNG"), ("a.model", "JPEG"), ("a.pdf", "PDF"), ("a.svg", None), ("a.NEF", None)]
)
def test_no_picture_is_replaced(tmp_path, name, kind):
    (path := tmp_path / name).write_text("<svg/>")
    if kind:
        Image.new("RGB", (9, 9)).save(path, kind)
    before = path.read_bytes()
    with pytest.raises(OutputError, match="overwrite a picture"):
        check_destination(path)
    with pytest.raises(OutputError, match="overwrite a picture"), replacing(path):
        pass
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_marked_jpeg_and_an_empty_file_are_replaced(tmp_path):
    (path := tmp_path / "check.jpg").touch()
    for side in (8, 9):
        with replacing(path) as temporary:
            Image.new("RGB", (side, side)).save(temporary, comment=FIGURE_MARK)
    with Image.open(path) as image:
        assert image.size == (9, 9)
