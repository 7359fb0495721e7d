"""Symmetric pairs of segments, and their parameters."""

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.descriptors.appearance import APPEARANCE_PLANES, colour_and_texture
from gpucontour.descriptors.placement import in_own_axes, placement
from gpucontour.descriptors.probes import probe_moments
from gpucontour.descriptors.records import END, LONGER, MIDDLE, SHORTER, START, Pairs, Segments, Stack
from gpucontour.descriptors.scaling import TINY, half_angle, soft_root, unit
from gpucontour.specimens.canvas import Canvas

# Of each segment's nearest segments of like length, the most symmetric are kept.
CANDIDATES, KEPT = 6, 2
LENGTH_MISMATCH = 4.0
MIN_SYMMETRY = 0.5
# Where the space between the two middles is sampled, as shares of the way across.
BETWEEN = (0.25, 0.5, 0.75)


def _at(array: DeviceArray, flat_slots: DeviceArray) -> DeviceArray:
    """Look (..., pictures, slots) up by ``picture * slots + slot``."""
    return array.reshape(*array.shape[:-2], -1).take(flat_slots, axis=-1)


def _facing(xp: ArrayModule, own: DeviceArray, other: DeviceArray) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    """Both segments' start, middle and end in the pair's own axes, and the gap between their middles.

    The real axis is the mid axis, from the first middle to the second, and the imaginary axis is the symmetric axis
    halfway between them. The second segment is mirrored onto the first, with its ends in the first's order.
    """
    gap = other[MIDDLE] - own[MIDDLE]
    turn, centre = unit(xp, gap).conj(), (own[MIDDLE] + other[MIDDLE]) * 0.5
    own, other = (own - centre) * turn, -((other - centre) * turn).conj()
    reverse = ((own[END] - own[START]) * (other[END] - other[START]).conj()).real < 0
    return own, xp.where(reverse, other[::-1], other), gap


def _symmetries(xp: ArrayModule, own: DeviceArray, other: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    """Bilateral symmetry, 1 at best, about the symmetric axis and about the mid axis."""
    size = xp.abs(own[END] - own[START]) + xp.abs(other[END] - other[START]) + TINY
    across = xp.abs(own[START] - other[START]) + xp.abs(own[END] - other[END])
    along = xp.abs(own[START] - own[END].conj()) + xp.abs(other[START] - other[END].conj())
    return xp.maximum(1 - across / size, 0), xp.maximum(1 - along / size, 0)


def _nested(xp: ArrayModule, segments: Segments, first: DeviceArray, second: DeviceArray) -> DeviceArray:
    """Whether one segment's middle lies within the other: a tooth is no partner for the lobe that carries it."""
    contour = segments.lines.contour[segments.middle]
    on_one_contour = _at(contour, first) == _at(contour, second)
    steps_apart = xp.abs(_at(segments.middle, first) - _at(segments.middle, second))
    return on_one_contour & (steps_apart < xp.maximum(_at(segments.reach, first), _at(segments.reach, second)))


def _select(canvas: Canvas, segments: Segments, leading: int) -> tuple[DeviceArray, DeviceArray]:
    """The members (2, pictures, leading * KEPT) of the best pairs, as flat slots, and which of them are real."""
    xp = canvas.backend.xp
    pictures, slots = segments.weight.shape
    start, middle, end = segments.ends
    length = xp.abs(end - middle) + xp.abs(middle - start) + 1
    group = xp.where(segments.weight > 0, segments.tile, -1).astype(np.int32)
    middles, lengths, groups = (xp.ascontiguousarray(part[:, :leading]) for part in (middle, length, group))
    nearest = canvas.backend.partners(middles, lengths, groups, CANDIDATES, LENGTH_MISMATCH)
    base = xp.arange(pictures)[:, None, None] * slots
    first, second = base + xp.arange(leading)[:, None], base + xp.maximum(nearest, 0)

    own, other, gap = _facing(xp, _at(segments.ends, first), _at(segments.ends, second))
    symmetry = xp.maximum(*_symmetries(xp, own, other))
    shorter, nested = xp.minimum(_at(length, first), _at(length, second)), _nested(xp, segments, first, second)
    valid = (nearest >= 0) & ~nested & (symmetry > MIN_SYMMETRY) & (xp.abs(gap) > 0.01 * shorter)
    # Whole-number scores, with the nearer candidate winning a tie, sort alike on every backend.
    grade = (symmetry * 64).astype(np.int32) * valid
    score = grade * CANDIDATES + xp.arange(CANDIDATES - 1, -1, -1)
    best = xp.argsort(-score, axis=2)[..., :KEPT]
    second, valid = xp.take_along_axis(second, best, axis=2), xp.take_along_axis(valid, best, axis=2)

    # Two segments that choose each other are one pair. ``choices`` has a row for each picture's leading slots.
    choices = xp.where(valid, second, -1).reshape(-1, KEPT)
    partner_slot, picture = second - base, base // slots
    partners_choices = choices[partner_slot + picture * leading]
    chosen_back = (partners_choices == first[..., None]).any(axis=3)
    valid &= ~(chosen_back & (second < first))
    first = xp.broadcast_to(first, second.shape)
    swap = _at(length, second) > _at(length, first)
    members = xp.stack([xp.where(swap, second, first), xp.where(swap, first, second)])
    return members.reshape(2, pictures, -1), valid.reshape(pictures, -1)


def _geometry(xp: ArrayModule, own: DeviceArray, other: DeviceArray, gap: DeviceArray) -> dict[str, DeviceArray]:
    chords = xp.stack([own[END] - own[START], other[END] - other[START]])
    spans = xp.abs(chords) + 1
    size = spans.mean(axis=0)
    # Each middle's bulge away from the other segment, as a share of its chord.
    sagittas = [ends[MIDDLE] - (ends[START] + ends[END]) * 0.5 for ends in (own, other)]
    bulges = -xp.stack([sagitta.real for sagitta in sagittas]) / spans
    outward, inward = (xp.tanh(10 * xp.maximum(sign * bulges, 0)) for sign in (1, -1))
    # From start to start and from end to end.
    widths = xp.abs(own[::2] + other[::2].conj())
    near, far, mid = widths.min(axis=0), widths.max(axis=0), xp.abs(gap)
    opening = (far - near) / (far + near + TINY)
    own_direction, other_direction = directions = unit(xp, chords)
    relative = own_direction * -other_direction
    straight = (1 - outward - inward).prod(axis=0)
    abreast = xp.abs(directions.imag).prod(axis=0)
    across, along = _symmetries(xp, own, other)
    return {
        "closure": outward.prod(axis=0),
        "hyperbola": inward.prod(axis=0),
        "ribbon": straight * abreast * (1 - opening),
        # Two pieces in line also have a near and a far end, but make no angle.
        "corner": straight * opening * xp.tanh(4 * xp.abs(relative.imag)),
        "nesting": outward[LONGER] * inward[SHORTER] + inward[LONGER] * outward[SHORTER],
        "axis_symmetry": across,
        "mid_symmetry": along,
        "near_distance": xp.log2(near + 1),
        "far_distance": xp.log2(far + 1),
        "mid_distance": xp.log2(mid + 1),
        "elongation": xp.log2(size / (mid + 1)),
        "opening": opening,
        "swelling": (2 * mid - near - far) / (2 * mid + near + far + TINY),
        "angle": xp.arctan2(xp.abs(relative.imag), xp.abs(relative.real)) * (180 / np.pi),
        "abreast": abreast,
        "length": xp.log2(size),
        "length_ratio": spans.min(axis=0) / spans.max(axis=0),
        "bulge": soft_root(xp, bulges.mean(axis=0), 0.02),
    }


def _appearance(canvas: Canvas, segments: Segments, members: DeviceArray) -> dict[str, DeviceArray]:
    xp = canvas.backend.xp
    start, end = segments.lines.position[_at(segments.middle, members)]
    moments = probe_moments(
        canvas, _at(segments.tile, members[LONGER]), start, end - start, [BETWEEN], APPEARANCE_PLANES
    )
    values = Stack(xp, 2 * len(APPEARANCE_PLANES), start.shape)
    colour_and_texture(xp, ["between"], moments, values)
    return dict(values)


def describe_pairs(canvas: Canvas, segments: Segments, leading: int, appearance: bool) -> Pairs:
    """Pair the ``leading`` strongest segments of each picture, each within its own level, and measure the pairs."""
    xp = canvas.backend.xp
    slots = segments.weight.shape[1]
    members, valid = _select(canvas, segments, min(leading, slots))
    first, second = _at(segments.ends, members[LONGER]), _at(segments.ends, members[SHORTER])
    own, other, gap = _facing(xp, first, second)
    geometry = _geometry(xp, own, other, gap)
    across = unit(xp, gap)
    # Negative where a segment has its darker side toward its partner.
    chords = first[END] - first[START], second[START] - second[END]
    sides = xp.stack([(chord * across.conj()).imag for chord in chords])
    values = {
        **geometry,
        "level": _at(segments.values["level"], members[LONGER]),
        "orientation": half_angle(xp, -xp.square(across.conj())),
        "darker_inside": -xp.tanh(sides).mean(axis=0),
        **placement(xp, *in_own_axes(segments.pose, (first[MIDDLE] + second[MIDDLE]) * 0.5, 1j * across), sided=False),
    }
    inherited = ["bendness", "edginess", "alternation"]
    if appearance:
        values |= _appearance(canvas, segments, members)
        inherited += ["contrast", "fuzziness"]
    for name in inherited:
        both = _at(segments.values[name], members)
        values[name], values[f"{name}_difference"] = both.mean(axis=0), xp.abs(both[LONGER] - both[SHORTER])
    symmetry = xp.maximum(geometry["axis_symmetry"], geometry["mid_symmetry"])
    weight = _at(segments.weight, members).min(axis=0) * (symmetry - MIN_SYMMETRY) * valid
    return Pairs(values, xp.abs(weight), members % slots)
