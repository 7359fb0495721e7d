"""One picture's leaves, measured: their outlines, their traits and the scale."""

from dataclasses import dataclass, replace

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.data.pictures import Picture
from gpucontour.specimens.finder import Survey
from gpucontour.specimens.outlines import Outline, numbered_leaves, reading_order, survey_to_measure, trace_outlines
from gpucontour.specimens.records import Role
from gpucontour.traits.measure import Traits, leaf_traits
from gpucontour.traits.perspective import TopView
from gpucontour.traits.references import Reference, Scale
from gpucontour.traits.scale import find_scale, is_reference


@dataclass(frozen=True)
class Measured:
    """A leaf, or another thing."""

    number: int  # as in ``predict --by leaf``
    reading_order: int
    outline: Outline  # its lengths and areas are those of ``view``, and its places are in the picture
    traits: Traits | None  # of a leaf, in ``view``
    view: TopView

    @property
    def blade(self) -> np.ndarray | None:
        return self.traits.blade if self.traits and len(self.traits.blade) else None


@dataclass(frozen=True)
class Sheet:
    survey: Survey
    things: list[Measured]  # by number
    scale: Scale | None  # if one was asked for
    roles: dict[int, Role]  # of all that was found, by its row in the finding

    @property
    def picture(self) -> Picture:
        return self.survey.pictures[0]

    @property
    def leaves(self) -> list[Measured]:
        return [own for own in self.things if own.outline.role == Role.LEAF]

    def count(self, role: Role) -> int:
        return sum(own == role for own in self.roles.values())

    def in_source(self, thing: Measured, places: np.ndarray) -> np.ndarray:
        """Places in a thing's view, in the grid of the picture's file."""
        places = thing.view.to_picture(places)
        return places.real + 1j * places.imag / self.picture.stretch


def measure_sheet(backend: Backend, picture: Picture, reference: Reference | None, *, every_thing: bool) -> Sheet:
    """The leaves, and with ``every_thing`` all else on the ground. The reference is no leaf, but keeps its number."""
    survey = survey_to_measure(backend, picture)
    finding, outlines = survey.findings[0], numbered_leaves(survey)
    scale = find_scale(survey, outlines, reference) if reference else None
    roles = {thing: Role(finding.pieces.role[thing]) for thing in finding.things.tolist()} if finding else {}
    # Leaves come first, so that their numbers do not depend on what else is asked for.
    if finding and every_thing:
        outlines += trace_outlines(survey, finding, np.setdiff1d(finding.things, finding.leaves))
    if reference and scale:
        roles |= {own.thing: Role.SCALE for own in outlines if is_reference(own, scale, reference, picture.stretch)}
    outlines = [replace(own, role=roles[own.thing]) for own in outlines]

    leaves, others = ([own for own in outlines if (own.role == Role.LEAF) == wanted] for wanted in (True, False))
    places = [*reading_order(leaves), *(len(leaves) + reading_order(others))]
    order = {own.thing: int(place) for own, place in zip(leaves + others, places, strict=True)}
    things = [
        _measured(number, order[own.thing], own, scale or Scale(), picture.stretch)
        for number, own in enumerate(outlines)
        if every_thing or own.role == Role.LEAF
    ]
    return Sheet(survey, things, scale, roles)


def _measured(number: int, order: int, outline: Outline, scale: Scale, stretch: float) -> Measured:
    if scale.homography is None:
        view = TopView(None, scale.px_per_mm)
    else:
        view = TopView.around(complex(outline.x, outline.y * stretch), scale.homography)
        outline = view.measured_again(outline)
    traits = None
    if outline.role == Role.LEAF:
        rings, holes = ([*map(view.from_picture, own)] for own in (outline.rings, outline.holes))
        traits = leaf_traits(rings, holes, cut_by_frame=outline.cut_by_frame)
    return Measured(number, order, outline, traits, view)
