"""Pictures to what lies in them: a first look at all, and finer ones only where a picture is not plain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np

from gpucontour.backends.cpu.compiler import rehearse
from gpucontour.backends.protocol import Backend, Plane
from gpucontour.backends.spare_threads import in_parts
from gpucontour.data.pictures import Picture
from gpucontour.errors import UnreadablePictureError
from gpucontour.specimens.appearance import appearance_of, is_heap
from gpucontour.specimens.findings import Finding, Look, Pieces
from gpucontour.specimens.ground import Grounds, find_grounds
from gpucontour.specimens.pieces import join_pieces
from gpucontour.specimens.pyramid import build_pyramid
from gpucontour.specimens.records import Role
from gpucontour.specimens.roles import Things, judge_roles
from gpucontour.specimens.samples import sample_things
from gpucontour.specimens.shapes import hull_corners, measure_rings
from gpucontour.specimens.sheets import are_scenes, holder_colours, holds_the_leaves, may_be_crowded, may_be_sheets
from gpucontour.specimens.things import Views, trace_things, view_things
from gpucontour.specimens.touching import Contact, split_rings
from gpucontour.specimens.uniform import uniform_regions

# The sides of the thumbnail on which the ground is found, and of the one for a sheet too crowded for that.
THUMBNAIL, CROWDED_THUMBNAIL = 80, 640
# The sides of the first look's view, the second's and the finest's.
FIRST, SECOND, FINEST = 128, 384, 1024
# The second look's side for a picture that is not LARGE.
SMALL_SECOND = 224
# A view has one of these sides, and is no finer than its picture.
SIDES = (FIRST, SMALL_SECOND, SECOND, 512, 704, FINEST)
# A leaf that is shorter or thinner in a view's pixels gets a finer look.
SHORTEST_LEAF, THINNEST_LEAF = 36, 2.5
MOST_LEAVES = 1000
# The long side of a picture whose finer look costs little beside decoding it.
LARGE = 700


@dataclass(frozen=True)
class Survey:
    """A batch of pictures on the backend, and what was found in them."""

    backend: Backend
    pictures: Sequence[Picture]
    uploaded: Any
    thumbnails: np.ndarray  # (3, pictures, THUMBNAIL, THUMBNAIL) opponent colours
    findings: list[Finding | None]  # None for a scene

    def upload(self, pictures: Sequence[Picture]) -> tuple[Any, np.ndarray]:
        """Where ``Backend.pyramid`` reads these pictures. They go up anew only if one was decoded again."""
        known, uploaded = {id(picture): at for at, picture in enumerate(self.pictures)}, self.uploaded
        if not all(id(picture) in known for picture in pictures):
            distinct = {id(picture): picture.pixels for picture in pictures}
            known, uploaded = {key: at for at, key in enumerate(distinct)}, self.backend.upload([*distinct.values()])
        return uploaded, np.array([known[id(picture)] for picture in pictures])


def find_specimens(backend: Backend, pictures: Sequence[Picture]) -> Survey:
    """The ground of each picture, the things on it, and which of them are leaves.

    Raises ``UnreadablePictureError`` if a picture holds more than ``MOST_LEAVES``.
    """
    uploaded = backend.upload([picture.pixels for picture in pictures])
    colours = _thumbnails(backend, uploaded, np.arange(len(pictures)), pictures, THUMBNAIL)
    survey = Survey(backend, pictures, uploaded, colours, [None] * len(pictures))
    found = _first_look(survey)
    found |= _crowded_look(survey, [at for at in range(len(pictures)) if at not in found or not found[at].leaf_count])
    for side in (SECOND, FINEST):
        if unclear := _where(found, partial(_need_a_finer_look, side=side)):
            finer = {at: own.picture.with_long_side(0.85 * _side_for(own.picture, side)) for at, own in unclear.items()}
            found |= _look(survey, finer, Grounds.joined([own.ground for own in unclear.values()]), side)
    for at, finding in found.items():
        if finding.leaf_count > MOST_LEAVES:
            raise UnreadablePictureError(f"it holds more than {MOST_LEAVES:,} leaves; cut it into parts")
        survey.findings[at] = finding
    rehearse()
    return survey


def _thumbnails(
    backend: Backend, uploaded: Any, sources: np.ndarray, pictures: Sequence[Picture], side: int, share: float = 1.0
) -> np.ndarray:
    """(3, pictures, side, side) on the host, of that share of each picture's width and height round its middle."""
    extent, shapes = np.array([picture.extent for picture in pictures]), np.full((len(pictures), 2), side)
    corner, pixel = extent * (1 - share) / 2, extent * share / side
    pyramid = build_pyramid(backend, uploaded, sources, corner, pixel, shapes, gradients=False)
    (colours,) = backend.to_host([pyramid.planes[: int(Plane.FIGURE)]])
    return colours.reshape(3, -1, side, side)


def _looks(found: dict[int, Finding]) -> dict[int, Look]:
    return {id(own.look): own.look for own in found.values()}


def _where(found: dict[int, Finding], test: Callable[[Look], np.ndarray]) -> dict[int, Finding]:
    """The findings that pass a test, which takes all pictures of a look at once."""
    passed = {key: test(look).tolist() for key, look in _looks(found).items()}
    return {at: own for at, own in found.items() if passed[id(own.look)][own.row]}


def _first_look(survey: Survey) -> dict[int, Finding]:
    """By index, the pictures that show a sheet."""
    pictures = survey.pictures
    grounds = Grounds.joined(
        in_parts(lambda part: find_grounds(uniform_regions(survey.thumbnails[:, part])), len(pictures))
    )
    told = np.array([picture.on_sheet for picture in pictures])
    rows = np.flatnonzero(may_be_sheets(grounds) | told)
    found = _look(survey, {at: pictures[at] for at in rows.tolist()}, grounds[rows], FIRST)

    # What was taken for the ground may be the table under a sheet or a dish.
    by_look = {key: holder_colours(look) for key, look in _looks(found).items()}
    holders = {at: colour for at, own in found.items() if (colour := by_look[id(own.look)].get(own.row)) is not None}
    held: dict[int, Finding] = {}
    if holders:
        inner = find_grounds(uniform_regions(survey.thumbnails[:, [*holders]]), np.array([*holders.values()]))
        within = _look(survey, {at: pictures[at] for at in holders}, inner, FIRST)
        held = {at: own for at, own in within.items() if holds_the_leaves(own, found[at])}
    scenes = _where(found, are_scenes)
    return {at: own for at, own in found.items() if pictures[at].on_sheet or at not in scenes} | held


def _crowded_look(survey: Survey, rows: Sequence[int]) -> dict[int, Finding]:
    """Between many leaves, the ground shows only in a larger thumbnail. A patch of it says whether to make one."""
    found: dict[int, Finding] = {}
    rows = [at for at in rows if max(survey.pictures[at].full_shape) > LARGE]
    if not rows:
        return found
    pictures = [survey.pictures[at] for at in rows]
    patches = _thumbnails(
        survey.backend, *survey.upload(pictures), pictures, 2 * THUMBNAIL, 2 * THUMBNAIL / CROWDED_THUMBNAIL
    )
    for at in compress(rows, may_be_crowded(find_grounds(uniform_regions(patches)))):
        picture = survey.pictures[at].with_long_side(0.85 * FINEST)
        colours = _thumbnails(survey.backend, *survey.upload([picture]), [picture], CROWDED_THUMBNAIL)
        ground = find_grounds(uniform_regions(colours))
        if may_be_sheets(ground)[0] or picture.on_sheet:
            own = _look(survey, {at: picture}, ground, FINEST)[at]
            found |= {at: own} if own.leaf_count >= 10 and not are_scenes(own.look)[0] else {}
    return found


def _side_for(picture: Picture, wanted: int) -> int:
    return _side(max(picture.full_shape), wanted)


@cache
def _side(long_side: int, wanted: int) -> int:
    if wanted == SECOND and long_side <= LARGE:
        return SMALL_SECOND
    return min(next((side for side in SIDES if side >= 0.95 * long_side), wanted), wanted)


def _need_a_finer_look(look: Look, side: int) -> np.ndarray:
    finer = np.array([look.side < _side_for(picture, side) for picture in look.pictures])
    if (side == FINEST and look.side == FIRST) or not finer.any():
        return np.zeros_like(finer)
    pieces, shape, pixel = look.pieces, look.pieces.shape, look.pixel[look.picture]
    several, large = look.leaf_counts > 1, np.array([max(picture.full_shape) > LARGE for picture in look.pictures])
    in_leaf = pieces.role == Role.LEAF
    small = shape.length < SHORTEST_LEAF * pixel * (1 + several[look.picture] / 2)
    is_main, thin = pieces.owner == np.arange(len(pieces)), shape.thickness < THINNEST_LEAF * pixel
    slight = in_leaf & is_main & (small | thin)
    # Small green things may be leaves that this view is too coarse to show as such.
    notable = shape.area > 0.001 * look.of_largest_leaf(shape.area)[look.picture]
    crumbs = notable & (pieces.appearance.green > 0.3) & ~in_leaf & (pieces.role != Role.FRAME)
    crumbs_matter = (large | (side < FINEST)) & (look.total(crumbs) > 0)
    too_coarse = (look.leaf_counts == 0) | (look.total(slight) > 0) | crumbs_matter

    in_pieces = look.total(in_leaf & (shape.area > 0.02 * shape.area[pieces.owner])) > look.leaf_counts
    unclear = in_pieces | (look.total(pieces.contact * in_leaf) > 0)
    if side == FINEST:
        return finer & (too_coarse | (unclear & (large | several)))
    # In the first look at a large picture, even leaves that lie well apart may run together.
    return finer & (too_coarse | unclear | several | (large & (look.of_largest_leaf(shape.solidity) < 0.85)))


def _look(survey: Survey, pictures: dict[int, Picture], grounds: Grounds, side: int) -> dict[int, Finding]:
    """Pictures whose views have one side are looked at together, as many as hold a few million pixels."""
    keys, found = [*pictures], dict[int, Finding]()
    sides = [_side_for(picture, side) for picture in pictures.values()]
    for own in sorted(set(sides)):
        rows = [row for row, other in enumerate(sides) if other == own]
        together = max(survey.backend.pixels_at_once // own**2, 1)
        for start in range(0, len(rows), together):
            part = rows[start : start + together]
            ground = grounds if len(part) == len(keys) else grounds[part]
            seen = _view_and_judge(survey, [pictures[keys[row]] for row in part], ground, own)
            found |= zip((keys[row] for row in part), seen, strict=True)
    return found


def _view_and_judge(survey: Survey, pictures: Sequence[Picture], grounds: Grounds, side: int) -> list[Finding]:
    extent = np.array([picture.extent for picture in pictures])
    views = view_things(survey.backend, *survey.upload(pictures), extent, grounds, side)
    looks = in_parts(lambda part: _judge(pictures[part], extent[part], grounds[part], views.part(part)), len(pictures))
    return [finding for look in looks for finding in look.findings()]


def _judge(pictures: Sequence[Picture], extent: np.ndarray, grounds: Grounds, views: Views) -> Look:
    """Things, then touching leaves, roles, and the pieces that belong together."""
    pixel = np.maximum(np.sqrt(views.pixel.real * views.pixel.imag), 1)
    picture, rings, region = trace_things(views)
    rings, shapes, source, contact = split_rings(rings, measure_rings(rings), pixel[picture])
    picture, region = picture[source], region[source]

    samples = sample_things(views, picture, shapes)
    appearance = appearance_of(samples, grounds.colour[picture])
    things = Things(picture, shapes, appearance, region, extent[picture], pixel[picture], grounds.luma[picture])
    role = judge_roles(things, rings)
    owner, covered = join_pieces(things, rings, role, source)
    contact[is_heap(shapes, appearance)] = Contact.LIKELY
    # Leaflets that were taken for touching leaves have been joined again.
    leaflets = shapes.area < 0.6 * np.bincount(owner, shapes.area)[owner]
    contact = np.where(covered, Contact.LIKELY, np.minimum(contact, np.where(leaflets, Contact.POSSIBLE, contact)))

    pieces = Pieces(np.fromiter(rings, object, len(rings)), shapes, samples, appearance, role[owner], owner, contact)
    sheets = views.in_picture(np.arange(len(pictures))[:, None], hull_corners(views.sheet))
    return Look(pictures, extent, grounds, sheets, views.region.shape[1], pixel, picture, pieces)
