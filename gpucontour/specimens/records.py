"""Rows of arrays, and what the finder hands on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Rows:
    """A record whose fields all have a row for each item."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*[column[rows] for column in vars(self).values()])

    def __setitem__(self, rows: Any, other: Self) -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(other, name)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        columns = {name: [getattr(part, name) for part in parts] for name in vars(parts[0])}
        return cls(
            **{
                name: type(own[0]).joined(own) if isinstance(own[0], Rows) else np.concatenate(own)
                for name, own in columns.items()
            }
        )


class Role(IntEnum):
    """What a thing on the ground is taken for. Tables hold the names in lower case."""

    LEAF = 0
    FRAME = 1  # the table, a lid, the scanner's edge, a drawn border
    SCALE = 2  # a ruler, a coin, a dot or a square
    LABEL = 3  # writing, or a label with what is on it
    SPECK = 4
    OTHER = 5  # a pen, a shadow, glare
