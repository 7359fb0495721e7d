"""The stand-in's counts, put down to the stage of the pipeline that caused them."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tests.gpu_host import costs, gpu_on_host

# By the function that does each; the innermost on the stack counts.
STAGES = {
    "upload": "upload",
    "_fingerprinted": "fingerprints",
    "trace_outlines": "characters",
    "find_specimens": "finder",
    "_make_canvas": "canvas",
    "canny_contours": "edges",
    "figure_contours": "outline",
    "describe_batch": "descriptors",
    "Encoder.encode": "encode",
    "Tree.project": "project",
    "VectorJob.encode": "results",
    "sample_descriptors": "codebooks",
    "principal_axes": "PCA",
    "fit_tree": "classifiers",
}
OTHER, CUCIM = "other", "cuCIM"


def _stage() -> str:
    frame = sys._getframe(1)
    while frame.f_back:
        frame, code = frame.f_back, frame.f_code
        if stage := STAGES.get(code.co_qualname) or STAGES.get(code.co_name):
            return stage
    return OTHER


@contextmanager
def metered() -> Iterator[dict[str, Counter]]:
    """Within it the GPU backend runs on the stand-in, and the result fills with counts by stage."""
    stages: dict[str, Counter] = defaultdict(Counter)

    def listen(name: str, cost: Mapping[str, int]) -> None:
        stages[CUCIM if name == "canny" else _stage()].update(cost)

    with gpu_on_host():
        costs.listeners.append(listen)
        try:
            yield stages
        finally:
            costs.listeners.remove(listen)
