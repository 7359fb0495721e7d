"""Accuracy against speed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bench.throughput.methods import Method
from gpucontour.data.outputs import FIGURE_MARK, replacing

OURS, PEER = "#0072b2", "#777777"


def plot(methods: Sequence[Method], milliseconds: Mapping[str, float], title: str, file: Path) -> None:
    """A point for each method that has an accuracy."""
    figure = Figure((7, 4.4), layout="constrained")
    axes = figure.subplots()
    for method in methods:
        if method.top1 is not None:
            point, colour = (1000 / milliseconds[method.name], method.top1), OURS if method.ours else PEER
            axes.scatter(*point, color=colour, marker="D" if method.ours else "o", zorder=2)
            name = f"gpucontour {method.name.strip('`')}" if method.ours else method.name
            above = 7 if method.ours else -14
            axes.annotate(name, point, (0, above), textcoords="offset points", ha="center", color=colour, size=9)
    axes.set(xscale="log", xlabel="Pictures a second on one core, files to labels", ylabel="Top-1 accuracy (%)")
    axes.set_title(title, parse_math=False)
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_formatter=NullFormatter(),
    )
    axes.margins(0.15)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    with replacing(file) as temporary:
        figure.savefig(temporary, dpi=150, metadata={"Comment": FIGURE_MARK})
