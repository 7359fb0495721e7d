"""What was found in one picture, and why that may be no leaf."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from gpucontour.data.pictures import Picture
from gpucontour.specimens.appearance import Appearance
from gpucontour.specimens.ground import Grounds
from gpucontour.specimens.records import Role, Rows
from gpucontour.specimens.shapes import Shapes
from gpucontour.specimens.things import Samples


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
    looks: Appearance
    role: np.ndarray  # of its thing
    owner: np.ndarray  # the row of its thing's main piece
    contact: np.ndarray  # a ``Contact``; likely too if something hides a part of it


@dataclass(frozen=True)
class Finding:
    """What lies on one picture's ground. A thing is known by the row of its main piece."""

    picture: Picture  # as it was judged, which may be larger than it was given
    ground: Grounds  # one row
    sheet: np.ndarray  # complex: the corners of the ground's hull
    side: int  # of the view
    pixel: float  # decoded pixels in one of the view
    pieces: Pieces

    @cached_property
    def things(self) -> np.ndarray:
        """The largest first."""
        owner = self.pieces.owner
        main = np.flatnonzero(owner == np.arange(len(owner)))
        return main[np.argsort(-np.bincount(owner, self.pieces.shape.area)[main], kind="stable")]

    @cached_property
    def leaves(self) -> np.ndarray:
        return self.things[self.pieces.role[self.things] == Role.LEAF]

    def count(self, role: Role) -> int:
        return int(np.count_nonzero(self.pieces.role[self.things] == role))

    def pieces_of(self, thing: int) -> np.ndarray:
        return np.flatnonzero(self.pieces.owner == thing)

    def box_of(self, thing: int) -> tuple[complex, complex]:
        """The top left and the bottom right corner."""
        own = self.pieces.owner == thing
        low, high = self.pieces.shape.low[own], self.pieces.shape.high[own]
        return complex(low.real.min(), low.imag.min()), complex(high.real.max(), high.imag.max())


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
        return f"Found {self.leaves} leaves in {self.pictures} pictures{whole}."


def cause_of(finding: Finding | None) -> Cause:
    if finding is None:
        return Cause.SCENE
    if len(finding.leaves):
        return Cause.NONE
    return Cause.SET_ASIDE if finding.count(Role.SPECK) < len(finding.things) else Cause.EMPTY
