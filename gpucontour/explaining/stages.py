"""Each step of one picture's description, as lines on the picture: what ``show`` draws."""

from dataclasses import dataclass

import numpy as np

from gpucontour.backends.protocol import Contours
from gpucontour.batches.records import Execution
from gpucontour.data.pictures import PictureSource
from gpucontour.descriptors.records import Segments
from gpucontour.descriptors.space import HALF_WINDOWS, local_global_space
from gpucontour.encode.encoder import parameters_by_table
from gpucontour.errors import SettingsError
from gpucontour.explaining.examination import Examination, View, examine
from gpucontour.settings import PRESETS, Settings

PAIR_TYPES = ("closure", "ribbon", "hyperbola", "corner", "nesting")


@dataclass(frozen=True)
class Sorted:
    """Descriptors, strongest first, and the kind of each."""

    traces: np.ndarray  # (descriptors, members, stations) complex
    kinds: np.ndarray


@dataclass(frozen=True)
class Stages:
    """Lines are complex arrays of ``x + 1j * y`` in the full-size picture."""

    view: View
    leaves: list[list[np.ndarray]]  # each one's rings, in the order of their numbers
    set_aside: list[np.ndarray]
    edge_map: np.ndarray  # the contrast of the finest level's edges, 0 elsewhere; it covers ``view.window``
    edges: list[np.ndarray]  # the finest level's contours
    outline: list[np.ndarray]
    contour: np.ndarray  # the one whose space is given
    space: np.ndarray  # (HALF_WINDOWS, its points) of ``Shape``
    segments: Sorted  # by ``Shape``
    pairs: Sorted  # by index into PAIR_TYPES
    encoded: frozenset[str]  # the tables that the settings put into the image vector


def trace_stages(
    image: PictureSource,
    settings: Settings = PRESETS["default"],
    contour: int = 1,
    execution: Execution = Execution(),  # noqa: B008
    leaf: int | None = None,
    background: str | None = None,
) -> Stages:
    """Segments and pairs are found even if the settings encode none. ``contour`` 1 is the longest."""
    encoded = parameters_by_table(settings.encoded_blocks())
    wanted = encoded | {"segments": ("window",), "pairs": PAIR_TYPES}
    examination = examine(image, settings, wanted, execution, leaf, background)
    described, host = examination.described, examination.host
    backend, segments, pairs = described.canvas.backend, described.tables["segments"], described.tables["pairs"]
    assert isinstance(segments, Segments)
    # A picture that is all texture has edges but no outline.
    lines = segments.lines if host(segments.lines.contrast).any() else described.edges
    shapes, offsets = host(local_global_space(backend, lines).shape), host(lines.offsets)
    longest = np.argsort(-np.diff(offsets), kind="stable")
    if not 1 <= contour <= len(longest):
        raise SettingsError(f"contour must be from 1 to {len(longest)} for this picture, not {contour}")
    points = slice(offsets[longest[contour - 1]], offsets[longest[contour - 1] + 1])

    windows = np.abs(np.log2(HALF_WINDOWS)[:, None] - host(segments.values["window"])[0]).argmin(axis=0)
    segment_kinds = shapes[windows, host(segments.middle)[0]]
    pair_types = np.argmax([host(pairs.values[name])[0] for name in PAIR_TYPES], axis=0)
    return Stages(
        view=examination.view,
        leaves=[_rings(examination, [thing], True) for thing in examination.leaves],
        set_aside=_rings(examination, examination.leaves, False) if settings.crop else [],
        edge_map=_edge_map(examination),
        edges=_finest(examination, described.edges),
        outline=_finest(examination, described.outline),
        contour=examination.places(lines)[points],
        space=shapes[:, points].astype(np.uint8),
        segments=_sorted(examination, "segments", segment_kinds),
        pairs=_sorted(examination, "pairs", pair_types),
        encoded=frozenset(encoded),
    )


def _rings(examination: Examination, things: list[int], among: bool) -> list[np.ndarray]:
    """The closed rings of the things, or of all others."""
    if (finding := examination.finding) is None:
        return []
    rings = finding.pieces.ring[np.isin(finding.pieces.owner, things) == among]
    return [np.append(ring, ring[0]) * finding.picture.reduction for ring in rings]


def _sorted(examination: Examination, table: str, kinds: np.ndarray) -> Sorted:
    slots = examination.filled(table)
    order = np.argsort(-examination.host(examination.described.tables[table].weight)[0, slots], kind="stable")
    return Sorted(examination.traces(table)[order], kinds[slots][order])


def _finest(examination: Examination, lines: Contours) -> list[np.ndarray]:
    offsets, tiles, closed, contrast = map(examination.host, (lines.offsets, lines.tile, lines.closed, lines.contrast))
    paths = np.split(examination.places(lines), offsets[1:-1])
    kept = np.flatnonzero((tiles == 0) & (contrast[offsets[:-1]] > 0))
    return [np.append(paths[at], paths[at][:1]) if closed[at] else paths[at] for at in kept]


def _edge_map(examination: Examination) -> np.ndarray:
    edges, (_, height, width) = examination.described.edges, examination.described.canvas.pyramid.tiles[0]
    finest = examination.host(edges.tile[edges.contour]) == 0
    position = np.round(examination.host(edges.position)[finest])
    contrast = np.zeros((height, width), np.float32)
    rows, columns = position.imag.astype(int).clip(0, height - 1), position.real.astype(int).clip(0, width - 1)
    contrast[rows, columns] = examination.host(edges.contrast)[finest]
    return contrast
