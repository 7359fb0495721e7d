"""Every table's parameters, on drawn pictures."""

import cv2
import numpy as np
import pytest
from pytest import approx

from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.descriptors.placement import on_canvas
from gpucontour.encode.encoder import histogram_encoder
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import PRESETS
from tests.shapes import GREEN, WHITE, blade, described, ellipse, mean_of, on_sheet, painted, rectangle, turned

POINT_TABLES = ("outline", "edges", "coarse_edges")
# The parameters that often fall into an outer bin, and how far beyond their range they go, in widths of that range.
# A released range cannot be widened.
OVERRUNS = {
    # Synthetic leaves are of a purer green than real ones.
    **dict.fromkeys(["left_red", "right_red", "contour_red", "between_red"], 0.15),
    "red_step": 0.3,
    # Paper and blades are smoother than a scene, and the step between them is steeper.
    **dict.fromkeys(["grain_left_4", "grain_left_7", "grain_right_7", "contour_texture"], 0.15),
    # Teeth reach the formulas' own limits, which are 1 and 1.5.
    **dict.fromkeys(["alternation", "alternation_difference", "edginess"], 0.25),
    "edginess_difference": 0.9,
    # A segment round a tip or a stalk's end doubles back on itself.
    **dict.fromkeys(["bendness", "convexity", "turning", "sharpest_turn"], 0.15),
    **dict.fromkeys(["bulge", "swelling"], 0.35),
    "straightness": 0.8,
    # The two margins of a blade are long, lie far apart, and meet at its ends.
    **dict.fromkeys(["relative_length", "contour_length", "slack_200", "opening"], 0.1),
    **dict.fromkeys(["mid_distance", "far_distance"], 0.2),
}


@pytest.fixture(scope="module")
def disc():
    return described([on_sheet(ellipse(240, 240))])


@pytest.mark.parametrize("preset", PRESETS)
def test_every_declared_parameter_is_computed_finite_and_mostly_in_its_range(preset):
    tables = described([draw_leaf(species, 0) for species in SPECIES], preset, levels=3).tables
    for name, parameters in PARAMETERS.items():
        table = tables[name]
        assert set(table.values) == set(parameters)
        for parameter in parameters.values():
            values = table.values[parameter.name]
            assert (values.shape, values.dtype) == (table.weight.shape, np.float32), parameter
            assert np.isfinite(values).all(), parameter
            margin = OVERRUNS.get(parameter.name, 1e-3) * (parameter.high - parameter.low)
            within = (parameter.low - margin <= values) & (values <= parameter.high + margin)
            assert np.average(within, weights=table.weight) > 0.9, parameter


def test_paper_has_the_papers_size():
    encoder = histogram_encoder(PRESETS["paper"])
    assert 100 <= sum(map(len, encoder.parameters.values())) <= 150
    assert 1000 <= sum(encoder.sizes) <= 1500


def test_a_discs_contours_lie_on_its_rim(disc):
    canvas = disc.canvas
    for lines in (disc.outline, disc.edges):
        assert lines.closed.all()
        place = canvas.origin + on_canvas(lines.position, lines.tile[lines.contour]) * canvas.scale
        assert np.abs(place - (180 + 180j)) == approx(120, abs=0.5)


@pytest.mark.parametrize("name", POINT_TABLES)
def test_a_discs_points_bow_outward_by_the_sagitta(disc, name):
    radius = 120 / disc.canvas.scale[0] / (2 if name == "coarse_edges" else 1)
    half = max(half for half in range(64) if f"bow_{half}" in PARAMETERS[name])
    sagitta, chord = radius * (1 - np.cos(half / radius)), 2 * radius * np.sin(half / radius)
    assert mean_of(disc.tables[name], f"bow_{half}") ** 2 == approx(sagitta / half, abs=0.03)
    assert mean_of(disc.tables[name], f"slack_{half}") ** 2 - 0.005 == approx(1 - chord / (2 * half), abs=0.01)


@pytest.mark.parametrize("name", POINT_TABLES)
def test_a_discs_points_face_its_centre_with_the_plant_on_their_right(disc, name):
    expected = {"facing": 1, "radial_alignment": 0, "radius": 2**0.5, "slimness": 1}
    for parameter, value in expected.items():
        assert mean_of(disc.tables[name], parameter) == approx(value, abs=0.05), parameter
    assert mean_of(disc.tables[name], "step_left_4") > 0.2
    assert mean_of(disc.tables[name], "step_right_4") < -0.2


@pytest.mark.parametrize("name", [*POINT_TABLES, "segments"])
def test_colours_are_those_of_each_side(name):
    table = described([on_sheet(blade(260, 150), colour=colour) for colour in (GREEN, (150, 40, 160))]).tables[name]
    assert mean_of(table, "right_luma") == approx([94, 87], abs=3)
    assert (mean_of(table, "left_luma") > 240).all()
    assert np.sign(mean_of(table, "right_red")).tolist() == [-1, 1]
    assert np.sign(mean_of(table, "right_yellow")).tolist() == [1, -1]
    assert mean_of(table, "left_red") == approx(0, abs=0.02)


def test_a_hole_faces_away_from_its_centre():
    middle = 180 + 180j
    ring = painted((360, 360), (ellipse(260, 260) + middle, GREEN), (ellipse(120, 120) + middle, WHITE))
    outline = described([ring]).tables["outline"]
    inner = outline.values["radius"] < 1
    assert inner.mean() == approx(120 / 380, abs=0.02)
    assert outline.values["facing"][inner].max() < -0.95
    assert outline.values["bow_12"][inner].max() < 0 < outline.values["bow_12"][~inner].min()


@pytest.mark.parametrize("degrees", [0, 70, 180, 250])
def test_the_tail_is_the_narrower_end(degrees):
    found = described([on_sheet(turned(blade(280, 120), degrees))])
    outline, canvas = found.tables["outline"], found.canvas
    place = canvas.origin + on_canvas(outline.lines.position[outline.middle[0]], 0) * canvas.scale
    upright = turned(place - (180 + 180j), -degrees)
    assert np.corrcoef(outline.values["toward_tail"][0], upright.real)[0, 1] > 0.99
    assert np.corrcoef(outline.values["off_axis"][0], np.abs(upright.imag))[0, 1] > 0.99
    # The margin leaves the axis at the round end and closes in on it toward the tail.
    assert outline.values["fanning"][0, upright.real < -90].mean() > 0.3
    assert outline.values["fanning"][0, upright.real > 30].mean() < -0.3


def test_slimness_is_width_over_length():
    outline = described([on_sheet(turned(ellipse(280, width), 25)) for width in (70, 140)]).tables["outline"]
    assert mean_of(outline, "slimness") == approx([0.25, 0.5], abs=0.02)


def test_a_blurred_edge_is_fuzzier_and_a_faint_one_has_less_contrast():
    sharp = on_sheet(ellipse(240, 160))
    faint = on_sheet(ellipse(240, 160), colour=(180, 200, 180))
    segments = described([sharp, cv2.GaussianBlur(sharp, (0, 0), 3), faint], "paper", levels=1).tables["segments"]
    fuzziness, contrast = mean_of(segments, "fuzziness"), mean_of(segments, "contrast")
    assert fuzziness[1] > fuzziness[0] + 1
    assert fuzziness[2] == approx(fuzziness[0], abs=0.1)
    assert np.exp(contrast[2] - contrast[0]) == approx((245 - 192) / (245 - 94), rel=0.05)
    assert mean_of(segments, "red_step")[0] > 0 > mean_of(segments, "yellow_step")[0]


def test_a_bar_is_a_ribbon_with_its_own_colour_between():
    pairs = described([on_sheet(turned(rectangle(300, 30), 20))], "paper", levels=1).tables["pairs"]
    best = {name: values[0, pairs.weight[0].argmax()] for name, values in pairs.values.items()}
    assert best["ribbon"] > 0.7
    assert best["orientation"] == approx(20, abs=2)
    assert best["darker_inside"] == approx(1)
    assert best["between_luma"] == approx(94, abs=1)


def test_teeth_show_in_the_margin_and_not_in_the_lobes():
    outline = described([on_sheet(blade(280, 160, 50, height)) for height in (0, 2.5)]).tables["outline"]
    smooth, toothed = outline.values["bow_3"].std(axis=1)
    assert toothed > 3 * smooth
    smooth, toothed = mean_of(outline, "slack_12")
    assert toothed > 2 * smooth
    assert np.ptp(mean_of(outline, "bow_128")) < 0.15


@pytest.mark.parametrize("name", POINT_TABLES)
def test_points_keep_their_parameters_when_the_leaf_is_turned_mirrored_or_enlarged(name):
    leaf = blade(260, 140, 9, 7)
    leaf += 0.002j * leaf.real**2
    pictures = [on_sheet(leaf), on_sheet(turned(leaf, 37)), on_sheet(leaf)[:, ::-1], on_sheet(1.7 * leaf, 600)]
    table = described(pictures).tables[name]
    for parameter in PARAMETERS[name].values():
        assert np.ptp(mean_of(table, parameter.name)) < 0.05 * (parameter.high - parameter.low), parameter


def test_breadth_ends_at_a_narrow_leafs_far_side_and_a_disc_has_no_neighbour(disc):
    narrow = described([on_sheet(ellipse(300, 20))]).tables["outline"]
    assert mean_of(narrow, "breadth_5") > 0.8 and mean_of(narrow, "breadth_28") < 0.05
    assert mean_of(disc.tables["outline"], "breadth_60") == approx(1, abs=0.01)
    assert mean_of(disc.tables["outline"], "neighbour_6") == approx(0, abs=0.01)
