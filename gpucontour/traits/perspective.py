"""A tilted sheet as it would look from straight above. Places are complex."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpucontour.specimens.outlines import Outline, longest_chord, perimeter_of
from gpucontour.specimens.shapes import swept


def homography_between(corners: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The (3, 3) matrix that takes four places to four others."""

    def from_basis(places: np.ndarray) -> np.ndarray:
        columns = np.stack([places.real, places.imag, np.ones(4)])
        return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])

    return from_basis(targets) @ np.linalg.inv(from_basis(corners))


def projected(homography: np.ndarray, places: np.ndarray) -> np.ndarray:
    x, y, depth = (across * places.real + down * places.imag + shift for across, down, shift in homography)
    return x / depth + 1j * (y / depth)


def local_map(homography: np.ndarray, place: complex) -> tuple[complex, complex]:
    """``turn`` and ``shear``: near that place, a step ``d`` becomes ``turn * d + shear * d.conjugate()``."""
    right, left, down, up = projected(homography, place + np.array([0.5, -0.5, 0.5j, -0.5j]))
    return (right - left - 1j * (down - up)) / 2, (right - left + 1j * (down - up)) / 2


@dataclass(frozen=True)
class TopView:
    """A view in which one thing keeps its place, its direction and its area, and loses its foreshortening."""

    homography: np.ndarray | None  # from the picture to the view; None if they are the same
    px_per_mm: float

    @classmethod
    def around(cls, centre: complex, to_millimetres: np.ndarray) -> "TopView":
        turn, shear = local_map(to_millimetres, centre)
        px_per_mm = abs(abs(turn) ** 2 - abs(shear) ** 2) ** -0.5
        back = px_per_mm * abs(turn) / turn
        shift = centre - back * projected(to_millimetres, np.array([centre]))[0]
        similarity = np.array([[back.real, -back.imag, shift.real], [back.imag, back.real, shift.imag], [0, 0, 1]])
        return cls(similarity @ to_millimetres, px_per_mm)

    def from_picture(self, places: np.ndarray) -> np.ndarray:
        return places if self.homography is None else projected(self.homography, places)

    def to_picture(self, places: np.ndarray) -> np.ndarray:
        return places if self.homography is None else projected(np.linalg.inv(self.homography), places)

    def measured_again(self, outline: Outline) -> Outline:
        """With the lengths and areas of this view. Its places stay in the picture."""
        rings, holes = ([*map(self.from_picture, own)] for own in (outline.rings, outline.holes))
        points = np.concatenate(rings)
        longest = longest_chord(points)
        hole_growth = _area(holes) / _area(outline.holes) if holes else 1
        return replace(
            outline,
            length_px=abs(longest),
            width_px=np.ptp((points * longest.conjugate()).imag) / abs(longest),
            perimeter_px=sum(map(perimeter_of, rings)),
            area_px2=_area(rings),
            hole_area_px2=outline.hole_area_px2 * hole_growth,
        )


def _area(rings: Sequence[np.ndarray]) -> float:
    return sum(swept(ring).sum() for ring in rings)
