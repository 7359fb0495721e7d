"""Training in one set-up and testing in another."""

from bench.common.results import Row
from bench.common.splits import Split, paths_of, ranks_of, top1, trained
from gpucontour.batches.records import Execution
from gpucontour.prediction import OK, predict
from gpucontour.settings import Settings

SURE = 0.9


def transfer_row(split: Split, settings: Settings, execution: Execution) -> Row:
    """Top-1, and how far the answers that claim to be sure can be trusted."""
    model = trained(split.train, settings, execution)
    found = predict(model, paths_of(split.test), execution)
    ranks, ok = ranks_of(split.test, model.classes, found.probabilities), found.status == OK
    sure = ok & (found.probabilities.max(axis=1) >= SURE)
    row: Row = {"Top-1": top1(ranks), "`ok`, %": 100 * float(ok.mean()), "`ok` at 90% or more": int(sure.sum())}
    return row | {"Right of those, %": top1(ranks[sure])} if sure.any() else row
