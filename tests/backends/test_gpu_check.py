"""The logic of bench.gpu_check, tried on the stand-ins, whose times it must never show."""

import subprocess
import sys
import zipfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bench.gpu_check import __main__ as check
from bench.gpu_check import measures, networks, offline, plain, profiles, replay, steps, stopwatch
from bench.gpu_check.comparison import Differences
from bench.gpu_check.measures import NOT_MEASURED, Row, SkippedError
from gpucontour.backends.diagnosis import gpu_findings
from gpucontour.backends.protocol import Chains, Contours
from gpucontour.batches.records import Execution
from gpucontour.prediction import predict
from tests.backends.small_check import OWN_STEPS, draw, rows_of, small_presets


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    return draw(tmp_path_factory.mktemp("leaves"))


@pytest.fixture
def work(drawn, counts):
    return drawn


def column(rows, head):
    return [row.cells[head] for row in rows]


@pytest.mark.parametrize("step", OWN_STEPS)
def test_a_step_passes_and_shows_no_gpu_figure(work, step):
    rows = rows_of(step, work)
    assert rows and all(row.ok for row in rows), [row for row in rows if not row.ok]
    timed = {value for row in rows for head, value in row.cells.items() if "GPU" in head}
    assert timed == (set() if step in ("installation", "stages", "predictions") else {NOT_MEASURED})
    if step in ("stages", "primitives"):
        assert {"pyramid", "edges", "chords", "partners"} < set(column(rows, "Primitive"))
    if step == "kernels":
        assert "edges.link_mutual" in column(rows, "Kernel")
    if step == "batch":
        assert {"find_specimens", "primitive edges", "cuCIM's canny", "Encoder.encode"} < set(column(rows, "Stage"))
    if step == "training":
        assert column(rows, "Files") == ["8", "16"] and "fit_tree" in rows[0].cells["Of which"]


@pytest.mark.parametrize("step", ["predictions", "pipeline"])
def test_a_step_goes_on_without_nvimagecodec(work, monkeypatch, step):
    monkeypatch.setitem(sys.modules, "nvidia", None)
    rows = rows_of(step, work)
    assert rows and all(row.ok for row in rows)
    assert "no decoder" in rows[0].cells.values() or "files, device decoder" not in column(rows, "From")


def test_training_stops_where_time_would_run_out(work):
    assert column(rows_of("training", replace(work, seconds=0)), "Files") == ["8"]


def test_the_clock_believes_the_real_cupy(monkeypatch):
    pytest.importorskip("cupy")
    monkeypatch.setattr(measures.time, "perf_counter", iter([0, 9, 10, 12]).__next__)
    assert measures.gpu_figure(10, measures.seconds(list, list, 1), "{:.0f}") == "5"


def test_a_stage_is_timed_without_those_inside_it(monkeypatch):
    class Steps:
        now = 0

        def outer(self):
            self.now += 1
            return sum(self.inner()) + self.unnamed()

        def inner(self):
            for _ in range(2):
                self.now += 10
                yield 1

        def unnamed(self):
            self.now += 100
            return 5

    own, watch = Steps(), stopwatch.Stopwatch()
    monkeypatch.setattr(stopwatch.time, "perf_counter", lambda: own.now)
    names = {"outer": "outer", "inner": "inner", "unnamed": None}
    with watch.timing(stopwatch.Stage(Steps, *pair) for pair in names.items()):
        assert own.outer() == 7
    assert {name: sum(times) for name, times in watch.stretches.items()} == {"outer": 101, "inner": 20}


def zeros(array):
    return np.zeros_like(array)


def garbage(array):
    return np.random.default_rng(0).integers(-5, 500, array.shape).astype(array.dtype)


@pytest.mark.parametrize("spoil", [zeros, garbage])
@pytest.mark.parametrize("shorter", [False, True])
def test_every_primitive_fails_on_zeros_and_on_garbage(work, emulated, spoil, shorter):
    def spoiled(array):
        return emulated.xp.asarray(spoil(array.get()[int(shorter) :]))

    def watcher(call, primitive):
        def broken(*arguments, **options):
            arrays = [value for value in (*arguments, *options.values()) if isinstance(value, emulated.xp.ndarray)]
            before = [array.get().tobytes() for array in arrays]
            result = primitive(*arguments, **options)
            for array, old in zip(arrays, before, strict=True):
                if array.get().tobytes() != old:
                    array[...] = emulated.xp.asarray(spoil(array.get()))
            return replay.converted(result, emulated.xp.ndarray, spoiled)

        steps._against_the_cpu(differences, call, broken)

    differences = defaultdict(Differences)
    with small_presets():
        models = [work.model(preset, Execution("cpu", 1)) for preset in ("paper", "default")]
    with replay.watched(emulated, watcher):
        for model in models:
            predict(model, work.pixels(2), measures.GPU)
    assert len(differences) > 5 and not [name for name, found in differences.items() if found.share < 0.1]


def test_a_slightly_wrong_primitive_fails_its_stage(work, emulated, monkeypatch):
    trace = emulated.trace

    def shifted(*arguments):
        lines = trace(*arguments)
        return replace(lines, position=lines.position + np.complex64(0.02))

    monkeypatch.setattr(emulated, "trace", shifted)
    assert {row.cells["Primitive"] for row in rows_of("stages", work) if not row.ok} == {"trace"}


def test_a_twin_may_be_missing_and_one_that_breaks_fails_alone(work, monkeypatch):
    monkeypatch.delattr(plain, "edges")
    monkeypatch.setattr(plain, "trace", lambda *_: 1 / 0)
    assert [row.cells["Primitive"] for row in rows_of("primitives", work) if not row.ok] == ["trace"]


def share(found, expected):
    (differences := Differences()).add(found, expected)
    return differences.share


def line_without(point, count=5000):
    """Points in a row, each followed by the next, unless that is the one left out."""
    x = np.delete(np.arange(count), point)
    follower = np.where(np.diff(x, append=0) == 1, np.arange(1, len(x) + 1), -1)
    return Chains(x.astype(np.complex64), np.cos(x).astype(np.float32), np.zeros_like(x), follower)


def test_a_point_more_or_less_counts_as_itself_and_a_link():
    assert share(line_without(1000), line_without([])) == 2 / 5000
    assert share(line_without(1000), line_without(4000)) == 4 / 5000 < steps.MOST_DIFFERING["edges"]


def test_points_in_the_right_places_still_need_their_values_links_and_order():
    line = line_without([])
    assert share(line, line) == 0
    for name in ("contrast", "tile", "follower"):
        assert share(replace(line, **{name: getattr(line, name) + 1}), line) > 0.99
    unlinked = replace(line, follower=np.full(5000, -1))
    assert share(Chains(*(values[::-1] for values in vars(unlinked).values())), unlinked) > 0.99


def test_contours_need_their_bounds_and_closure():
    line = line_without([], 10)
    lines = Contours(line.position, line.contrast, np.arange(10) // 5, np.array([0, 5, 10]), *np.zeros((2, 2), bool))
    assert share(lines, lines) == 0 and share(replace(lines, closed=~lines.closed), lines) == 0.2
    assert share(replace(lines, offsets=np.array([0, 4, 10])), lines) == 1


def test_small_values_and_small_arrays_are_not_overlooked():
    small, large = np.full(3, 1e-4), np.ones(10_000)
    assert share((zeros(small), large), (small, large)) == share(small * np.nan, small) == 1


def test_the_networks_run(drawn):
    pytest.importorskip("torchvision")
    rows = list(networks.networks(replace(drawn, batch=1, timed_pictures=1), "cpu"))
    assert [row.cells["GPU pictures/s"] for row in rows] == [NOT_MEASURED] * 9


def test_the_timeline_needs_pytorch(drawn, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SkippedError):
        list(profiles.timeline(drawn))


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


def test_the_summary_has_the_headlines_and_the_failures():
    rows = [Row({"A": "chief"}, headline=True), Row({"A": "minor"}), Row({"A": "wrong"}, ok=False)]
    summary = check.summary([check.Outcome("kernels", "failed", rows)])
    assert summary.endswith("- kernels: failed.\n  - A: chief\n  - A: wrong; FAILED\n")


def test_a_step_that_hangs_is_stopped():
    outcome = check.run_step("kernels", ["sleep", "600"], 0.1)
    assert outcome.status == "failed" and "Stopped" in outcome.note


def test_without_a_gpu_the_report_says_so(tmp_path, monkeypatch):
    if list(gpu_findings())[-1].ok:
        pytest.skip("there is a GPU")
    monkeypatch.setattr(check, "draw", lambda work: None)
    assert check.main(["--output", str(tmp_path / "report.md")]) == 1
    report = (tmp_path / "report.md").read_text()
    assert "## installation: failed" in report and report.count(": skipped\n") == len(check.STEPS) - 1


def empty_wheels(folder):
    for name, version in (wheel.replace("-", "_").split("==") for wheel in offline.WHEELS):
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            info = f"{name}-{version}.dist-info"
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
            wheel.writestr(f"{name}.py", f"raise SystemExit('the carried {name}')")


def test_the_offline_run_uses_the_wheels_and_names_those_it_lacks(tmp_path, capfd):
    with pytest.raises(SystemExit, match=r"lacks cucim_cu13.*simplejpeg"):
        offline.main(["run", "--wheels", str(tmp_path)])
    empty_wheels(tmp_path)
    assert offline.main(["run", "--wheels", str(tmp_path), "--seconds", "never"]) == 1
    assert "the carried " in capfd.readouterr().err


def test_gathering_fails_if_the_wheels_are_too_large(tmp_path, monkeypatch):
    empty_wheels(tmp_path)
    monkeypatch.setattr(offline.subprocess, "call", lambda command: 0)
    assert offline.gather(tmp_path) == 0
    monkeypatch.setattr(offline, "MOST_BYTES", 100)
    assert offline.gather(tmp_path) == 1


def test_it_needs_only_the_five_wheels_and_a_usual_scientific_python(counts, drawn):
    command = [sys.executable, "-m", "tests.backends.usual_python", drawn.folder / "apart"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert {"imagecodecs", "pillow_heif", "pypdfium2"} <= set(result.stdout.splitlines()[0].split())
