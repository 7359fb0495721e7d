"""One order for any listing of the same pictures."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gpucontour.data.fingerprints import exact_fingerprint
from gpucontour.data.pictures import PictureSource, is_file, read_picture
from gpucontour.errors import UnreadablePictureError


def canonical_order(sources: Sequence[PictureSource], species: Sequence[str] | None = None) -> list[int]:
    """An order that depends on the pictures alone, so that a model does not depend on how they were listed."""

    def key(index: int) -> tuple[str, tuple[str, ...]]:
        source, label = sources[index], "" if species is None else species[index]
        if is_file(source):
            return label, Path(source).parts[::-1]
        with suppress(UnreadablePictureError):
            return label, (str(exact_fingerprint(read_picture(source))),)
        return label, ()

    return sorted(range(len(sources)), key=key)
