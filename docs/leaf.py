"""Remake leaf.png, the picture in explaining.md, from synthetic leaves: ``python docs/leaf.py``."""

from pathlib import Path

import numpy as np
from PIL import Image

from gpucontour import explain, explanation_figure
from gpucontour.classify.fitting import Labels
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.training import train

species = [name for name in SPECIES for _ in range(16)]
model = train([draw_leaf(name, seed) for seed, name in enumerate(species)], Labels(species)).model
figure = explanation_figure(explain(model, draw_leaf("oval-toothed", 1001, 768), against="oval-smooth"))
figure.text(0.975, 0.94, "A synthetic leaf, and a model trained on synthetic leaves", ha="right", style="italic")
figure.set_dpi(100)
figure.canvas.draw()
picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
# Without the two lowest bits, which hold only grain, the file is much smaller.
picture.point(lambda level: level | 3).save(Path(__file__).with_suffix(".png"), optimize=True)
