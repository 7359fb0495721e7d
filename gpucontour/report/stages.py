"""The figure of ``show``: what was found, edges, contours, one contour's local/global space, segments and pairs."""

from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from gpucontour.batches.records import Execution
from gpucontour.data.pictures import PictureSource
from gpucontour.descriptors.space import HALF_WINDOWS, Shape
from gpucontour.explaining.stages import PAIR_TYPES, Stages, trace_stages
from gpucontour.report.palette import BLUE, COLOURS, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION
from gpucontour.report.plate import GAP, MARGIN, WIDTH, Plate, cropped, draw_lines, faded, panel_size, smoothed
from gpucontour.settings import Settings, settings_for


class _Style(NamedTuple):
    name: str
    colour: str
    marker: str = ""


# More pairs than this of one type would hide each other.
PAIRS_OF_EACH_TYPE = 4
_SHAPES = {
    Shape.STRAIGHT: _Style("straight", "#4d4d4d"),
    Shape.BOW_LEFT: _Style("convex arc", ORANGE),
    Shape.BOW_RIGHT: _Style("concave arc", SKY),
    Shape.INFLEXION: _Style("inflexion", "#e4e4e4"),
    Shape.NO_WINDOW: _Style("window does not fit", "white"),
}
_PAIRS = {
    "closure": _Style("closure ( )", VERMILION, "o"),
    "ribbon": _Style("ribbon | |", GREEN, "s"),
    "hyperbola": _Style("hyperbola ) (", BLUE, "X"),
    "corner": _Style("corner V", INK, "v"),
    "nesting": _Style("nesting ( (", PURPLE, "D"),
}
_TITLE, _LEGEND = 0.35, 0.35
_PLATE = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none", "alpha": 0.8}
# More numbers than this would hide the leaves.
MOST_NUMBERED = 40


def show(
    image: PictureSource,
    settings: Settings | str = "default",
    *,
    contour: int = 1,
    leaf: int | None = None,
    background: str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Figure:
    """Draw each step of a picture's description: leaves, edges, contours, local/global space, segments and pairs.

    Parameters
    ----------
    image : path, Pillow image, or NumPy or CuPy array
        One picture; an array is (height, width) or (height, width, channels).
    settings : Settings or str, optional
        A model's settings, or a preset's name.
    contour : int, optional
        The one whose space is drawn; the longest is 1.
    leaf : int, optional
        A leaf's number in the ``outlines`` table. By default the largest is taken.
    background : {"sheet", "natural"}, optional
        ``sheet`` says that there is a ground to find.
    execution : Execution, optional
        The backend, and the limit on pixels.

    Returns
    -------
    figure : matplotlib.figure.Figure
        For ``save_figure``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import save_figure, show
    >>> picture = min(Path("leaves/test/five-pointed").iterdir())
    >>> save_figure(show(picture, "fast"), "stages.png")
    """
    settings = settings_for(settings) if isinstance(settings, str) else settings
    return stages_figure(trace_stages(image, settings, contour, execution, leaf, background))


def stages_figure(stages: Stages) -> Figure:
    size = panel_size(stages.view, 4, 3.4)
    row = _TITLE + size.imag + _LEGEND
    plate, backdrop = Plate(2 * row + 0.45), faded(cropped(stages.view))

    def panel(column: int, line: int, title: str, under: np.ndarray | None) -> tuple[Axes, float, float]:
        left, top = MARGIN + column * (size.real + GAP), 0.1 + line * row + _TITLE
        plate.text(left, top - 0.15, title, 10, weight="bold")
        return plate.panel(stages.view, left, top, size, under), left, top + size.imag + 0.03

    def unused(table: str) -> str:
        return "" if table in stages.encoded else " (not encoded)"

    _found(plate, stages, 0.1 + _TITLE, size)
    _, left, top = panel(1, 0, "b  Edges", _edge_pixels(stages.edge_map))
    plate.legend(left, top, {"weak": {"color": "#bbbbbb"}, "strong": {"color": INK}})
    for column, line, title, draw in (
        (2, 0, "c  Contours", _contours),
        (3, 0, "d  One contour", _one_contour),
        (2, 1, f"f  Segments{unused('segments')}", _segments),
        (3, 1, f"g  Pairs{unused('pairs')}", _pairs),
    ):
        axes, left, top = panel(column, line, title, backdrop)
        plate.legend(left, top, draw(axes, stages))
    _space(plate, stages, 0.1 + row + _TITLE, size.imag)
    return plate.figure


def _found(plate: Plate, stages: Stages, top: float, size: complex) -> None:
    """The whole picture, with its numbered leaves and the box that the other panels show."""
    view = stages.view
    whole = replace(view, window=(0j, view.size))
    title = f"Found: leaf {view.leaf} of 0 to {view.leaves - 1}" if view.leaves > 1 else "Found: one leaf"
    plate.text(MARGIN, top - 0.15, f"a  {title if view.leaves else 'Picture, not cut into leaves'}", 10, weight="bold")
    axes = plate.panel(whole, MARGIN, top, size, cropped(whole))
    low, high = view.window
    box = np.array([low, complex(high.real, low.imag), high, complex(low.real, high.imag), low])
    lines = {
        "leaf": ([*chain(*stages.leaves)], VERMILION),
        "set aside": (stages.set_aside, BLUE),
        "described": ([box], GREY),
    }
    for paths, colour in lines.values():
        draw_lines(axes, paths, colors=colour, linewidths=0.9)
    for number, rings in enumerate(stages.leaves if view.leaves > 1 else ()):
        if view.leaves <= MOST_NUMBERED or number == view.leaf:
            centre = np.concatenate(rings).mean()
            axes.text(centre.real, centre.imag, str(number), size=8, ha="center", va="center", bbox=_PLATE)
    legend = {name: {"color": colour} for name, (paths, colour) in lines.items() if paths}
    plate.legend(MARGIN, top + size.imag + 0.03, legend)


def _edge_pixels(contrast: np.ndarray) -> np.ndarray:
    darkness = np.sqrt(contrast / max(contrast.max(), 1))
    ink = (0.15 + 0.85 * darkness) * (contrast > 0)
    grey = (255 * (1 - ink)).astype(np.uint8)
    return np.dstack([grey] * 3)


def _contours(axes: Axes, stages: Stages) -> dict[str, dict[str, Any]]:
    draw_lines(axes, stages.edges, colors=COLOURS, linewidths=0.7)
    draw_lines(axes, stages.outline, colors=INK, linewidths=0.7)
    return {"linked edges": {"color": SKY}, "outline": {"color": INK}}


def _ticks(stages: Stages) -> np.ndarray:
    """Round numbers of steps along the chosen contour, which tie its picture to its space."""
    points = len(stages.contour)
    round_steps = (factor * 10**power for power in range(9) for factor in (1, 2, 5))
    step = next(step for step in round_steps if 10 * step >= points)
    return np.arange(0, points - step // 3, step)


def _one_contour(axes: Axes, stages: Stages) -> dict[str, dict[str, Any]]:
    draw_lines(axes, [stages.contour], colors=VERMILION, linewidths=1.4)
    ticks = _ticks(stages)
    places = stages.contour[ticks]
    axes.scatter(places.real, places.imag, 12, INK, zorder=3)
    # A short contour has no room for more than its first number.
    roomy = np.ptp(stages.contour.real) + np.ptp(stages.contour.imag) > 0.5 * abs(np.subtract(*stages.view.window))
    for tick, place in zip(ticks if roomy else ticks[:1], places, strict=False):
        axes.annotate(str(tick), (place.real, place.imag), (4, 3), textcoords="offset points", size=8, bbox=_PLATE)
    return {"steps along it, as in e": {"color": VERMILION, "marker": "o", "ms": 3.5, "mfc": INK, "mec": INK}}


def _space(plate: Plate, stages: Stages, top: float, height: float) -> None:
    plate.text(MARGIN, top - 0.15, "e  Local/global space of that contour", 10, weight="bold")
    left = MARGIN + 0.55
    axes = plate.axes(left, top + 0.08, WIDTH / 2 - left - 0.3, height - 0.5)
    colours = np.array([to_rgb(_SHAPES[shape].colour) for shape in sorted(_SHAPES)])
    axes.imshow(colours[stages.space], origin="lower", aspect="auto", interpolation="none")
    axes.set_axis_on()
    axes.set_xticks(_ticks(stages))
    axes.set_yticks(range(len(HALF_WINDOWS)), (2 * HALF_WINDOWS).astype(str))
    axes.set_xlabel("steps along the contour", size=9)
    axes.set_ylabel("window, in steps", size=9)
    axes.tick_params(labelsize=8, length=2, color=GREY)
    axes.spines[:].set(color=GREY, linewidth=0.6)
    present = [_SHAPES[shape] for shape in _SHAPES if shape in stages.space]
    swatch = {"linestyle": "", "marker": "s", "ms": 8, "mec": GREY, "mew": 0.5}
    plate.legend(MARGIN, top + height + 0.03, {own.name: swatch | {"color": own.colour} for own in present}, 5)


def _segments(axes: Axes, stages: Stages) -> dict[str, dict[str, Any]]:
    paths, kinds = smoothed(stages.segments.traces[:, 0]), stages.segments.kinds
    # Each arc is set off toward its bulge, the longer the farther, so that the kinds do not hide each other.
    steps, diagonal = np.gradient(paths, axis=1), abs(np.subtract(*stages.view.window))
    away = np.minimum(0.004 * diagonal + 0.05 * np.abs(steps).sum(axis=1), 0.018 * diagonal)
    leftward = away * (1.0 * (kinds == Shape.BOW_LEFT) - (kinds == Shape.BOW_RIGHT))
    paths = paths - 1j * leftward[:, None] * np.exp(1j * np.angle(steps))
    draw_lines(axes, paths, colors=[_SHAPES[kind].colour for kind in kinds], linewidths=1.1)
    styles = {kind: _SHAPES[kind] for kind in (Shape.STRAIGHT, Shape.BOW_LEFT, Shape.BOW_RIGHT)}
    return {f"{own.name}: {np.sum(kinds == kind)}": {"color": own.colour} for kind, own in styles.items()}


def _pairs(axes: Axes, stages: Stages) -> dict[str, dict[str, Any]]:
    legend: dict[str, dict[str, Any]] = {}
    for kind, name in enumerate(PAIR_TYPES):
        label, colour, marker = _PAIRS[name]
        found = stages.pairs.traces[stages.pairs.kinds == kind]
        pairs = found[:PAIRS_OF_EACH_TYPE]
        middles = pairs[..., pairs.shape[2] // 2]
        draw_lines(axes, smoothed(pairs).reshape(-1, pairs.shape[2]), colors=colour, linewidths=1.5)
        draw_lines(axes, middles, colors=colour, linewidths=0.7, linestyles=":")
        centres = middles.mean(axis=1)
        axes.scatter(centres.real, centres.imag, 20, colour, marker=marker, edgecolors="white", lw=0.4, zorder=3)
        legend[f"{label}: {len(found)}"] = {"color": colour, "marker": marker, "ms": 5, "linewidth": 1.2}
    return legend | {f"{PAIRS_OF_EACH_TYPE} of each drawn": {"linestyle": ""}}
