"""What was found in one picture, and why that may be no leaf."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from gpucontour.data.pictures import Picture
from gpucontour.data.survey import amount
from gpucontour.specimens.appearance import Appearance
from gpucontour.specimens.ground import Grounds
from gpucontour.specimens.records import Role, Rows
from gpucontour.specimens.samples import Samples
from gpucontour.specimens.shapes import Shapes


class Cause(IntEnum):
    """Why a picture has no leaves."""

    NONE = 0
    SCENE = 1
    EMPTY = 2
    SET_ASIDE = 3


# Each cause, with its remedy.
CAUSES = {
    Cause.SCENE: "no plain ground was found; lay the leaves on a sheet or, if they lie on one, give --background sheet",
    Cause.EMPTY: "nothing but specks stands out from the ground; use a sheet of another colour, or more pixels",
    Cause.SET_ASIDE: "nothing on the ground looks like a leaf; extract --objects all measures what is there",
}


@dataclass(frozen=True)
class Pieces(Rows):
    """A row for each ring. A thing is one or more of them. Places are in decoded pixels."""

    ring: np.ndarray  # of objects
    shape: Shapes
    samples: Samples
    appearance: Appearance
    role: np.ndarray  # of its thing
    owner: np.ndarray  # the row of its thing's main piece
    contact: np.ndarray  # a ``Contact``; likely too if something hides a part of it


@dataclass(frozen=True)
class Look:
    """What lies on the grounds of some pictures that were viewed together. Rows of pieces run through all of them."""

    pictures: Sequence[Picture]  # as they were judged, which may be larger than they were given
    extent: np.ndarray
    grounds: Grounds
    sheets: np.ndarray  # (pictures, corners) complex: each ground's hull
    side: int  # of the views
    pixel: np.ndarray  # (pictures,): decoded pixels in one of the view
    picture: np.ndarray  # (pieces,) ascending
    pieces: Pieces

    @cached_property
    def starts(self) -> list[int]:
        """Each picture's first piece, and last the number of all."""
        return np.searchsorted(self.picture, np.arange(len(self.pictures) + 1)).tolist()

    @cached_property
    def things(self) -> np.ndarray:
        """Their main pieces, by picture and the largest first."""
        owner = self.pieces.owner
        main = np.flatnonzero(owner == np.arange(len(owner)))
        return main[np.lexsort((-np.bincount(owner, self.pieces.shape.area)[main], self.picture[main]))]

    @cached_property
    def leaves(self) -> np.ndarray:
        return self.things[self.pieces.role[self.things] == Role.LEAF]

    @cached_property
    def leaf_starts(self) -> np.ndarray:
        return np.searchsorted(self.picture[self.leaves], np.arange(len(self.pictures) + 1))

    @cached_property
    def leaf_counts(self) -> np.ndarray:
        return np.diff(self.leaf_starts)

    @cached_property
    def members(self) -> dict[int, list[int]]:
        """The pieces of each thing."""
        members = defaultdict(list)
        for piece, owner in enumerate(self.pieces.owner.tolist()):
            members[owner].append(piece)
        return members

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each picture's sum of a value for each piece."""
        return np.bincount(self.picture, values, len(self.pictures))

    def of_largest_leaf(self, values: np.ndarray) -> np.ndarray:
        """From a value for each piece to one for each picture, which is 0 without a leaf."""
        found, any_leaf = np.zeros(len(self.pictures), values.dtype), self.leaf_counts > 0
        found[any_leaf] = values[self.leaves[self.leaf_starts[:-1][any_leaf]]]
        return found

    def findings(self) -> list["Finding"]:
        return [Finding(self, row, own, self.starts[row]) for row, own in enumerate(self.pictures)]


@dataclass(frozen=True)
class Finding:
    """One picture's part of a look. A thing is known by the row of its main piece among ``pieces``."""

    look: Look
    row: int
    picture: Picture
    first: int  # the look's row of its first piece

    @property
    def side(self) -> int:
        return self.look.side

    @property
    def pixel(self) -> float:
        return self.look.pixel[self.row]

    @property
    def sheet(self) -> np.ndarray:
        return self.look.sheets[self.row]

    @property
    def span(self) -> slice:
        """Of the look's pieces."""
        return slice(self.first, self.look.starts[self.row + 1])

    @cached_property
    def ground(self) -> Grounds:
        """One row."""
        return self.look.grounds[self.row : self.row + 1]

    @cached_property
    def pieces(self) -> Pieces:
        own = self.look.pieces[self.span]
        return replace(own, owner=own.owner - self.first)

    @cached_property
    def things(self) -> np.ndarray:
        """The largest first."""
        return self.look.things[self.look.picture[self.look.things] == self.row] - self.first

    @property
    def leaves(self) -> np.ndarray:
        return self.look.leaves[self.look.leaf_starts[self.row] : self.look.leaf_starts[self.row + 1]] - self.first

    @property
    def leaf_count(self) -> int:
        return self.look.leaf_counts[self.row]

    def count(self, role: Role) -> int:
        return int(np.count_nonzero(self.pieces.role[self.things] == role))

    def pieces_of(self, thing: int) -> np.ndarray:
        return np.array(self.look.members[self.first + thing]) - self.first

    def rings_of(self, thing: int) -> list[np.ndarray]:
        return [self.look.pieces.ring[piece] for piece in self.look.members[self.first + thing]]

    def box_of(self, thing: int) -> tuple[complex, complex]:
        """The top left and the bottom right corner."""
        shape, (first, *others) = self.look.pieces.shape, self.look.members[self.first + thing]
        low, high = shape.low.item(first), shape.high.item(first)
        for piece in others:
            low = complex(min(low.real, shape.low[piece].real), min(low.imag, shape.low[piece].imag))
            high = complex(max(high.real, shape.high[piece].real), max(high.imag, shape.high[piece].imag))
        return low, high


@dataclass(frozen=True)
class LeafCount:
    """How many leaves some pictures held."""

    leaves: int
    pictures: int  # that had any
    without: int

    @classmethod
    def of(cls, leaves: np.ndarray) -> "LeafCount":
        return cls(int(leaves.sum()), int((leaves > 0).sum()), int((leaves == 0).sum()))

    def words(self) -> str:
        whole = f"; {self.without} without leaves on a plain ground were taken whole" * bool(self.without)
        return f"Found {amount(self.leaves, 'leaf', 'leaves')} in {amount(self.pictures, 'picture')}{whole}."


def cause_of(finding: Finding | None) -> Cause:
    if finding is None:
        return Cause.SCENE
    if len(finding.leaves):
        return Cause.NONE
    return Cause.SET_ASIDE if finding.count(Role.SPECK) < len(finding.things) else Cause.EMPTY
