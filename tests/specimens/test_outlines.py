import numpy as np
import pytest
from PIL import Image
from pytest import approx

from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.extraction.in_memory import measure_leaves
from tests.shapes import GREEN, WHITE, blade, ellipse, on_sheet, painted, rectangle, turned

MEASURES = ("length_px", "width_px", "area_px2", "perimeter_px")


def of_ellipse(length, width):
    """The perimeter is Ramanujan's."""
    perimeter = np.pi / 2 * (3 * (length + width) - np.sqrt((3 * length + width) * (length + 3 * width)))
    return length, width, np.pi * length * width / 4, perimeter


def measured(leaves, row=0):
    return [leaves[name][row] for name in MEASURES]


@pytest.mark.parametrize(("length", "width", "side"), [(70, 35, 200), (300, 40, 400), (300, 280, 400), (90, 50, 900)])
@pytest.mark.parametrize("degrees", [0, 22, 45, 110])
def test_an_ellipse_at_any_size_and_angle(length, width, side, degrees):
    leaves = measure_leaves(on_sheet(turned(ellipse(length, width), degrees), side))
    assert leaves["leaf"].tolist() == [0]
    assert measured(leaves) == approx(of_ellipse(length, width), rel=0.02)
    assert (leaves["x"][0], leaves["y"][0]) == approx((side / 2, side / 2), abs=0.3)
    assert not leaves["cut_by_frame"][0]
    assert leaves["hole_area_px2"][0] == 0
    if length > 1.5 * width:
        assert (leaves["angle"][0] - degrees + 90) % 180 == approx(90, abs=3)


@pytest.mark.parametrize("degrees", [0, 33])
def test_a_pointed_leaf_and_a_toothed_one(degrees):
    along = np.linspace(-1, 1, 400)
    lens = 200 * along + 60j * (along**2 - 1)
    for polygon in (np.append(lens, -lens), blade(400, 200, 30, 4)):
        area = (polygon.conj() * np.roll(polygon, -1)).imag.sum() / 2
        chords = (polygon - polygon[:, None]).ravel()
        longest = chords[np.abs(chords).argmax()]
        width = np.ptp((polygon * longest.conj()).imag) / abs(longest)
        expected = abs(longest), width, area, np.abs(polygon - np.roll(polygon, 1)).sum()
        assert measured(measure_leaves(on_sheet(turned(polygon, degrees), 500))) == approx(expected, rel=0.02)


def test_a_white_silhouette_of_one_bit():
    rows, columns = np.ogrid[-200:200, -300:300]
    assert measured(measure_leaves(np.hypot(columns / 200, rows / 90) < 1)) == approx(of_ellipse(400, 180), rel=0.02)


def test_each_leaf_is_measured_and_rulers_labels_and_dust_are_not():
    shapes = [(260, 130, 180 + 150j, GREEN), (200, 70, 430 + 200j, (205, 190, 70)), (80, 40, 330 + 420j, (70, 45, 30))]
    layers = [(turned(ellipse(length, width), 40) + place, colour) for length, width, place, colour in shapes]
    ruler = (turned(rectangle(30, 440), 3) + 620 + 260j, (40, 40, 40))
    label = [(rectangle(170, 110) + 120 + 420j, (0, 0, 0)), (rectangle(164, 104) + 120 + 420j, WHITE)]
    printed, dust = (ellipse(70, 40) + 120 + 420j, (0, 0, 90)), (ellipse(7, 5) + 480 + 420j, (0, 0, 0))
    leaves = measure_leaves(painted((520, 700), *layers, ruler, *label, printed, dust))
    assert leaves["x"] + 1j * leaves["y"] == approx([place for _, _, place, _ in shapes], abs=0.5)
    for row, (length, width, _, _) in enumerate(shapes):
        assert measured(leaves, row) == approx(of_ellipse(length, width), rel=0.02)


def test_the_table_under_the_sheet_is_no_leaf():
    layers = (turned(rectangle(420, 300), 5) + 250 + 200j, WHITE), (ellipse(200, 100) + 250 + 200j, GREEN)
    leaves = measure_leaves(painted((400, 500), *layers, ground=(110, 70, 40)))
    assert leaves["leaf"].tolist() == [0]
    assert measured(leaves) == approx(of_ellipse(200, 100), rel=0.02)


def test_a_leaf_cut_by_the_frame_is_flagged_and_measured_up_to_it():
    leaves = measure_leaves(
        painted((300, 400), (ellipse(400, 120) + 80j, GREEN), (ellipse(90, 50) + 300 + 220j, GREEN))
    )
    assert leaves["cut_by_frame"].tolist() == [True, False]
    assert [leaves[side][0] for side in ("left", "top", "right", "bottom")] == approx([0, 20, 200, 140], abs=0.5)
    assert leaves["area_px2"][0] == approx(of_ellipse(400, 120)[2] / 2, rel=0.02)


def test_a_hole_is_measured_apart():
    middle = 150 + 150j
    leaves = measure_leaves(painted((300, 300), (ellipse(240, 140) + middle, GREEN), (ellipse(60, 40) + middle, WHITE)))
    assert measured(leaves) == approx(of_ellipse(240, 140), rel=0.02)
    assert leaves["hole_area_px2"] == approx([of_ellipse(60, 40)[2]], rel=0.02)


def test_a_sheet_full_of_small_leaves():
    tile = painted((100, 110), (turned(ellipse(80, 36), 30) + 55 + 50j, GREEN))
    leaves = measure_leaves(np.tile(tile, (8, 6, 1)))
    assert leaves["area_px2"] == approx([of_ellipse(80, 36)[2]] * 48, rel=0.02)


def test_a_large_turned_jpeg_is_measured_upright_at_full_size_and_its_dpi_tag_is_ignored(tmp_path):
    small = Image.fromarray(painted((60, 620), (ellipse(200, 40) + 150 + 30j, GREEN)))
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    small.resize((6200, 600), Image.Resampling.BICUBIC).save(tmp_path / "scan.jpg", exif=exif, dpi=(72, 72))
    assert not [name for name in measure_leaves(tmp_path / "scan.jpg") if "_mm" in name]
    leaves = measure_leaves(tmp_path / "scan.jpg", dpi=508)
    assert (leaves["x"][0], leaves["y"][0]) == approx((300, 1500), abs=3)
    assert measured(leaves) == approx(of_ellipse(2000, 400), rel=0.02)
    assert [leaves[name.replace("px", "mm")][0] for name in MEASURES] == approx(of_ellipse(100, 20), rel=0.02)


@pytest.mark.parametrize("species", SPECIES)
def test_a_synthetic_leaf_with_veins_stalk_and_shadow_is_one_leaf(species):
    leaves = measure_leaves(draw_leaf(species, 0, 300))
    assert leaves["leaf"].tolist() == [0]
    assert leaves["hole_area_px2"][0] < 0.01 * leaves["area_px2"][0]


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (80, 80)])
def test_a_blank_or_cluttered_picture_has_no_leaves(shape):
    for pixels in (np.zeros(shape, np.uint8), np.random.default_rng(0).integers(0, 256, shape, np.uint8)):
        assert len(measure_leaves(pixels)["leaf"]) == 0


def test_a_real_scan_holds_one_leaf_with_the_area_of_its_silhouette(real_data):
    for path in sorted((real_data / "leaves100" / "test").glob("*/*"))[::100]:
        leaves = measure_leaves(path)
        white = np.count_nonzero(np.asarray(Image.open(path).convert("1")))
        assert leaves["area_px2"] - leaves["hole_area_px2"] == approx([white], rel=0.02), path


@pytest.mark.parametrize(("seed", "size"), [(5, 512), (3, 1024)])
def test_the_colour_that_a_jpeg_spreads_is_not_pale_tissue(tmp_path, seed, size):
    pixels = draw_leaf("oval-smooth", seed, size)
    Image.fromarray(pixels).save(tmp_path / "leaf.jpg", quality=75)
    clean, saved = measure_leaves(pixels), measure_leaves(tmp_path / "leaf.jpg")
    assert saved["area_px2"] == approx(clean["area_px2"], rel=0.005) and saved["teeth"].tolist() == [0]
