"""A network's second opinion, and when it is asked for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gpucontour.classify.panel import Panel
from gpucontour.encode.network import Network
from gpucontour.errors import SettingsError
from gpucontour.specimens.canvas import Specimen
from gpucontour.specimens.finder import Survey

UNSURE, ALWAYS, NEVER = ASKS = ("unsure", "always", "never")


def check_ask(ask: str | None, has_network: bool) -> None:
    if ask is not None and ask not in ASKS:
        raise SettingsError(f"ask must be one of {', '.join(ASKS)}, not {ask!r}")
    if ask == ALWAYS and not has_network:
        raise SettingsError("there is no network to ask always; train with --network, such as --network dinov2")


@dataclass(frozen=True)
class Opinion:
    """The part of a model that ``--network`` adds."""

    network: Network
    panel: Panel
    ask: str = UNSURE

    def changed(self, ask: str | None, weights: str | os.PathLike | None) -> "Opinion":
        network = self.network if weights is None else replace(self.network, weights=Path(weights).absolute())
        return replace(self, network=network, ask=str(ask or self.ask))

    def check(self) -> None:
        """Raise ``NetworkError`` before any work if the network may be asked and cannot run."""
        if self.ask != NEVER:
            self.network.check()

    def added(
        self, survey: Survey, specimens: Sequence[Specimen], projected: np.ndarray, has_contours: np.ndarray, crop: bool
    ) -> np.ndarray:
        """The panel's rows, from the specimens' rows in the contours' tree."""
        panel, wanted = self.panel, has_contours & (self.ask != NEVER)
        if self.ask == UNSURE:
            wanted &= panel.unsure(panel.contours.decide(projected))
        second = np.zeros((len(projected), panel.network.width), np.float32)
        if rows := np.flatnonzero(wanted).tolist():
            features = self.network.describe(survey, [specimens[row] for row in rows], crop=crop)
            second[rows] = panel.network.project_on_host(features)
        return np.hstack([projected, second])
