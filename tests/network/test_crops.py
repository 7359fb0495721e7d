import numpy as np
import pytest
from PIL import Image, ImageDraw

from gpucontour.backends.switch import get_backend
from gpucontour.data.pictures import read_picture
from gpucontour.encode.crops import ROOM, make_crops
from gpucontour.specimens.canvas import specimens_of
from gpucontour.specimens.finder import find_specimens
from tests.gpu_host import gpu_on_host

GROUND, GREEN, PALE, SIDE = (240, 238, 230), (50, 130, 40), (150, 170, 60), 64


def crops_of(picture, backend="cpu", crop=True):
    backend = get_backend(backend)
    survey = find_specimens(backend, [read_picture(picture)])
    (crops,) = make_crops(survey, specimens_of(survey, each_leaf=crop), SIDE, crop=crop)
    return backend.to_host(crops).transpose(0, 2, 3, 1).astype(int)


def share_of(crop, colour):
    return (np.abs(crop - colour).max(axis=2) < 40).mean()


@pytest.fixture
def sheet():
    """The small pale leaf lies within the box of the large green one."""
    picture = Image.new("RGB", (700, 500), GROUND)
    ImageDraw.Draw(picture).ellipse((100, 100, 560, 400), GREEN)
    ImageDraw.Draw(picture).ellipse((60, 60, 160, 120), PALE)
    return picture


def test_each_leaf_fills_its_crop_alone(sheet):
    large, small = crops_of(sheet)
    assert share_of(large, GREEN) == pytest.approx(np.pi / 4 / ROOM**2, abs=0.04)
    assert share_of(small, PALE) == pytest.approx(np.pi / 4 / ROOM**2, abs=0.08)
    assert share_of(large, PALE) == share_of(small, GREEN) == 0
    assert np.abs(large[2, 2] - GROUND).max() <= 2


def test_a_scene_and_a_picture_that_is_not_cropped_are_shown_whole(sheet):
    scene = Image.fromarray(np.random.default_rng(0).integers(0, 255, (40, 50, 3), np.uint8)).resize((500, 400), 3)
    for picture, crop in ((scene, True), (sheet, False)):
        (shown,) = crops_of(picture, crop=crop)
        assert np.abs(shown - np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR))).mean() < 1


def test_both_backends_show_the_same_pixels(sheet):
    with gpu_on_host():
        on_gpu = crops_of(sheet, "gpu")
    assert np.abs(on_gpu - crops_of(sheet)).max() <= 1
