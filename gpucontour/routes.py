"""What a user knows of the pictures' backgrounds and organs. The pixels decide the rest."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from gpucontour.classify.tree import BACKGROUND, ORGAN, Tree
from gpucontour.data.samples import LEAF, NATURAL, SHEET, Sample, normal_background, normal_organ
from gpucontour.data.survey import name_some


@dataclass(frozen=True)
class Routes:
    """``background`` and ``organ`` hold for every picture, and come before the samples' own."""

    background: str | None = None
    organ: str | None = None
    from_metadata: bool = False

    def given(self, tree: Tree, samples: Sequence[Sample]) -> dict[str, list[str | None]]:
        """The ``backgrounds`` and ``organs`` arguments of ``predict``."""
        organ = self.organ and normal_organ(self.organ)
        background = self.background and normal_background(self.background)
        if not background and organ and organ != LEAF and tree.routes(ORGAN) and tree.routes(BACKGROUND):
            background = NATURAL  # Only that branch asks for the organ.
        log = logging.getLogger("gpucontour")
        given: dict[str, list[str | None]] = {}
        for level, value in ((BACKGROUND, background), (ORGAN, organ)):
            known = tree.routes(level)
            if value and not known:
                log.warning(f"The model does not tell {level}s apart, so the {level} given changes nothing.")
            elif value:
                given[f"{level}s"] = [value] * len(samples)
            elif self.from_metadata and known:
                own = [None if (level, one.background) == (ORGAN, SHEET) else getattr(one, level) for one in samples]
                if unknown := set(filter(None, own)) - set(known):
                    log.warning(f"The model knows no {level} {name_some(unknown)}; there the pixels decide.")
                given[f"{level}s"] = [name if name in known else None for name in own]
        return given
