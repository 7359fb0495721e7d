"""A leaf is described alike whatever lies round it, and no picture is too poor to describe."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pytest import approx

from gpucontour.backends.switch import get_backend
from gpucontour.batches.records import Execution
from gpucontour.data.pictures import read_picture
from gpucontour.data.synthetic import draw_leaf
from gpucontour.descriptors.placement import on_canvas
from gpucontour.encode.vectors import VectorJob, fit_encoder, picture_vectors
from gpucontour.settings import PRESETS
from gpucontour.specimens.canvas import make_canvases, specimens_of
from gpucontour.specimens.finder import find_specimens
from gpucontour.specimens.pose import Poses
from tests.shapes import GREEN, WHITE, described, ellipse, on_sheet, painted, rectangle, turned

MIDDLE = 250 + 200j
LEAF = (turned(ellipse(200, 100), 30) + MIDDLE, GREEN)
RULER = [(rectangle(24, 340) + 440 + 200j, (200, 170, 60))] + [
    (rectangle(12, 2) + 434 + 1j * y, (0, 0, 0)) for y in range(40, 370, 15)
]
LABEL = [(rectangle(110, 60) + 75 + 345j, (150, 150, 190))] + [
    (rectangle(80, 3) + 75 + 1j * y, (0, 0, 0)) for y in (330, 345, 360)
]
SCENES = {
    "plain": lambda: painted((400, 500), LEAF),
    "margin": lambda: np.pad(painted((400, 500), LEAF), ((0, 900), (0, 500), (0, 0)), constant_values=WHITE[0]),
    "ruler": lambda: painted((400, 500), LEAF, *RULER),
    "label": lambda: painted((400, 500), LEAF, *LABEL),
    "corner of rulers": lambda: painted(
        (400, 500),
        LEAF,
        (rectangle(40, 280) + 480 + 260j, (90, 90, 90)),
        (rectangle(330, 40) + 335 + 380j, (90, 90, 90)),
    ),
    "blue sheet": lambda: painted((400, 500), LEAF, ground=(120, 160, 230)),
    "black sheet": lambda: painted((400, 500), LEAF, ground=(10, 10, 10)),
    "table": lambda: painted((400, 500), (turned(rectangle(400, 300), 5) + MIDDLE, WHITE), LEAF, ground=(110, 70, 40)),
}


def test_another_machines_rounding_leaves_the_canvas_as_it_is(monkeypatch):
    clutter = np.random.default_rng(0).integers(0, 256, (25, 30, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    pictures = [clutter, *(scene() for scene in SCENES.values())]
    before, exact = described(pictures).canvas.pyramid.planes, Poses.of
    monkeypatch.setattr(Poses, "of", lambda *given: exact(*(values * (1 + 1e-6) for values in given)))
    assert np.array_equal(described(pictures).canvas.pyramid.planes, before)


def test_a_thin_stalk_stays_in_the_frame_on_a_wide_sheet():
    stalk = (rectangle(90, 2) + 440 + 200j, GREEN)
    picture = painted((400, 600), (ellipse(200, 100) + 300 + 200j, GREEN), stalk)
    found = described([np.pad(picture, ((600, 600), (0, 1200), (0, 0)), constant_values=WHITE[0])])
    outline = found.canvas.origin + on_canvas(found.outline.position, 0) * found.canvas.scale
    assert outline.real.max() == approx(485, abs=2)


@pytest.mark.parametrize("scene", SCENES)
def test_the_leaf_alone_is_described_at_one_size(scene):
    found = described([SCENES[scene]()])
    canvas = found.canvas
    assert canvas.on_sheet.all()
    assert canvas.origin + canvas.pose.centre[0] * canvas.scale == approx(MIDDLE, abs=1.5)
    assert canvas.scale * PRESETS["default"].plant_size == approx(3 * np.hypot(100, 50) / 2, rel=0.03)
    assert abs((canvas.pose.axis[0, 0] * turned(1, -30)).real) == approx(1, abs=1e-3)
    for name in ("outline", "edges", "segments"):
        table = found.tables[name]
        points = table.middle[table.weight > 0]
        place = on_canvas(table.lines.position[points], table.lines.tile[table.lines.contour[points]])
        upright = turned(canvas.origin + place * canvas.scale - MIDDLE, -30)
        assert len(upright)
        assert np.hypot(upright.real / 100, upright.imag / 50) == approx(1, abs=0.05), name


@pytest.mark.parametrize("preset", PRESETS)
def test_the_frame_that_cuts_a_leaf_is_no_contour(preset):
    found = described([painted((300, 300), (ellipse(240, 240) + 40 + 150j, GREEN))], preset, levels=3)
    for lines in (found.outline, found.edges):
        place = on_canvas(lines.position, lines.tile[lines.contour]) * found.canvas.scale + found.canvas.origin
        assert np.abs(place - (40 + 150j)) == approx(120, abs=2)
        assert not lines.closed.any()


def one_line():
    picture = np.full((120, 160, 3), 255, np.uint8)
    picture[60] = 0
    return picture


BLANK = [np.full(shape, grey, np.uint8) for shape, grey in (((90, 120), 255), ((90, 120), 0), ((64, 64), 117))]
BLANK += [np.full(shape, 80, np.uint8) for shape in ((1, 1), (1, 300), (300, 1))]
NOISE = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
POOR = [one_line(), NOISE[:1], NOISE[:, :1], NOISE[:2, :2], NOISE[:3], NOISE[:90, :90]]
LEAVES = [draw_leaf("oval-toothed", 0, 200), draw_leaf("five-pointed", 0, 260)[30:], SCENES["table"]()]
POOL = [read_picture(pixels) for pixels in (*BLANK, *POOR, *LEAVES)]


@pytest.fixture(scope="module", params=["default", "paper"])
def job_and_alone(request):
    chosen = PRESETS[request.param]
    job = VectorJob(chosen, fit_encoder(chosen, LEAVES, Execution("cpu", 1)))
    alone = [job(get_backend("cpu"), [picture]) for picture in POOL]
    vectors, described = map(np.concatenate, zip(*map(picture_vectors, alone), strict=True))
    return job, {"vectors": vectors, "has_contours": described}


@pytest.mark.filterwarnings("error")
def test_poor_pictures_give_finite_vectors_and_blank_ones_no_contours(job_and_alone):
    job, alone = job_and_alone
    assert np.isfinite(job(get_backend("cpu"), POOL)["vectors"]).all()
    assert np.isfinite(alone["vectors"]).all()
    assert not alone["has_contours"][: len(BLANK)].any()
    assert not alone["vectors"][: len(BLANK)].any()
    assert alone["has_contours"][[len(BLANK), -3, -2, -1]].all()


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(range(len(POOL))), min_size=1, max_size=5), st.integers(0, 5))
def test_a_vector_does_not_depend_on_its_batch(job_and_alone, batch, place):
    job, alone = job_and_alone
    batch.insert(place, len(POOL) - 1 - place % len(LEAVES))
    vectors, described = picture_vectors(job(get_backend("cpu"), [POOL[index] for index in batch]))
    np.testing.assert_array_equal(described, alone["has_contours"][batch])
    np.testing.assert_allclose(vectors, alone["vectors"][batch], atol=1e-4)


def test_pictures_that_are_decoded_again_do_not_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr("gpucontour.specimens.canvas.MOST_DECODED_AGAIN", 5_000_000)
    lengths = {}
    for name, length in (("small", 200), ("large", 1500)):
        Image.fromarray(on_sheet(ellipse(length, length / 2), 2000)).save(tmp_path / "leaf.jpg")
        survey = find_specimens(get_backend("cpu"), [read_picture(tmp_path / "leaf.jpg", long_side=500)] * 5)
        canvases = make_canvases(survey, specimens_of(survey, each_leaf=True), PRESETS["default"])
        lengths[name] = [len(canvas) for canvas in canvases]
    assert lengths == {"small": [2, 2, 1], "large": [5]}
