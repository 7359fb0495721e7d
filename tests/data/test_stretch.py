"""A disc that was scanned at unequal resolutions is read as a disc."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw

from gpucontour.data.pictures import read_picture
from gpucontour.errors import UnreadablePictureError

ORIENTATION, ACROSS, DOWN = 0x0112, 0x011A, 0x011B


def scanned(height):
    """A sheet 200 wide and 160 high with a disc of 100, in so many rows."""
    sheet = Image.new("RGB", (200, 160), "white")
    ImageDraw.Draw(sheet).ellipse((20, 30, 119, 129), "black")
    return sheet.resize((200, height))


def disc_size(picture):
    dark = picture.pixels[..., 0] < 128
    return pytest.approx((dark.any(axis=1).sum(), dark.any(axis=0).sum()), abs=2)


def exif(tags):
    made = Image.Exif()
    made.update(tags)
    return made


@pytest.mark.parametrize(("down", "rows"), [(200, 320), (50, 80)])
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.bmp", "palette.tif", "exif.jpg", "exif.webp"])
def test_the_width_keeps_its_resolution(tmp_path, name, down, rows):
    tags = {"exif": exif({ACROSS: 100, DOWN: down})} if "exif" in name else {"dpi": (100, down)}
    scanned(rows).convert("P" if "palette" in name else "RGB").save(path := tmp_path / name, **tags)
    with Image.open(path) as image:
        pictures = [read_picture(path), read_picture(image), read_picture(image.convert("RGB"))]
    for picture in pictures:
        assert (picture.pixels.shape, picture.full_shape, picture.file) == ((160, 200, 3), (rows, 200), None)
        assert (picture.stretch, picture.reduction) == pytest.approx((100 / down, 1), rel=1e-3)
        assert disc_size(picture) == (100, 100)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "palette.tif"])
def test_a_quarter_turn_swaps_the_resolutions(tmp_path, name):
    stored = scanned(320).convert("P" if "palette" in name else "RGB")
    stored.save(path := tmp_path / name, dpi=(100, 200), exif=exif({ORIENTATION: 6}))
    with Image.open(path) as image:
        image.load()
        pictures = [read_picture(path), read_picture(image)]
    for picture in pictures:
        assert (picture.full_shape, picture.pixels.shape[:2]) == ((200, 320), (400, 320))
        assert disc_size(picture) == (200, 200)


@pytest.mark.parametrize("resolution", [(72, 1), (300, 0), (0, 0), (2835, 2834)])
def test_absurd_tags_and_rounding_change_nothing(tmp_path, resolution):
    tifffile.imwrite(tmp_path / "a.tif", np.asarray(scanned(160)), resolution=resolution)
    picture = read_picture(tmp_path / "a.tif")
    assert picture.stretch == 1 and np.array_equal(picture.pixels, scanned(160))


def test_the_header_outranks_exif_that_an_editor_left(tmp_path):
    scanned(160).save(tmp_path / "a.jpg", dpi=(100, 100), exif=exif({ACROSS: 100, DOWN: 200}))
    assert read_picture(tmp_path / "a.jpg").stretch == 1


@pytest.mark.parametrize(("down", "rows"), [(200, 320), (50, 80)])
def test_a_reduced_jpeg_can_be_decoded_again(tmp_path, down, rows):
    scanned(rows).save(tmp_path / "a.jpg", dpi=(100, down))
    small = read_picture(tmp_path / "a.jpg", long_side=50)
    assert (small.pixels.shape[:2], small.reduction) == ((40, 50), 4)
    assert disc_size(small.with_long_side(1000)) == (100, 100)


def test_the_limit_counts_square_pixels(tmp_path):
    scanned(80).save(tmp_path / "a.png", dpi=(100, 50))
    with pytest.raises(UnreadablePictureError, match="200 x 160 is 32,000 pixels, over the limit"):
        read_picture(tmp_path / "a.png", max_pixels=20_000)
