"""What only a process of its own can show, and the commands that take no data."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gpucontour import __version__
from gpucontour.backends.diagnosis import Finding
from gpucontour.cli import COMMANDS

PROGRAM = (sys.executable, "-m", "gpucontour")
PROBE = """
import sys, threadpoolctl
from gpucontour.cli import main
try:
    main()
finally:
    threads = {f"threads={library['num_threads']}" for library in threadpoolctl.threadpool_info()}
    print(*threads, *sys.modules, file=sys.stderr)
"""
posix = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and devices")


def probed(*words):
    """The output, and the modules and BLAS threads that the process ended with."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    done = subprocess.run([sys.executable, "-c", PROBE, *words], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done, set(done.stderr.splitlines()[-1].split())


def test_help_loads_no_heavy_library(run):
    done, loaded = probed("--help")
    assert "typer" in loaded and not loaded & {"numpy", "PIL", "rich"}
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert all(run(name, "--help").stdout.startswith("Usage:") for name in COMMANDS)
    assert run("--version").stdout == f"gpucontour {__version__}\n"


def test_predict_loads_only_what_it_needs_and_keeps_to_one_core(models, leaves):
    done, loaded = probed("predict", models["default"], min(leaves.glob("test/*/*")), "--jobs", "1", "--backend", "cpu")
    assert "five-pointed" in done.stdout.splitlines()[1].split() and "Compiling" not in done.stderr
    assert "numba" in loaded and not loaded & {"sklearn", "scipy", "scipy.linalg", "matplotlib", "cv2"}
    assert {word for word in loaded if word.startswith("threads=")} <= {"threads=1"}


@pytest.fixture
def long_run(models, leaves, tmp_path):
    """Its first file is missing, so a message shows when it is under way."""
    (tmp_path / "list.csv").write_text("path\ngone.jpg\n" + f"{min(leaves.glob('test/*/*'))}\n" * 5000)
    return [*PROGRAM, "predict", models["fast"], tmp_path / "list.csv", "--top", "8", "--jobs", "1", "--backend", "cpu"]


def started(command, folder, **streams):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    environment["TMPDIR"] = str(folder)
    # A job in the background of a shell inherits a SIGINT that is ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment, **streams)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert process.stderr.readline().startswith("Unreadable")
    return process


@posix
def test_a_closed_pipe_ends_it_quietly(long_run, tmp_path):
    with started(long_run, tmp_path, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith("Rank")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 1)


@posix
def test_a_full_disk_under_standard_output_gets_one_line(long_run, tmp_path):
    with Path("/dev/full").open("w") as full, started(long_run, tmp_path, stdout=full) as process:
        assert (process.stderr.read(), process.wait()) == ("Error: [Errno 28] No space left on device\n", 1)


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly_and_keeps_the_previous_output(number, long_run, tmp_path):
    (output := tmp_path / "out.csv").write_text("previous")
    with started([*long_run, "--output", output], tmp_path) as process:
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == ("", 128 + number)
    assert output.read_text() == "previous" and not list(tmp_path.glob(".partial*"))


def without_stream(number, *words):
    return subprocess.run([*PROGRAM, *words], capture_output=True, text=True, preexec_fn=lambda: os.close(number))


@posix
@pytest.mark.parametrize("word", ["settings", "--version", "--help"])
def test_a_closed_standard_output_gets_one_line(word):
    done = without_stream(1, word)
    assert (done.stderr, done.returncode) == ("Error: cannot print the results: standard output is closed\n", 1)


@posix
def test_closed_streams_leave_the_results_whole(models, leaves, tmp_path):
    pictures = (min(leaves.glob("test/*/*")), tmp_path / "gone.jpg")
    words = ("predict", models["fast"], *pictures, "--format", "csv", "--jobs", "1")
    printed, written = without_stream(2, *words), without_stream(1, *words, "--output", tmp_path / "out.csv")
    assert (printed.returncode, written.returncode) == (3, 3)
    assert printed.stdout == (tmp_path / "out.csv").read_text() and len(printed.stdout.splitlines()) == 3


def test_doctor_fails_only_if_the_chosen_backend_cannot_run(run, monkeypatch):
    findings = [Finding("CPU backend", True, "fine"), Finding("CuPy", False, "absent", 'pip install "a[cuda12]"')]
    monkeypatch.setattr("gpucontour.backends.diagnosis.diagnose", lambda: findings)
    printed = run("doctor", "--backend", "cpu").stdout
    assert 'CuPy: pip install "a[cuda12]"' in printed and printed.endswith("Backend in use: cpu\n")
    findings[0] = Finding("CPU backend", False, "no Numba")
    assert "no Numba" in run("doctor", code=1).stderr


def test_the_demo_leaves_what_is_there_alone(run, refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / "gpucontour-demo" / "report.html").parent.mkdir()
    mine.write_text("mine")
    assert "new or empty" in refused("demo", "--output", mine.parent)
    printed = run("demo", "--pictures", 3).stdout
    assert "synthetic" in printed.splitlines()[0] and "8 species from 24 pictures" in printed
    assert mine.read_text() == "mine" and len(list(mine.parent.iterdir())) == 1
    for name in ("report.html", "explanation.png"):
        assert (tmp_path / "gpucontour-demo-2" / name).stat().st_size and name in printed.splitlines()[-1]
