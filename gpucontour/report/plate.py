"""A figure laid out in inches from its top left corner, which is much quicker than Matplotlib's own layout."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from PIL import Image

from gpucontour.data.outputs import FIGURE_MARK, check_destination, replacing
from gpucontour.errors import OutputError
from gpucontour.explaining.examination import View
from gpucontour.report.lettering import FAMILY, lettered
from gpucontour.report.palette import INK

WIDTH, MARGIN, GAP, DPI = 12.0, 0.3, 0.15, 150
# Pixels on the long side of a picture in a panel, and how much of its contrast shows under the lines.
BACKDROP_SIDE, BACKDROP_STRENGTH = 720, 0.3
_FORMATS = {
    ".png": {"metadata": {"Comment": FIGURE_MARK}, "pil_kwargs": {"compress_level": 3}},
    ".svg": {"metadata": {"Description": FIGURE_MARK, "Date": None}},
}


class Plate:
    """Holds no state outside its own ``figure``."""

    def __init__(self, height: float) -> None:
        self.height = height
        self.figure = Figure((WIDTH, height), dpi=DPI, facecolor="white")
        self.figure.set_layout_engine("none")
        self._renderer = FigureCanvasAgg(self.figure).get_renderer()

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes(
            (left / WIDTH, 1 - (top + height) / self.height, width / WIDTH, height / self.height)
        )
        axes.set_axis_off()
        return axes

    def text(self, x: float, y: float, text: str, size: float = 9, *, room: float | None = None, **style: Any) -> None:
        """One line, centred on ``y``. To fit ``room`` inches it shrinks a little, then loses its middle."""
        text, families = lettered(text)
        drawn = self.figure.text(x / WIDTH, 1 - y / self.height, text, parse_math=False, usetex=False)
        drawn.update({"color": INK, "va": "center_baseline", "family": families, "size": size, **style})
        kept = len(text)
        if room and self._width(drawn) > room:
            drawn.set_fontsize(size * max(0.98 * room / self._width(drawn), 0.8))
        while room and kept > 4 and (width := self._width(drawn)) > room:
            kept = max(min(int(kept * room / width), kept - 1), 4)
            drawn.set_text(f"{text[: kept // 2]}…{text[-(kept // 2) :]}")

    def _width(self, text: Text) -> float:
        return text.get_window_extent(self._renderer).width / DPI

    def legend(self, left: float, top: float, entries: Mapping[str, Mapping[str, Any]], columns: int = 2) -> None:
        """``entries`` holds each label's line style."""
        self.figure.legend(
            [Line2D([], [], **{"linewidth": 2.5, **style}) for style in entries.values()],
            list(entries),
            loc="upper left",
            bbox_to_anchor=(left / WIDTH, 1 - top / self.height),
            ncols=columns,
            prop={"family": FAMILY, "size": 8},
            frameon=False,
            borderaxespad=0,
            columnspacing=1.2,
            handlelength=1.6,
        )

    def panel(self, view: View, left: float, top: float, size: complex, pixels: np.ndarray | None = None) -> Axes:
        """Axes in the picture's own pixels round ``view.window``, which ``pixels`` cover."""
        axes, (low, high) = self.axes(left, top, size.real, size.imag), view.window
        if pixels is not None:
            axes.imshow(
                pixels, extent=(low.real, high.real, high.imag, low.imag), aspect="auto", interpolation="hanning"
            )
        half = size * 0.54 * max((high - low).real / size.real, (high - low).imag / size.imag)
        low, high = (low + high) / 2 - half, (low + high) / 2 + half
        axes.set(xlim=(low.real, high.real), ylim=(high.imag, low.imag))
        return axes


def panel_size(view: View, columns: int, tallest: float) -> complex:
    """The width and height in inches of one of ``columns`` panels across a plate."""
    width, box = (WIDTH - 2 * MARGIN - (columns - 1) * GAP) / columns, view.window[1] - view.window[0]
    return complex(width, np.clip(width * box.imag / box.real, 1.8, tallest))


def cropped(view: View) -> np.ndarray:
    """The pixels of the view's window, no more than a panel can show."""
    height, width = view.pixels.shape[:2]
    corners = [[corner.real * width / view.size.real, corner.imag * height / view.size.imag] for corner in view.window]
    low, high = np.clip(corners, 0, [width, height])
    size = np.maximum((high - low) * BACKDROP_SIDE / (high - low).max(), 1).astype(int)
    image = Image.fromarray(view.pixels)
    return np.asarray(image.resize(tuple(size), Image.Resampling.BILINEAR, (*low, *high), reducing_gap=2))


def faded(pixels: np.ndarray) -> np.ndarray:
    """A pale grey copy, on which any colour stands out."""
    grey = Image.fromarray(pixels).convert("L").point(lambda level: 255 - BACKDROP_STRENGTH * (255 - level))
    return np.asarray(grey.convert("RGB"))


def smoothed(traces: np.ndarray) -> np.ndarray:
    """Each (..., stations) trace as a curve of the fifth degree, without the detail that is finer than itself.

    Segments nest, as a tooth does in a lobe. Drawn exactly along their contour, they would all hide each other.
    """
    powers = np.vander(np.linspace(-1, 1, traces.shape[-1]), 6)
    return traces @ np.linalg.pinv(powers).T @ powers.T


def draw_lines(axes: Axes, paths: Iterable[np.ndarray], **style: Any) -> None:
    """Draw complex paths, the last on top."""
    lines = [np.column_stack([path.real, path.imag]) for path in paths]
    axes.add_collection(LineCollection(lines, capstyle="round", joinstyle="round", **style), autolim=False)


def check_figure_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise ``OutputError`` now if ``save_figure`` would fail, or would overwrite one of ``inputs``."""
    check_destination(path, inputs)
    if path.suffix.lower() not in _FORMATS:
        raise OutputError(f"cannot write {path}: a figure's name must end in {' or '.join(_FORMATS)}")


def save_figure(figure: Figure, path: str | PathLike) -> None:
    """Write a figure. The same figure gives the same bytes.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        Such as one from ``show``, ``explanation_figure`` or ``contact_sheet``.
    path : path
        Ends in .png, for 150 dots an inch, or in .svg.

    Raises
    ------
    OutputError
        If the file cannot be written, or would replace a picture that this function did not write.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from PIL import Image
    >>> from gpucontour import save_figure
    >>> save_figure(Figure((2, 1)), "blank.png")
    >>> with Image.open("blank.png") as image:
    ...     image.size
    (300, 150)
    """
    path = Path(path)
    check_figure_destination(path)
    options: Any = _FORMATS[path.suffix.lower()]
    with replacing(path) as temporary, rc_context({"svg.hashsalt": "gpucontour"}):
        figure.savefig(temporary, dpi=DPI, **options)
