import random

import numpy as np

from bench.common.splits import paths_of, read_split, spread, trained
from bench.gpu_cost.counts import BATCH, BUDGETS, figures, own_total, prediction_counts
from bench.gpu_cost.meter import metered
from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.settings import PRESETS


def test_the_meter_counts_joins_sorts_and_copies_but_no_views():
    with metered() as stages:
        xp = get_backend("gpu").xp
        stages.clear()
        row = xp.asarray(np.zeros(1000, np.float32))
        joined = xp.concatenate([row, row[::2], row.reshape(2, -1)[0]])
        assert dict(own_total(stages)) == {"uploads": 1, "uploaded": 4000, "launches": 3, "bytes": 16000}
        xp.sort(joined).get()
        assert own_total(stages)["launches"] > 4 and own_total(stages)["syncs"] == 1


def test_a_batch_of_real_pictures_keeps_to_its_budgets(real_data):
    split = read_split(real_data / "imageclef2011")
    model = trained(spread(split.train, 300), PRESETS["default"], Execution("cpu", 1))
    (from_files,), from_device = prediction_counts(model, [random.Random(1).sample(paths_of(split.test), BATCH)])
    assert {"finder", "edges", "descriptors", "encode", "project", "cuCIM"} <= set(from_files)
    for stages in (from_files, from_device):
        found = figures(own_total(stages), BATCH)
        assert {name: found[name] for name, most in BUDGETS.items() if not 0 < found[name] <= most} == {}
