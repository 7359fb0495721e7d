"""Files, Pillow images and arrays, read as upright 8-bit RGB."""

import io
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TypeGuard

import numpy as np
from PIL import Image, ImageFile

from gpucontour.data.decoders import (
    Decoded,
    count_pages,
    decode_file,
    decode_image,
    decode_plain_jpeg,
    format_of,
    image_stretch,
    jpeg_reduction,
    stored_shape,
    strict_pillow,
)
from gpucontour.data.filetypes import PAGED_SUFFIXES, PICTURE_SUFFIXES
from gpucontour.data.pages import page_path, several_pages, split_page
from gpucontour.data.pixels import Array, array_module, check_array, check_size, to_rgb
from gpucontour.data.stretch import square_height, squared
from gpucontour.errors import DataError, UnreadablePictureError

type PictureSource = str | os.PathLike | Image.Image | np.ndarray

MAX_PIXELS = 200_000_000
WEB_ADDRESS = "a web address; download the pictures first, and give their files"
# A JPEG file of fewer bytes is read in one call, before anything is known of it.
SMALL_JPEG_BYTES = 1 << 17

_ONE_PAGE_SUFFIXES = tuple(PICTURE_SUFFIXES - PAGED_SUFFIXES)
# As a path, an address has lost one slash, and may follow a folder.
_SCHEME = re.compile(r"(?:^|[/\\])(?:https?|ftps?|s3|gs):[/\\]", re.IGNORECASE)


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
    fingerprints: np.void | None = field(default=None, repr=False)  # if they have been taken; see `marks`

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
        again = read_picture(
            self.file, long_side=int(long_side), max_pixels=max(height, square_height(height, self.stretch)) * width
        )
        return replace(again, on_sheet=self.on_sheet)


def is_file(source: object) -> TypeGuard[str | os.PathLike]:
    """Whether a source is a path, and not a picture in memory."""
    return isinstance(source, (str, Path, os.PathLike))  # The last test is slow.


def is_web_address(source: str | os.PathLike) -> bool:
    return _SCHEME.search(str(source)) is not None


def read_picture(
    source: PictureSource | Picture, *, long_side: int | None = None, max_pixels: int = MAX_PIXELS, listed: bool = False
) -> Picture:
    """Read a file by its content, a Pillow image, or a NumPy or CuPy array, which stays on its device.

    `long_side` lets a JPEG file be decoded at 1/2, 1/4 or 1/8 of its size, as long as its long side keeps that many
    pixels. Raises `UnreadablePictureError` for anything but a whole picture of at most `max_pixels` pixels.
    An array that is already C-contiguous uint8 RGB is not copied.

    `scan.tif#2` is a page. A file of several pages is refused unless it is `listed`, as a data set's samples are:
    there it stands for its first page, since the others follow.
    """
    if is_file(source):
        if picture := _read_small_jpeg(source, long_side, max_pixels):
            return picture
        path, page = split_page(source)
        with _opened(source, path) as file:
            if page is None and not (listed and may_have_pages(path)) and (count := count_pages(file)) > 1:
                raise UnreadablePictureError(several_pages(path, count))
            return _picture(decode_file(file, long_side, max_pixels, _index(page)), max_pixels, source)
    if isinstance(source, Image.Image):
        with _naming(getattr(source, "filename", "") or "Pillow image"), strict_pillow:
            return _picture(_read_image(source, max_pixels), max_pixels)
    if isinstance(source, Picture):
        with _naming("picture"):
            check_size(*source.full_shape, max_pixels)
        return source
    if array_module(source) is None:
        raise UnreadablePictureError(
            f"a {type(source).__name__} is not a path, a Pillow image, or a NumPy or CuPy array"
        )
    samples: Array = source
    with _naming("array"):
        check_array(samples)
        check_size(samples.shape[0], samples.shape[1], max_pixels)
        return Picture(to_rgb(samples), (samples.shape[0], samples.shape[1]))


def small_jpeg_bytes(source: str | os.PathLike) -> int:
    """The size of a small file that is named as a JPEG, without opening it; 0 for anything else."""
    try:
        if (path := os.fspath(source))[-5:].lower().endswith((".jpg", ".jpeg")):
            status = os.stat(path)  # noqa: PTH116 - a Path costs more than the call
            return status.st_size if stat.S_ISREG(status.st_mode) and status.st_size < SMALL_JPEG_BYTES else 0
    except (OSError, ValueError, TypeError):
        pass
    return 0


def _read_small_jpeg(source: str | os.PathLike, long_side: int | None, max_pixels: int) -> Picture | None:
    """The commonest file, in few steps that hold the GIL. None for another, or a fault: the usual way names it."""
    if not (size := small_jpeg_bytes(source)):
        return None
    try:
        with io.FileIO(source) as file:
            data = file.read(size + 1)
        decoded = decode_plain_jpeg(io.BytesIO(data), long_side, max_pixels) if len(data) == size else None
        return _picture(decoded, max_pixels, source) if decoded else None
    except (OSError, UnreadablePictureError):
        return None


def pixel_count(source: str | os.PathLike, long_side: int | None = None, most_reduced: int = 0) -> int:
    """Height times width, from the file's header. Raises `UnreadablePictureError` if it has none.

    Of a JPEG of at most `most_reduced` pixels, it counts those that are decoded for `long_side`.
    """
    path, page = split_page(source)
    with _opened(source, path) as file:
        height, width = stored_shape(file, _index(page))
        reduced = height * width <= most_reduced and format_of(file) == "JPEG"
    return height * width // (jpeg_reduction(height, width, long_side) ** 2 if reduced else 1)


def refuse_several_pages(sources: Sequence[object], *, unless_all_follow: bool = False) -> None:
    """Raise `DataError` for a file whose later pages would be lost, because one input gives one answer."""
    files = [Path(source) for source in sources if is_file(source) and may_have_pages(source)]
    named = set(files) if unless_all_follow else set()
    for file in files:
        if (count := page_count(file)) > 1 and any(page_path(file, page) not in named for page in range(2, count + 1)):
            raise DataError(f"{file}: {several_pages(file, count)}")


def may_have_pages(path: str | os.PathLike) -> bool:
    """By name, so that listing a million JPEG files opens none. One that is misnamed is refused when it is read."""
    return not str(os.fspath(path)).lower().endswith(_ONE_PAGE_SUFFIXES)


def page_count(source: str | os.PathLike) -> int:
    """How many pictures a path stands for. One that cannot be read counts once, to be reported when it is."""
    path, page = split_page(source)
    if page is None and may_have_pages(path):
        with suppress(UnreadablePictureError), _opened(source, path) as file:
            return max(count_pages(file), 1)
    return 1


def _index(page: int | None) -> int:
    if page == 0:
        raise UnreadablePictureError("pages are numbered from 1")
    return (page or 1) - 1


def _picture(decoded: Decoded, max_pixels: int, source: str | os.PathLike | None = None) -> Picture:
    pixels, (height, width), stretch = decoded
    check_size(square_height(height, stretch), width, max_pixels)
    file = None if source is None or pixels.shape[:2] == (height, width) else Path(source)
    return Picture(squared(pixels, stretch), (height, width), stretch, file)


def _read_image(image: Image.Image, max_pixels: int) -> Decoded:
    check_size(image.height, image.width, max_pixels)
    is_deep = isinstance(image, ImageFile.ImageFile) and image.format in ("PNG", "TIFF", "PPM", "JPEG2000")
    file = getattr(image, "fp", None)
    # Until Pillow has decoded it, the file's full depth is still within reach.
    if is_deep and file is not None and getattr(image, "tile", None) and image.tell() == 0:
        return decode_file(file, None, max_pixels)
    pixels = decode_image(image)
    return Decoded(pixels, (pixels.shape[0], pixels.shape[1]), image_stretch(image))


@contextmanager
def _opened(source: str | os.PathLike, path: Path) -> Iterator[IO[bytes]]:
    """`path` is the file that holds `source`."""
    with _naming(Path(source)), strict_pillow:
        if is_web_address(path) and not os.path.lexists(path):
            raise UnreadablePictureError(WEB_ADDRESS)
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
    except Exception as error:  # The decoding libraries raise a dozen types for damaged data.
        detail = " ".join(str(error).split()) or type(error).__name__
        reason = getattr(error, "strerror", None) or f"truncated or damaged ({detail})"
        raise UnreadablePictureError(f"{name}: {reason}") from error
