"""Maps of the discriminant space: test pictures and species' centres along a node's two most telling axes."""

from dataclasses import dataclass

import numpy as np

from gpucontour.classify.tree import SPECIES, Tree
from gpucontour.evaluation.scoring import Evaluation, node_name
from gpucontour.report.palette import COLOURS

MOST_MAPS, MOST_DOTS, MOST_CENTRES = 6, 1200, 300
# The drawing's units: its size, a margin that leaves room for names, and a letter's width and height.
SIZE, _MARGIN, _LETTER = 1000 + 560j, 70 + 30j, 7 + 13j
LONGEST_NAME = 26


@dataclass(frozen=True)
class Dot:
    place: complex
    colour: str
    title: str
    wrong: bool


@dataclass(frozen=True)
class Centre:
    place: complex
    colour: str
    label: str
    caption: str  # the label as it is written on the map
    caption_place: complex | None  # None where it would cover another


@dataclass(frozen=True)
class Map:
    name: str
    dots: list[Dot]
    centres: list[Centre]
    pictures: int
    axes: int
    spread: float  # the share of the centres' spread that the map shows
    size: complex = SIZE


def discriminant_maps(tree: Tree, evaluation: Evaluation) -> list[Map]:
    """One for each of the species nodes that most test pictures were routed to."""
    routed = evaluation.predictions.node
    nodes = [at for at, node in enumerate(tree.nodes) if node.level == SPECIES and len(node.labels) > 1]
    busiest = sorted((at for at in nodes if at in routed), key=lambda at: -np.sum(routed == at))
    return [_map(tree, evaluation, at, np.flatnonzero(routed == at)) for at in busiest[:MOST_MAPS]]


def _map(tree: Tree, evaluation: Evaluation, index: int, rows: np.ndarray) -> Map:
    node, rng = tree.nodes[index], np.random.default_rng(0)
    drawn = np.sort(rng.permutation(rows)[:MOST_DOTS])
    points = np.concatenate([node.centres, tree.coordinates(evaluation.predictions.projected[drawn], index)])
    count, axes = node.centres.shape
    if axes == 1:
        # Two species have one axis; dots are spread up and down only so that they can be seen.
        points = np.column_stack([points, np.concatenate([np.zeros(count), rng.uniform(-1, 1, len(drawn))])])
    low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
    x, y = ((points[:, :2] - (low + high) / 2) / np.maximum(high - low, 1e-9)).astype(float).T
    inner = SIZE - 2 * _MARGIN
    places = SIZE / 2 + x * inner.real - 1j * y * inner.imag

    colours = dict(zip(node.labels, _colours(places[:count]), strict=True))
    dots = []
    for row, place in zip(drawn, places[count:].tolist(), strict=True):
        sample, wrong = evaluation.samples[row], evaluation.ranks[row] != 1
        title = f"{sample.path.name}: {sample.label}" + (f", called {evaluation.answers[row]}" if wrong else "")
        dots.append(Dot(place, colours.get(str(sample.label), "#999999"), title, bool(wrong)))
    variances = node.centres.var(axis=0)
    return Map(
        name=node_name(node.route, node.level),
        dots=sorted(dots, key=lambda dot: dot.wrong),
        centres=_centres(node.labels, places[:count], colours),
        pictures=len(rows),
        axes=axes,
        spread=float(variances[:2].sum() / (variances.sum() + 1e-12)),
    )


def _colours(places: np.ndarray) -> list[str]:
    """There are more species than colours, so each takes the colour whose nearest bearer is farthest away."""
    nearest, chosen = np.full((len(COLOURS), len(places)), np.inf), []
    for at, place in enumerate(places):
        colour = int(nearest[:, at].argmax())
        nearest[colour] = np.minimum(nearest[colour], np.abs(places - place))
        chosen.append(COLOURS[colour])
    return chosen


def _centres(labels: tuple[str, ...], places: np.ndarray, colours: dict[str, str]) -> list[Centre]:
    """The outermost are named first, since they are the species that these two axes tell apart."""
    outermost = np.argsort(-np.abs(places - places.mean()), kind="stable")[:MOST_CENTRES]
    # Names keep clear of each other and of the centres: each is a place and half a width.
    taken: list[tuple[complex, float]] = [(place, 4) for place in places[outermost].tolist()]
    centres = []
    for at in outermost:
        label, place = labels[at], complex(places[at])
        caption = label if len(label) <= LONGEST_NAME else f"{label[: LONGEST_NAME - 1]}…"
        half = len(caption) * _LETTER.real / 2
        spots = (place + step for step in (-14j, 14j, half + 9, -half - 9))
        free = (
            spot
            for spot in spots
            if half <= spot.real <= SIZE.real - half
            and all(
                abs((spot - other).real) > half + reach or abs((spot - other).imag) > _LETTER.imag
                for other, reach in taken
            )
        )
        if (spot := next(free, None)) is not None:
            taken.append((spot, half))
        centres.append(Centre(place, colours[label], label, caption, spot))
    return centres
