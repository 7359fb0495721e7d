"""What a user knows of the pictures' backgrounds and organs. The pixels decide the rest."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from gpucontour.classify.tree import BACKGROUND, ORGAN, Tree
from gpucontour.data.samples import LEAF, NATURAL, SHEET, Sample, normal_background, normal_organ
from gpucontour.data.survey import name_some
from gpucontour.errors import DataError

Names = Sequence[str | None]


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
        log = logging.getLogger("gpucontour")
        given: dict[str, list[str | None]] = {}
        for level, value in ((BACKGROUND, background), (ORGAN, organ)):
            known = tree.routes(level)
            if value and not known and value != SHEET:
                log.warning(f"The model does not tell {level}s apart, so the {level} given changes nothing.")
            elif value:
                given[f"{level}s"] = [value] * len(samples)
            elif self.from_metadata and not known and level == BACKGROUND:
                given["backgrounds"] = [one.background for one in samples]
            elif self.from_metadata and known:
                own = [None if (level, one.background) == (ORGAN, SHEET) else getattr(one, level) for one in samples]
                if unknown := set(filter(None, own)) - set(known):
                    log.warning(f"The model knows no {level} {name_some(unknown)}; there the pixels decide.")
                given[f"{level}s"] = [name if name in known else None for name in own]
        return given


def is_sheet(background: str | None) -> bool:
    """For a background as a user spells it."""
    return bool(background) and normal_background(str(background)) == SHEET


def on_sheets(backgrounds: Names | None) -> list[int]:
    """The pictures in which the finder is to take a ground for granted."""
    return [at for at, name in enumerate(backgrounds or ()) if name == SHEET]


def known_routes(
    tree: Tree, count: int, backgrounds: Names | None = None, organs: Names | None = None
) -> dict[str, Names]:
    """What is given for ``count`` pictures, checked and completed for ``Tree.decide``."""
    given = {level: names for level, names in ((BACKGROUND, backgrounds), (ORGAN, organs)) if names is not None}
    for level, names in given.items():
        if len(names) != count:
            raise DataError(f"there are {count} pictures but {len(names)} {level}s")
        tree.check_given(level, names)
    if organs is not None and tree.routes(ORGAN) and NATURAL in tree.routes(BACKGROUND):
        # Only the natural branch asks for the organ, so any but a leaf would count for nothing on the other.
        pairs = zip(given.get(BACKGROUND, [None] * count), organs, strict=True)
        given[BACKGROUND] = [own or (None if organ in (None, LEAF) else NATURAL) for own, organ in pairs]
    return given
