"""Synthetic sheets whose leaves have known places and areas, with what else lies on real ones."""

import cv2
import numpy as np

from tests.shapes import blade, ellipse, painted, rectangle, turned

CELL, INK = 150, (25, 25, 40)
GROUNDS = {
    "white": (245, 245, 242),
    "grey": (170, 170, 172),
    "cream": (235, 220, 180),
    "blue": (110, 165, 225),
    "black": (14, 14, 16),
}
LEAF_COLOURS = ((60, 120, 50), (35, 80, 35), (130, 165, 70), (135, 85, 40))


def area_of(polygon):
    return (polygon.conj() * np.roll(polygon, -1)).imag.sum() / 2


def lobed(size, lobes=5):
    angle = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    return size / 2 * (0.78 + 0.22 * np.cos(lobes * angle)) * np.exp(1j * angle)


def pinnate(length, pairs=4, stalk_colour=(60, 120, 50)):
    """Layers of a compound leaf along the real axis."""
    leaflet = ellipse(0.3 * length, 0.11 * length) + 0.15 * length
    places = np.linspace(-0.25, 0.22, pairs) * length
    leaflets = [turned(leaflet, angle) + x for x in places for angle in (65, -65)] + [leaflet + 0.24 * length]
    return [
        (rectangle(0.76 * length, 0.012 * length) - 0.12 * length, stalk_colour),
        *((own, (60, 120, 50)) for own in leaflets),
    ]


LEAF_SHAPES = {
    "oval": ellipse(100, 55),
    "toothed": blade(100, 55, 22, 2),
    "round": blade(84, 76),
    "strap": ellipse(110, 14),
    "lobed": lobed(100),
}


def ruler(place):
    ticks = [(rectangle(1.5, 9) + place + x - 6j, INK) for x in range(-54, 55, 9)]
    return [(rectangle(124, 24) + place, (150, 120, 70)), *ticks]


def label(place):
    lines = [(rectangle(70, 3) + place + 1j * y, INK) for y in (-14, 0, 14)]
    return [(rectangle(110, 66) + place, INK), (rectangle(106, 62) + place, (250, 250, 250)), *lines]


def coin(place):
    return [(ellipse(52, 52) + place, (150, 110, 60))]


def dots(place):
    return [(ellipse(13, 13) + place + corner, (110, 110, 110)) for corner in rectangle(90, 90)]


DISTRACTORS = {"ruler": ruler, "label": label, "coin": coin, "dots": dots}


def written(pixels, place, colour=INK):
    for line, text in enumerate(("Plot 12 B", "leg. 2019")):
        corner = (int(place.real) - 62, int(place.imag) + 28 * line - 6)
        cv2.putText(pixels, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.75, colour, 2, cv2.LINE_AA)
    return pixels


def lit(pixels, lamp, fall):
    """Darker by the share ``fall`` at the corner farthest from ``lamp``, which is in shares of the picture."""
    rows, columns = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
    distance = np.hypot(rows / pixels.shape[0] - lamp.imag, columns / pixels.shape[1] - lamp.real)
    return np.rint(pixels * (1 - fall * np.square(distance / distance.max()))[..., None]).astype(np.uint8)


def sheet(rng, leaves, distractors=(), ground="white", fall=0.0):
    """A picture with each thing in a cell of its own, and each leaf's polygon."""
    things = [*leaves, *(name for name in distractors if name != "edge line")]
    columns = int(np.ceil(np.sqrt(len(things) + 1)))
    rows = -(-(len(things) + 1) // columns)
    cells = rng.permutation(rows * columns)[: len(things)]
    places = dict(enumerate(((cells % columns + 0.6) + 1j * (cells // columns + 0.6)) * CELL))
    polygons = [
        turned(LEAF_SHAPES[name] * rng.uniform(0.75, 1.15), rng.uniform(0, 360)) + places[at]
        for at, name in enumerate(leaves)
    ]
    layers = [(polygon, LEAF_COLOURS[rng.integers(len(LEAF_COLOURS))]) for polygon in polygons]
    for at, name in list(enumerate(things))[len(leaves) :]:
        layers += DISTRACTORS[name](places[at]) if name in DISTRACTORS else []
    pixels = painted((int((rows + 0.2) * CELL), int((columns + 0.2) * CELL)), *layers, ground=GROUNDS[ground])
    if "writing" in things:
        written(pixels, places[things.index("writing")], (235, 235, 235) if ground == "black" else INK)
    if "edge line" in distractors:
        pixels[:3] = pixels[:, -4:] = 70
    noisy = lit(pixels, complex(*rng.random(2)), fall) + rng.normal(0, 1.5, pixels.shape)
    return noisy.clip(0, 255).astype(np.uint8), polygons
