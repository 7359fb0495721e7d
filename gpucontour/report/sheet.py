"""The contact sheet of ``similar``."""

from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from gpucontour.errors import SettingsError
from gpucontour.explaining.similarity import Similarity, file_below
from gpucontour.report import wording
from gpucontour.report.palette import GREY, VERMILION
from gpucontour.report.plate import GAP, MARGIN, WIDTH, Plate, cropped
from gpucontour.report.thumbnails import thumbnail

MOST_ON_A_SHEET = 59
_CAPTION, _SIDE = 0.8, 400


def contact_sheet(similarity: Similarity, root: str | PathLike | None = None) -> Figure:
    """Draw a picture beside its nearest training specimens.

    Parameters
    ----------
    similarity : Similarity
        From ``similar``.
    root : path, optional
        The folder that held all training pictures. A specimen that is not there gets a placeholder.

    Returns
    -------
    figure : matplotlib.figure.Figure
        For ``save_figure``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import contact_sheet, save_figure, similar
    >>> picture = min(Path("leaves/test/five-pointed").iterdir())
    >>> save_figure(contact_sheet(similar("leaves.model", picture, top=3), "leaves/train"), "similar.png")
    """
    neighbours = similarity.neighbours
    if len(neighbours) > MOST_ON_A_SHEET:
        raise SettingsError(f"a contact sheet holds at most {MOST_ON_A_SHEET} specimens, not {len(neighbours)}")
    columns = 4 if len(neighbours) < 8 else 6
    side = (WIDTH - 2 * MARGIN - (columns - 1) * GAP) / columns
    plate = Plate(0.9 + (len(neighbours) // columns + 1) * (side + _CAPTION))
    plate.text(MARGIN, 0.33, "Nearest training specimens", 14, weight="bold")
    plate.text(
        MARGIN, 0.64, wording.answer(similarity.verdict, similarity.view), 10, room=WIDTH - 2 * MARGIN, color=GREY
    )

    def cell(index: int, image: Image.Image | None, title: str, *lines: str) -> None:
        left, top = MARGIN + index % columns * (side + GAP), 0.9 + index // columns * (side + _CAPTION)
        axes, centre = plate.axes(left, top, side, side), left + side / 2
        if image is None:
            axes.fill([0, 1, 1, 0], [0, 0, 1, 1], "#eeeeee")
            plate.text(centre, top + side / 2, "picture not available", 9, ha="center", color=GREY)
        else:
            axes.imshow(np.asarray(image), interpolation="none")
        own = {} if index else {"color": VERMILION}
        plate.text(centre, top + side + 0.15, title, 9.5, room=side, ha="center", weight="bold", **own)
        for at, line in enumerate(lines):
            plate.text(centre, top + side + 0.34 + 0.17 * at, line, 8, room=side, ha="center", color=GREY)

    view = similarity.view
    query = Image.fromarray(cropped(view) if view.leaves > 1 else view.pixels)
    query.thumbnail((_SIDE, _SIDE))
    cell(0, query, f"Leaf {view.leaf}" if view.leaves > 1 else "This picture", Path(view.name).name)
    for rank, neighbour in enumerate(neighbours, 1):
        file = None if root is None else file_below(Path(root), neighbour.path)
        image = thumbnail(file, _SIDE) if file else None
        cell(rank, image, f"{rank}. {neighbour.label}", f"distance {neighbour.distance:.2f}", neighbour.path)
    return plate.figure
