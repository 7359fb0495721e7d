"""Synthetic leaves on paper, drawn from a seed, for the demo and for tests.

A leaf is built in the complex plane, with its base at 0 and its tip near 1, then bent, turned and painted.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from gpucontour.errors import DataError


@dataclass(frozen=True, slots=True)
class _Form:
    """A species' typical leaf. Lengths are shares of the blade's length."""

    half_width: float = 0.3
    base: float = 0.55  # Exponents of the width's growth from each end: 0.5 is round, 1 is pointed.
    tip: float = 1.0
    heart: float = 0.0  # How far the blade reaches back past the stalk.
    vein_pairs: int = 7
    vein_sweep: float = 0.17  # How far a side vein moves towards the tip.
    lobe_depth: float = 0.0  # One rounded lobe for each side vein.
    fingers: tuple[tuple[float, float], ...] = ()  # (degrees from the midrib, length) of pointed lobes on each side.
    finger_width: float = 0.0
    teeth: int = 0
    tooth_height: float = 0.0
    stalk: float = 0.22


_FORMS = {
    "heart-toothed": _Form(0.46, 0.42, 1.1, heart=0.26, vein_pairs=5, teeth=30, tooth_height=0.018, stalk=0.4),
    "narrow-smooth": _Form(0.115, 0.8, 1.05, vein_pairs=10, vein_sweep=0.09, stalk=0.1),
    "narrow-toothed": _Form(0.13, 0.8, 1.05, vein_pairs=11, vein_sweep=0.09, teeth=28, tooth_height=0.01, stalk=0.1),
    "oval-smooth": _Form(0.29, vein_pairs=6),
    "oval-toothed": _Form(0.3, vein_pairs=7, teeth=24, tooth_height=0.016),
    "round-lobed": _Form(0.28, 0.95, 0.7, vein_pairs=4, lobe_depth=0.62, stalk=0.1),
    "three-pointed": _Form(fingers=((56, 0.8),), finger_width=0.25, vein_pairs=4, stalk=0.5),
    "five-pointed": _Form(
        fingers=((47, 0.9), (100, 0.62)), finger_width=0.2, vein_pairs=4, teeth=38, tooth_height=0.02, stalk=0.55
    ),
}
SPECIES = tuple(sorted(_FORMS))

_MARGIN_POINTS = 600
_SUPERSAMPLING = 3  # Pillow draws without antialiasing.
_SCANNERS_BLUR = ImageFilter.BoxBlur(0.25)
_COARSE = 64  # The side of the pictures that hold slow changes of colour.
_GREENS = np.array([(44, 92, 48), (66, 122, 52), (104, 142, 52), (146, 150, 58)])


def draw_leaf(species: str, seed: int, size: int = 512) -> np.ndarray:
    """One leaf of a species in `SPECIES`, as uint8 (size, size, 3) RGB. The same arguments give the same picture."""
    if species not in _FORMS:
        raise DataError(f"no drawn species is named {species!r}; choose from {', '.join(SPECIES)}")
    form = _FORMS[species]
    rng = np.random.default_rng([zlib.crc32(species.encode()), seed])

    # Each side is grown by itself, so that no leaf is quite symmetric.
    grow = _palmate_side if form.fingers else _pinnate_side
    stretch, shape = rng.normal(1, 0.09), rng.normal(1, 0.06)
    margins, main_veins = [], [np.linspace(0, 0.97, 24) + 0j]
    side_veins: list[np.ndarray] = []
    for sign in (1, -1):
        margin, mains, sides = grow(form, rng, stretch * rng.normal(1, 0.03), shape)
        mirror = np.conj if sign < 0 else np.asarray
        margins.append(mirror(_with_teeth(margin, form, rng))[::sign])
        main_veins += map(mirror, mains)
        side_veins += map(mirror, sides)
    outline = np.concatenate(margins)
    along = np.linspace(0, 1, 16)
    stalk = -form.stalk * rng.uniform(0.7, 1.2) * (along + 1j * rng.normal(0, 0.15) * along**2)

    bend, turn = rng.normal(0, 0.07), np.exp(1j * (rng.normal(0, 0.5) - np.pi / 2))

    def posed(points: np.ndarray) -> np.ndarray:
        return (points + 1j * bend * points.real**2) * turn

    extent = posed(np.concatenate([outline, stalk]))
    low, high = complex(extent.real.min(), extent.imag.min()), complex(extent.real.max(), extent.imag.max())
    scale = size * rng.uniform(0.68, 0.88) / max((high - low).real, (high - low).imag)
    shift = size * complex(*rng.uniform(0.46, 0.54, 2)) - scale * (low + high) / 2

    def placed(points: np.ndarray) -> np.ndarray:
        return posed(points) * scale + shift

    return _paint(rng, size, placed(outline), placed(stalk), [*map(placed, main_veins)], [*map(placed, side_veins)])


def write_leaves(folder: Path, per_species: int, seed: int = 0, size: int = 512) -> list[Path]:
    """Write class folders of JPEGs and return their paths. Different seeds share no leaf."""
    paths = []
    for species in SPECIES:
        (Path(folder) / species).mkdir(parents=True, exist_ok=True)
        for number in range(per_species):
            paths.append(Path(folder) / species / f"{species}-{seed}-{number:04d}.jpg")
            Image.fromarray(draw_leaf(species, (seed << 32) + number, size)).save(paths[-1], quality=90)
    return paths


_Side = tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]
"""Half a leaf: its margin from base to tip, its main veins beside the midrib, and its side veins."""


def _pinnate_side(form: _Form, rng: np.random.Generator, stretch: float, shape: float) -> _Side:
    along = (1 - np.cos(np.linspace(0, np.pi, _MARGIN_POINTS))) / 2
    width = along ** (form.base * shape) * (1 - along) ** (form.tip / shape)
    width *= form.half_width * stretch / width.max()
    pairs = form.vein_pairs + int(rng.integers(-1, 2)) * (not form.lobe_depth)
    ends = (np.arange(pairs) + 0.9 + rng.normal(0, 0.08, pairs)) / (pairs + 0.75)
    reach = along - form.heart * (1 - along) ** 4 * np.sqrt(width / width.max())
    if form.lobe_depth:
        phase = np.interp(along, [0, *ends, 1], [-0.5, *range(pairs), pairs - 0.02])
        notch = 1 - (np.cos(np.pi * phase) ** 2 + 0.01) ** 0.24
        width *= 1 - form.lobe_depth * rng.normal(1, 0.1) * notch
        reach += 0.35 * width * (1 - along**2)
    margin = reach + 1j * width * (1 + 0.015 * np.sin(rng.uniform(8, 16) * along + rng.uniform(0, 7)))
    veins = []
    for end in margin[np.searchsorted(along, ends)]:
        start = max(0.0, end.real - form.vein_sweep * (0.3 + end.imag / width.max()))
        veins.append(_curve(start, start + 0.95 * (end - start), 0.03 if form.lobe_depth else 0.1))
    return margin, [], veins


def _palmate_side(form: _Form, rng: np.random.Generator, stretch: float, shape: float) -> _Side:
    tips = [1 + 0j] + [
        length * rng.normal(1, 0.05) * np.exp(1j * np.radians(degrees * shape + rng.normal(0, 2)))
        for degrees, length in form.fingers
    ]
    # The blade is the union of one pointed oval for each finger, as seen from the base.
    angles = np.linspace(np.pi, 0, _MARGIN_POINTS)
    along = np.linspace(1, 1e-3, 100)
    width = along**0.7 * (1 - along) ** 0.95
    finger = along + 1j * width * form.finger_width * stretch / width.max()
    radius = 0.3 * np.sin((np.pi - angles) / 2) ** 1.3
    veins = []
    for tip in tips:
        reach = np.interp(np.abs(angles - np.angle(tip)), np.angle(finger), np.abs(finger), right=0) * abs(tip)
        radius = (radius**8 + reach**8) ** (1 / 8)
        for start in np.linspace(0.26, 0.72, form.vein_pairs) + rng.normal(0, 0.015, form.vein_pairs):
            end = finger[np.abs(along - start - 0.16).argmin()]
            end = start + 0.82 * (end - start)
            veins.append(tip * _curve(start, end, 0.08))
            if tip != 1:
                veins.append(tip * _curve(start, end, 0.08).conj())
    return radius * np.exp(1j * angles), [np.linspace(0, 0.96 * tip, 24) for tip in tips[1:]], veins


def _curve(start: complex, end: complex, bow: float) -> np.ndarray:
    along = np.linspace(0, 1, 12)
    return start + (end - start) * (along + 2j * bow * along * (1 - along))


def _with_teeth(margin: np.ndarray, form: _Form, rng: np.random.Generator) -> np.ndarray:
    if not form.teeth:
        return margin
    steps = np.gradient(margin)
    along = np.cumsum(np.abs(steps)) / np.abs(steps).sum()
    count = round(form.teeth * rng.uniform(0.85, 1.15))
    borders = np.cumsum(rng.uniform(0.75, 1.25, count + 1))
    phase = np.interp(along, (borders - borders[0]) / (borders[-1] - borders[0]), np.arange(count + 1))
    heights = form.tooth_height * rng.uniform(0.6, 1.25) * rng.uniform(0.75, 1.25, count + 1)
    saw = np.interp(phase % 1, [0, 0.75, 1], [0, 1, 0]) * heights[phase.astype(int)]
    fade = np.clip(np.minimum(along * 8 - 0.4, (1 - along) * 20), 0, 1)
    return margin + saw * fade * (0.5 + 1j) * steps / np.abs(steps)


def _paint(
    rng: np.random.Generator,
    size: int,
    outline: np.ndarray,
    stalk: np.ndarray,
    main_veins: list[np.ndarray],
    side_veins: list[np.ndarray],
) -> np.ndarray:
    """Paint curves given in pixels. Colour is drawn alike for all species, so it tells nothing of them."""
    tone = rng.beta(1.6, 2.2) * (len(_GREENS) - 1)
    green = np.array([np.interp(tone, range(len(_GREENS)), channel) for channel in _GREENS.T])
    pale = green + rng.uniform(0.3, 0.5) * (np.array([215, 230, 150]) - green)
    paper = rng.uniform(236, 248) - rng.uniform(0, 1) * np.array([0, 3, 11])

    def enlarged(coarse: np.ndarray) -> Image.Image:
        return Image.fromarray(np.clip(coarse, 0, 255).astype(np.uint8)).resize((size, size), Image.Resampling.BILINEAR)

    def clouds(cells: int, strength: float) -> np.ndarray:
        noise = Image.fromarray(rng.normal(0, strength, (cells, cells)).astype(np.float32))
        return np.asarray(noise.resize((_COARSE, _COARSE), Image.Resampling.BICUBIC))[..., None]

    def lay(picture: Image.Image, colour: np.ndarray, strokes: list[tuple[np.ndarray, float]]) -> None:
        cover, corner = _coverage(strokes)
        picture.paste(tuple(round(level) for level in colour), corner, cover)

    # The widths of lines, in pixels.
    thin, thick, stalk_width = 1.3 * max(1, size / 512), 1 + size / 256, 1.4 + max(1, size / 128)
    blade = enlarged(green * (1 + clouds(3, 0.09) + clouds(40, 0.018)) + clouds(5, 4) * np.array([1.5, 0.7, 0]))
    lay(blade, pale, [(vein, thin) for vein in side_veins + main_veins] + [(vein[:16], thick) for vein in main_veins])
    lay(blade, green * 0.82, [(outline[::3], thick)])

    mask = Image.new("L", (size, size))
    mask.paste(*_coverage([(outline, 1)], filled=True))
    shadow = ImageChops.offset(mask.resize((_COARSE, _COARSE), Image.Resampling.BOX), 0, 1)
    shade = np.asarray(shadow.filter(ImageFilter.GaussianBlur(1)))[..., None] / 255
    sheet = enlarged((paper + clouds(3, 2)) * (1 - rng.uniform(0.04, 0.14) * shade))
    lay(sheet, pale * np.array([0.95, 0.8, 0.7]), [(stalk, stalk_width)])
    sheet.paste(blade, mask=mask)

    grain = Image.fromarray(rng.integers(0, 256, (size, size), dtype=np.uint8))
    strength = rng.uniform(0.015, 0.04)
    grain = grain.point([round(128 + strength * (level - 128)) for level in range(256)]).convert("RGB")
    return np.array(ImageChops.add(sheet, grain, offset=-128))


def _coverage(strokes: list[tuple[np.ndarray, float]], filled: bool = False) -> tuple[Image.Image, tuple[int, int]]:
    """How much of each pixel the curves of these widths cover, in the box round them, and that box's corner."""
    points = np.concatenate([curve for curve, _ in strokes])
    margin = int(max(width for _, width in strokes)) + 3
    left, top = int(points.real.min()) - margin, int(points.imag.min()) - margin
    sides = int(points.real.max()) + margin - left, int(points.imag.max()) + margin - top
    fine = Image.new("L", (sides[0] * _SUPERSAMPLING, sides[1] * _SUPERSAMPLING))
    pen = ImageDraw.Draw(fine)
    for curve, width in strokes:
        # A pixel's centre lies at whole numbers.
        path = ((curve - complex(left - 0.5, top - 0.5)) * _SUPERSAMPLING).view(float).reshape(-1, 2).tolist()
        pen.line(path, 255, round(width * _SUPERSAMPLING))
        if filled:
            pen.polygon(path, 255)
    return fine.reduce(_SUPERSAMPLING).filter(_SCANNERS_BLUR), (left, top)
