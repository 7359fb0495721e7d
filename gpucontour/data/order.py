"""One order for any listing of the same pictures."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gpucontour.data.fingerprints import exact_fingerprint
from gpucontour.data.pictures import Picture, PictureSource, is_file, read_picture
from gpucontour.data.pixels import all_on_host
from gpucontour.errors import UnreadablePictureError

# Pictures on a device come to the host in runs of this size, not one by one.
_BYTES_AT_ONCE = 128 << 20


def canonical_order(sources: Sequence[PictureSource], species: Sequence[str] | None = None) -> list[int]:
    """An order that depends on the pictures alone, so that a model does not depend on how they were listed."""

    def key(index: int) -> tuple[str, tuple[str, ...]]:
        source, label = sources[index], "" if species is None else species[index]
        if is_file(source):
            return label, (source if isinstance(source, Path) else Path(source)).parts[::-1]
        return label, hashes.get(index, ())

    hashes = dict(_hashes(sources))
    return sorted(range(len(sources)), key=key)


def _hashes(sources: Sequence[PictureSource]) -> Iterator[tuple[int, tuple[str]]]:
    """Of the readable pictures in memory, by index."""
    for run in _runs(sources):
        on_host = all_on_host([picture.pixels for picture in run.values()])
        for (index, picture), pixels in zip(run.items(), on_host, strict=True):
            yield index, (str(exact_fingerprint(replace(picture, pixels=pixels))),)


def _runs(sources: Sequence[PictureSource]) -> Iterator[dict[int, Picture]]:
    run, size = {}, 0
    for index, source in enumerate(sources):
        if not is_file(source):
            with suppress(UnreadablePictureError):
                run[index] = read_picture(source)
                size += run[index].pixels.size
        if size > _BYTES_AT_ONCE:
            yield run
            run, size = {}, 0
    yield run
