"""The space, segments and pairs of exact curves, without pixels."""

from functools import cache

import numpy as np
import pytest
from pytest import approx

from gpucontour.backends.switch import get_backend
from gpucontour.descriptors.pairs import describe_pairs
from gpucontour.descriptors.segments import describe_segments
from gpucontour.descriptors.space import HALF_WINDOWS, Runs, Shape, local_global_space, partition
from tests.shapes import described, ellipse, traced, turned

CPU = get_backend("cpu")
ALONG = np.linspace(-1, 1, 201)
WINDOW = HALF_WINDOWS.tolist().index(24)


@cache
def canvas():
    return described([np.zeros((64, 64, 3), np.uint8)], "paper").canvas


def arc(length=80, angle=1.5):
    """From left to right, bulging upward, which is to its left."""
    return length / angle * -1j * (np.exp(0.5j * angle * ALONG) - 1)


def corner(length=80, angle=1.5):
    return length / 2 * ALONG * np.exp(0.5j * angle * np.sign(ALONG))


def wave(length=80, period=14, height=2.5):
    return length / 2 * ALONG + 1j * height * np.sin(np.pi * length * ALONG / period)


def whole_segments(*curves):
    """Each curve as one segment, in the order given."""
    lines = traced(*curves)
    reach = (np.diff(lines.offsets) - 1) // 2
    strength = np.arange(len(curves), 0, -1, dtype=np.float32)
    middle = (lines.offsets[:-1] + reach).astype(np.int32)
    runs = Runs(middle, reach.astype(np.float32), np.full(len(curves), WINDOW), strength)
    return describe_segments(canvas(), lines, local_global_space(CPU, lines), runs, 8, False)


def segment(curve):
    return {name: float(values[0, 0]) for name, values in whole_segments(curve).values.items()}


def pair(*curves):
    pairs = describe_pairs(canvas(), whole_segments(*curves), 8, False)
    (slot,) = np.flatnonzero(pairs.weight[0])
    return {name: float(values[0, slot]) for name, values in pairs.values.items()}


def found_segments(*curves, closed=False):
    lines = traced(*curves, closed=closed)
    space = local_global_space(CPU, lines)
    segments = describe_segments(canvas(), lines, space, partition(CPU, lines, space), 64, False)
    kept = segments.weight[0] > 0
    return segments.ends[:, 0, kept] - (0.5 + 0.5j), {name: row[0, kept] for name, row in segments.values.items()}


@pytest.mark.parametrize("radius", [45, 100, 300])
def test_a_circles_amplitudes_are_its_sagittas(radius):
    circle = ellipse(2 * radius, 2 * radius, 7200)
    sagitta = radius * (1 - np.cos(HALF_WINDOWS / radius))[:, None]
    clockwise, anticlockwise = (local_global_space(CPU, traced(ring, closed=True)) for ring in (circle, circle[::-1]))
    for outer, inner in ((clockwise.left, clockwise.right), (anticlockwise.right, anticlockwise.left)):
        np.testing.assert_allclose(outer, np.broadcast_to(sagitta, outer.shape), rtol=0.01, atol=1e-3)
        assert inner.max() < 1e-3
    assert (clockwise.shape[-1] == Shape.BOW_LEFT).all()
    assert (anticlockwise.shape[-1] == Shape.BOW_RIGHT).all()


def test_a_line_is_straight_wherever_a_window_fits():
    space = local_global_space(CPU, traced(turned(100 * ALONG, 33)))
    fits = np.abs(np.arange(201) - 100) <= 100 - HALF_WINDOWS[:, None]
    np.testing.assert_array_equal(space.shape, np.where(fits, Shape.STRAIGHT, Shape.NO_WINDOW))


def test_a_wave_holds_bows_of_both_kinds_and_inflexions():
    space = local_global_space(CPU, traced(wave(400, 60, 8)))
    small, large = (space.shape[HALF_WINDOWS.tolist().index(half)] for half in (8, 32))
    bows = small[small >= Shape.BOW_LEFT]
    assert np.count_nonzero(np.diff(bows)) == approx(2 * 400 / 60, abs=1.5)
    assert Shape.INFLEXION in large


def test_a_line_is_one_segment_from_end_to_end():
    ends, values = found_segments(turned(100 * ALONG, 30))
    assert ends[:, 0] == approx(turned(np.array([-100, 0, 100]), 30), abs=0.6)
    assert ends.shape[1] == 1
    assert values["orientation"] == approx([30], abs=0.1)
    assert 2 ** values["length"] == approx([200])
    assert values["straightness"] == approx([1], abs=1e-3)
    assert max(values[name][0] for name in ("bendness", "edginess", "alternation", "turning", "roughness")) < 0.01


@pytest.mark.parametrize("seam", [0, 1, 2, 3])
def test_a_square_is_partitioned_into_corners_and_sides_wherever_it_starts(seam):
    corners = 100 * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    start = corners[0] + (0, 3, 100, 197)[seam]
    ends, values = found_segments(np.array([start, *corners[1:], corners[0]]), closed=True)
    bent = values["bendness"] > 0.2
    for middles, places in ((ends[1, bent], corners), (ends[1, ~bent], (corners + np.roll(corners, 1)) / 2)):
        assert len(middles) == 4
        assert np.abs(middles - places[:, None]).min(axis=1).max() < 1.5
    assert values["turning"][bent] == approx(np.pi / 2, abs=0.02)
    assert (values["convexity"][bent] > 0).all()
    assert values["facing"] == approx(1, abs=0.01)


def test_an_arcs_parameters_follow_from_its_radius():
    length, angle = 80, 1.5
    radius = length / angle
    sagitta = radius * (1 - np.cos(angle / 2))
    values = segment(arc(length, angle))
    assert values["bendness"] ** 2 == approx(sagitta / length, rel=0.01)
    assert values["curvature"] ** -2 == approx(radius, rel=0.06)
    assert values["straightness"] == approx(2 * radius * np.sin(angle / 2) / length, rel=0.01)
    assert values["turning"] == approx(angle * 7 / 8, rel=0.01)
    assert values["symmetry"] == approx(1, abs=0.01)
    assert values["alternation"] < 0.01


def test_a_bulge_to_the_lighter_side_is_outward_in_every_signed_parameter():
    outward, inward = segment(arc()), segment(arc().conj())
    for name in ("convexity", "end_turn", *(name for name in outward if name.startswith("amplitude_"))):
        assert outward[name] > 0, name
        assert inward[name] == approx(-outward[name], abs=1e-3), name


def test_a_corner_is_edgier_and_more_pointed_than_an_arc():
    sharp, smooth = segment(corner()), segment(arc())
    assert sharp["edginess"] == approx(1, abs=0.05)
    assert smooth["edginess"] == approx(0, abs=0.05)
    assert sharp["sharpest_turn"] == approx(1.5, abs=0.01)
    assert smooth["sharpest_turn"] == approx(1.5 / 8, abs=0.01)
    assert sharp["fullness"] < smooth["fullness"] - 0.1


def test_a_wave_alternates_and_is_rough():
    wavy, smooth = segment(wave()), segment(arc())
    assert wavy["alternation"] > 0.6 > 0.01 > smooth["alternation"]
    assert wavy["roughness"] > 1.5 * smooth["roughness"]


def test_a_lopsided_bulge_is_less_symmetric():
    assert segment(np.array([0, 12 - 16j, 12 - 16j + turned(60, -15)]))["symmetry"] < 0.7


BIASES = ("closure", "ribbon", "hyperbola", "corner", "nesting")
UPRIGHT = 1j * arc()  # downward, and bulging to the right: )
PAIRS = {
    "closure": (-UPRIGHT.conj() - 25, UPRIGHT + 25),
    "hyperbola": (UPRIGHT - 12, -UPRIGHT.conj() + 12),
    "ribbon": (40j * ALONG - 10, 40j * ALONG + 10),
    "corner": (turned(40j * ALONG, 30) - 21, turned(40j * ALONG, -30) + 21),
    "nesting": (UPRIGHT - 12, UPRIGHT + 12),
}


@pytest.mark.parametrize("kind", BIASES)
@pytest.mark.parametrize("direction", [1, -1])
def test_each_kind_of_pair_gets_its_own_bias(kind, direction):
    first, second = PAIRS[kind]
    values = pair(first, second[::direction])
    assert values[kind] > 0.8
    assert max(values[other] for other in BIASES if other != kind) < 0.1


def test_two_pieces_in_line_make_no_corner():
    assert pair(40j * ALONG - 45j, 40j * ALONG + 45j)["corner"] == approx(0, abs=0.01)


def test_a_pairs_distances_and_angles():
    values = pair(*PAIRS["corner"])
    assert [2 ** values[f"{which}_distance"] - 1 for which in ("near", "mid", "far")] == approx([2, 42, 82], abs=0.01)
    assert values["angle"] == approx(60, abs=0.01)
    assert values["orientation"] == approx(90, abs=0.01)
    assert values["axis_symmetry"] == approx(1, abs=1e-3)
    assert values["mid_symmetry"] < 0.6
    uneven = pair(40j * ALONG - 10, 30j * ALONG + 10)
    assert uneven["length_ratio"] == approx(0.75, abs=0.01)
    assert 2 ** uneven["length"] == approx(70, abs=1.01)
    assert uneven["mid_symmetry"] == approx(1, abs=1e-3)
    assert uneven["abreast"] == approx(1, abs=1e-3)


def test_a_pairs_signs():
    closure, hyperbola = pair(*PAIRS["closure"]), pair(*PAIRS["hyperbola"])
    assert min(closure["bulge"], closure["swelling"]) > 0 > max(hyperbola["bulge"], hyperbola["swelling"])
    left, right = PAIRS["ribbon"]
    # The darker side is on a contour's right: clockwise round a dark bar.
    assert pair(left[::-1], right)["darker_inside"] == approx(1)
    assert pair(left, right[::-1])["darker_inside"] == approx(-1)
    assert pair(left, right)["darker_inside"] == approx(0)


LOPSIDED = (turned(1j * arc(80, 1.0), 8) + 25, 1j * corner(70, 0.8).conj()[::-1] - 20 + 4j)


@pytest.mark.parametrize("measure", [lambda curves: segment(curves[0]), lambda curves: pair(*curves)])
def test_a_turn_or_a_mirror_changes_orientation_alone(measure):
    plain = measure(LOPSIDED)
    after_turn = measure([turned(curve, 40) + 300 for curve in LOPSIDED])
    # A mirror keeps the darker side on the right by reversing the contour.
    mirrored = measure([curve.conj()[::-1] for curve in LOPSIDED])
    orientation = plain.pop("orientation")
    assert after_turn["orientation"] == approx((orientation + 40) % 180, abs=0.01)
    assert mirrored["orientation"] == approx(180 - orientation, abs=0.01)
    # One or two segments alone have no main axis, and lie at their own centre.
    for name in plain.keys() - {"facing", "axis_alignment", "radial_alignment"}:
        assert (after_turn[name], mirrored[name]) == approx((plain[name], plain[name]), abs=0.01), name


def test_twice_the_size_adds_one_to_lengths_and_keeps_shapes():
    small, large = pair(*LOPSIDED), pair(*(2 * curve for curve in LOPSIDED))
    for name in ("length", "near_distance", "mid_distance", "far_distance"):
        assert large[name] == approx(small[name] + 1, abs=0.05), name
    for name in (*BIASES, "elongation", "opening", "swelling", "angle", "length_ratio", "bulge", "bendness"):
        assert large[name] == approx(small[name], abs=0.03), name
    small, large = segment(arc(80)), segment(arc(160))
    assert large["length"] == approx(small["length"] + 1)
    assert large["curvature"] ** 2 == approx(small["curvature"] ** 2 / 2, rel=0.01)
    for name in ("convexity", "straightness", "turning", "fullness", "edginess", "symmetry"):
        assert large[name] == approx(small[name], abs=0.03), name
