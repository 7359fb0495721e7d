"""Remake scan.jpg and print the README's table, from a synthetic scan: ``python docs/scan.py``."""

import shlex
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from gpucontour import PlantClassifier
from gpucontour.cli import app
from gpucontour.data.synthetic import SPECIES, draw_leaf

COMMAND = (
    "gpucontour extract scan.png --table outlines --scale ruler --model leaves.model --output leaves.csv --check check"
)
COLUMNS = ["leaf", "species", "blade_length_mm", "blade_area_mm2", "petiole_length_mm", "teeth", "lobes"]
PX_PER_MM = 6
# Each leaf's species, its seed, and the side and the top left corner of its square.
LEAVES = [
    ("oval-toothed", 1001, 640, (0, 0)),
    ("round-lobed", 1001, 560, (520, 0)),
    ("three-pointed", 1001, 520, (1000, 0)),
    ("narrow-smooth", 1001, 620, (1380, 20)),
]


def with_ruler(sheet, left, top, millimetres=100):
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((left - 24, top, left + millimetres * PX_PER_MM + 24, top + 80), (226, 214, 180))
    for tick in range(millimetres + 1):
        x, length = left + tick * PX_PER_MM, 18 if tick % 5 else 27 if tick % 10 else 36
        draw.line((x, top, x, top + length), "black", 2)
        if tick % 10 == 0:
            draw.text((x, top + 56), str(tick // 10), "black", ImageFont.load_default(24), "mm")
    return sheet


def scan():
    sheet = np.full((700, 2000, 3), 255.0)
    for species, seed, side, (left, top) in LEAVES:
        leaf = draw_leaf(species, seed, side)
        # Its own paper and shadow become clear, so that the squares may overlap.
        paper = 0.85 * np.median(leaf[0], axis=0)
        sheet[top : top + side, left : left + side] *= np.minimum(leaf / paper, 1)
    return with_ruler(Image.fromarray((0.96 * sheet).astype(np.uint8)), 720, 590)


def measure():
    """Run the command in the working folder, and return its table."""
    species = [name for name in SPECIES for _ in range(8)]
    pictures = [draw_leaf(name, seed) for seed, name in enumerate(species)]
    PlantClassifier(n_jobs=1).fit(pictures, species).save("leaves.model")
    scan().save("scan.png")
    app(shlex.split(COMMAND)[1:], standalone_mode=False)
    return pd.read_csv("leaves.csv")[COLUMNS]


if __name__ == "__main__":
    picture = Path(__file__).resolve().with_suffix(".jpg")
    with TemporaryDirectory() as folder, chdir(folder):
        rows = measure().round(1).astype(str).to_numpy()
        with Image.open(next(Path("check").glob("*.jpg"))) as check:
            check.thumbnail((1400, 1400))
            check.save(picture, quality=80, subsampling=0, optimize=True)
    for row in [COLUMNS, ["---"] * len(COLUMNS), *rows]:
        print("|", " | ".join(row), "|")
