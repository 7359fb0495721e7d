"""Decoding on the device gives the host's pictures and the host's refusals."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from gpucontour.backends import diagnosis
from gpucontour.data.pictures import read_picture
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.errors import BackendError, UnreadablePictureError
from tests.gpu_host import require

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
    from gpucontour.backends.gpu.jpeg import check_decoder, decode_jpegs

    try:
        check_decoder()
    except BackendError as error:
        require(False, f"the device's decoder: {error}")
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
    from gpucontour.backends.gpu.jpeg import check_decoder, decode_jpegs

    check_decoder()
    counts.clear()
    assert decode_jpegs([], None, MAX_PIXELS) == []
    decode_jpegs(files * 3, None, MAX_PIXELS)
    assert counts["device decodes"] == 1


def test_without_nvjpeg_the_cpu_does_not_stand_in_unseen(counts, files, monkeypatch):
    from gpucontour.backends.gpu.jpeg import decode_jpegs

    monkeypatch.setattr("tests.gpu_host.libraries.Decoder.has_nvjpeg", False)
    with pytest.raises(BackendError, match="needs nvJPEG"):
        decode_jpegs(files, None, MAX_PIXELS)
    monkeypatch.setattr(diagnosis, "_version", lambda package: "1")
    finding = diagnosis.diagnose()[-1]
    assert finding.subject == "nvImageCodec" and not finding.ok and "needs nvJPEG" in finding.detail


@pytest.mark.parametrize("callers", [1, 3])
def test_nvimagecodec_has_no_more_threads_than_call_it(counts, files, monkeypatch, callers):
    from gpucontour.backends.gpu.jpeg import decode_jpegs

    monkeypatch.setattr("os.cpu_count", lambda: 64)
    for _ in range(2):
        with ThreadPoolExecutor(callers) as threads:
            list(threads.map(lambda path: decode_jpegs([path], None, MAX_PIXELS), files))
    assert 1 <= counts["decoder threads"] <= callers
