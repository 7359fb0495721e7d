"""Specimens brought to one size: cropped round the plant and scaled by its radius, or whole and scaled by area."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Backend, Plane, Pyramid
from gpucontour.backends.spare_threads import in_parts
from gpucontour.data.pictures import Picture
from gpucontour.settings import Settings
from gpucontour.specimens.finder import Survey
from gpucontour.specimens.findings import Finding
from gpucontour.specimens.ground import CELLS
from gpucontour.specimens.masks import foreign_pixels
from gpucontour.specimens.pose import Poses, leaf_poses
from gpucontour.specimens.pyramid import Backdrop, build_pyramid
from gpucontour.specimens.records import Role
from gpucontour.specimens.scene import scene_poses
from gpucontour.specimens.shapes import DIRECTIONS, reach_of

# A sheet's own colour, with its shadows and specks, fades to white between these values of FIGURE.
FADE_FROM, FADE_TO = 0.45, 0.15
# A plant with more luma than this is set against black.
LIGHT_PLANT = 180
# A canvas's long side is at most this many times the size that the settings name.
LONGEST = 1.6
# A scene is cropped this many radii from the plant's centre. The radius is at least this share of the scene's size.
SCENE_REACH, LEAST_RADIUS = 1.6, 0.1
# The room round a leaf, as a share of its box's long side.
MARGIN = 0.05
# A picture is decoded again if a leaf's canvas would have more than this many pixels for one of it.
MOST_ENLARGED = 1.5
# A run takes no further picture once so many pixels may have to be decoded again.
MOST_DECODED_AGAIN = 10_000_000
# In place of a thing: the picture is described as a scene.
SCENE = -1


@dataclass(frozen=True)
class Specimen:
    """What gets one answer: a thing in a surveyed picture, or else ``SCENE``."""

    picture: int
    thing: int
    evened: bool = True  # the light on its ground is divided out


@dataclass(frozen=True)
class Pose:
    """Where the plant lies on each canvas: (specimens, 1) arrays, in pixels of level 0."""

    centre: DeviceArray
    axis: DeviceArray  # unit vector along the main axis
    radius: DeviceArray  # root mean square distance from the centre


@dataclass(frozen=True)
class Canvas:
    """A batch of specimens, framed and brought to one size. Canvas pixels are those of level 0."""

    backend: Backend
    pyramid: Pyramid
    pose: Pose
    slimness: DeviceArray  # (specimens, 1): the figure's spread across its main axis over that along it
    skew: DeviceArray  # (specimens, 1): positive where the figure's longer tail points along ``pose.axis``
    on_sheet: DeviceArray  # (specimens, 1) bool
    hull: DeviceArray  # (specimens, sides, 3) float32: the plant lies where each row times (x, y, 1) is at most 0
    picture: np.ndarray  # (specimens,): the index of its picture in the survey
    origin: np.ndarray  # (specimens,) complex: the canvas's top left corner in the full-size picture
    scale: np.ndarray  # (specimens,) float: full-size pixels per canvas pixel

    def __len__(self) -> int:
        return len(self.scale)


def specimens_of(survey: Survey, *, each_leaf: bool) -> list[Specimen]:
    """Each leaf, the largest first, or only that one. A picture without leaves is one specimen too."""
    specimens = []
    for at, finding in enumerate(survey.findings):
        things: list[int] = []
        if finding is not None:
            things = (finding.leaves if finding.leaf_count else _likeliest_plant(finding)).tolist()
        chosen = things if each_leaf else things[:1]
        specimens += [Specimen(at, thing) for thing in chosen or [SCENE]]
    return specimens


def _likeliest_plant(finding: Finding) -> np.ndarray:
    """A flower, a fruit or a cut piece of bark is named too, although it is no leaf."""
    return finding.things[~np.isin(finding.pieces.role[finding.things], (Role.FRAME, Role.SPECK))][:1]


def make_canvases(survey: Survey, specimens: Sequence[Specimen], settings: Settings) -> Iterator[Canvas]:
    """The specimens in order, as many together as the backend takes well."""
    together = max(survey.backend.pixels_at_once // max(settings.plant_size, settings.scene_size) ** 2, 8)
    for run, larger in in_runs(survey, specimens, together, settings.plant_size):
        yield _make_canvas(survey, run, settings, larger)


def in_runs(
    survey: Survey, specimens: Sequence[Specimen], most: int, size: int
) -> Iterator[tuple[list[Specimen], dict[int, Picture]]]:
    """Runs of specimens to bring to that ``size``, each with a place to keep its pictures that are decoded again."""
    run, larger, again = list[Specimen](), dict[int, Picture](), dict[int, int]()
    for specimen in specimens:
        if len(run) == most or (specimen.picture not in again and sum(again.values()) > MOST_DECODED_AGAIN):
            yield run, larger
            run, again, larger = [], {}, {at: own for at, own in larger.items() if at == specimen.picture}
        run.append(specimen)
        again[specimen.picture] = max(again.get(specimen.picture, 0), _pixels_decoded_again(survey, specimen, size))
    if run:
        yield run, larger


def _pixels_decoded_again(survey: Survey, specimen: Specimen, size: int) -> int:
    """At most: only a leaf that is shorter than its canvas can need more of its file."""
    finding = survey.findings[specimen.picture]
    if finding is None or finding.picture.file is None or specimen.thing == SCENE:
        return 0
    is_short = finding.look.pieces.shape.length[finding.first + specimen.thing] < size
    return int(is_short) * math.prod(finding.picture.full_shape)


def _make_canvas(
    survey: Survey, specimens: Sequence[Specimen], settings: Settings, larger: dict[int, Picture]
) -> Canvas:
    """``larger`` keeps the pictures that were decoded again, for their other leaves."""
    backend, count = survey.backend, len(specimens)
    findings = [None if own.thing == SCENE else survey.findings[own.picture] for own in specimens]
    pictures = [
        found.picture if found else survey.pictures[own.picture] for own, found in zip(specimens, findings, strict=True)
    ]
    extent = np.array([picture.extent for picture in pictures])
    poses = _poses(survey, specimens, findings, extent)
    leaves = {at: (found, specimens[at].thing) for at, found in enumerate(findings) if found and settings.crop}
    on_sheet, whole = np.array([at in leaves for at in range(count)]), np.sqrt(extent.real * extent.imag)

    radius = np.where(on_sheet, poses.radius, np.maximum(poses.radius, LEAST_RADIUS * whole))
    around = SCENE_REACH * radius * (1 + 1j) if settings.crop else extent
    low, high, hull = poses.centre - around, poses.centre + around, np.zeros((count, len(DIRECTIONS), 3))
    gains = np.ones((count, 3, CELLS, CELLS), np.float32)
    if leaves:
        low[on_sheet], high[on_sheet], hull[on_sheet] = _boxes_and_hulls([*leaves.values()], poses.axis[on_sheet])
    for at, (finding, _) in leaves.items():
        gains[at] = finding.look.grounds.gains[finding.row] if specimens[at].evened else 1
    corner = _clipped(low, extent)
    box = _clipped(high, extent) - corner
    # The radius, unlike the box, stays the same when a leaf is turned.
    span = np.maximum(3 * radius if settings.crop else whole, np.maximum(box.real, box.imag) / LONGEST)
    step = _coarsely(span / np.where(on_sheet, settings.plant_size, settings.scene_size))
    shapes = np.maximum(np.column_stack([box.imag, box.real]) // step[:, None], 1).astype(np.int64)

    cleared: list[np.ndarray | None] = [None] * count
    sharp = list(pictures)
    boxes = list(zip(corner.tolist(), step.tolist(), map(tuple, shapes.tolist()), strict=True))
    for at, (finding, thing) in leaves.items():
        cleared[at] = foreign_pixels(finding, thing, *boxes[at])
        if step[at] * MOST_ENLARGED < 1:
            best = larger.get(specimens[at].picture, pictures[at])
            long_side = max(pictures[at].pixels.shape) / (step[at] * MOST_ENLARGED)
            sharp[at] = larger[specimens[at].picture] = best.with_long_side(long_side)
    reduction = np.array([picture.reduction for picture in pictures])
    zoom = reduction / [picture.reduction for picture in sharp]
    pyramid = build_pyramid(
        backend,
        *survey.upload(sharp),
        corner * zoom,
        step * zoom * (1 + 1j),
        shapes,
        levels=settings.levels,
        figure=_coarsely(poses.figure),
        backdrop=_backdrop(poses, on_sheet),
        gains=gains if leaves else None,
        cleared=cleared,
    )

    # The hull goes from the picture's pixels to the canvas's, in place.
    normal_x, normal_y, offset = hull.transpose(2, 0, 1)
    offset += normal_x * corner.real[:, None] + normal_y * corner.imag[:, None]
    offset /= step[:, None]
    columns = (
        ((poses.centre - corner) / step).astype(np.complex64),
        poses.axis.astype(np.complex64),
        *np.array([radius / step, poses.slimness, poses.skew], np.float32),
        on_sheet,
    )
    sides, *pose, slimness, skew, sheet = backend.send(hull.astype(np.float32), *(own[:, None] for own in columns))
    return Canvas(
        backend=backend,
        pyramid=pyramid,
        pose=Pose(*pose),
        slimness=slimness,
        skew=skew,
        on_sheet=sheet,
        hull=sides,
        picture=np.array([own.picture for own in specimens]),
        origin=corner * reduction,
        scale=step * reduction,
    )


def _backdrop(poses: Poses, on_sheet: np.ndarray) -> Backdrop:
    """A sheet fades to white, or to black behind a light plant. A scene stays as it is."""
    colour, fade = np.zeros((len(poses), 3)), FADE_FROM - FADE_TO
    colour[:, Plane.LUMA] = 255 * (poses.plant[:, Plane.LUMA] < LIGHT_PLANT)
    return Backdrop(colour, np.where(on_sheet, FADE_FROM / fade, 0), np.where(on_sheet, -1 / fade, 0))


def _poses(
    survey: Survey, specimens: Sequence[Specimen], findings: Sequence[Finding | None], extent: np.ndarray
) -> Poses:
    by_look, scenes = defaultdict[int, list[tuple[int, Finding]]](list), []
    for at, finding in enumerate(findings):
        if finding:
            by_look[id(finding.look)].append((at, finding))
        else:
            scenes.append(at)

    def of_scenes(part: slice) -> Poses:
        return scene_poses([survey.thumbnails[:, specimens[at].picture] for at in scenes[part]], extent[scenes[part]])

    def of_leaves(own: list[tuple[int, Finding]]) -> Poses:
        _, any_finding = own[0]
        return leaf_poses(any_finding.look, np.array([finding.first + specimens[at].thing for at, finding in own]))

    parts = [of_leaves(own) for own in by_look.values()]
    order = [at for own in by_look.values() for at, _ in own] + scenes
    return Poses.joined(parts + in_parts(of_scenes, len(scenes)))[np.argsort(order)]


def _boxes_and_hulls(
    leaves: Sequence[tuple[Finding, int]], axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The corners of a box round each thing, and the sides of its hull, both with a margin."""
    low, high = np.array([finding.box_of(thing) for finding, thing in leaves]).T
    pixel = np.array([finding.pixel for finding, _ in leaves])
    margin = np.maximum(MARGIN * np.maximum((high - low).real, (high - low).imag), 2 * pixel)
    sides = axes[:, None] * DIRECTIONS
    rings = (np.concatenate(finding.rings_of(thing)) for finding, thing in leaves)
    reach = np.array([reach_of(points, own) for points, own in zip(rings, sides, strict=True)]) + margin[:, None]
    return low - margin * (1 + 1j), high + margin * (1 + 1j), np.stack([sides.real, sides.imag, -reach], axis=2)


def _clipped(place: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """The nearest corners of pixels within pictures of the sizes ``extent``."""
    # Places often fall on half a pixel, where rounding noise would decide; they hardly ever fall on this fraction.
    x, y = (np.floor(part + 0.4142) for part in (place.real, place.imag))
    return np.clip(x, 0, extent.real) + 1j * np.clip(y, 0, extent.imag)


def _coarsely(values: np.ndarray) -> np.ndarray:
    """Rounded to eight significant bits.

    Processors and backends round sums differently. Whatever steers the resizing is made this coarse, so that nearly
    every picture still gets the very same pixels everywhere, and with them the same contours.
    """
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(fraction * 256) / 256, exponent)
