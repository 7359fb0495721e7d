"""A JPEG without metadata is read without Pillow, and to the same effect."""

import io

import numpy as np
import pytest
from PIL import Image

from gpucontour.batches.records import Execution
from gpucontour.data import decoders, pictures
from gpucontour.data.jpeg import plain_header
from gpucontour.data.pictures import read_picture
from gpucontour.errors import UnreadablePictureError
from tests.batches.jobs import NumberJob, gather


def jpeg(mode="RGB", **options):
    file, pixels = io.BytesIO(), np.random.default_rng(0).integers(0, 256, (41, 67, 3), np.uint8)
    Image.fromarray(pixels).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def outcome(path, **limits):
    try:
        picture = read_picture(path, **limits)
    except UnreadablePictureError as error:
        return str(error)
    return picture.pixels.tobytes(), picture.pixels.shape, picture.full_shape, picture.stretch, picture.file


@pytest.mark.parametrize("options", [{}, {"mode": "L"}, {"progressive": True}, {"dpi": (200, 100)}])
@pytest.mark.parametrize("limits", [{}, {"long_side": 20}, {"max_pixels": 100}])
@pytest.mark.parametrize("kept", [None, 100, 700])
def test_pixels_and_errors_are_those_of_the_usual_way(tmp_path, monkeypatch, options, limits, kept):
    data, path = jpeg(**options), tmp_path / "leaf.jpg"
    assert plain_header(io.BytesIO(data))[:2] == (41, 67)
    path.write_bytes(data[:kept])
    found = outcome(path, **limits)
    monkeypatch.setattr(decoders, "plain_header", lambda file: None)
    assert found == outcome(path, **limits)


@pytest.mark.parametrize("options", [{"mode": "CMYK"}, {"exif": Image.Exif().tobytes()}, {"comment": "leaf"}])
def test_a_file_with_metadata_is_left_to_pillow(options):
    assert plain_header(io.BytesIO(jpeg(**options))) is None


def test_a_small_jpeg_is_opened_once_in_a_run_and_never_by_pillow(tmp_path, monkeypatch):
    (path := tmp_path / "leaf.jpg").write_bytes(jpeg())
    opened, open_file = [], io.FileIO
    monkeypatch.setattr(io, "FileIO", lambda file: opened.append(file) or open_file(file))
    monkeypatch.setattr(pictures, "_opened", None)
    arrays, errors = gather(NumberJob(), [path], Execution("cpu", 1))
    assert opened == [path] and len(arrays["numbers"]) == 1 and not errors
