import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gpucontour.batches import shards, tasks
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.batches.shards import resumable
from gpucontour.settings import Settings
from tests.batches.jobs import NumberJob, gather, numbered

ALL = list(range(600))


@pytest.fixture(autouse=True)
def quick_release(monkeypatch):
    """Reading the package's code for every rerun would take most of these tests' time."""
    release = shards._release()
    monkeypatch.setattr(shards, "_release", lambda: release)


@pytest.fixture
def execution(tmp_path):
    return Execution("cpu", 1, workspace=tmp_path / "workspace")


@pytest.fixture
def own(files, tmp_path):
    """The files, with a copy of number 300 that a test may change."""
    return [*files[:300], Path(shutil.copy(files[300], tmp_path)), *files[301:]]


def rerun(job, sources, execution):
    """The numbers, those of them that were worked out anew, and the errors."""
    now = time.time()
    arrays, errors = gather(job, sources, execution)
    return arrays["numbers"].tolist(), np.flatnonzero(arrays["ended"] >= now).tolist(), errors


def test_a_killed_run_goes_on_from_its_shards_and_leaves_nothing(files, tmp_path):
    psutil = pytest.importorskip("psutil")
    script = f"""
import time
from pathlib import Path
from gpucontour.batches.records import Execution
from gpucontour.batches.runner import run_batches
from gpucontour.batches.shards import resumable
from tests.batches.jobs import NumberJob
with resumable(Path({str(tmp_path / "out.csv")!r})) as workspace:
    files = sorted(Path({str(files[0].parent)!r}).iterdir())
    for batch in run_batches(NumberJob(), files, Execution("cpu", 2, workspace=workspace)):
        if batch.start > 300:
            print("midway", flush=True)
            time.sleep(600)
"""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=Path(__file__).parents[2]
    ) as run:
        try:
            assert run.stdout.readline().strip() == b"midway"
            assert psutil.Process(run.pid).children()
        finally:
            run.kill()
        if os.name == "posix":  # The pipe ends once the workers, which share it, have noticed and left.
            run.communicate(timeout=60)
    with resumable(tmp_path / "out.csv") as workspace:
        assert rerun(NumberJob(), files, Execution("cpu", 1, workspace=workspace)) == (ALL, ALL[256:], {})
    assert list(tmp_path.iterdir()) == []


def test_a_picture_changed_behind_its_size_and_time_is_done_again(own, execution):
    gather(NumberJob(), own, execution)
    assert rerun(NumberJob(), own, execution) == (ALL, [], {})
    before = own[300].stat()
    Image.fromarray(numbered(999)).save(own[300])
    os.utime(own[300], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert own[300].stat().st_size == before.st_size
    assert rerun(NumberJob(), own, execution) == ([*ALL[:300], 999, *ALL[301:]], ALL[256:512], {})


def test_nothing_is_reused_after_another_change(files, execution, monkeypatch):
    files, every = files[:300], ALL[:300]
    gather(NumberJob(), files, execution)
    assert rerun(NumberJob(offset=np.array([1])), files, execution)[1] == every
    assert rerun(NumberJob(offset=np.array([2])), files, execution)[1] == every
    assert rerun(NumberJob(settings=Settings(crop=False)), files, execution)[1] == every
    assert rerun(NumberJob(), files, replace(execution, max_pixels=1000))[1] == every
    assert rerun(NumberJob(), files[::-1], execution)[:2] == (every[::-1], every)
    monkeypatch.setattr(shards, "_release", lambda: "another")
    assert rerun(NumberJob(), files, execution)[1] == every


def test_a_damaged_shard_is_done_again(files, execution):
    files, rng = files[:257], np.random.default_rng(0)
    gather(NumberJob(), files, execution)
    shard = min(execution.workspace.iterdir(), key=lambda file: file.stat().st_size)
    whole = shard.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole.replace((256).to_bytes(8, "little"), bytes(8))):
        shard.write_bytes(damaged)
        assert rerun(NumberJob(), files, execution) == (ALL[:257], [256], {})
    for at in rng.integers(len(whole), size=25):
        shard.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert rerun(NumberJob(), files, execution)[0] == ALL[:257]


def test_unreadable_files_are_tried_again(own, execution, monkeypatch):
    def failing(source, **limits):
        return read(source.with_name("gone") if source == own[300] else source, **limits)

    read = tasks.read_picture
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "read_picture", failing)
        errors = gather(NumberJob(), own, execution)[1]
        assert list(errors) == [300] and rerun(NumberJob(), own, execution)[1:] == ([], errors)
    assert rerun(NumberJob(), own, execution) == (ALL, ALL[256:512], {})


def test_short_runs_and_arrays_leave_no_shards(files, execution):
    gather(NumberJob(), files[:256], execution)
    gather(NumberJob(), [numbered(number) for number in range(300)], execution)
    assert not execution.workspace.exists()


def test_a_workspace_that_cannot_be_written_costs_only_the_shards(files, execution, caplog):
    execution.workspace.touch()
    assert rerun(NumberJob(), files, execution)[0] == ALL
    assert caplog.text.count("Cannot keep finished work") == 1


def test_runs_that_share_a_workspace_do_not_harm_each_other(files, tmp_path):
    gathered = []
    with resumable(tmp_path / "out.csv") as workspace:
        execution = Execution("cpu", 1, workspace=workspace)
        for batch in run_batches(NumberJob(), files, execution):
            gathered += batch.arrays["numbers"].tolist()
            if batch.start == 304:
                with resumable(tmp_path / "out.csv"):
                    assert rerun(NumberJob(1), files, execution)[0] == [number + 1 for number in ALL]
    assert gathered == ALL and list(tmp_path.iterdir()) == []


def test_shards_outlive_a_failure_and_other_files_outlive_the_clearing(files, tmp_path):
    with pytest.raises(KeyboardInterrupt), resumable(tmp_path / "out.csv") as workspace:
        gather(NumberJob(), files, Execution("cpu", 1, workspace=workspace))
        raise KeyboardInterrupt
    assert len(list(workspace.iterdir())) == 3
    with resumable(tmp_path / "out.csv"):
        (workspace / "notes.shard").touch()
    assert [file.name for file in workspace.iterdir()] == ["notes.shard"]


def test_standard_output_gets_a_private_folder_for_its_command_line(tmp_path, monkeypatch):
    def folder(*arguments):
        monkeypatch.setattr(sys, "argv", list(arguments))
        with resumable(None) as workspace:
            return workspace

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert folder("predict", "a") == folder("predict", "a") != folder("predict", "b")
    assert folder("predict").parent == tmp_path and list(tmp_path.iterdir()) == []
    if os.name == "posix":
        monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
        assert folder("predict") is None
