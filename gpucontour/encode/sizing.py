"""Canvases no larger than the training pictures can fill."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import Execution, joined_arrays
from gpucontour.batches.runner import run_batches
from gpucontour.data.pictures import Picture, PictureSource
from gpucontour.settings import Settings
from gpucontour.specimens.canvas import make_canvases, specimens_of
from gpucontour.specimens.finder import find_specimens

MEASURED_PICTURES = 96
# The windows and profiles are made for a plant of this size, which serves even small pictures better than less does.
LEAST_SIZE = 240
# Sizes are multiples of this, so that one picture more or less seldom changes them.
STEP = 16


@dataclass(frozen=True)
class _SizeJob:
    """For each picture's largest specimen, the size at which its canvas would have the picture's own pixels."""

    settings: Settings
    title: ClassVar[str] = "Measuring sizes"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        survey, parts = find_specimens(backend, pictures), []
        for canvas in make_canvases(survey, specimens_of(survey, each_leaf=False), self.settings):
            on_sheet = backend.to_host(canvas.on_sheet)[:, 0]
            asked = np.where(on_sheet, self.settings.plant_size, self.settings.scene_size)
            parts.append({"on_sheet": on_sheet, "held": asked * canvas.scale})
        return joined_arrays(parts)


def sized_for(settings: Settings, sources: Sequence[PictureSource], execution: Execution) -> Settings:
    """Without ``enlarge``, the settings with ``plant_size`` and ``scene_size`` cut to what the median picture holds.

    A model has one size for all its pictures, because its parameters are measured in canvas pixels.
    """
    if settings.enlarge or max(settings.plant_size, settings.scene_size) <= LEAST_SIZE:
        return settings
    spread = [sources[at] for at in range(0, len(sources), len(sources) // MEASURED_PICTURES + 1)]
    parts = [batch.arrays for batch in run_batches(_SizeJob(settings), spread, execution) if batch.arrays]
    if not parts:
        return settings
    found = joined_arrays(parts)

    def cut(size: int, own: np.ndarray) -> int:
        held = np.median(found["held"][own] if own.any() else found["held"])
        return min(size, max(int(held) // STEP * STEP, LEAST_SIZE))

    on_sheet = found["on_sheet"]
    return replace(
        settings, plant_size=cut(settings.plant_size, on_sheet), scene_size=cut(settings.scene_size, ~on_sheet)
    )
