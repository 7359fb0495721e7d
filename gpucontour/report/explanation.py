"""The figure of ``explain``: descriptors coloured by their share, the sum, and the parameters that weigh most."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from gpucontour.explaining.explanation import Evidence, Explanation
from gpucontour.report import wording
from gpucontour.report.palette import BLUE, GREY, INK, ORANGE, VERMILION
from gpucontour.report.plate import GAP, MARGIN, WIDTH, Plate, cropped, draw_lines, faded, panel_size, smoothed

_SHARES = LinearSegmentedColormap.from_list("shares", ["#08306b", BLUE, "#d0d0d0", ORANGE, "#8c2d04"])
# This share of a panel's descriptors lies within its colour scale, so that one outlier does not pale the rest.
WITHIN_SCALE = 0.98
_LINE = 0.25


def explanation_figure(explanation: Explanation) -> Figure:
    """Warm colours speak for the species, and blue ones for its rival."""
    view, tables = explanation.view, explanation.evidence
    size = panel_size(view, len(tables) + 1, 3.8)
    terms, reasons = wording.terms(explanation), explanation.reasons[: wording.REASONS_LISTED]
    lists = 1.2 + size.imag + 1.15
    plate = Plate(lists + _LINE * (max(len(terms), len(reasons) + 1) + 1) + 0.3)

    room = WIDTH - 2 * MARGIN
    plate.text(MARGIN, 0.33, wording.question(explanation), 14, room=room, weight="bold")
    plate.text(MARGIN, 0.64, wording.odds(explanation), 10, room=room, color=GREY)

    pixels = cropped(view)
    backdrop = faded(pixels)
    plate.panel(view, MARGIN, 1.2, size, pixels)
    plate.text(MARGIN + size.real / 2, 1.05, "Picture", 10, weight="bold", ha="center")
    for column, (table, evidence) in enumerate(tables.items(), 1):
        left = MARGIN + column * (size.real + GAP)
        title = f"{wording.table_words(table)} {wording.signed(evidence.shares.sum())}"
        plate.text(left + size.real / 2, 1.05, title, 10, weight="bold", ha="center")
        axes = plate.panel(view, left, 1.2, size, backdrop)
        if len(evidence.shares):
            limit = _descriptors(axes, evidence, size)
            _scale(plate, left + size.real / 2, 1.28 + size.imag, limit)
        else:
            plate.text(left + size.real / 2, 1.35 + size.imag, "none found", 8, ha="center", color=GREY)
    plate.text(MARGIN, 1.32 + size.imag, "Each descriptor's share:", 8, color=GREY)
    for line, (label, colour) in enumerate(
        ((f"+ for {explanation.species}", VERMILION), (f"\N{MINUS SIGN} for {explanation.rival}", BLUE))
    ):
        plate.text(MARGIN, 1.5 + size.imag + 0.18 * line, label, 9, room=size.real + 0.2, color=colour, weight="bold")

    plate.text(MARGIN, lists, "How the score difference adds up", 10, weight="bold")
    _bars(plate, MARGIN, 1.85, lists, terms, grey=2)
    _reasons(plate, explanation, lists)
    return plate.figure


def _descriptors(axes: Axes, evidence: Evidence, size: complex) -> float:
    """Draw the largest shares last and boldest, and return the share at the end of the colour scale."""
    order = np.argsort(np.abs(evidence.shares), kind="stable")
    shares, traces = evidence.shares[order], evidence.traces[order]
    limit = float(f"{max(np.quantile(np.abs(shares), WITHIN_SCALE), 1e-4):.2g}")
    strength = np.clip(shares / limit, -1, 1)
    colours, members = _SHARES(0.5 + strength / 2), traces.shape[1]
    traces_are_long = np.abs(np.diff(traces)).sum(axis=2).max() > 0.1 * np.ptp(axes.get_xlim())
    widths = (0.5 + (1.5 if traces_are_long else 2.4) * np.abs(strength)) * np.sqrt(min(size.real, size.imag) / 1.8)
    paths = smoothed(traces).reshape(-1, traces.shape[2])
    draw_lines(axes, paths, colors=colours.repeat(members, axis=0), linewidths=widths.repeat(members))
    if members > 1:
        strong = np.abs(strength) > 0.5
        links = traces[strong, :, traces.shape[2] // 2]
        draw_lines(axes, links, colors=colours[strong], linewidths=0.7, linestyles=":")
    return limit


def _scale(plate: Plate, centre: float, top: float, limit: float) -> None:
    plate.axes(centre - 0.6, top, 1.2, 0.08).imshow(_SHARES(np.linspace(0, 1, 64))[None], aspect="auto")
    for side, label in ((-1, f"{-limit:g}"), (0, "0"), (1, f"{limit:+g}")):
        plate.text(centre + 0.55 * side, top + 0.19, label, 7.5, ha="center", color=GREY)


def _bars(plate: Plate, left: float, room: float, top: float, rows: Sequence[tuple[str, float]], grey: int = 0) -> None:
    """A line for each label, with its share as a number and a bar. The last ``grey`` bars are no evidence."""
    shares = [share for _, share in rows]
    for line, (label, share) in enumerate(rows, 1):
        plate.text(left, top + 0.05 + _LINE * line, label, 8.5, room=room)
        plate.text(left + room + 0.45, top + 0.05 + _LINE * line, wording.signed(share), 8.5, ha="right")
    axes = plate.axes(left + room + 0.55, top + 0.05 + _LINE / 2, 0.7, _LINE * len(shares))
    colours = [VERMILION if share > 0 else BLUE for share in shares[: len(shares) - grey]] + ["#999999"] * grey
    axes.barh(range(len(shares)), shares, 0.6, color=colours)
    axes.axvline(0, color=INK, linewidth=0.6, clip_on=False)
    axes.set_ylim(len(shares) - 0.5, -0.5)


def _reasons(plate: Plate, explanation: Explanation, top: float) -> None:
    reasons, left = explanation.reasons[: wording.REASONS_LISTED], 3.7
    plate.text(left, top, "Parameters that weigh most", 10, weight="bold")
    _bars(plate, left, 3.95, top, [(wording.reason_words(reason), reason.share) for reason in reasons])
    note = "Values are means over the descriptors. Pixels are those of the reduced copy that the model measures."
    plate.text(left, top + 0.1 + _LINE * (len(reasons) + 1), note, 7.5, color=GREY)
    heads = (
        ("This", "picture", INK),
        ("Typical", explanation.species, VERMILION),
        ("Typical", explanation.rival, BLUE),
    )
    values = zip(*map(wording.reason_values, reasons), strict=True)
    for centre, (above, name, colour), column in zip((9.35, 10.2, 11.3), heads, values, strict=True):
        plate.text(centre, top - 0.15, above, 8, ha="center", color=colour)
        plate.text(centre, top, name, 8, room=1.05, ha="center", color=colour)
        for line, value in enumerate(column, 1):
            plate.text(centre + 0.17, top + 0.05 + _LINE * line, value, 8.5, ha="right")
