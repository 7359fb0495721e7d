"""Where the time of a prediction goes."""

import inspect
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

from bench.throughput.methods import label_with
from gpucontour.batches import tasks
from gpucontour.classify.tree import Tree
from gpucontour.descriptors import steps
from gpucontour.encode import vectors
from gpucontour.encode.encoder import Encoder
from gpucontour.model import Model
from gpucontour.specimens import canvas

REST = "the rest"


def stage_times(model: Model, paths: Sequence[Path]) -> dict[str, float]:
    """Milliseconds a picture on one core, by the function of each step, in the order in which they run."""
    seconds: dict[str, float] = defaultdict(float)

    def timed(name: str, function: Callable) -> Callable:
        def call(*arguments: Any, **keywords: Any) -> Any:
            began = time.perf_counter()
            result = function(*arguments, **keywords)
            seconds[f"`{name.lstrip('_')}`"] += time.perf_counter() - began
            return result

        return call

    describing = [
        (steps, name)
        for name, function in inspect.getmembers(steps, inspect.isfunction)
        if function.__module__.startswith("gpucontour.descriptors.") and function.__module__ != steps.__name__
    ]
    with ExitStack() as patches:
        for owner, name in [
            (tasks, "read_picture"),
            (vectors, "find_specimens"),
            (canvas, "_make_canvas"),
            *describing,
            (Encoder, "encode"),
            (Tree, "project"),
            (Tree, "decide"),
        ]:
            patches.enter_context(patch.object(owner, name, timed(name, getattr(owner, name))))
        began = time.perf_counter()
        label_with(model, paths, 1)
        total = time.perf_counter() - began
    seconds["`decide`"] = seconds.pop("`decide`")  # Its first call is on no pictures.
    seconds[REST] = total - sum(seconds.values())
    return {name: 1000 * spent / len(paths) for name, spent in seconds.items()}
