"""Drawn references, whose scale is known."""

import numpy as np
from PIL import Image, ImageDraw

# The length in millimetres of every so many ticks, and the millimetres between two.
MILLIMETRES = {1: 3, 5: 4.5, 10: 6}, 1
HALF_MILLIMETRES = {1: 2, 2: 3, 10: 4.5, 20: 6}, 0.5
CENTIMETRE_MARKS = {1: 3, 10: 6}, 1
TWO_MILLIMETRES = {1: 3, 5: 6}, 2
SIXTEENTHS = {1: 2.5, 2: 3.7, 4: 5, 8: 6.5, 16: 9}, 25.4 / 16
EIGHTHS = {1: 3, 2: 4.5, 4: 6.5, 8: 9}, 25.4 / 8
TENTHS = {1: 3, 5: 5.5, 10: 8}, 2.54
EQUAL_LINES = {1: 6}, 1


def with_ruler(pixels, px_per_mm, *edges, at, angle=0, length=110, body=(225, 225, 225), ink=(30, 30, 30)):
    """A copy with a ruler whose middle is ``at``. Its two edges may have different ticks."""
    fine = 40
    ruler = Image.new("RGBA", ((length + 6) * fine, 26 * fine), (*body, 255))
    draw = ImageDraw.Draw(ruler)
    for edge, (lengths, spacing) in enumerate(edges):
        for tick in range(int(length / spacing) + 1):
            reach, x = (
                fine * max(own for every, own in lengths.items() if tick % every == 0),
                (3 + tick * spacing) * fine,
            )
            top, bottom = (ruler.height - reach, ruler.height) if edge else (0, reach)
            draw.rectangle((round(x) - 4, top, round(x) + 4, bottom), (*ink, 255))
    large = ruler.resize([round(2 * side * px_per_mm / fine) for side in ruler.size], Image.Resampling.LANCZOS)
    ruler = large.rotate(angle, Image.Resampling.BICUBIC, expand=True).reduce(2)
    sheet = Image.fromarray(pixels)
    sheet.paste(ruler, (round(at.real - ruler.width / 2), round(at.imag - ruler.height / 2)), ruler)
    return np.asarray(sheet)
