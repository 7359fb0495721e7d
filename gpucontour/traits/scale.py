"""A picture's scale, from the reference that lies in it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from gpucontour.data.pixels import on_host
from gpucontour.specimens.finder import Survey
from gpucontour.specimens.outlines import Outline, trace_outlines
from gpucontour.specimens.shapes import contains
from gpucontour.traits.dots import scale_of_dots
from gpucontour.traits.references import Doubt, Reference, Scale
from gpucontour.traits.ruler import scale_of_ruler
from gpucontour.traits.tokens import scale_of_token, worth_tracing


def find_scale(survey: Survey, leaves: Sequence[Outline], reference: Reference) -> Scale:
    """The scale of the one picture of ``survey``. The reference may be among the supposed ``leaves``."""
    picture, finding = survey.pictures[0], survey.findings[0]
    if reference.kind in ("square", "disc"):
        if finding is None:
            return Scale(doubt=Doubt.NOT_FOUND)
        return scale_of_token(finding, [*leaves, *trace_outlines(survey, finding, worth_tracing(finding))], reference)
    grey = Image.fromarray(on_host(picture.pixels)).convert("L")
    if reference.kind == "dots":
        return scale_of_dots(grey, picture.reduction, reference.millimetres)
    return scale_of_ruler(grey, picture.reduction, reference)


def is_reference(outline: Outline, scale: Scale, reference: Reference, stretch: float) -> bool:
    """Whether a thing is what the scale was read from, or is in doubt as that."""
    centre = complex(outline.x, outline.y * stretch)

    def is_marked(marks: np.ndarray) -> bool:
        if reference.kind == "ruler":
            return scale.doubt != Doubt.UNCLEAR_TICKS and contains(outline.rings[0], marks).mean() > 0.5
        across = np.abs(marks - marks[0]).max()
        if reference.kind == "dots":
            return outline.length_px < across / 4 and np.abs(marks - centre).min() < outline.width_px / 4
        return abs(outline.length_px / across - 1) < 0.2 and abs(marks.mean() - centre) < across / 5

    return any(map(is_marked, scale.marks))
