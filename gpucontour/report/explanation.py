"""The figure of ``explain``: the characters that differ, the sum of the shares, and descriptors coloured by theirs."""

from collections.abc import Sequence
from textwrap import wrap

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
_SIDES = VERMILION, BLUE
# In inches: the height of a list's line and of a note's, and where the sums begin beside the characters.
_LINE, _NOTE_LINE, _SUMS_LEFT = 0.25, 0.17, 8.4
_BLADE_SIDE, _NOTE_LETTERS = 1.1, 130


def explanation_figure(explanation: Explanation, *, parameters: bool = False) -> Figure:
    """Draw an explanation: the characters that differ, the sum of the shares, and each descriptor's share.

    Warm colours speak for the species, and blue ones for its rival.

    Parameters
    ----------
    explanation : Explanation
        From ``explain``.
    parameters : bool, optional
        Also list the parameters that weigh most.

    Returns
    -------
    figure : matplotlib.figure.Figure
        For ``save_figure``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import explain, explanation_figure, save_figure
    >>> picture = min(Path("leaves/test/five-pointed").iterdir())
    >>> save_figure(explanation_figure(explain("leaves.model", picture)), "why.png")
    """
    size = panel_size(explanation.view, len(explanation.evidence) + 1, 3.8)
    terms = wording.terms(explanation)
    notes = [line for note in explanation.notes for line in wrap(note, _NOTE_LETTERS)]
    character_lines = len(explanation.characters) + _NOTE_LINE / _LINE * len(notes) + 0.5
    character_lines += (_BLADE_SIDE + 0.35) / _LINE * bool(explanation.blades)
    # Without characters, as for scenes, the maps come first.
    lists_height = _LINE * max(len(terms), character_lines) + 0.65
    maps_height = size.imag + 1.2
    lists, maps = (1.2, 1.2 + lists_height) if explanation.blades else (1.05 + maps_height, 1.05)
    bottom = 1.2 + lists_height + maps_height
    plate = Plate(bottom + (_LINE * (wording.REASONS_LISTED + 2) if parameters else -0.3))

    room = WIDTH - 2 * MARGIN
    plate.text(MARGIN, 0.33, wording.question(explanation), 14, room=room, weight="bold")
    plate.text(MARGIN, 0.64, wording.odds(explanation), 10, room=room, color=GREY)
    _maps(plate, explanation, maps, size)
    _characters(plate, explanation, lists, notes)
    sums = _SUMS_LEFT if notes else MARGIN
    plate.text(sums, lists, "How the score difference adds up", 10, weight="bold")
    _bars(plate, sums, 2.05, lists, terms, grey=2)
    if parameters:
        _reasons(plate, explanation, bottom)
    return plate.figure


def _characters(plate: Plate, explanation: Explanation, top: float, notes: Sequence[str]) -> None:
    """A line for each character, with both ranges as numbers and each training leaf as a dot; then the notes."""
    differences, columns = explanation.characters, (3.55, 4.95)
    if differences:
        plate.text(MARGIN, top, wording.CHARACTERS_TITLE, 10, weight="bold")
        for centre, name, colour in zip(columns, (explanation.species, explanation.rival), _SIDES, strict=True):
            plate.text(centre, top, name, 8.5, room=1.35, ha="center", color=colour, weight="bold")
        plate.text(6.85, top, "dots: training leaves; line: this leaf", 7.5, ha="center", color=GREY)
    for line, difference in enumerate(differences, 1):
        middle = top + 0.05 + _LINE * line
        plate.text(MARGIN, middle, difference.phrase, 8.5, room=2.65, color=BLUE if difference.is_nearer_rival else INK)
        for centre, words in zip(columns, difference.ranges, strict=True):
            plate.text(centre, middle, words, 8.5, ha="center")
        axes = plate.axes(5.8, middle - 0.09, 2.1, 0.18)
        axes.axhline(0, color="#dddddd", linewidth=0.6)
        for values, height, colour in zip(difference.groups, (0.35, -0.35), _SIDES, strict=True):
            axes.plot(values, np.full(len(values), height), "o", color=colour, markersize=3.2, alpha=0.75, mew=0)
        axes.axvline(difference.value, color=INK, linewidth=1.2)
        axes.set_ylim(-1, 1)
    below = top + 0.1 + _LINE * (len(differences) + 1) if differences else top
    for line, words in enumerate(notes):
        plate.text(MARGIN, below + _NOTE_LINE * line, words, 8, room=_SUMS_LEFT - 2 * MARGIN, color=GREY)
    if explanation.blades:
        _blades(plate, explanation, below + _NOTE_LINE * len(notes))


def _blades(plate: Plate, explanation: Explanation, top: float) -> None:
    """This leaf's blade beside each species' mean one, upright and each as large as its box."""
    titles, width = ("This blade", f"Mean {explanation.species}", f"Mean {explanation.rival}"), 2.4
    for column, (blade, title, colour) in enumerate(zip(explanation.blades, titles, (GREY, *_SIDES), strict=True)):
        if np.isfinite(blade).all():
            axes = plate.axes(MARGIN + column * width, top, width, _BLADE_SIDE)
            axes.fill(blade.real, -blade.imag, facecolor=(colour, 0.25), edgecolor=colour, linewidth=0.8)
            axes.set_aspect("equal")
            centre = MARGIN + (column + 0.5) * width
            plate.text(centre, top + _BLADE_SIDE + 0.12, title, 8, room=width - 0.1, ha="center", color=colour)


def _maps(plate: Plate, explanation: Explanation, top: float, size: complex) -> None:
    """The picture, and a panel for each table with its descriptors coloured by their shares."""
    view, upper, lower = explanation.view, top + 0.15, top + 0.15 + size.imag
    pixels = cropped(view)
    backdrop = faded(pixels)
    plate.panel(view, MARGIN, upper, size, pixels)
    plate.text(MARGIN + size.real / 2, top, "Picture", 10, weight="bold", ha="center")
    for column, (table, evidence) in enumerate(explanation.evidence.items(), 1):
        left = MARGIN + column * (size.real + GAP)
        title = f"{wording.table_words(table)} {wording.signed(evidence.shares.sum())}"
        plate.text(left + size.real / 2, top, title, 10, weight="bold", ha="center")
        axes = plate.panel(view, left, upper, size, backdrop)
        if len(evidence.shares):
            limit = _descriptors(axes, evidence, size)
            _scale(plate, left + size.real / 2, lower + 0.08, limit)
        else:
            plate.text(left + size.real / 2, lower + 0.15, "none found", 8, ha="center", color=GREY)
    plate.text(MARGIN, lower + 0.12, "Each descriptor's share:", 8, color=GREY)
    sides = f"+ for {explanation.species}", f"\N{MINUS SIGN} for {explanation.rival}"
    for line, (label, colour) in enumerate(zip(sides, _SIDES, strict=True)):
        plate.text(MARGIN, lower + 0.3 + 0.18 * line, label, 9, room=size.real + 0.2, color=colour, weight="bold")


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
    reasons, left = explanation.reasons[: wording.REASONS_LISTED], MARGIN
    plate.text(left, top, "Parameters that weigh most", 10, weight="bold")
    _bars(plate, left, 5.5, top, [(wording.reason_words(reason), reason.share) for reason in reasons])
    note = "Values are means over the descriptors. Pixels are those of the reduced copy that the model measures."
    plate.text(left, top + 0.1 + _LINE * (len(reasons) + 1), note, 7.5, color=GREY)
    heads = (
        ("This", "picture", INK),
        ("Typical", explanation.species, VERMILION),
        ("Typical", explanation.rival, BLUE),
    )
    values = zip(*map(wording.reason_values, reasons), strict=True)
    for centre, (above, name, colour), column in zip((7.9, 9.2, 10.8), heads, values, strict=True):
        plate.text(centre, top - 0.15, above, 8, ha="center", color=colour)
        plate.text(centre, top, name, 8, room=1.5, ha="center", color=colour)
        for line, value in enumerate(column, 1):
            plate.text(centre + 0.17, top + 0.05 + _LINE * line, value, 8.5, ha="right")
