"""Every way of saving a picture gives the pixels of its plain RGB twin, or one clear line."""

import io
import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image, ImageFile, ImageOps

from gpucontour.data import pixels as pixels_module
from gpucontour.data.decoders import decode_file
from gpucontour.data.pictures import pixel_count, read_picture
from gpucontour.data.synthetic import draw_leaf
from gpucontour.errors import UnreadablePictureError

RGB = np.ascontiguousarray(draw_leaf("five-pointed", 0, 96)[8:88])
GREY = RGB[:, :, 1].copy()
GREY_TWIN = np.dstack([GREY] * 3)
LEAF = GREY < 180
LOSS = 2.5  # The most that a lossy format changes a level, on average.
FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "HEIF", "AVIF", "JPEG2000"]


def encoded(pixels, kind, **options):
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    buffer = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(buffer, quality=95, **options)
    else:
        image.save(buffer, kind, **{"quality": 95} if kind in ("JPEG", "AVIF") else {"lossless": True}, **options)
    return buffer.getvalue()


def as_tiff(samples, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, samples, **options)
    return buffer.getvalue()


def as_png(samples):
    return cv2.imencode(".png", samples[:, :, ::-1] if samples.ndim == 3 else samples)[1].tobytes()


def as_pnm(samples):
    return b"P%d 96 80 65535\n" % (6 if samples.ndim == 3 else 5) + samples.astype(">u2").tobytes()


def png_chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "leaf.JpG"


@pytest.fixture
def read(path):
    def read(data, **options):
        path.write_bytes(data)
        pixels = read_picture(path, **options).pixels
        assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous
        return pixels

    return read


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_is_read_by_content(read, path, kind):
    assert difference(read(encoded(RGB, kind)), RGB) <= (LOSS if kind in ("JPEG", "GIF", "HEIF", "AVIF") else 0)
    assert pixel_count(path) == 80 * 96


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF", "palette TIFF"])
def test_orientation_is_applied_once(read, path, kind, orientation):
    stored = Image.fromarray(RGB).quantize() if "palette" in kind else Image.fromarray(RGB)
    data = encoded(stored, kind.split()[-1], exif=exif_with(orientation).tobytes())
    stored.info["exif"] = exif_with(orientation).tobytes()
    reference = Image.fromarray(RGB)
    reference.info["exif"] = exif_with(orientation).tobytes()
    upright = np.asarray(ImageOps.exif_transpose(reference))
    assert difference(read(data), upright) < LOSS
    assert read_picture(path).full_shape == upright.shape[:2]
    if kind != "HEIF":
        with Image.open(io.BytesIO(data)) as image:
            assert difference(read_picture(image).pixels, upright) < LOSS
            image.load()
            assert difference(read_picture(image).pixels, upright) < LOSS


def test_png_orientation_after_the_pixels(read):
    data = encoded(RGB, "PNG")
    data = data[:-12] + png_chunk(b"eXIf", exif_with(3).tobytes()[6:]) + data[-12:]
    assert np.array_equal(read(data), RGB[::-1, ::-1])


def test_damaged_exif_is_passed_over(read):
    assert difference(read(encoded(RGB, "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff")), RGB) < LOSS


@pytest.mark.parametrize(("long_side", "shape"), [(None, (96, 80)), (49, (96, 80)), (48, (48, 40)), (5, (12, 10))])
@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg_draft_keeps_the_long_side(read, path, mode, long_side, shape):
    data = encoded(Image.fromarray(RGB).convert(mode), "JPEG", exif=exif_with(6))
    assert read(data, long_side=long_side).shape[:2] == shape
    assert read_picture(path, long_side=long_side).full_shape == (96, 80)
    assert read(encoded(RGB, "PNG"), long_side=long_side).shape[:2] == (80, 96)


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("CMYK", "JPEG", {}),
        ("CMYK", "TIFF", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "TIFF", {"compression": "tiff_lzw"}),
        ("RGB", "TIFF", {"compression": "jpeg", "quality": 95}),
        ("YCbCr", "TIFF", {"compression": "jpeg", "quality": 95}),
        ("LAB", "TIFF", {}),
        ("L", "JPEG", {}),
        ("P", "PNG", {}),
        ("P", "TIFF", {}),
        ("1", "PNG", {}),
        ("1", "TIFF", {"compression": "group4"}),
        ("1", "PPM", {}),
    ],
)
def test_colour_modes(read, mode, kind, options):
    image = Image.fromarray(RGB).convert(mode)
    twin = np.asarray(image.convert("RGB")) if mode in ("L", "P", "1") else RGB
    assert difference(read(encoded(image, kind, **options)), twin) < 3


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("plain", [RGB, GREY], ids=["rgb", "grey"])
@pytest.mark.parametrize(
    "save", [as_png, as_pnm, as_tiff, imagecodecs.jpeg2k_encode, lambda x: as_tiff(x, compression="lzw", byteorder=">")]
)
def test_fewer_bits_in_sixteen(read, save, plain, bits):
    deep = np.rint(plain / 255 * (2**bits - 1)).astype(np.uint16)
    assert np.array_equal(read(save(deep)), RGB if plain is RGB else GREY_TWIN)


@pytest.mark.parametrize(("white", "hot"), [(4095, 65535), (4095, 4096), (1023, 9000), (1.0, 12.0), (4095.0, 65535.0)])
@pytest.mark.parametrize("plain", [RGB, GREY], ids=["rgb", "grey"])
def test_hot_pixels_do_not_set_the_scale(plain, white, hot, monkeypatch):
    monkeypatch.setattr(pixels_module, "_BAND_PIXELS", 700)
    deep = plain / 255 * white if isinstance(white, float) else np.rint(plain / 255 * white).astype(np.uint16)
    expected = (RGB if plain is RGB else GREY_TWIN).copy()
    deep[[3, 70], [5, 40]], expected[[3, 70], [5, 40]] = hot, 255
    assert np.array_equal(read_picture(deep).pixels, expected)


def test_a_saturated_column_does_not_either_but_a_small_bright_leaf_does():
    scan = np.full((400, 1000), 2048, np.uint16)
    scan[:, 7] = 65535
    assert read_picture(scan).pixels[0, 6:8, 0].tolist() == [128, 255]
    scan[100:110, 100:110] = 40_000
    assert read_picture(scan).pixels[100, 99:101, 0].tolist() == [8, 156]


@pytest.mark.parametrize("shape", [(1, 4_000_000), (200_001, 2)])
def test_an_endless_strip_is_refused(read, shape):
    with pytest.raises(UnreadablePictureError, match="over the limit of 200,000 pixels on a side"):
        read(encoded(np.zeros(shape, bool), "PNG"))


@pytest.mark.parametrize(("white", "stored"), [(100, "u1"), (1000, ">u2")])
def test_pnm_with_its_own_white(read, white, stored):
    samples = np.array([0, white // 5, white], dtype=stored).tobytes()
    assert read(b"P6 1 1 %d\n" % white + samples).tolist() == [[[0, 51, 255]]]
    assert read(b"P5 3 1 %d\n" % white + samples)[0, :, 0].tolist() == [0, 51, 255]


def test_an_opened_image_keeps_its_depth_and_stays_usable():
    with Image.open(io.BytesIO(as_tiff(np.rint(RGB / 255 * 4095).astype(np.uint16)))) as image:
        assert np.array_equal(read_picture(image).pixels, RGB)
        assert np.asarray(image).shape == RGB.shape


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        ((RGB / 255).astype(np.float32), {"photometric": "rgb"}),
        (RGB.astype(np.float64), {"photometric": "rgb", "bigtiff": True}),
        (RGB.astype(np.uint32) * 0x01010101, {"photometric": "rgb"}),
        (np.moveaxis(RGB.astype(np.uint16) * 257, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}),
        (RGB, {"tile": (16, 16), "compression": "zlib"}),
        (np.dstack([RGB, 0 * GREY]), {"photometric": "rgb", "extrasamples": ["unspecified"]}),
    ],
)
def test_kinds_of_tiff(read, samples, options):
    assert np.array_equal(read(as_tiff(samples, **options)), RGB)


@pytest.mark.parametrize("samples", [255 - GREY, 65535 - GREY.astype(np.uint16) * 257])
def test_tiff_where_zero_is_white(read, samples):
    assert np.array_equal(read(as_tiff(samples, photometric="miniswhite")), GREY_TWIN)


def test_a_tiff_preview_is_passed_over(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(RGB[::8, ::8], subfiletype=1)
        tiff.write(RGB)
    assert np.array_equal(read_picture(path).pixels, RGB)


@pytest.mark.parametrize("kind", ["GIF", "MPO", "PNG", "WEBP"])
def test_the_first_frame_is_read(read, kind):
    assert difference(read(encoded(RGB, kind, save_all=True, append_images=[Image.fromarray(255 - RGB)])), RGB) < 4


@pytest.mark.parametrize(("leaf", "backdrop"), [(0, 255), (120, 255), (255, 0)])
@pytest.mark.parametrize(
    ("mode", "kind"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "TIFF"), ("LA", "TIFF"), ("RGBA", "WEBP")]
)
def test_transparency_keeps_the_outline_and_hides_what_is_hidden(read, mode, kind, leaf, backdrop):
    hidden = np.random.default_rng(0).integers(0, 256, LEAF.shape)
    image = Image.fromarray(np.dstack([np.where(LEAF, leaf, hidden), LEAF * 255]).astype(np.uint8)).convert(mode)
    twin = np.dstack([np.where(LEAF, leaf, backdrop)] * 3)
    assert np.array_equal(read(encoded(image, kind)), twin)
    for source in (image, image.convert("LA").convert("La"), np.asarray(image), np.asarray(image) / 255):
        assert np.array_equal(read_picture(source).pixels, twin)


@pytest.mark.parametrize("kind", ["PNG", "GIF"])
def test_a_transparent_palette_entry(read, kind):
    image = Image.fromarray(LEAF.astype(np.uint8))
    image.putpalette([9, 9, 9, 0, 0, 0])
    assert np.array_equal(read(encoded(image, kind, transparency=0))[:, :, 0], ~LEAF * 255)


def test_hidden_pixels_do_not_set_the_scale():
    colour = np.where(LEAF, np.rint(GREY / 255 * 4095), 65535)
    pixels = read_picture(np.dstack([colour, LEAF * 65535]).astype(np.uint16)).pixels
    assert np.array_equal(pixels[:, :, 0], np.where(LEAF, GREY, 255))


def test_premultiplied_tiff(read):
    samples = np.full((2, 2, 4), (20, 40, 0, 51), dtype=np.uint8)
    assert read(as_tiff(samples, extrasamples=["assocalpha"]))[0, 0].tolist() == [224, 244, 204]


@pytest.mark.parametrize(
    "array",
    [RGB / 255, RGB.astype(np.float16), RGB.astype(np.int64), RGB.astype(np.uint16) * 257, np.asfortranarray(RGB)],
)
def test_arrays_of_any_type(array, monkeypatch):
    monkeypatch.setattr(pixels_module, "_BAND_PIXELS", 700)
    pixels = read_picture(array).pixels
    assert np.array_equal(pixels, RGB) and pixels.flags.c_contiguous


@pytest.mark.parametrize(
    ("row", "expected"),
    [([True, False], [255, 0]), ([-0.05, 0.2, 1.1], [0, 51, 255]), ([-9.0, 51, 270], [0, 51, 255]), ([0.0], [0])],
)
def test_booleans_and_overshoot(row, expected):
    assert read_picture(np.array([row])).pixels[0, :, 2].tolist() == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.array([[0.5, np.nan]]), "NaN"),
        (np.array([[0.5, np.inf]]), "infinite"),
        (np.array([[-1.0, 1.0]]), "from -1 to 1"),
        (np.zeros((3, 20, 20)), r"\(3, 20, 20\)"),
        (np.zeros(5), r"\(5,\)"),
        (np.zeros((0, 5)), "no pixels"),
        (np.array([["a"]]), "type"),
        ([[1, 2]], "list"),
    ],
)
def test_odd_arrays_are_named(source, cause):
    with pytest.raises(UnreadablePictureError, match=cause):
        read_picture(source)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    arrays.arrays(
        st.sampled_from(["?", "u1", "u2", ">u2", "i2", "u8", "f2", "f4", "f8"]),
        arrays.array_shapes(min_dims=2, max_dims=3, max_side=4),
    )
)
def test_any_array_gives_a_picture_or_a_reason(array):
    before = array.tobytes()
    try:
        assert read_picture(array).pixels.shape == (*array.shape[:2], 3)
    except UnreadablePictureError as error:
        assert "NaN" in str(error) or "black must be 0" in str(error)
    assert array.tobytes() == before


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("kind", FORMATS)
def test_truncated_files_are_never_padded(read, kind, share, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    data = encoded(RGB, kind)
    with pytest.raises(UnreadablePictureError, match=r"leaf\.JpG: .*truncated"):
        read(data[: int(len(data) * share)])
    assert ImageFile.LOAD_TRUNCATED_IMAGES is True


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(2000)])
def test_a_truncated_jpeg_with_a_mended_end_is_refused(read, mode, ending):
    data = encoded(Image.fromarray(RGB).convert(mode), "JPEG")
    with pytest.raises(UnreadablePictureError, match="truncated"):
        read(data[: len(data) // 2] + ending)


def test_camera_quirks_are_read_but_hide_no_truncation(read):
    data = encoded(RGB, "JPEG")
    quirky = data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    assert np.array_equal(read(quirky), read(data))
    assert np.array_equal(read(data + b"a motion photo's video"), read(data))
    with pytest.raises(UnreadablePictureError, match="truncated"):
        read(quirky[:-500])


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"BM000123 is a barcode", "not a JPEG")])
def test_files_that_are_not_pictures(read, data, cause):
    with pytest.raises(UnreadablePictureError, match=rf"leaf\.JpG: .*{cause}"):
        read(data)


def test_missing_files_and_folders(path):
    with pytest.raises(UnreadablePictureError, match=r"leaf\.JpG: .*(No such file|cannot find)"):
        read_picture(path)
    with pytest.raises(UnreadablePictureError, match="not a file"):
        read_picture(path.parent)


def test_no_permission(path):
    path.write_bytes(encoded(RGB, "PNG"))
    path.chmod(0)
    if os.access(path, os.R_OK):
        pytest.skip("this user may read any file")
    with pytest.raises(UnreadablePictureError, match="Permission denied"):
        read_picture(path)


@pytest.mark.parametrize("kind", FORMATS)
def test_the_limit_is_exact(read, kind):
    assert read(encoded(RGB, kind), max_pixels=7680).shape == RGB.shape
    with pytest.raises(UnreadablePictureError, match="96 x 80 is 7,680 pixels, over the limit of 7,679"):
        read(encoded(RGB, kind), max_pixels=7679)


def test_a_huge_picture_is_refused_from_its_header(read, path):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 60000, 50000, 8, 2, 0, 0, 0))
    with pytest.raises(UnreadablePictureError, match="3,000,000,000 pixels, over the limit of 200,000,000"):
        read(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b""))
    assert pixel_count(path) == 3_000_000_000


def test_pillows_own_limit_is_neither_obeyed_nor_changed(path, monkeypatch):
    path.write_bytes(encoded(RGB, "BMP"))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(picture.pixels, RGB) for picture in pool.map(read_picture, [path] * 50))
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize("kind", FORMATS)
def test_flipped_bytes_give_a_picture_or_one_line(read, kind):
    rng = np.random.default_rng(0)
    for _ in range(25):
        data = np.frombuffer(encoded(RGB[:16, :16], kind), np.uint8).copy()
        data[rng.integers(0, min(len(data), 300), 2)] = rng.integers(0, 256, 2)
        try:
            assert read(data.tobytes(), max_pixels=10**5).shape[2] == 3
        except UnreadablePictureError as error:
            assert "\n" not in str(error)


def test_a_plain_jpeg_needs_no_heavy_import(path):
    path.write_bytes(encoded(RGB, "JPEG"))
    code = "import sys, gpucontour.data.pictures as p; p.read_picture(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True).stdout
    assert not {"pillow_heif", "pypdfium2", "tifffile", "imagecodecs"} & set(modules.split())


def test_heif_is_decoded_on_one_thread_and_the_hosts_choice_is_kept(monkeypatch):
    monkeypatch.setattr(pillow_heif.options, "DECODE_THREADS", 7)
    seen, open_heif = [], pillow_heif.open_heif
    monkeypatch.setattr(
        pillow_heif, "open_heif", lambda file: seen.append(pillow_heif.options.DECODE_THREADS) or open_heif(file)
    )
    decode_file(io.BytesIO(encoded(RGB, "HEIF")), None, RGB.size)
    assert (seen, pillow_heif.options.DECODE_THREADS) == ([1], 7)
