"""Every leaf is found once, whatever it lies on and whatever lies beside it."""

import json
import logging

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pytest import approx

from gpucontour import UnreadablePictureError, describe, measure_leaves
from gpucontour.backends.switch import get_backend
from gpucontour.data.pictures import read_picture
from gpucontour.specimens import finder
from tests.shapes import GREEN, WHITE, blade, ellipse, painted, rectangle, turned
from tests.specimens.drawn_sheets import (
    DISTRACTORS,
    GROUNDS,
    INK,
    LEAF_SHAPES,
    area_of,
    lit,
    lobed,
    pinnate,
    sheet,
    written,
)

MIDDLE, SHAPE = 300 + 250j, (500, 600)
LEAF = turned(ellipse(260, 120), 25) + MIDDLE
CREAM = (226, 221, 180)


def assert_leaves(pixels, polygons, within=0.02, **options):
    found = measure_leaves(pixels, **options)
    assert len(found["leaf"]) == len(polygons)
    centres = found["x"] + 1j * found["y"]
    nearest = [np.abs(centres - polygon.mean()).argmin() for polygon in polygons]
    assert sorted(nearest) == found["leaf"].tolist()
    assert found["area_px2"][nearest] == approx([area_of(polygon) for polygon in polygons], rel=within)
    return found


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    leaves=st.lists(st.sampled_from([*LEAF_SHAPES]), min_size=1, max_size=14),
    distractors=st.lists(st.sampled_from([*DISTRACTORS, "writing", "edge line"]), unique=True),
    ground=st.sampled_from([*GROUNDS]),
    fall=st.sampled_from([0, 0.2, 0.45]),
    seed=st.integers(0, 1000),
)
def test_any_leaves_on_any_smooth_ground_come_back_once_with_their_areas(leaves, distractors, ground, fall, seed):
    pixels, polygons = sheet(np.random.default_rng(seed), leaves, distractors, ground, fall)
    found = assert_leaves(pixels, polygons, within=0.04)
    assert not (found["touching"] | found["cut_by_frame"]).any()
    assert (found["hole_area_px2"] == 0).all()


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*LEAF_SHAPES]), min_size=1, max_size=8), st.integers(0, 1000))
def test_the_same_holds_in_grey(leaves, seed):
    pixels, polygons = sheet(np.random.default_rng(seed), leaves, ["ruler", "coin", "dots", "edge line"], fall=0.3)
    assert_leaves(Image.fromarray(pixels).convert("L"), polygons, within=0.04)


def _ruled(pixels):
    pixels[::20], pixels[:, ::20] = (np.minimum(own, (190, 205, 225)) for own in (pixels[::20], pixels[:, ::20]))
    return pixels


def _shaded(pixels, softness):
    light = 0.55 + 0.45 / (1 + np.exp(np.clip((270 - np.arange(pixels.shape[1])) / softness, -50, 50)))
    return np.rint(pixels * light[:, None]).astype(np.uint8)


def _with_its_shadow():
    shadow = cv2.GaussianBlur(painted(SHAPE, (LEAF + 14 + 14j, (175, 175, 175))), (0, 0), 7)
    leaf = painted(SHAPE, (LEAF, (255, 255, 255)), ground=(0, 0, 0)) / 255
    return np.rint(shadow + leaf * (np.array(GREEN) - shadow)).astype(np.uint8)


SET_UPS = {
    "drawn border": lambda: painted(
        SHAPE, (rectangle(560, 460) + MIDDLE, INK), (rectangle(554, 454) + MIDDLE, WHITE), (LEAF, GREEN)
    ),
    "card on a table": lambda: painted(
        SHAPE, (rectangle(420, 360) + MIDDLE, (245, 230, 170)), (LEAF, GREEN), ground=(60, 45, 30)
    ),
    "black cloth on a table": lambda: painted(SHAPE, (rectangle(420, 360) + MIDDLE, (15, 15, 15)), (LEAF, GREEN)),
    "dish on black": lambda: painted(SHAPE, (ellipse(400, 400) + MIDDLE, WHITE), (LEAF, GREEN), ground=(20, 20, 20)),
    "sheet on a green mat": lambda: painted(
        SHAPE, (rectangle(540, 440) + MIDDLE, WHITE), (LEAF, GREEN), ground=(30, 110, 70)
    ),
    "graph paper": lambda: _ruled(painted(SHAPE, (LEAF, GREEN))),
    "vignette": lambda: lit(painted(SHAPE, (LEAF, GREEN)), 0.5 + 0.5j, 0.55),
    "soft shadow across": lambda: _shaded(painted(SHAPE, (LEAF, GREEN)), 25),
    "hard shadow across": lambda: _shaded(painted(SHAPE, (LEAF, GREEN)), 1),
    "its own shadow": _with_its_shadow,
    "writing": lambda: written(painted(SHAPE, (LEAF, GREEN)), 110 + 430j),
    "pen": lambda: painted(SHAPE, (LEAF, GREEN), (turned(ellipse(260, 16), 10) + 400 + 440j, INK)),
    "cream margin": lambda: painted(SHAPE, (LEAF, CREAM), (0.75 * (LEAF - MIDDLE) + MIDDLE, GREEN)),
    "cream centre": lambda: painted(SHAPE, (LEAF, GREEN), (0.6 * (LEAF - MIDDLE) + MIDDLE, CREAM)),
    "straw tip": lambda: painted(SHAPE, (LEAF, (205, 190, 135)), (LEAF[LEAF.real < 330], GREEN)),
}


@pytest.mark.parametrize("name", SET_UPS)
def test_one_leaf_is_found_whole(name):
    found = assert_leaves(SET_UPS[name](), [LEAF])
    assert found["hole_area_px2"].tolist() == [0] and not found["touching"][0]


def test_a_hole_in_pale_tissue_is_still_a_hole():
    hole = ellipse(40, 30) + MIDDLE
    pixels = painted(SHAPE, (LEAF, GREEN), (0.6 * (LEAF - MIDDLE) + MIDDLE, CREAM), (hole, WHITE))
    assert assert_leaves(pixels, [LEAF])["hole_area_px2"] == approx([area_of(hole)], rel=0.05)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_pale_leaf_stays_beside_a_dark_one(mode):
    leaves = [ellipse(300, 110) + 300 + 1j * y for y in (185, 315)]
    assert_leaves(
        Image.fromarray(painted(SHAPE, (leaves[0], (30, 60, 25)), (leaves[1], (183, 196, 178)))).convert(mode), leaves
    )


def test_a_round_green_leaf_is_no_coin_and_a_cut_blade_no_ruler():
    leaves = [ellipse(150, 150) + 120 + 120j, rectangle(26, 380) + 330 + 250j]
    others = [(ellipse(150, 150) + 120 + 350j, (170, 120, 60)), (rectangle(26, 380) + 480 + 250j, (120, 120, 125))]
    found = measure_leaves(pixels := painted(SHAPE, *((own, GREEN) for own in leaves), *others), objects="all")
    assert_leaves(pixels, leaves)
    assert found["role"].tolist() == ["leaf", "leaf", "scale", "scale"]
    assert found["area_px2"][2:] == approx([area_of(own) for own, _ in others], rel=0.02)


def test_small_leaves_stay_beside_a_large_one():
    leaves = [ellipse(440, 300) + 250 + 250j, *(ellipse(50, 24) + 540 + 1j * y for y in range(100, 500, 100))]
    assert_leaves(painted(SHAPE, *((own, GREEN) for own in leaves)), leaves, within=0.03)


@pytest.mark.parametrize("colours", [(GREEN, WHITE), ((255, 255, 255), (0, 0, 0))])
def test_a_leaf_cropped_so_that_only_the_corners_show_is_one_leaf(colours):
    leaf = ellipse(300, 220) + 150 + 110j
    assert_leaves(painted((220, 300), (leaf, colours[0]), ground=colours[1]), [leaf])


def test_a_leaf_that_runs_into_the_scanners_edge_is_not_joined_to_it():
    leaf = ellipse(120, 300) + 300 + 155j
    found = assert_leaves(painted(SHAPE, (rectangle(600, 24) + 300, (20, 20, 20)), (leaf, GREEN)), [leaf])
    assert (found["length_px"][0], found["width_px"][0]) == approx((300, 120), rel=0.02)
    assert found["cut_by_frame"][0]


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("degrees", [0, 35])
def test_leaves_that_touch_are_split_and_marked(count, degrees):
    leaves = [turned(blade(200, 90) * 1j + 97 * (at - (count - 1) / 2), degrees) + MIDDLE for at in range(count)]
    assert assert_leaves(painted(SHAPE, *((own, GREEN) for own in leaves)), leaves, within=0.04)["touching"].all()


def test_leaves_that_overlap_too_far_to_be_split_are_marked():
    leaves = [ellipse(210, 190) + MIDDLE + x for x in (-88, 88)]
    assert measure_leaves(painted(SHAPE, *((own, GREEN) for own in leaves)))["touching"].tolist() == [True]


def test_a_leaf_that_touches_a_ruler_is_measured_without_it():
    leaf = ellipse(260, 120) + MIDDLE
    assert_leaves(painted(SHAPE, (rectangle(420, 50) + MIDDLE + 84j, (90, 90, 95)), (leaf, GREEN)), [leaf])


def test_the_halves_beside_a_mounting_strap_are_one_marked_leaf():
    found = measure_leaves(
        painted(SHAPE, (ellipse(400, 150) + MIDDLE, GREEN), (rectangle(16, 200) + MIDDLE + 30, WHITE))
    )
    assert found["touching"].tolist() == [True]
    assert found["length_px"] == approx([400], rel=0.02)


WHOLE = {
    "pinnate": pinnate(420),
    "pinnate with a faint stalk": pinnate(420, stalk_colour=(205, 210, 195)),
    "three leaflets": [(turned(ellipse(170, 90) + 83, angle), GREEN) for angle in (0, 100, -100)]
    + [(rectangle(150, 5) - 75, GREEN)],
    "palmate": [(turned(ellipse(190, 55) + 92, angle), GREEN) for angle in range(-100, 101, 50)]
    + [(rectangle(150, 5) - 75, GREEN)],
    "deeply lobed": [(lobed(400) * (0.7 + 0.3 * np.cos(5 * np.angle(lobed(400)))), GREEN)],
}


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize("degrees", [0, 50])
def test_lobes_and_leaflets_are_never_split_off(name, degrees):
    found = measure_leaves(painted(SHAPE, *((turned(own, degrees) + MIDDLE, colour) for own, colour in WHOLE[name])))
    assert found["touching"].tolist() == [False]


def test_reading_order_goes_along_uneven_rows():
    places = [x + 1j * (y + 22 * (-1) ** column) for y in (130, 370) for column, x in enumerate((110, 300, 490))]
    sizes = np.random.default_rng(0).permutation(6)
    found = measure_leaves(
        painted(
            SHAPE, *((ellipse(70, 120 + 8 * size) + place, GREEN) for place, size in zip(places, sizes, strict=True))
        )
    )
    assert (found["x"] + 1j * found["y"])[found["reading_order"].argsort()] == approx(places, abs=1)


def _crowded(rows, columns):
    tile = painted((44, 60), (ellipse(52, 34) + 30 + 22j, GREEN))
    return np.tile(tile, (rows, columns, 1))


def test_a_thousand_leaves_are_found_and_one_more_is_refused():
    found = measure_leaves(_crowded(40, 25))
    assert found["area_px2"] == approx([area_of(ellipse(52, 34))] * 1000, rel=0.03)
    with pytest.raises(UnreadablePictureError, match="more than 1,000 leaves; cut it"):
        measure_leaves(_crowded(39, 26))


def test_many_small_leaves_with_room_between_them_are_found():
    tile = painted((100, 100), (ellipse(70, 32) * np.exp(0.7j) + 50 + 50j, GREEN))
    assert len(measure_leaves(np.tile(tile, (20, 20, 1)))["leaf"]) == 400


def test_what_is_set_aside_is_counted_and_a_cause_is_given(caplog):
    squares = painted(
        SHAPE, *((rectangle(side, side) + 150 * at + 130 + 200j, GREEN) for at, side in enumerate((110, 80, 40)))
    )
    clutter = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8).repeat(6, axis=0).repeat(6, axis=1)
    with caplog.at_level(logging.INFO, "gpucontour"):
        assert [len(measure_leaves(own)["leaf"]) for own in (squares, clutter, painted(SHAPE))] == [0, 0, 0]
    causes = (
        "nothing on the ground looks like a leaf",
        "3 thing(s) were set aside (3 scale)",
        "--background sheet",
        "another colour",
    )
    assert [cause in message for cause, message in zip(causes, caplog.messages, strict=True)] == [True] * 4


def test_a_ground_that_is_too_rough_is_found_if_the_user_says_that_there_is_one():
    moss = cv2.resize(np.random.default_rng(0).normal((50, 75, 40), 3, (25, 30, 3)), SHAPE[::-1])
    leaf = painted(SHAPE, (LEAF, (255, 255, 255)), ground=(0, 0, 0)) / 255
    pixels = lit(moss + leaf * (np.array((220, 190, 60)) - moss), 0j, 0.5)
    pixels[:, :40] = pixels[:40] = np.random.default_rng(1).integers(0, 120, (1, 1, 3))
    assert len(measure_leaves(pixels)["leaf"]) == 0
    assert_leaves(pixels, [LEAF], background="sheet")


def test_a_picture_is_decoded_again_only_if_a_leaf_needs_it(tmp_path):
    sizes = {}
    for name, zoom in (("large", 7), ("small", 0.25)):
        Image.fromarray(painted((1600, 2400), (zoom * ellipse(260, 120) + 1200 + 800j, GREEN))).save(
            tmp_path / "scan.jpg"
        )
        picture = read_picture(tmp_path / "scan.jpg", long_side=256)
        sizes[name] = finder.find_specimens(get_backend("cpu"), [picture]).findings[0].picture.pixels.shape[1]
    assert sizes == {"large": 300, "small": 1200}


def test_real_sheets_hold_their_leaves(real_data):
    truth = json.loads((real_data / "scans" / "truth.json").read_text(encoding="utf-8"))
    for name, known in truth.items():
        found = measure_leaves(real_data / "scans" / name, dpi=known.get("dpi"))
        assert len(found["leaf"]) == known.get("leaves", len(found["leaf"])), name
        assert found["touching"].any() or not known.get("overlapping"), name
        if "tissue_area_mm2" in known:
            assert found["area_mm2"] - found["hole_area_mm2"] == approx(known["tissue_area_mm2"], rel=0.01), name


def test_a_small_leaf_right_beside_a_large_one_is_no_stalk_of_it():
    leaves = [ellipse(440, 300) + 250 + 250j, ellipse(60, 26) + 507 + 250j]
    assert_leaves(painted(SHAPE, *((own, GREEN) for own in leaves)), leaves, within=0.03)


def test_unequal_dpi_changes_no_measure_and_places_stay_in_the_files_grid(tmp_path):
    Image.fromarray(painted(SHAPE, (LEAF, GREEN))).resize((600, 1000)).save(tmp_path / "a.tif", dpi=(100, 200))
    found = measure_leaves(tmp_path / "a.tif", dpi=100)
    assert (found["length_mm"][0], found["width_mm"][0]) == approx((260 * 0.254, 120 * 0.254), rel=0.02)
    assert (found["x"][0], found["y"][0], found["angle"][0]) == approx((300, 500, 25), abs=2)
    segments = describe(tmp_path / "a.tif", "default").segments
    assert (segments["middle_y"].min() + segments["middle_y"].max()) / 2 == approx(500, abs=25)
