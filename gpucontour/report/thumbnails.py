"""Small copies of pictures, for the contact sheet and the report."""

from pathlib import Path

from PIL import Image

from gpucontour.data.pictures import read_picture
from gpucontour.errors import UnreadablePictureError


def thumbnail(path: Path, side: int) -> Image.Image | None:
    """At most ``side`` pixels each way and without the file's metadata, or None if it cannot be read."""
    try:
        image = Image.fromarray(read_picture(path, long_side=side, listed=True).pixels)
    except UnreadablePictureError:
        return None
    image.thumbnail((side, side))
    return image
