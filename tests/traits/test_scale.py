"""Scales on drawn sheets, where the right one is known, and where there is none to be had."""

import json

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from gpucontour import measure_leaves
from gpucontour.errors import SettingsError
from gpucontour.traits.perspective import homography_between, projected
from gpucontour.traits.references import DOUBTS, Doubt, Reference
from gpucontour.traits.ruler import scale_of_ruler
from tests.shapes import GREEN, blade, ellipse, painted, rectangle, turned
from tests.traits import rulers
from tests.traits.rulers import with_ruler

BLACK = (20, 20, 20)
LEAF = (blade(240, 120) + 330 + 200j, GREEN)
SQUARE = np.array([0, 1, 1 + 1j, 1j])


def measured(pixels, scale, **options):
    return measure_leaves(pixels, scale=scale, backend="cpu", **options)


def sheet(*things):
    return painted((400, 520), LEAF, *things)


def read(pixels, scale="ruler"):
    return scale_of_ruler(Image.fromarray(pixels).convert("L"), 1, Reference.parse(scale))


def ruler_alone(px_per_mm, *edges, **options):
    side = round(130 * px_per_mm)
    return with_ruler(np.full((side, side, 3), 250, np.uint8), px_per_mm, *edges, at=side * (0.5 + 0.5j), **options)


def assert_no_scale(found, doubt, caplog):
    assert np.isnan(found["px_per_mm"]).all() and np.isnan(found["area_mm2"]).all()
    assert found["length_px"][0] > 0
    assert DOUBTS[doubt] in caplog.text


@pytest.mark.parametrize("text", ["", "square", "square=0", "disc=-2", "dots=nan", "dots=inf", "ruler=5", "coin=20"])
def test_a_scale_that_says_nothing_is_refused(text):
    with pytest.raises(SettingsError, match="the scale must be"):
        Reference.parse(text)


@pytest.mark.parametrize("colour", [BLACK, GREEN, (200, 40, 40)])
@pytest.mark.parametrize(
    ("scale", "shape"),
    [("square=20", rectangle(80, 80)), ("square=20", turned(rectangle(80, 80), 31)), ("disc=20", ellipse(80, 80))],
)
def test_a_square_or_disc_gives_the_scale_and_is_no_leaf(scale, shape, colour):
    found = measured(sheet((shape + 90 + 300j, colour)), scale)
    assert found["px_per_mm"] == approx([4], rel=0.01)
    assert found["area_mm2"] == approx([np.pi * 30 * 15], rel=0.02)


def test_a_reference_that_was_taken_for_a_leaf_keeps_its_number():
    pixels = painted((400, 620), LEAF, (ellipse(190, 190) + 110 + 290j, GREEN))
    assert measured(pixels, None)["role"].tolist() == ["leaf", "leaf"]
    assert measured(pixels, "disc=19")["leaf"].tolist() == [1]
    assert measured(pixels, "disc=19", objects="all")["role"].tolist() == ["scale", "leaf"]


@pytest.mark.parametrize(
    ("scale", "shapes", "doubt"),
    [
        ("square=20", [], Doubt.NOT_FOUND),
        ("square=20", [ellipse(80, 80) + 90 + 300j], Doubt.NOT_FOUND),
        ("disc=20", [rectangle(80, 80) + 90 + 300j], Doubt.NOT_FOUND),
        ("square=20", [rectangle(80, 80) + 90 + 300j, rectangle(50, 50) + 90 + 90j], Doubt.DISAGREEMENT),
        ("disc=20", [ellipse(80, 80) + 90 + 300j, ellipse(70, 70) + 90 + 90j], Doubt.DISAGREEMENT),
        ("square=20", [rectangle(80, 80) + 37 + 300j], Doubt.CUT_OFF),
        ("square=20", [rectangle(80, 66) + 90 + 300j], Doubt.DISTORTED),
        ("disc=20", [ellipse(80, 66) + 90 + 300j], Doubt.DISTORTED),
        ("dots=80", [ellipse(14, 14) + 40 + 40j + 320 * corner for corner in SQUARE[:3]], Doubt.NOT_FOUND),
        ("dots=80", [ellipse(14, 14) + complex(x, y) for x in (40, 480) for y in (40, 360)], Doubt.DISTORTED),
        ("ruler", [], Doubt.NOT_FOUND),
    ],
)
def test_a_missing_or_doubtful_reference_gives_no_millimetres(scale, shapes, doubt, caplog):
    assert_no_scale(measured(sheet(*((shape, BLACK) for shape in shapes)), scale), doubt, caplog)


def test_a_nearly_round_leaf_is_no_disc(caplog):
    turn = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    round_leaf = 100 * (1 + 0.025 * np.sin(5 * turn)) * np.exp(1j * turn)
    assert_no_scale(measured(painted((400, 520), (round_leaf + 260 + 200j, GREEN)), "disc=20"), Doubt.NOT_FOUND, caplog)


def test_a_file_whose_pixels_are_not_square_is_measured_rightly(tmp_path):
    picture = Image.fromarray(sheet((rectangle(80, 80) + 90 + 300j, BLACK), (rectangle(100, 7) + 170 + 200j, GREEN)))
    picture.resize((520, 800), Image.Resampling.BICUBIC).save(tmp_path / "tall.png", dpi=(100, 200))
    found = measured(tmp_path / "tall.png", "square=20")
    assert found["blade_length_mm"] == approx([60], rel=0.03)
    assert (found["base_y"][0] + found["apex_y"][0]) / 2 == approx(400, abs=6)


@pytest.mark.parametrize(("ground", "ink"), [((240, 240, 240), BLACK), ((15, 15, 15), (240, 240, 240))])
@pytest.mark.parametrize(
    "corners", [[60 + 60j, 560 + 60j, 560 + 560j, 60 + 560j], [150 + 90j, 500 + 60j, 590 + 520j, 40 + 570j]]
)
def test_four_dots_undo_the_perspective(corners, ground, ink):
    to_picture = homography_between(100 * SQUARE, np.array(corners))
    leaves = [turned(blade(44, 18), 20) + 50 + 22j, turned(blade(44, 18), 70) + 40 + 70j]
    layers = [(leaf, (70, 150, 60)) for leaf in leaves] + [(ellipse(5, 5) + 100 * corner, ink) for corner in SQUARE]
    pixels = painted((620, 620), *((projected(to_picture, ring), colour) for ring, colour in layers), ground=ground)
    found = measured(pixels, "dots=100")
    for name, expected in (
        ("length_mm", 44),
        ("blade_length_mm", 44),
        ("width_mm", np.ptp(blade(44, 18).imag)),
        ("area_mm2", np.pi * 22 * 9),
    ):
        assert found[name] == approx([expected] * 2, rel=0.025)
    # Places stay in the picture.
    shapes = measured(pixels, "dots=100", table="shapes")
    points = projected(np.linalg.inv(to_picture), shapes["x"] + 1j * shapes["y"])
    assert np.abs(points[:, None] - np.concatenate(leaves)).min(axis=1).max() < 0.4


@pytest.mark.parametrize(("px_per_mm", "angle"), [(2.4, 0), (3.1, 37), (5.9, 90), (11.8, 205)])
@pytest.mark.parametrize("colours", [{}, {"body": (20, 20, 20), "ink": (240, 240, 240)}], ids=["light", "dark"])
def test_a_ruler_is_read_at_any_size_and_angle(px_per_mm, angle, colours):
    found = read(ruler_alone(px_per_mm, rulers.MILLIMETRES, angle=angle, **colours))
    assert found.px_per_mm == approx(px_per_mm, rel=0.005)


@pytest.mark.parametrize(
    ("scale", "edges", "doubt"),
    [
        ("ruler", ["HALF_MILLIMETRES"], Doubt.NONE),
        ("ruler", ["CENTIMETRE_MARKS"], Doubt.NONE),
        ("ruler", ["MILLIMETRES", "SIXTEENTHS"], Doubt.NONE),
        ("ruler", ["MILLIMETRES", "TENTHS"], Doubt.NONE),
        ("ruler=inch", ["MILLIMETRES", "SIXTEENTHS"], Doubt.NONE),
        ("ruler=inch", ["SIXTEENTHS"], Doubt.NONE),
        ("ruler=inch", ["EIGHTHS"], Doubt.NONE),
        ("ruler", ["SIXTEENTHS"], Doubt.OTHER_UNIT),
        ("ruler=inch", ["MILLIMETRES"], Doubt.OTHER_UNIT),
        ("ruler", ["TENTHS"], Doubt.UNCLEAR_TICKS),
        ("ruler", ["TWO_MILLIMETRES"], Doubt.UNCLEAR_TICKS),
        ("ruler", ["EQUAL_LINES"], Doubt.UNCLEAR_TICKS),
    ],
)
def test_ticks_are_read_by_their_pattern_or_not_at_all(scale, edges, doubt):
    found = read(ruler_alone(5.9, *(getattr(rulers, name) for name in edges), angle=12), scale)
    assert found.doubt == doubt
    assert found.px_per_mm == approx(np.nan if doubt else 5.9, rel=0.005, nan_ok=True)


def test_two_rulers_must_agree():
    one = with_ruler(np.full((500, 700, 3), 250, np.uint8), 5, rulers.MILLIMETRES, at=350 + 110j)
    assert read(with_ruler(one, 5, rulers.MILLIMETRES, at=350 + 370j, angle=8)).px_per_mm == approx(5, rel=0.005)
    assert read(with_ruler(one, 4.4, rulers.MILLIMETRES, at=350 + 370j)).doubt == Doubt.DISAGREEMENT


def test_a_ruler_seen_aslant_gives_no_scale():
    picture = Image.fromarray(ruler_alone(5, rulers.MILLIMETRES))
    aslant = picture.transform(picture.size, Image.Transform.PERSPECTIVE, (1, 0, 0, 0, 1, 0, 2e-4, 0), 3)
    assert read(np.asarray(aslant)).doubt in (Doubt.DISTORTED, Doubt.DISAGREEMENT)


def test_graph_paper_and_barcodes_are_no_rulers():
    place, rng = np.arange(600), np.random.default_rng(0)
    lines = np.select([place % 60 < 2, place % 30 == 0, place % 6 == 0], [60, 120, 190], 250)
    graph = Image.fromarray(np.minimum(lines, lines[:, None]).astype(np.uint8))
    pictures = [np.asarray(graph.rotate(angle, 3, fillcolor=250)) for angle in (0, 3, 20)] + [np.tile(lines, (600, 1))]
    for module in (2, 3, 4):
        bars = np.repeat(np.arange(200) % 2 * 230 + 20, rng.integers(1, 4, 200) * module)[:500]
        pictures.append(np.pad(np.tile(bars, (60, 1)), 50, constant_values=250))
    for pixels in pictures:
        assert all(read(pixels.astype(np.uint8), scale).doubt for scale in ("ruler", "ruler=inch"))


def test_a_green_ruler_is_no_leaf():
    pixels = with_ruler(
        painted((560, 640), LEAF), 4, rulers.MILLIMETRES, at=320 + 430j, length=130, body=(120, 190, 100)
    )
    assert len(measured(pixels, None)["leaf"]) == 2
    assert measured(pixels, "ruler")["length_mm"] == approx([60], rel=0.02)


def test_real_references_agree_with_their_authors(real_data):
    truth = json.loads((scans := real_data / "scans").joinpath("truth.json").read_text(encoding="utf-8"))
    for name in ("grapevine/K0130B.JPG", "grapevine/L0463A.JPG"):
        assert measured(scans / name, "ruler")["px_per_mm"][0] == approx(truth[name]["px_per_mm"], rel=0.03)
    for name in ("leafbyte/GB2.jpg", "leafbyte/TH5.jpg"):
        assert measured(scans / name, "dots=170")["area_mm2"] == approx(truth[name]["area_mm2"], rel=0.03)
    # Two coins and a washer.
    assert np.isnan(measured(scans / "leafmachine2/10.jpg", "disc=17.9")["px_per_mm"]).all()
