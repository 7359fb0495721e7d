"""Files, Pillow images and arrays, read as upright 8-bit RGB."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TypeAlias, TypeGuard

import numpy as np
from PIL import Image, ImageFile

from gpucontour.data.decoders import decode_file, decode_image, stored_shape, strict_pillow
from gpucontour.data.pixels import array_module, check_array, check_size, to_rgb
from gpucontour.errors import UnreadablePictureError

PictureSource: TypeAlias = str | os.PathLike | Image.Image | np.ndarray

MAX_PIXELS = 200_000_000


@dataclass(frozen=True, slots=True)
class Picture:
    """`pixels` is upright C-contiguous uint8 (H, W, 3) RGB; `full_shape` is the upright (height, width) of the source.

    Decoded pixels are square. *Full-size* pixels are square too, and as wide as the source's own.
    """

    pixels: np.ndarray
    full_shape: tuple[int, int]
    stretch: float = 1.0  # the height of one of the source's pixels over its width
    file: Path | None = None  # only if it holds more pixels than were decoded
    on_sheet: bool = False  # the user says that it has a plain ground

    @property
    def extent(self) -> complex:
        """Decoded width + 1j * height."""
        return complex(self.pixels.shape[1], self.pixels.shape[0])

    @property
    def reduction(self) -> float:
        """Full-size pixels in one decoded pixel."""
        return max(self.full_shape[0] * self.stretch, self.full_shape[1]) / max(self.pixels.shape[:2])

    def with_long_side(self, long_side: float) -> "Picture":
        """The picture decoded again, if it has fewer pixels along its long side and its file has more."""
        if self.file is None or max(self.pixels.shape[:2]) >= long_side:
            return self
        height, width = self.full_shape
        again = read_picture(self.file, long_side=int(long_side), max_pixels=height * width)
        return replace(again, on_sheet=self.on_sheet)


def is_file(source: object) -> TypeGuard[str | os.PathLike]:
    """Whether a source is a path, and not a picture in memory."""
    return isinstance(source, str | os.PathLike)


def read_picture(source: PictureSource, *, long_side: int | None = None, max_pixels: int = MAX_PIXELS) -> Picture:
    """Read a file by its content, a Pillow image, or a NumPy or CuPy array, which stays on its device.

    `long_side` lets a JPEG file be decoded at 1/2, 1/4 or 1/8 of its size, as long as its long side keeps that many
    pixels. Raises `UnreadablePictureError` for anything but a whole picture of at most `max_pixels` pixels.
    An array that is already C-contiguous uint8 RGB is not copied.
    """
    if isinstance(source, str | os.PathLike):
        with _opened(source) as file:
            pixels, full_shape = decode_file(file, long_side, max_pixels)
        return Picture(pixels, full_shape, file=None if pixels.shape[:2] == full_shape else Path(source))
    if isinstance(source, Image.Image):
        with _naming(getattr(source, "filename", "") or "Pillow image"), strict_pillow:
            pixels = _read_image(source, max_pixels)
    elif array_module(source) is not None:
        with _naming("array"):
            check_array(source)
            check_size(source.shape[0], source.shape[1], max_pixels)
            pixels = to_rgb(source)
    else:
        raise UnreadablePictureError(
            f"a {type(source).__name__} is not a path, a Pillow image, or a NumPy or CuPy array"
        )
    return Picture(pixels, (pixels.shape[0], pixels.shape[1]))


def pixel_count(path: str | os.PathLike) -> int:
    """Height times width, from the file's header. Raises `UnreadablePictureError` if it has none."""
    with _opened(path) as file:
        height, width = stored_shape(file)
    return height * width


def _read_image(image: Image.Image, max_pixels: int) -> np.ndarray:
    check_size(image.height, image.width, max_pixels)
    is_deep = isinstance(image, ImageFile.ImageFile) and image.format in ("PNG", "TIFF", "PPM")
    file = getattr(image, "fp", None)
    # Until Pillow has decoded it, the file's full depth is still within reach.
    if is_deep and file is not None and getattr(image, "tile", None) and image.tell() == 0:
        return decode_file(file, None, max_pixels)[0]
    return decode_image(image)


@contextmanager
def _opened(source: str | os.PathLike) -> Iterator[IO[bytes]]:
    path = Path(source)
    with _naming(path), strict_pillow:
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnreadablePictureError("not a file")
        with path.open("rb") as file:
            yield file


@contextmanager
def _naming(name: object) -> Iterator[None]:
    """Turn a failure into one line that starts with the picture's name."""
    try:
        yield
    except UnreadablePictureError as error:
        raise UnreadablePictureError(f"{name}: {error}") from None
    except MemoryError:
        raise  # The machine's fault, not the picture's; a batch runner may try again with less.
    except Exception as error:  # Five decoding libraries raise a dozen types for damaged data.
        detail = " ".join(str(error).split()) or type(error).__name__
        reason = getattr(error, "strerror", None) or f"truncated or damaged ({detail})"
        raise UnreadablePictureError(f"{name}: {reason}") from error
