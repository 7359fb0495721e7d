"""The logic of bench.gpu_check, tried on the stand-ins, whose times it must never show."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from bench.gpu_check import __main__ as check
from bench.gpu_check import measures, networks, replay, steps
from bench.gpu_check.measures import NOT_MEASURED, SkippedError, Workload
from gpucontour.backends.diagnosis import gpu_findings
from tests.backends.test_agreement import small


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    work = Workload(tmp_path_factory.mktemp("leaves"), per_species=1, side=96, batch=3, timed_pictures=3, repeats=1)
    check.draw(work)
    return work


@pytest.fixture
def work(drawn, counts, monkeypatch):
    monkeypatch.setattr(steps, "PRESETS", {"paper": small("paper")})
    monkeypatch.setattr(steps, "CPU", replace(steps.CPU, jobs=1))
    return drawn


@pytest.mark.parametrize("step", [steps.installation, steps.stages, steps.predictions, steps.kernels, steps.pipeline])
def test_a_step_passes_and_shows_no_gpu_figure(work, step):
    rows = list(step(work))
    assert rows and all(row.ok for row in rows), rows
    timed = {value for row in rows for head, value in row.cells.items() if "GPU" in head or head == "Speed-up"}
    assert timed == ({NOT_MEASURED} if step in (steps.kernels, steps.pipeline) else set())
    if step is steps.kernels:
        assert [row.cells["Primitive"] for row in rows] == list(replay.PRIMITIVES)
        assert max(float(row.cells["Values that differ"][:-1]) for row in rows) < 0.1, rows


def test_the_clock_believes_the_real_cupy(monkeypatch):
    cupy = pytest.importorskip("cupy")
    monkeypatch.setattr(cupy.cuda.runtime, "deviceSynchronize", list)
    monkeypatch.setattr(measures.time, "perf_counter", iter([0, 9, 10, 12]).__next__)
    assert measures.ratio(10, measures.gpu_seconds(list, 1), "{:.0f}") == "5"


def test_a_wrong_primitive_fails_its_stage(work, emulated, monkeypatch):
    sample = emulated.sample
    monkeypatch.setattr(emulated, "sample", lambda *arguments: sample(*arguments) + np.float32(0.1))
    assert [row.cells["Primitive"] for row in steps.stages(work) if not row.ok] == ["sample"]


def test_the_networks_run(drawn):
    pytest.importorskip("torchvision")
    rows = list(networks.networks(replace(drawn, batch=1, timed_pictures=1), "cpu"))
    assert [row.cells["GPU pictures/s"] for row in rows] == [NOT_MEASURED] * 9


def test_the_sanitizer_is_optional_and_its_verdict_counts(drawn, tmp_path, monkeypatch):
    tool = tmp_path / "sanitizer"
    monkeypatch.setattr(steps.shutil, "which", lambda name: str(tool) if tool.exists() else None)
    with pytest.raises(SkippedError):
        list(steps.sanitizer(drawn))
    for output, code, ok in (("5 passed", 0, True), ("5 passed", 9, False), ("5 skipped", 0, False)):
        tool.write_text(f"#!/bin/sh\necho {output}\nexit {code}\n")
        tool.chmod(0o755)
        assert [row.ok for row in steps.sanitizer(drawn)] == [ok]


WORKER = """
import os, sys
print('row: {"cells": {"A": "b|c"}, "ok": %s}' % str(sys.argv[1] != "predictions").lower(), flush=True)
if sys.argv[1] == "stages": os.abort()
if sys.argv[1] == "networks": print("absent", file=sys.stderr); sys.exit(77)
"""


def test_it_goes_on_after_a_crash_and_keeps_the_rows_before_it():
    names = ["stages", "predictions", "networks", "kernels"]
    found = list(check.outcomes(names, [sys.executable, "-c", WORKER], 600))
    assert [outcome.status for outcome in found] == ["failed", "failed", "skipped", "passed"]
    assert "| b\\|c |  |" in check.section(found[0]) and "| FAILED |" in check.section(found[1])


def test_a_step_that_hangs_is_stopped():
    outcome = check.run_step("kernels", ["sleep", "600"], 0.1)
    assert outcome.status == "failed" and "Stopped" in outcome.note


def test_without_a_gpu_the_report_says_so(tmp_path, monkeypatch):
    if list(gpu_findings())[-1].ok:
        pytest.skip("there is a GPU")
    monkeypatch.setattr(check, "draw", lambda work: None)
    assert check.main(["--output", str(tmp_path / "report.md")]) == 1
    report = (tmp_path / "report.md").read_text()
    assert "## installation: failed" in report and report.count(": skipped") == len(check.STEPS) - 1
