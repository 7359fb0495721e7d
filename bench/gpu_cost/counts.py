"""What prediction and training ask of a device."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from bench.common.splits import trained
from bench.gpu_cost.meter import CUCIM, metered
from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.data.pictures import read_picture
from gpucontour.data.samples import Sample
from gpucontour.model import Model
from gpucontour.prediction import predict
from gpucontour.settings import Settings

BATCH = 96
# For a batch of `default`.
BUDGETS = {"launches": 900, "uploads": 40, "syncs": 12, "megabytes_per_picture": 36}
H100_BYTES = 80 << 30

Stages = dict[str, Counter]


@contextmanager
def _large_device() -> Iterator[Stages]:
    with metered() as stages, patch.object(get_backend("gpu"), "free_bytes", lambda: H100_BYTES):
        yield stages


def prediction_counts(model: Model, batches: Sequence[Sequence[Path]]) -> tuple[list[Stages], Stages]:
    """For each batch from its files, and for the first from the device. A batch before them brings the model up."""
    with _large_device() as stages:

        def counted(sources: Sequence) -> Stages:
            stages.clear()
            predict(model, sources, Execution("gpu", 1), fingerprints=False)
            return dict(stages)

        counted(batches[0][:8])
        pixels = (read_picture(path, long_side=model.settings.decode_size).pixels for path in batches[0])
        return [*map(counted, batches)], counted([*map(get_backend("gpu").xp.asarray, pixels)])


def training_counts(samples: Sequence[Sample], settings: Settings) -> Stages:
    with _large_device() as stages:
        stages.clear()
        trained(samples, settings, Execution("gpu", 1))
        return dict(stages)


def figures(counts: Mapping[str, int], pictures: int) -> dict[str, float]:
    """Under the names of ``BUDGETS``, and what crosses to and from the host."""
    crossing = counts.get("uploaded", 0) + counts.get("downloaded", 0)
    return {name: counts.get(name, 0) for name in ("launches", "uploads", "syncs")} | {
        "megabytes_per_picture": counts.get("bytes", 0) / pictures / 1e6,
        "megabytes_copied_per_picture": crossing / pictures / 1e6,
    }


def own_total(stages: Stages) -> Counter:
    """Without cuCIM's share."""
    return sum((counts for stage, counts in stages.items() if stage != CUCIM), Counter())
