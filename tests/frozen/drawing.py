"""The synthetic pictures that the frozen models learn from and are asked about."""

import cv2
import numpy as np
from PIL import Image

from gpucontour.data.synthetic import draw_leaf
from tests.shapes import GREEN, painted, rectangle
from tests.specimens.drawn_sheets import DISTRACTORS, lit, written
from tests.traits.drawn_leaves import pinnately_lobed, simple, stalk

# Alike, so that probabilities fall between 0 and 1.
SPECIES = ("narrow-toothed", "oval-smooth", "oval-toothed")
KINDS = (("sheet", "leaf"), ("natural", "leaf"), ("natural", "flower"))
SIZE = 320


def cut_out(species, seed, size):
    """A leaf on transparency."""
    pixels = draw_leaf(species, seed, size)
    return Image.fromarray(np.dstack([pixels, np.uint8(255) * (pixels[..., 2] < 170)]))


def scene(species, organ, seed):
    """A leaf, or a rosette of red ones for a flower, among twigs and stones on mottled ground."""
    rng = np.random.default_rng([seed, *f"{species} {organ}".encode()])
    ground = rng.normal((95, 85, 60), 22, (12, 12, 3)).clip(0, 255).astype(np.uint8)
    ground = cv2.resize(ground, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    for _ in range(60):
        centre, axes = rng.integers(0, SIZE, 2).tolist(), [int(rng.integers(4, 50)), int(rng.integers(1, 7))]
        colour = (rng.uniform(40, 170) * rng.normal((1, 0.95, 0.65), 0.1)).tolist()
        cv2.ellipse(ground, centre, axes, rng.uniform(0, 180), 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
    picture = Image.fromarray(ground).convert("RGBA")
    if organ == "leaf":
        picture.alpha_composite(cut_out(species, seed, SIZE))
    else:
        red, green, blue, alpha = cut_out(species, seed, SIZE // 2).split()
        petal = Image.new("RGBA", picture.size)
        petal.paste(Image.merge("RGBA", (green.point(lambda value: value + 110), red, blue, alpha)), (SIZE // 4, 10))
        for angle in rng.uniform(0, 72) + np.arange(0, 360, 72):
            picture.alpha_composite(petal.rotate(angle, Image.Resampling.BILINEAR))
    return picture.convert("RGB")


def specimen(species, background, organ, seed):
    """One picture of one of `KINDS`."""
    return Image.fromarray(draw_leaf(species, seed, SIZE)) if background == "sheet" else scene(species, organ, seed)


def questions():
    """By file name, pictures that no model was trained on: each way into the pipeline, and each status."""
    scan = Image.new("RGB", (1900, 1300), (240, 238, 230))
    leaf = cut_out("oval-toothed", 1005, 700).rotate(70, Image.Resampling.BILINEAR)
    scan.paste(leaf, (900, 300), leaf)
    return {
        "sheet.jpg": specimen("oval-toothed", "sheet", "leaf", 1000),
        "grey.png": Image.fromarray(draw_leaf("oval-smooth", 1001, 200)).convert("L"),
        "silhouette.png": cut_out("narrow-toothed", 1002, 400).getchannel("A").convert("1"),
        "transparent.png": cut_out("oval-toothed", 1003, 160),
        "other-species.jpg": specimen("heart-toothed", "sheet", "leaf", 1004),
        "wide-margin.jpg": scan,
        "cluttered-leaf.jpg": scene("oval-smooth", "leaf", 1006),
        "cluttered-flower.jpg": scene("narrow-toothed", "flower", 1007),
        "cluttered-small.png": scene("oval-toothed", "leaf", 1008).resize((160, 144)),
        "blank.png": Image.new("L", (64, 64), 255),
    }


# By file name: how many leaves, what else lies there, and how much darker the farthest corner is.
SHEETS = {
    "ruler.jpg": (1, ("ruler", "edge line"), 0.0),
    "label.jpg": (1, ("label", "coin"), 0.0),
    "three-leaves.jpg": (3, ("ruler", "label", "writing"), 0.0),
    "uneven.jpg": (2, ("dots", "edge line"), 0.35),
}
PAPER = (240, 238, 230)


def crowded(name):
    """One of `SHEETS`, and each of its leaves alone on the same paper, from left to right."""
    count, others, fall = SHEETS[name]
    cut_outs = [cut_out(SPECIES[at], 2000 + at, SIZE) for at in range(count)]
    layers = [
        layer
        for at, own in enumerate(others)
        if own in DISTRACTORS
        for layer in DISTRACTORS[own](100 + 170 * at + 410j)
    ]
    pixels = painted((500, max(count * SIZE, 400)), *layers, ground=PAPER)
    if "writing" in others:
        written(pixels, 700 + 410j)
    if "edge line" in others:
        pixels[:, :3] = pixels[-2:] = 50
    picture, alone = Image.fromarray(pixels), [Image.new("RGB", (SIZE, SIZE), PAPER) for _ in cut_outs]
    for at, leaf in enumerate(cut_outs):
        picture.paste(leaf, (at * SIZE + 4, 4), leaf)
        alone[at].paste(leaf, (0, 0), leaf)
    return Image.fromarray(lit(np.asarray(picture), 0.4 + 0.3j, fall)), alone


def with_square():
    """A toothed and a lobed leaf on their stalks, beside a square of 80 pixels."""
    blades = {130 + 110j: simple(teeth=12), 130 + 330j: pinnately_lobed(3)}
    leaves = [(part + base, GREEN) for base, blade in blades.items() for part in (blade, stalk())]
    return Image.fromarray(painted((460, 580), *leaves, (rectangle(80, 80) + 500 + 220j, (20, 20, 20)), ground=PAPER))
