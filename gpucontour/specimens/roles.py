"""Which things are leaves, judged by shape, colour and edge, and by what else lies on the sheet."""

from dataclasses import dataclass

import numpy as np

from gpucontour.backends.protocol import Plane
from gpucontour.specimens.appearance import Appearance
from gpucontour.specimens.records import Role
from gpucontour.specimens.shapes import Shapes, contains, main_axis, near_pairs

# A thing has a colour if this share of it has.
MOSTLY = 0.45
# Shares of the largest leaf's area: a smaller thing is a speck, or one unless it is a green blade.
LEAST_LEAF, LEAST_ODD_LEAF = 0.004, 0.04
# Beside leaves that have a plant's colour, one without it must have this share of the largest one's area.
LEAST_COLOURLESS = 0.12
# A frame has this share of its outline on the edge of the sheet; a green thing, which may be a cut leaf, the second.
FRAME_SHARE, GREEN_FRAME_SHARE = 0.25, 0.42


def is_disc(shapes: Shapes, pixel: np.ndarray) -> np.ndarray:
    """A small one is judged as closely as its pixels allow."""
    return shapes.radial_spread < 0.016 + 0.3 * pixel / np.sqrt(shapes.area)


@dataclass(frozen=True)
class Things:
    """The rings of some pictures, with what their roles are judged by. Each array has a row for each ring."""

    picture: np.ndarray
    shape: Shapes
    appearance: Appearance
    region: np.ndarray  # what hangs together faintly has one number
    extent: np.ndarray  # of its picture
    pixel: np.ndarray  # of its view
    ground_luma: np.ndarray

    @property
    def plant(self) -> np.ndarray:
        return self.appearance.plant > MOSTLY

    @property
    def green(self) -> np.ndarray:
        return self.appearance.green > MOSTLY

    @property
    def size(self) -> np.ndarray:
        """Of its picture."""
        return np.sqrt(self.extent.real * self.extent.imag)

    def most(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each thing, the largest value in its picture, or 0."""
        best = np.zeros(self.picture.max(initial=0) + 1)
        np.maximum.at(best, self.picture[among], values[among])
        return best[self.picture]


def judge_roles(things: Things, rings: list[np.ndarray]) -> np.ndarray:
    """Each thing's ``Role``: first by itself, and then beside the others on its sheet."""
    shape, appearance, pixel, green = things.shape, things.appearance, things.pixel, things.green
    hollow = (appearance.filled < 0.25) & (shape.thickness > 6 * pixel) & (shape.solidity > 0.9) & ~green
    speck = ((shape.area < 6 * pixel**2) & (shape.length < 6 * pixel)) | (shape.length < 0.006 * things.size)
    shadow = (appearance.sharpness < 0.45) & (appearance.strength < 40) & ~green
    glare = (appearance.darkening < 0) & (things.ground_luma > 120) & (appearance.plant < 0.9)
    frame = _is_frame(things, hollow)
    by_itself = [frame, _is_writing(things, ~frame), speck, hollow, _is_scale(things), shadow | glare]
    role = np.select(by_itself, [Role.FRAME, Role.LABEL, Role.SPECK, Role.LABEL, Role.SCALE, Role.OTHER])
    return _with_contents(things, rings, _beside_each_other(things, role))


def _is_frame(things: Things, hollow: np.ndarray) -> np.ndarray:
    """It hugs the sheet's edge, runs straight along the picture's, or is drawn round most of it."""
    shape, edge_share, extent, size = things.shape, things.appearance.edge_share, things.extent, things.size
    tape = (shape.length < 0.15 * size) & (shape.squareness > 0.8)
    hugging = edge_share > np.where(things.green & ~tape, GREEN_FRAME_SHARE, FRAME_SHARE)
    # A leaf that is cropped tightly has much of its outline on the edge too, but lies in the middle.
    central = (np.abs(shape.centre - extent / 2) < 0.2 * size) & (shape.solidity > 0.6) & (shape.fill < 0.93) & ~hollow
    box = shape.high - shape.low
    from_top_or_bottom = np.minimum(shape.high.imag, extent.imag - shape.low.imag) / extent.imag
    from_a_side = np.minimum(shape.high.real, extent.real - shape.low.real) / extent.real
    near_the_edge = np.where(box.real > box.imag, from_top_or_bottom, from_a_side) < 0.2
    upright = np.abs(np.square(main_axis(shape.moments)).imag) < 0.1
    long = shape.length > np.maximum(6 * shape.width, 0.25 * size)
    # A ruler is thicker than a line, and lies clear of the edge.
    ruler = shape.is_rectangle & (shape.thickness > 0.025 * size) & (edge_share < 0.1)
    line = upright & near_the_edge & long & ~things.green & ~ruler
    return (hugging & ~central) | line | (hollow & (shape.area > 0.3 * size**2))


def _is_scale(things: Things) -> np.ndarray:
    """A rectangle or a disc. But a green strap is a cut blade, a green disc a round leaf, and a thin rod a needle."""
    shape, pixel, green = things.shape, things.pixel, things.green
    needle = (shape.aspect > 25) & (shape.thickness < 4 * pixel) & (things.appearance.edge_share == 0)
    square = shape.is_rectangle & (shape.thickness > 2 * pixel) & ~(green & (shape.aspect > 4)) & ~needle
    disc = is_disc(shape, pixel) & (shape.thickness > 1.5 * pixel) & (shape.length > 0.012 * things.size)
    return square | (disc & ~green)


def _is_stroke(things: Things) -> np.ndarray:
    """A bent line, or one that closes round the ground."""
    shape = things.shape
    bent = (shape.solidity < 0.82) & (shape.thickness < 0.24 * shape.length)
    return ~things.plant & (shape.length < 0.2 * things.size) & (bent | (things.appearance.filled < 0.4))


def _is_writing(things: Things, among: np.ndarray) -> np.ndarray:
    """Small things of no plant's colour that stand close together, some of them strokes."""
    shape, writing = things.shape, np.zeros(len(among), bool)
    letters = np.flatnonzero(among & ~things.plant & (shape.length < 0.2 * things.size))
    room = (0.45 * shape.length[letters] + things.pixel[letters]) * (1 + 1j)
    first, second = near_pairs(things.picture[letters], shape.low[letters] - room, shape.high[letters] + room)
    one, other = letters[np.append(first, second)], letters[np.append(second, first)]
    alike = (shape.length[other] > 0.4 * shape.length[one]) & (shape.thickness[other] > 0.25 * shape.thickness[one])
    one, other = one[alike], other[alike]
    # The pieces of one leaf in a grey picture hang together faintly, as letters do not.
    apart = things.region[one] != things.region[other]
    writing[_is_stroke(things) & (np.bincount(one[apart], minlength=len(among)) >= 2)] = True
    for _ in range(3):
        writing[one[writing[other]]] = True
    return writing


def _beside_each_other(things: Things, role: np.ndarray) -> np.ndarray:
    """Supposed leaves are judged by the largest that has a plant's colour or, if there is none, by the largest."""
    shape, appearance, plant, most = things.shape, things.appearance, things.plant, things.most
    area, leaf = shape.area, role == Role.LEAF
    clear = appearance.strength > 0.3 * most(appearance.strength, leaf)
    blade = (shape.solidity > 0.45) & (shape.length < 14 * shape.thickness) & (shape.squareness < 0.86)
    # A leaf may reach the edge too, but then it is a blade, and not much smaller than the others.
    cut_leaf = blade & (area > np.where(plant, 0.02, 0.3) * most(area, leaf)) & (shape.squareness < 0.82)
    at_the_edge = leaf & (appearance.edge_share > 0.08) & ~cut_leaf & (~plant | (area < 0.1 * most(area, leaf)))
    better = leaf & ~at_the_edge & clear & (plant | (area > 0.05 * most(area, at_the_edge)))
    astray = at_the_edge & (most(area, better) > 0)
    leaf &= ~astray

    coloured = most(area, leaf & plant & clear)
    in_colour = coloured > 0.03 * most(area, leaf)
    largest = most(area, leaf & clear & (plant | blade | ~in_colour))
    neat = (appearance.green > 0.3) & plant & (shape.solidity > 0.8) & (shape.thickness > 2 * things.pixel)
    neat &= (appearance.sharpness > 0.5) & (appearance.strength > 0.2 * most(appearance.strength, leaf))
    stroke = _is_stroke(things) & (shape.thickness < 0.25 * most(shape.thickness, leaf)) & (area < 0.15 * largest)
    too_small = area < np.where(neat, LEAST_LEAF, LEAST_ODD_LEAF) * largest
    large_blade = blade & (area > LEAST_COLOURLESS * largest) & (shape.radial_spread > 0.07)
    colourless = in_colour & ~plant & ~large_blade
    faint = appearance.strength < 0.4 * most(appearance.strength, leaf & (area > 0.3 * largest))
    faint &= ~neat & ~(large_blade & (np.abs(appearance.darkening) > 5) & (appearance.sharpness > 0.6))
    bright = (appearance.darkening < 0) & (appearance.colour[:, Plane.LUMA] > 200)
    glare = bright & (most(appearance.darkening, leaf) > 20) & ~things.green
    crumb = too_small & (shape.length < 0.05 * things.size)
    judged = np.select([stroke, crumb, too_small | colourless | faint | glare], [Role.LABEL, Role.SPECK, Role.OTHER])
    return np.select([astray, leaf], [Role.FRAME, judged], role)


def _with_contents(things: Things, rings: list[np.ndarray], role: np.ndarray) -> np.ndarray:
    """What is printed on a label or a ruler goes with it."""
    shape = things.shape
    first, second = near_pairs(things.picture, shape.low, shape.high)
    outer, inner = np.where(shape.area[first] > shape.area[second], (first, second), (second, first))
    printed = np.isin(role[outer], (Role.LABEL, Role.SCALE)) & ~things.plant[inner] & (role[inner] == Role.LEAF)
    for holder, held in zip(outer[printed].tolist(), inner[printed].tolist(), strict=True):
        if contains(rings[holder], shape.centre[[held]])[0]:
            role[held] = Role.LABEL
    return role
