"""What a network is shown of a specimen: a leaf's box without its neighbours, or else the whole picture."""

from collections.abc import Iterator, Sequence

import numpy as np

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Plane
from gpucontour.data.pictures import Picture
from gpucontour.specimens.canvas import MOST_ENLARGED, Specimen, in_runs
from gpucontour.specimens.finder import Survey
from gpucontour.specimens.findings import Finding
from gpucontour.specimens.masks import foreign_pixels
from gpucontour.specimens.pyramid import TO_RGB, Backdrop, build_pyramid

# A leaf's box grows by this factor, and is stretched to a square, but by no more than this.
ROOM, MOST_STRETCH = 1.1, 2.5
CROPS_AT_ONCE = 64


def make_crops(survey: Survey, specimens: Sequence[Specimen], side: int, *, crop: bool) -> Iterator[DeviceArray]:
    """Runs of the specimens as (specimens, 3, side, side) uint8 RGB on the backend; without ``crop``, whole."""
    for run, larger in in_runs(survey, specimens, CROPS_AT_ONCE, side):
        yield _make_crops(survey, run, side, crop, larger)


def _make_crops(
    survey: Survey, specimens: Sequence[Specimen], side: int, crop: bool, larger: dict[int, Picture]
) -> DeviceArray:
    """``larger`` keeps the pictures that were decoded again, for their other leaves."""
    count, xp = len(specimens), survey.backend.xp
    pictures = [survey.pictures[specimen.picture] for specimen in specimens]
    corners, sizes = np.zeros(count, complex), np.array([picture.extent for picture in pictures])
    grounds = np.zeros((count, 3))
    cleared: list[np.ndarray | None] = [None] * count
    for at, specimen in enumerate(specimens):
        finding = survey.findings[specimen.picture]
        if not (crop and finding and specimen.thing in finding.leaves):
            continue
        corner, size = _box(finding, specimen.thing)
        cleared[at] = _foreign(finding, specimen.thing, corner, size, side)
        grounds[at] = TO_RGB @ finding.ground.colour[0]
        pictures[at], enlarged = finding.picture, side / max(size.real, size.imag)
        if enlarged > MOST_ENLARGED:
            long_side = max(finding.picture.pixels.shape) * enlarged / MOST_ENLARGED
            best = larger.get(specimen.picture, finding.picture)
            pictures[at] = larger[specimen.picture] = best.with_long_side(long_side)
        zoom = finding.picture.reduction / pictures[at].reduction
        corners[at], sizes[at] = corner * zoom, size * zoom
    # FIGURE is 1 but where a pixel is cleared, and there the ground's colour takes over.
    pyramid = build_pyramid(
        survey.backend,
        *survey.upload(pictures),
        corners,
        sizes / side,
        np.full((count, 2), side),
        colours=np.pad(TO_RGB, [(0, 0), (0, 1)]),
        figure=np.array([0, 0, 0, 1]),
        backdrop=Backdrop(grounds, fade_offset=np.ones(count), fade_slope=-np.ones(count)),
        cleared=cleared,
        gradients=False,
    )
    levels = xp.clip(xp.rint(pyramid.planes[: int(Plane.FIGURE)]), 0, 255).astype(np.uint8)
    return xp.ascontiguousarray(levels.reshape(3, count, side, side).swapaxes(0, 1))


def _box(finding: Finding, leaf: int) -> tuple[complex, complex]:
    """The top left corner and the size, in whole pixels so that rounding noise does not move them."""
    low, high = finding.box_of(leaf)
    sides = np.array([(high - low).real, (high - low).imag])
    size = complex(*np.ceil(ROOM * np.maximum(sides, max(sides.max() / MOST_STRETCH, 1))))
    return complex(np.round((low + high - size) / 2)), size


def _foreign(finding: Finding, leaf: int, corner: complex, size: complex, side: int) -> np.ndarray | None:
    """``foreign_pixels``, stretched as the box is."""
    step = max(size.real, size.imag) / side
    height, width = round(size.imag / step), round(size.real / step)
    mask = foreign_pixels(finding, leaf, corner, step, (height, width))
    centres = (np.arange(side) + 0.5) / side
    return None if mask is None else mask[(centres * height).astype(int)][:, (centres * width).astype(int)]
