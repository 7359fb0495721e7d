"""A copy of a picture with what was measured drawn on it, and what was set aside."""

from collections.abc import Iterable
from io import BytesIO
from itertools import chain
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gpucontour.data.outputs import FIGURE_MARK
from gpucontour.data.pictures import Picture
from gpucontour.data.pixels import on_host
from gpucontour.extraction.sheets import Measured, Sheet
from gpucontour.specimens.records import Role
from gpucontour.traits.references import Scale


class _Style(NamedTuple):
    name: str
    colour: str


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "_Box") -> bool:
        across = other.left < self.right and other.right > self.left
        return across and other.top < self.bottom and other.bottom > self.top


# The long side of a check picture lies within these bounds. It is drawn this many times larger, which smooths lines.
SMALLEST, LARGEST, OVERSAMPLING = 900, 2000, 2
# Okabe and Ito's colours. None is green, and each has a rim, so that it shows on any leaf and ground.
LEAF, TOUCHING, HOLE = "#d55e00", "#f0e442", "#56b4e9"
SET_ASIDE = {
    Role.FRAME: _Style("frame", "#0072b2"),
    Role.SCALE: _Style("scale", "#cc79a7"),
    Role.LABEL: _Style("label or writing", "#7a5195"),
    Role.SPECK: _Style("speck", "#999999"),
    Role.OTHER: _Style("other", "#e69f00"),
}
AXIS, STALK, READ, DOUBTED = "#000000", "#0072b2", "#e7298a", "#7f0000"
# Each count's colour, and the radius of its marks in lines' widths.
COUNTED = {"teeth": ("#f0e442", 1.6), "lobes": ("#cc79a7", 2.8), "leaflets": ("#56b4e9", 2.2)}
# How many set-aside things of each role, the largest, are named on the picture itself.
MOST_NAMED = {Role.FRAME: 2, Role.SCALE: 12, Role.LABEL: 2, Role.OTHER: 4}


class _Drawing:
    """Places are complex, in full-size pixels."""

    def __init__(self, picture: Picture) -> None:
        pixels = on_host(picture.pixels)
        long_side = max(pixels.shape[:2])
        self.side = OVERSAMPLING * min(max(long_side, SMALLEST), LARGEST)
        self.zoom = self.side / (long_side * picture.reduction)
        height, width = (max(round(own * self.side / long_side), 1) for own in pixels.shape[:2])
        self.image = Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
        self.draw, self.line = ImageDraw.Draw(self.image), round(self.side / 520)
        self.taken: list[_Box] = []

    def rings(self, rings: Iterable[np.ndarray], colour: str, *, rim: bool = True) -> None:
        self.lines((np.append(ring, ring[:1]) for ring in rings), colour, rim=rim)

    def lines(self, lines: Iterable[np.ndarray], colour: str, *, rim: bool = True) -> None:
        paths = [(line * self.zoom - (0.5 + 0.5j)).view(float).tolist() for line in lines if len(line) > 1]
        for shade, width in [("white", self.line + 2), (colour, self.line)] if rim else [(colour, self.line * 2 // 3)]:
            for path in paths:
                self.draw.line(path, shade, width)

    def dots(self, places: np.ndarray, colour: str, radius: float) -> None:
        """``radius`` is in lines' widths."""
        for place in (places * self.zoom - (0.5 + 0.5j)).tolist():
            self.draw.circle((place.real, place.imag), radius * self.line, colour, "black", max(self.line // 4, 1))

    def tag(self, place: complex, text: str, colour: str, size: float, *, always: bool = False) -> None:
        """Text on a white plate within the picture; unless ``always``, only where it hides no other."""
        font = ImageFont.load_default(size)
        half_width, half_height = font.getlength(text) / 2 + 0.3 * size, 0.65 * size
        x = min(max(place.real * self.zoom, half_width), self.image.width - half_width)
        y = min(max(place.imag * self.zoom, half_height), self.image.height - half_height)
        box = _Box(x - half_width, y - half_height, x + half_width, y + half_height)
        if always or not any(map(box.overlaps, self.taken)):
            self.taken.append(box)
            self.draw.rounded_rectangle(box, 0.3 * size, "white", colour, max(self.line // 2, 2))
            self.draw.text((x, y), text, "black", font, "mm")

    def jpeg(self, legend: dict[str, str]) -> bytes:
        """With the legend in as many lines as it needs under the picture."""
        size = self.side / 70
        font, width = ImageFont.load_default(size), max(self.image.width, round(16 * size))
        places, x, y = [], size, self.image.height + 1.2 * size
        for text in legend:
            if x > size and x + 2 * size + font.getlength(text) > width:
                x, y = size, y + 1.6 * size
            places.append((x, y))
            x += 3.4 * size + font.getlength(text)
        page = Image.new("RGB", (width, round(y + 1.2 * size)), "white")
        page.paste(self.image)
        draw = ImageDraw.Draw(page)
        for (x, y), (text, colour) in zip(places, legend.items(), strict=True):
            if text.partition(":")[0] in COUNTED:
                draw.circle((x + size, y), 0.4 * size, colour, "black", max(self.line // 4, 1))
            else:
                draw.line((x, y, x + 1.5 * size, y), colour, 2 * self.line)
            draw.text((x + 2 * size, y), text, "black", font, "lm")
        page.reduce(OVERSAMPLING).save(file := BytesIO(), "JPEG", quality=92, subsampling=0, comment=FIGURE_MARK)
        return file.getvalue()


def draw_check(sheet: Sheet) -> bytes:
    """A JPEG file."""
    picture, finding, outlines = sheet.picture, sheet.survey.findings[0], [own.outline for own in sheet.things]
    drawing = _Drawing(picture)
    if finding is None:
        return drawing.jpeg({"no plain ground was found": "white"} | _draw_scale(drawing, sheet.scale))
    pieces, reduction, measured = finding.pieces, finding.picture.reduction, {own.thing for own in outlines}
    aside = [thing for thing in sheet.roles if thing not in measured]
    for role, (_, colour) in SET_ASIDE.items():
        own = np.isin(pieces.owner, [thing for thing in aside if sheet.roles[thing] == role])
        drawing.rings((ring * reduction for ring in pieces.ring[own]), colour, rim=False)
    colours = [SET_ASIDE[own.role].colour if own.role else TOUCHING if own.touching else LEAF for own in outlines]
    for outline, colour in zip(outlines, colours, strict=True):
        drawing.rings(outline.holes, HOLE, rim=False)
        drawing.rings(outline.rings, colour)
    for leaf in sheet.leaves:
        _draw_traits(drawing, leaf)
    scale_legend = _draw_scale(drawing, sheet.scale)

    for numbered, colour in zip(sheet.things, colours, strict=True):
        if (outline := numbered.outline).role != Role.SPECK:
            size = float(np.clip(0.15 * outline.length_px * drawing.zoom, drawing.side / 110, drawing.side / 40))
            # The number of a narrow leaf stands above it, where it hides nothing.
            narrow = outline.width_px * drawing.zoom < 2 * size and abs(outline.angle - 90) < 30
            y = outline.top * picture.stretch - 0.9 * size / drawing.zoom if narrow else outline.y * picture.stretch
            drawing.tag(complex(outline.x, y), str(numbered.number), colour, size, always=True)
    named = [[thing for thing in aside if sheet.roles[thing] == role][:most] for role, most in MOST_NAMED.items()]
    for thing in chain(*named):
        name, colour = SET_ASIDE[sheet.roles[thing]]
        ring, size = pieces.ring[thing] * reduction, drawing.side / 90
        top = ring[np.abs(ring - complex(ring.real.mean(), ring.imag.min())).argmin()]
        drawing.tag(top - 0.9j * size / drawing.zoom, name.split()[0], colour, size)

    return drawing.jpeg(_legend(sheet) | scale_legend)


def _draw_traits(drawing: _Drawing, leaf: Measured) -> None:
    if (traits := leaf.traits) is None:
        return
    axis, stalk = leaf.view.to_picture(traits.axis), leaf.view.to_picture(traits.stalk)
    drawing.lines([axis], AXIS)
    drawing.lines([stalk], STALK)
    # The marks of a small leaf must not hide it.
    shrink = float(np.clip(leaf.outline.length_px * drawing.zoom / (80 * drawing.line), 0.6, 1))
    if traits.has_base:
        drawing.dots(axis[:1], "white", 2.2 * shrink)
    for name, (colour, radius) in reversed(COUNTED.items()):
        drawing.dots(leaf.view.to_picture(getattr(traits, name)), colour, radius * shrink)


def _draw_scale(drawing: _Drawing, scale: Scale | None) -> dict[str, str]:
    """Its entry in the legend."""
    if scale is None:
        return {}
    colour = DOUBTED if scale.doubt else READ
    drawing.rings(scale.marks, colour)
    for marks in scale.marks if scale.spots else ():
        drawing.dots(marks, colour, 1.8)
    if scale.doubt:
        return {f"no scale: {scale.doubt.name.lower().replace('_', ' ')}": colour}
    return {f"{scale.px_per_mm:.4g} pixels a millimetre": colour}


def _legend(sheet: Sheet) -> dict[str, str]:
    outlines, traits = [own.outline for own in sheet.leaves], [own.traits for own in sheet.leaves if own.traits]
    counts = [
        ("of which touching", sum(own.touching for own in outlines), TOUCHING),
        ("holes", sum(len(own.holes) for own in outlines), HOLE),
        ("axes, from a white base", sum(len(own.axis) > 1 for own in traits), AXIS),
        ("stalks", sum(len(own.stalk) > 1 for own in traits), STALK),
        *((name, sum(len(getattr(own, name)) for own in traits), colour) for name, (colour, _) in COUNTED.items()),
        *((name, sheet.count(role), colour) for role, (name, colour) in SET_ASIDE.items()),
    ]
    return {f"leaves: {len(outlines)}": LEAF} | {f"{name}: {count}": colour for name, count, colour in counts if count}
