"""A network as a second opinion, against the same network alone on the same runtime."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.common.networks import NETWORK, NETWORK_PRESET, uncached, with_network
from bench.common.splits import Split, paths_of, ranks_of, top1
from bench.throughput.methods import Method, label_with
from gpucontour.batches.records import Execution
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS


def second_opinion(split: Split, paths: Sequence[Path], execution: Execution) -> Method:
    """Its accuracy is that on the whole test split, and its share asked that of the timed ``paths``."""
    model, accuracy = with_network(split.train, PRESETS[NETWORK_PRESET], execution), None
    if split.test[0].label:
        chances = predict(model, paths_of(split.test), execution).probabilities
        accuracy = top1(ranks_of(split.test, model.classes, chances))
    asked = 100 * float(predict(model, paths, execution).asked.mean())
    name = f"`{NETWORK_PRESET} --network {NETWORK}`"
    return Method(name, partial(label_with, uncached(model)), paths, accuracy, ours=True, asked=asked)
