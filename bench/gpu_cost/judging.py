"""The host's own part in finding and framing leaves, which the device's driver shares with idle decoders."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gpucontour.backends.cpu import CpuBackend
from gpucontour.data.pictures import read_picture
from gpucontour.settings import Settings
from gpucontour.specimens.canvas import make_canvases, specimens_of
from gpucontour.specimens.finder import find_specimens

ON_THE_DEVICE = ("upload", "pyramid", "probe_views", "bare_reach", "mark_things")


def judging_microseconds_per_picture(settings: Settings, paths: Sequence[Path], rounds: int = 3) -> float:
    """CPU time for one batch on the CPU backend, less that in the primitives; the best of some ``rounds``."""
    pictures, backend = [read_picture(path, long_side=settings.decode_size) for path in paths], CpuBackend()
    backend.pixels_at_once, in_primitives = 1 << 26, []

    def timed(primitive: Callable) -> Callable:
        def call(*arguments: Any) -> Any:
            began = time.thread_time()
            result = primitive(*arguments)
            in_primitives.append(time.thread_time() - began)
            return result

        return call

    def once() -> float:
        in_primitives.clear()
        began, survey = time.thread_time(), find_specimens(backend, pictures)
        for _ in make_canvases(survey, specimens_of(survey, each_leaf=True), settings):
            pass
        return time.thread_time() - began - sum(in_primitives)

    vars(backend).update({name: timed(getattr(backend, name)) for name in ON_THE_DEVICE})
    return 1e6 * min(once() for _ in range(rounds)) / len(paths)
