"""Changes to uint8 (height, width, 3) RGB pictures. Each takes a random generator, whether it needs one or not."""

import io
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

Change = Callable[[np.ndarray, Generator], np.ndarray]
Colour = tuple[int, ...]

# A pixel is all sheet within the first of these distances from the sheet's colour, and all leaf beyond the second.
SHEET_WITHIN, LEAF_BEYOND = 25, 80
INK = (25, 25, 25)
GAMMA = 2.2


def sheet_colour(pixels: np.ndarray) -> Colour:
    """The median of the border."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return tuple(int(value) for value in np.median(border, axis=0))


def turned(pixels: np.ndarray, rng: Generator, fill: Colour | None = None) -> np.ndarray:
    """By any angle, on a canvas that holds all of it. The corners have the sheet's colour unless ``fill`` is given."""
    size = np.array(pixels.shape[1::-1])
    matrix = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), rng.uniform(0, 360), 1)
    grown = np.ceil(np.abs(matrix[:, :2]) @ size).astype(int)
    matrix[:, 2] += (grown - size) / 2
    return cv2.warpAffine(
        pixels, matrix, grown.tolist(), flags=cv2.INTER_CUBIC, borderValue=fill or sheet_colour(pixels)
    )


def mirrored(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    return cv2.flip(pixels, 1)


def enlarged(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """1.5 to 3 times, by OpenCV's cubic filter."""
    factor = rng.uniform(1.5, 3)
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)


def resampled(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """To 75 to 95% of its size, by Pillow's Lanczos filter."""
    width, height = np.rint(np.array(pixels.shape[1::-1]) * rng.uniform(0.75, 0.95)).astype(int).tolist()
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.LANCZOS))


def saved_again(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """As a JPEG of quality 75."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


def with_margin(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """Off centre, on a sheet that is larger by 1.5 times its long side each way."""
    added = int(1.5 * max(pixels.shape))
    top, left = (added * rng.uniform(0.1, 0.9, 2)).astype(int).tolist()
    return _padded(pixels, top, added - top, left, added - left)


def with_ruler(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """A wooden ruler with ticks and numbers, nearly as long as the picture, to its left or right."""
    height, unit = len(pixels), max(len(pixels) // 50, 2)
    strip = np.full((height, 8 * unit, 3), sheet_colour(pixels), np.uint8)
    cv2.rectangle(strip, (2 * unit, unit), (6 * unit, height - unit), (214, 184, 124), cv2.FILLED)
    for tick, row in enumerate(range(2 * unit, height - 2 * unit, unit)):
        cv2.line(strip, (2 * unit, row), (2 * unit + (unit if tick % 5 else 2 * unit), row), INK)
        if tick % 5 == 0:
            _write(strip, str(tick // 5), 4 * unit + 2, row + unit // 2, unit)
    return np.concatenate([pixels, strip][:: rng.choice([-1, 1])], axis=1)


def with_label(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """A framed card with three lines of text, below the picture."""
    (height, width), unit = pixels.shape[:2], max(max(pixels.shape) // 40, 2)
    sheet = _padded(pixels, 0, 10 * unit, 0, max(18 * unit - width, 0))
    left, top = int(rng.integers(unit, sheet.shape[1] - 17 * unit + 1)), height + unit
    for colour, thickness in (((238, 230, 205), cv2.FILLED), (INK, 2)):
        cv2.rectangle(sheet, (left, top), (left + 16 * unit, top + 8 * unit), colour, thickness)
    for line, text in enumerate(("HERBARIUM", f"No. {rng.integers(10_000)}", "Leaf, pressed")):
        _write(sheet, text, left + unit, top + (4 * line + 5) * unit // 2, unit)
    return sheet


def on_colour(pixels: np.ndarray, rng: Generator, colour: Colour) -> np.ndarray:
    """The sheet takes another colour, and the leaf keeps its own."""
    sheet = np.array(sheet_colour(pixels), np.float32)
    distance, around = np.linalg.norm(pixels - sheet, axis=2), np.ones((5, 5), np.uint8)
    # A pixel on the outline is a blend of the sheet and the leaf beside it; counted as leaf, it would leave a halo.
    on_outline = cv2.erode(distance, around) < LEAF_BEYOND
    leaf = np.maximum(np.where(on_outline, cv2.dilate(distance, around), 0), LEAF_BEYOND)
    share = np.clip((leaf - distance) / (leaf - SHEET_WITHIN), 0, 1)[..., None]
    return np.clip(np.rint(pixels + share * (np.array(colour, np.float32) - sheet)), 0, 255).astype(np.uint8)


def with_edge_lines(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """The dark lines that a scanner's lid leaves along one to three edges, up to 1% of the long side wide."""
    lined = pixels.copy()
    for turns in rng.permutation(4)[: rng.integers(1, 4)].tolist():
        np.rot90(lined, turns)[: rng.integers(1, max(pixels.shape) // 100 + 2)] = rng.integers(10, 110)
    return lined


def unevenly_lit(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """A lamp somewhere over the picture, whose farthest corner gets 45 to 65% of the light."""
    rows, columns = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
    distance = np.hypot(rows - rng.uniform(0, len(pixels)), columns - rng.uniform(0, pixels.shape[1]))
    light = 1 - rng.uniform(0.35, 0.55) * np.square(distance / distance.max())
    return np.rint(pixels * light[..., None]).astype(np.uint8)


def exposed(pixels: np.ndarray, rng: Generator, stops: float) -> np.ndarray:
    """With half to all of that many stops more light, or less if they are negative. What passes white is lost."""
    return _with_gains(pixels, np.full(3, 2 ** (stops * rng.uniform(0.5, 1))))


def off_balance(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """Warmer or colder: either red or blue loses half a stop to a whole one, and green half as much."""
    stops = -rng.uniform(0.5, 1) * np.array([0, 0.5, 1])[:: rng.choice([-1, 1])]
    return _with_gains(pixels, 2**stops)


def with_harder_tones(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """A gamma of 1.3 to 1.8, which darkens the leaf and keeps the sheet, as a phone does."""
    return np.rint(255 * (pixels / 255) ** rng.uniform(1.3, 1.8)).astype(np.uint8)


def blurred(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """By a Gaussian whose sigma is 0.15 to 0.3% of the long side."""
    sigma = rng.uniform(0.0015, 0.003) * max(pixels.shape)
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(sigma)))


def _with_gains(pixels: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """``gains`` are on the light in red, green and blue, of which grey levels are a power."""
    return np.minimum(np.rint(pixels * gains ** (1 / GAMMA)), 255).astype(np.uint8)


def _padded(pixels: np.ndarray, top: int, bottom: int, left: int, right: int) -> np.ndarray:
    return cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_CONSTANT, value=sheet_colour(pixels))


def _write(pixels: np.ndarray, text: str, left: int, baseline: int, height: int) -> None:
    cv2.putText(pixels, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, height / 22, INK, 1, cv2.LINE_AA)


OF_THE_FILE: dict[str, Change] = {
    "turned": turned,
    "turned-black-corners": partial(turned, fill=(0, 0, 0)),
    "mirrored": mirrored,
    "enlarged": enlarged,
    "resampled": resampled,
    "jpeg-again": saved_again,
}
OF_THE_SHEET: dict[str, Change] = {
    "wide-margin": with_margin,
    "ruler": with_ruler,
    "label": with_label,
    "edge-lines": with_edge_lines,
    "uneven-light": unevenly_lit,
    "cream-sheet": partial(on_colour, colour=(232, 216, 176)),
    "grey-sheet": partial(on_colour, colour=(176, 176, 176)),
    "blue-sheet": partial(on_colour, colour=(110, 160, 225)),
    "black-sheet": partial(on_colour, colour=(12, 12, 12)),
}
OF_THE_CAMERA: dict[str, Change] = {
    "darker": partial(exposed, stops=-2),
    "brighter": partial(exposed, stops=1),
    "white-balance": off_balance,
    "harder-tones": with_harder_tones,
    "blurred": blurred,
}
CHANGES = OF_THE_FILE | OF_THE_SHEET | OF_THE_CAMERA
