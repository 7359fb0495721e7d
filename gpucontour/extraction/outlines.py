"""Each leaf on a sheet, found on the whole picture and then traced and measured on a canvas of its own."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from gpucontour.backends.protocol import Array, Backend, Plane, Pyramid
from gpucontour.data.pictures import Picture
from gpucontour.descriptors.contours import figure_contours
from gpucontour.descriptors.frame import find_frames
from gpucontour.descriptors.geometry import on_canvas
from gpucontour.descriptors.pyramid import build_pyramid

# The long side in pixels of the whole picture's canvas, and at most of a leaf's. Neither is ever enlarged.
SHEET_SIZE, LEAF_SIZE = 1000, 1200
# A JPEG is decoded with at least this long side.
DECODE_SIZE = 3000
# What luma, red and yellow count for in a squared difference of colours. A shadow changes luma alone.
EMPHASIS = np.array([1, 9, 9], np.float32)
# A thing begins at this share of the plant's difference from the sheet, and never at less than this many grey levels.
THING_HEIGHT, LEAST_DIFFERENCE = 0.35, 15.0
# Smaller things are dust or writing: shares of the picture's area, and of the largest leaf's.
LEAST_OF_PICTURE, LEAST_OF_LARGEST = 2e-4, 0.02
# A thing with this share of its outline on the frame is the table or the scanner's edge.
MOST_ON_FRAME = 0.45
# A rectangle fills this share of its box, and comes within this share of the box's width of every corner.
RECTANGLE_FILL, CORNER_GAP = 0.85, 0.14
# Colours are sampled this many pixels of the sheet's canvas to either side of a thing's outline.
BESIDE = 3
# Averaging along an outline takes out the pixels' staircase, which would add 5% to a silhouette's perimeter.
SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16
SHORTEST_RING = 8.0


@dataclass(frozen=True)
class Leaf:
    """Places and lengths are in pixels of the full-size picture."""

    x: float  # the centroid
    y: float
    left: float
    top: float
    right: float
    bottom: float
    angle: float  # of the length, in degrees anticlockwise from level
    cut_by_frame: bool
    length_px: float
    width_px: float
    perimeter_px: float
    area_px2: float
    hole_area_px2: float


@dataclass(frozen=True)
class _View:
    """A box of the picture, with one more pixel on every side. Places are complex, in source pixels."""

    backend: Backend
    pyramid: Pyramid
    corner: complex
    step: float

    @classmethod
    def of(cls, backend: Backend, uploaded: Any, low: complex, high: complex, size: int) -> "_View":
        box = high - low
        step = max(box.real / size, box.imag / size, 1)
        corner, pixel = low - step * (1 + 1j), step * (1 + 1j)
        shapes = np.ceil(np.array([[box.imag, box.real]]) / step - 1e-6).astype(np.int64) + 2
        pyramid = build_pyramid(backend, uploaded, np.zeros(1), np.array([corner]), np.array([pixel]), shapes)
        return cls(backend, pyramid, corner, step)

    @property
    def planes(self) -> Array:
        return self.pyramid.planes.reshape(len(Plane), *self.pyramid.tiles[0, 1:].tolist())

    def differences(self, colour: np.ndarray) -> Array:
        """(rows, columns, 3)."""
        return self.planes[:3].transpose(1, 2, 0) - self.backend.xp.asarray(colour.astype(np.float32))

    def colour_at(self, places: np.ndarray) -> np.ndarray:
        """The median."""
        height, width = self.planes.shape[1:]
        columns, rows = np.clip(_points((places - self.corner) / self.step), 0, (width - 1, height - 1)).astype(int).T
        xp = self.backend.xp
        return np.median(self.backend.to_host(self.planes[:3, xp.asarray(rows), xp.asarray(columns)]), axis=1)

    def within(self, ring: np.ndarray, margin: float) -> Array:
        """Whether each pixel is inside the ring or within ``margin`` of it."""
        mask = np.zeros(self.planes.shape[1:], np.uint8)
        polygon = [_points((ring - self.corner) / self.step).astype(np.int32)]
        cv2.polylines(cv2.fillPoly(mask, polygon, [1]), polygon, True, [1], 2 * round(margin / self.step) + 1)
        return self.backend.xp.asarray(mask)

    def rings(self, figure: Array) -> list[np.ndarray]:
        """The lines on which ``figure`` is a half. The spare pixels close them along the box's edge."""
        self.planes[Plane.FIGURE, 1:-1, 1:-1] = self.backend.xp.clip(figure[1:-1, 1:-1], 0, 1)
        lines = figure_contours(self.backend, self.pyramid, 0.5, SHORTEST_RING)
        places = self.corner + self.step * on_canvas(self.backend.to_host(lines.position).astype(complex), 0)
        return [ring for ring in np.split(places, self.backend.to_host(lines.offsets)[1:-1]) if len(ring) > 2]


def _points(ring: np.ndarray) -> np.ndarray:
    return np.column_stack([ring.real, ring.imag]).astype(np.float32)


def _swept(ring: np.ndarray) -> np.ndarray:
    """The triangles between the origin and each step, which add up to the area; negative for a hole."""
    return (ring.conj() * np.roll(ring, -1)).imag / 2


def _area(ring: np.ndarray) -> float:
    return float(_swept(ring).sum())


def _outermost(rings: list[np.ndarray]) -> list[np.ndarray]:
    """Those that are no hole and lie in no other, largest first."""
    kept: list[np.ndarray] = []
    for ring in sorted((ring for ring in rings if _area(ring) > 0), key=_area, reverse=True):
        if all(cv2.pointPolygonTest(_points(outer), (ring[0].real, ring[0].imag), False) < 0 for outer in kept):
            kept.append(ring)
    return kept


def _on_frame(ring: np.ndarray, extent: complex, step: float) -> np.ndarray:
    return np.minimum(_points(ring), _points(extent - ring)).min(axis=1) < step


def _is_rectangle(ring: np.ndarray, step: float) -> bool:
    box = cv2.minAreaRect(_points(ring))
    gaps = np.abs(ring - (cv2.boxPoints(box) @ [1, 1j])[:, None]).min(axis=1)
    return bool(_area(ring) > RECTANGLE_FILL * np.prod(box[1]) and gaps.max() < CORNER_GAP * min(box[1]) + step / 2)


def _leaves_among(rings: list[np.ndarray], extent: complex, step: float) -> list[np.ndarray]:
    large = (ring for ring in rings if _area(ring) > LEAST_OF_PICTURE * extent.real * extent.imag)
    # What is printed on a label lies inside it, and goes with it.
    things = _outermost([ring for ring in large if _on_frame(ring, extent, step).mean() < MOST_ON_FRAME])
    leaves = [ring for ring in things if not _is_rectangle(ring, step)]
    return [ring for ring in leaves if _area(ring) >= LEAST_OF_LARGEST * _area(leaves[0])]


def _retraced(sheet: _View, uploaded: Any, rough: np.ndarray, extent: complex) -> list[np.ndarray]:
    """A leaf's rings, halfway between the colour of its own margin and that of the sheet beside it."""
    margin = BESIDE * sheet.step
    inward = 1j * np.exp(1j * np.angle(np.roll(rough, -1) - np.roll(rough, 1)))
    # A narrow leaf is sampled along its middle.
    depth = min(margin, _area(rough) / (len(rough) * sheet.step))
    plant, ground = sheet.colour_at(rough + depth * inward), sheet.colour_at(rough - margin * inward)
    direction = EMPHASIS * (plant - ground)
    direction /= max(direction @ (plant - ground), LEAST_DIFFERENCE**2)

    low, high = _points(rough).min(axis=0) - margin, _points(rough).max(axis=0) + margin
    low, high = np.floor(np.maximum(low, 0)), np.ceil(np.minimum(high, (extent.real, extent.imag)))
    view = _View.of(sheet.backend, uploaded, complex(*low), complex(*high), LEAF_SIZE)
    return view.rings(view.differences(ground) @ sheet.backend.xp.asarray(direction) * view.within(rough, margin / 2))


def _perimeter(ring: np.ndarray) -> float:
    steps = np.diff(np.convolve(np.pad(ring, (2, 3), "wrap"), SMOOTHING, "valid"))
    return float(np.abs(steps).sum())


def _measured(rings: list[np.ndarray], cut_by_frame: bool) -> Leaf:
    """A pale stalk may leave a leaf in several pieces, which are measured together."""
    pieces = _outermost(rings)
    hull = cv2.convexHull(_points(np.concatenate(pieces)))[:, 0] @ np.array([1, 1j])
    chords = (hull - hull[:, None]).ravel()
    longest = chords[np.abs(chords).argmax()]
    area = sum(map(_area, pieces))
    centroid = sum(_swept(ring) @ (ring + np.roll(ring, -1)) for ring in pieces) / (3 * area)
    return Leaf(
        x=centroid.real,
        y=centroid.imag,
        left=hull.real.min(),
        top=hull.imag.min(),
        right=hull.real.max(),
        bottom=hull.imag.max(),
        angle=-np.angle(longest, deg=True) % 180,
        cut_by_frame=cut_by_frame,
        length_px=abs(longest),
        width_px=np.ptp((hull * longest.conj()).imag) / abs(longest),
        perimeter_px=sum(map(_perimeter, pieces)),
        area_px2=area,
        hole_area_px2=max(round(area - sum(map(_area, rings)), 6), 0),
    )


def find_leaves(backend: Backend, picture: Picture) -> list[Leaf]:
    """The leaves of a picture, largest first; none unless its ground is a plain sheet."""
    xp, uploaded = backend.xp, backend.upload([picture.pixels])
    extent = complex(picture.pixels.shape[1], picture.pixels.shape[0])
    frames = find_frames(backend, uploaded, np.array([extent]))
    if not frames.on_sheet[0]:
        return []
    sheet = _View.of(backend, uploaded, 0, extent, SHEET_SIZE)
    distance = xp.sqrt(xp.square(sheet.differences(frames.ground[0])) @ xp.asarray(EMPHASIS))
    height = max(THING_HEIGHT * float(np.square(frames.plant - frames.ground)[0] @ EMPHASIS) ** 0.5, LEAST_DIFFERENCE)
    reduction = max(picture.full_shape) / max(picture.pixels.shape[:2])
    leaves = []
    for rough in _leaves_among(sheet.rings(distance / (2 * height)), extent, sheet.step):
        rings = _retraced(sheet, uploaded, rough, extent) or [rough]
        leaves.append(_measured([ring * reduction for ring in rings], bool(_on_frame(rough, extent, sheet.step).any())))
    return sorted(leaves, key=lambda leaf: -leaf.area_px2)
