"""The time and peak memory of a command, with all of its processes."""

import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from gpucontour.errors import GpuContourError

SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str


def measure(*arguments: object) -> Cost:
    """Run Python with the arguments. On Linux, the libraries that its workers share with it are counted once."""
    command, ended, peak = [sys.executable, *map(str, arguments)], threading.Event(), [0]
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        with psutil.Popen(command, stdout=output, stderr=subprocess.PIPE, cwd=Path(__file__).parents[2]) as process:
            watcher = threading.Thread(target=_watch, args=(process, ended, peak))
            watcher.start()
            try:
                messages = process.communicate()[1].decode(errors="replace")
                seconds = time.perf_counter() - began
            finally:
                ended.set()
                watcher.join()
        if process.returncode:
            raise GpuContourError(f"{' '.join(command[1:])} ended with {process.returncode}:\n{messages[-2000:]}")
        output.seek(0)
        return Cost(seconds, peak[0] / 1e6, output.read())


def command_line(*arguments: object, jobs: int | None = None) -> Cost:
    """A gpucontour command, on the CPU."""
    return measure("-m", "gpucontour", *arguments, "--backend", "cpu", *(("--jobs", jobs) if jobs else ()))


def _watch(root: psutil.Process, ended: threading.Event, peak: list[int]) -> None:
    """The exact figure is slow to read, so it is read only when the resident sizes reach a new height."""
    highest, family, turn = 0, [root], 0
    while not ended.wait(SAMPLE_SECONDS):
        with suppress(psutil.Error):
            if (turn := turn + 1) % 10 == 0:
                family = [root, *root.children(recursive=True)]
            resident = sum(process.memory_info().rss for process in family)
            if resident > 1.02 * highest:
                exact = resident
                if psutil.LINUX:
                    exact = root.memory_info().rss + sum(child.memory_full_info().uss for child in family[1:])
                highest, peak[0] = resident, max(peak[0], exact)
