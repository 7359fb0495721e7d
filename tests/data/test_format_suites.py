"""PngSuite and libtiff's samples, against decoders other than those that we read them with."""

import cv2
import numpy as np
import tifffile
from PIL import Image

from gpucontour.data.pictures import read_picture
from gpucontour.data.sources import read_inputs


def by_opencv(path):
    """Straight RGBA in 0..255."""
    stored = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    code = cv2.COLOR_GRAY2RGBA if stored.ndim == 2 else cv2.COLOR_BGR2RGBA if stored.shape[2] == 3 else None
    rgba = cv2.cvtColor(stored, cv2.COLOR_BGRA2RGBA if code is None else code) / np.iinfo(stored.dtype).max * 255
    if stored.ndim == 2 and path.suffix == ".png" and b"tRNS" in (data := path.read_bytes()):
        # OpenCV ignores a grey PNG's transparent level.
        start, depth = data.index(b"tRNS") + 4, data[24]
        level = int.from_bytes(data[start : start + 2]) * np.iinfo(stored.dtype).max // (2**depth - 1)
        rgba[stored == level, 3] = 0
    return rgba


def by_hand(path):
    """The planar grey and alpha TIFF that neither Pillow nor OpenCV reads: PackBits, a plane after a plane."""
    with tifffile.TiffFile(path) as tiff:
        strips = zip(tiff.pages[0].dataoffsets, tiff.pages[0].databytecounts, strict=True)
    packed, plain = iter(b"".join(path.read_bytes()[start : start + size] for start, size in strips)), []
    for code in packed:
        plain += [next(packed) for _ in range(code + 1)] if code < 128 else [next(packed)] * (257 - code)
    grey, alpha = np.reshape(plain, (2, 64, 64))
    return np.dstack([grey * 255 / np.maximum(alpha, 1)] * 3 + [alpha])


def reference(path):
    if path.name == "minisblack-2c-8b-alpha.tiff":
        return by_hand(path)
    if path.name == "32bpp-None.tiff":
        with Image.open(path) as image:
            return np.asarray(image).astype(float)
    return by_opencv(path)


def test_every_file_matches_an_independent_decoder(real_data):
    paths = [sample.path for sample in read_inputs([real_data / "formats"]).samples]
    assert len(paths) == len([path for path in (real_data / "formats").glob("*/*") if path.suffix != ".txt"]) > 170
    wrong = []
    for path in paths:
        picture = read_picture(path)
        pixels = picture.pixels
        if picture.stretch != 1:
            # PngSuite's two with oblong pixels show a square.
            right = pixels.shape[0] == pixels.shape[1] and path.stem in ("cdfn2c08", "cdhn2c08")
        elif pixels.size > 10**7:
            right = np.array_equal(pixels, cv2.imread(str(path)))
        else:
            rgba = reference(path)
            cover = rgba[:, :, 3:] / 255
            twins = (rgba[:, :, :3] * cover + backdrop * (1 - cover) for backdrop in (255, 0))
            right = any(np.abs(pixels - twin).max() <= 1.01 for twin in twins)
        if not right:
            wrong.append(path.name)
    assert wrong == []
