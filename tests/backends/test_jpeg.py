"""Decoding on the device gives the host's pictures and the host's refusals."""

import numpy as np
import pytest
from PIL import Image

from gpucontour.data.pictures import read_picture
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.errors import UnreadablePictureError

LONG_SIDE, MAX_PIXELS = 100, 200_000


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, leaf = tmp_path_factory.mktemp("jpeg"), Image.fromarray(draw_leaf(SPECIES[0], 0, 160)[:120])
    turned = Image.Exif()
    turned[0x0112] = 6
    for name, image, options in (
        ("plain", leaf, {}),
        ("grey", leaf.convert("L"), {}),
        ("progressive", leaf, {"progressive": True}),
        ("turned", leaf, {"exif": turned}),
        ("stretched", leaf, {"dpi": (100, 200)}),
        ("inks", leaf.convert("CMYK"), {}),
        ("rgb", leaf, {"keep_rgb": True}),
        ("png", leaf, {"format": "PNG"}),
        ("long", leaf.resize((480, 360)), {}),
        ("huge", leaf.resize((600, 450)), {}),
    ):
        image.save(folder / f"{name}.jpg", **options)
    whole = (folder / "plain.jpg").read_bytes()
    cut = whole[: len(whole) * 2 // 3]
    for name, data in (("cut", cut), ("cut and ended", cut + b"\xff\xd9"), ("header", whole[:99]), ("empty", b"")):
        (folder / f"{name}.jpg").write_bytes(data)
    return [*sorted(folder.iterdir()), folder / "missing.jpg", folder]


def test_each_file_has_the_hosts_outcome(gpu, files):
    from gpucontour.backends.gpu.jpeg import decode_jpegs

    refused, on_the_device = set(), set()
    for path, found in zip(files, decode_jpegs(files, LONG_SIDE, MAX_PIXELS), strict=True):
        try:
            expected = read_picture(path, long_side=LONG_SIDE, max_pixels=MAX_PIXELS)
        except UnreadablePictureError as error:
            assert isinstance(found, UnreadablePictureError) and str(found) == str(error)
            refused.add(path.stem)
            continue
        assert (found.full_shape, found.stretch, found.file) == (expected.full_shape, expected.stretch, expected.file)
        assert np.abs(gpu.to_host(found.pixels).astype(int) - expected.pixels).mean() < 2
        on_the_device |= {path.stem} if isinstance(found.pixels, gpu.xp.ndarray) else set()
    assert refused == {"cut", "cut and ended", "header", "empty", "huge", "missing", files[-1].stem}
    assert on_the_device - {"progressive"} == {"plain", "grey"}


def test_a_batch_is_one_call(counts, files):
    from gpucontour.backends.gpu.jpeg import decode_jpegs

    assert decode_jpegs([], None, MAX_PIXELS) == []
    decode_jpegs(files * 3, None, MAX_PIXELS)
    assert counts["device decodes"] == 1
