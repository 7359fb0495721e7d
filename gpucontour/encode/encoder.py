"""The image vector: each block's encoding, end to end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.descriptors.records import Stack, Table
from gpucontour.encode.codebooks import fit_codebook
from gpucontour.encode.descriptors import Descriptors, shares_of, stacked
from gpucontour.encode.fisher import Codebook
from gpucontour.encode.histogram import Histograms
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import Block, Settings


def parameters_by_table(blocks: Sequence[Block]) -> dict[str, tuple[str, ...]]:
    """The parameters that some block uses."""
    wanted: dict[str, tuple[str, ...]] = {}
    for block in blocks:
        wanted[block.table] = tuple(dict.fromkeys(wanted.get(block.table, ()) + block.parameters))
    return wanted


@dataclass(frozen=True)
class Encoder:
    """One encoding for each block."""

    blocks: tuple[Block, ...]
    encodings: tuple[Codebook | Histograms, ...]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(encoding.size for encoding in self.encodings)

    @property
    def parameters(self) -> dict[str, tuple[str, ...]]:
        return parameters_by_table(self.blocks)

    def feature_names(self) -> list[str]:
        return [
            f"{block.table}{index}_{name}"
            for index, (block, encoding) in enumerate(zip(self.blocks, self.encodings, strict=True))
            for name in encoding.feature_names(block.parameters)
        ]

    def encode(self, xp: ArrayModule, tables: Mapping[str, Table]) -> DeviceArray:
        """(pictures, features) float32. A block has a length of about 1, or 0 if its table is empty."""
        parts = [encoding.encode(xp, descriptors) for encoding, descriptors in self._inputs(xp, tables)]
        return xp.concatenate(parts, axis=1)

    def attribute(self, xp: ArrayModule, tables: Mapping[str, Table], coefficients: DeviceArray) -> list[DeviceArray]:
        """Split ``encode(...) @ coefficients`` into a (pictures, parameters, slots) array for each block."""
        parts = xp.split(coefficients, np.cumsum(self.sizes)[:-1].tolist())
        inputs = zip(self._inputs(xp, tables), parts, strict=True)
        return [encoding.attribute(xp, descriptors, part) for (encoding, descriptors), part in inputs]

    def _inputs(
        self, xp: ArrayModule, tables: Mapping[str, Table]
    ) -> Iterator[tuple[Codebook | Histograms, Descriptors]]:
        names = {block.table for block in self.blocks}
        ready = {name: (Stack.of(xp, tables[name].values), shares_of(tables[name])) for name in names}
        for block, encoding in zip(self.blocks, self.encodings, strict=True):
            stack, share = ready[block.table]
            yield encoding, Descriptors(stack.array, stack.rows_of(block.parameters), share)


def _limits(block: Block) -> np.ndarray:
    table = PARAMETERS[block.table]
    return np.array([[table[name].low, table[name].high] for name in block.parameters], np.float32).T.copy()


def histogram_encoder(settings: Settings) -> Encoder:
    """Histograms need no training."""
    blocks = settings.encoded_blocks()
    return Encoder(blocks, tuple(Histograms(*_limits(block)) for block in blocks))


def fit_fisher_encoder(settings: Settings, samples: Mapping[str, np.ndarray]) -> Encoder:
    """``samples`` holds (descriptors, parameters) for each table, in the order of ``parameters_by_table``."""
    blocks = settings.encoded_blocks()
    columns = parameters_by_table(blocks)
    rng = np.random.default_rng(settings.seed)
    codebooks = []
    for block in blocks:
        low, high = _limits(block)
        rows = samples[block.table][:, [columns[block.table].index(name) for name in block.parameters]]
        codebooks.append(fit_codebook(rows if len(rows) else low[None], high - low, settings.words, rng))
    return Encoder(blocks, tuple(codebooks))


def sample_descriptors(xp: ArrayModule, table: Table, parameters: Sequence[str], count: int) -> DeviceArray:
    """(pictures, count, parameters): descriptors at equal steps of each picture's summed weight."""
    steps = (xp.arange(count, dtype=np.float32)[:, None] + 0.5) / count
    passed = (xp.cumsum(shares_of(table), axis=1)[:, None] < steps).sum(axis=2)
    slot = xp.minimum(passed, table.weight.shape[1] - 1)
    return xp.take_along_axis(stacked(xp, table, parameters), slot[:, None], axis=2).swapaxes(1, 2)
