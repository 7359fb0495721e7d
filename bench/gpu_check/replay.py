"""Recording the primitives' calls in a real batch, to replay them elsewhere and compare what comes out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpucontour.backends.protocol import Backend, Chains, Contours, Pyramid, Regions
from gpucontour.data.pictures import Picture
from gpucontour.encode.encoder import parameters_by_table, shares_of, stacked
from gpucontour.encode.fisher import LOWEST_ODDS
from gpucontour.settings import Settings
from gpucontour.specimens.canvas import specimens_of
from gpucontour.specimens.finder import find_specimens
from gpucontour.vectors import describe_specimens

PRIMITIVES = (
    "pyramid",
    "regions",
    "edges",
    "isolines",
    "trace",
    "amplitudes",
    "walk",
    "sample",
    "partners",
    "word_sums",
)
# Values are the same within this much, in grey levels or pixels.
TOLERANCE = 0.01


@dataclass
class _Recorder:
    backend: Backend
    calls: dict[str, list[tuple]]

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.backend, name)

        def recording(*arguments: Any) -> Any:
            self.calls[name].append(arguments)
            return member(*arguments)

        return recording if name in self.calls else member


def record(backend: Backend, pictures: Sequence[Picture], settings: Settings) -> dict[str, list[tuple]]:
    """The arguments of each call of each primitive while the pictures are described and encoded."""
    recorder: Any = _Recorder(backend, {name: [] for name in PRIMITIVES})
    survey, wanted = find_specimens(recorder, pictures), parameters_by_table(settings.encoded_blocks())
    rng = np.random.default_rng(0)
    for described in describe_specimens(survey, specimens_of(survey, each_leaf=settings.crop), settings, wanted):
        # Random words stand in for a trained codebook.
        for block in settings.encoded_blocks():
            table = described.tables[block.table]
            slopes = rng.standard_normal((settings.words, len(block.parameters)), np.float32) / 10
            offsets = rng.standard_normal(settings.words, np.float32)
            recorder.word_sums(
                stacked(backend.xp, table, block.parameters), shares_of(table), slopes, offsets, LOWEST_ODDS
            )
    return recorder.calls


def on_host(backend: Backend, value: Any) -> Any:
    """An argument or a result, with its arrays on the host."""
    if isinstance(value, Pyramid | Regions | Chains | Contours):
        return replace(value, **{name: on_host(backend, part) for name, part in vars(value).items()})
    if isinstance(value, tuple):
        return tuple(on_host(backend, part) for part in value)
    return backend.to_host(value) if isinstance(value, backend.xp.ndarray) else value


def _arrays(result: Any) -> Iterator[np.ndarray]:
    if isinstance(result, np.ndarray):
        yield result
    elif not isinstance(result, int):
        for part in result if isinstance(result, tuple) else vars(result).values():
            yield from _arrays(part)


def differing_share(backend: Backend, first: Sequence[Any], second: Sequence[Any]) -> float:
    """The share of values that differ between two lists of results. Of arrays of unlike size, it is the surplus."""
    differing = total = 0
    ours, theirs = (_arrays(on_host(backend, tuple(results))) for results in (first, second))
    for one, other in zip(ours, theirs, strict=True):
        total += max(one.size, other.size)
        if one.shape == other.shape:
            differing += int((~np.isclose(one, other, rtol=0, atol=TOLERANCE)).sum())
        else:
            differing += abs(one.size - other.size)
    return differing / max(total, 1)


def replaying(function: Callable[..., Any], calls: Sequence[tuple]) -> Callable[[], list[Any]]:
    return lambda: [function(*arguments) for arguments in calls]
