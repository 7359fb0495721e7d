"""What the jobs of all tables have in common."""

from typing import Protocol

import numpy as np

from gpucontour.batches.records import Job

Columns = dict[str, np.ndarray]

# Each table's status for a picture that gives it no row.
EMPTY = {"vectors": "no-contours", "segments": "no-contours", "pairs": "no-pairs"}
LEAF_TABLES = ("outlines", "shapes", "fourier")
EMPTY |= dict.fromkeys(LEAF_TABLES, "no-leaves")
# Without a model, because its histograms need no training.
PLAIN_PRESET = "paper"


class TableJob(Job, Protocol):
    """Gives each picture's number of rows in ``counts``, and all of them end to end in ``rows``."""

    @property
    def table(self) -> str: ...

    def no_rows(self) -> np.ndarray:
        """``rows`` of no picture."""

    def columns(self, rows: np.ndarray) -> Columns:
        """The rows by name. An empty number is NaN, and empty text is None."""
