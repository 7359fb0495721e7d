"""From the paths on a command line to samples, whichever layout they have."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from gpucontour.data import imageclef
from gpucontour.data.folders import EXPECTED_LAYOUT, find_plant, read_class_folders
from gpucontour.data.listing import Listing, empty_folder_notes, is_picture, list_folder, no_pictures
from gpucontour.data.manifest import MANIFEST_SUFFIXES, read_manifest
from gpucontour.data.pages import file_of, page_path, split_page
from gpucontour.data.pictures import WEB_ADDRESS, is_web_address, may_have_pages, page_count
from gpucontour.data.samples import Dataset, Sample, is_missing, normal_name
from gpucontour.data.survey import name_some
from gpucontour.data.twins import twin_notes
from gpucontour.errors import DataError


def read_dataset(
    paths: str | os.PathLike | Iterable[str | os.PathLike],
    *,
    plant_from: str | None = None,
    truth: str | os.PathLike | None = None,
    min_classes: int = 2,
    jobs: int | None = 1,
) -> Dataset:
    """List the labelled pictures of a data set. No picture is decoded.

    Parameters
    ----------
    paths : path or paths
        Folders of class folders, CSV manifests and ImageCLEF folders, in any mix.
    plant_from : str, optional
        ``folder``, or a regular expression that finds the plant in a picture's name, where the data name no plant.
    truth : path, optional
        The folder of full XML files for an ImageCLEF test folder.
    min_classes : int, optional
        Give 1 for a test set: it may have one class, and one picture of a species is not worth a note.
    jobs : int or None, optional
        Cores for parsing many XML files; None takes all.

    Returns
    -------
    dataset : Dataset
        Its ``samples`` in a stable order, the ``skipped`` files, and ``notes`` for the user.

    Raises
    ------
    DataError
        If a path has none of these layouts, or there are too few classes.

    Examples
    --------
    >>> from gpucontour.data.sources import read_dataset
    >>> dataset = read_dataset("leaves/train")
    >>> len(dataset.samples), dataset.samples[0].label
    (64, 'five-pointed')
    """
    distinct = list({os.path.realpath(path): path for path in as_paths(paths)}.values())
    parts = [_read_labelled(path, plant_from, Path(truth) if truth else None, jobs) for path in distinct]
    dataset = _joined(distinct, parts)
    counts = Counter(sample.label or "" for sample in dataset.samples)
    if len(counts) < min_classes:
        causes = f" ({'; '.join(dataset.notes)})" if dataset.notes else ""
        raise DataError(f"{', '.join(map(str, distinct))} holds only {name_some(counts)}{causes}; {EXPECTED_LAYOUT}")
    notes = twin_notes(counts)
    if min_classes > 1 and (single := [label for label, count in counts.items() if count == 1]):
        notes.append(f"only one picture of {name_some(single)}")
    return replace(dataset, notes=(*dataset.notes, *notes))


def read_inputs(paths: Sequence[Path], *, metadata: bool = False, plant_from: str | None = None) -> Dataset:
    """Samples to predict or describe, from pictures, folders and manifests, in the order given.

    A label comes from a manifest or a sub-folder's name, never from XML. With `metadata`, a manifest or the XML beside
    a picture gives its background, organ, plant and author. A missing picture stays in, to be reported when it is read.
    """
    paths = [Path(path) for path in paths]
    return _joined(paths, [_read_input(path, metadata, plant_from) for path in paths])


def read_truth(path: Path) -> Dataset:
    """What a run file is scored against: a folder of ImageCLEF XML, with or without pictures, or any data set."""
    if path.is_dir() and imageclef.is_imageclef(listing := list_folder(path)):
        return imageclef.read_ground_truth(listing)
    return read_dataset([path], min_classes=1)


def as_paths(given: str | os.PathLike | Iterable[str | os.PathLike]) -> list[Path]:
    """From one path or several. One text is not taken for a path in each letter."""
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(path) for path in given]


def _read_labelled(path: Path, plant_from: str | None, truth: Path | None, jobs: int | None) -> Dataset:
    if _is_folder(path):
        listing = list_folder(path)
        if truth is None and not imageclef.is_imageclef(listing):
            return read_class_folders(listing, plant_from)
        return _with_plants(imageclef.read_imageclef(listing, truth, jobs), path, plant_from)
    _require(path)
    if is_picture(file_of(path)):
        raise DataError(f"{path} is one picture; {EXPECTED_LAYOUT}, or a CSV manifest")
    if truth is not None:
        raise DataError(f"--truth goes with an ImageCLEF folder, and {path} is not a folder")
    return _with_plants(read_manifest(path), path.parent, plant_from)


def _read_input(path: Path, metadata: bool, plant_from: str | None) -> Dataset:
    if _is_folder(path):
        listing = list_folder(path)
        if not listing.pictures:
            raise DataError(no_pictures(listing))
        if _has_annotations(listing, metadata):
            return _with_plants(imageclef.read_unlabelled(listing, metadata), path, plant_from)
        names = (parts[0] if len(parts) > 1 else "" for parts in map(listing.parts, listing.pictures))
        labels = (None if is_missing(name) else normal_name(name) for name in names)
        samples = tuple(map(Sample, listing.pictures, labels))
        notes = listing.notes + (empty_folder_notes(listing) if any(sample.label for sample in samples) else ())
        return _with_plants(Dataset(samples, listing.skipped, "pictures", notes=notes), path, plant_from)
    if not is_picture(file_of(path)):
        if path.suffix.lower() in MANIFEST_SUFFIXES and not is_web_address(path):
            return _with_plants(read_manifest(path, labelled=False, metadata=metadata), path.parent, plant_from)
        _require(path)
    xmls = (path.with_suffix(suffix) for suffix in (".xml", ".XML"))
    if metadata and (xml := next(filter(os.path.isfile, xmls), None)):
        dataset = Dataset((imageclef.read_annotation(xml, path, labelled=False).sample,), (), "imageclef")
    else:
        dataset = Dataset((Sample(path),), (), "pictures")
    return _with_plants(dataset, path.parent, plant_from)


def _require(path: Path) -> None:
    if not os.path.lexists(file_of(path)):
        raise DataError(f"{path}: {WEB_ADDRESS if is_web_address(path) else 'no such file or folder'}")


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where permission is lacking


def _has_annotations(listing: Listing, metadata: bool) -> bool:
    try:
        return imageclef.is_imageclef(listing)
    except DataError:
        if metadata:
            raise
        return False  # XML that nobody asked for must not stop a prediction.


def _with_plants(dataset: Dataset, root: Path, plant_from: str | None) -> Dataset:
    """Name the plants that are still unknown, each after its folder as well, since "tree1" may be in many."""
    if plant_from is None:
        return dataset

    def named(sample: Sample) -> Sample:
        path = file_of(sample.path)
        if plant_from == "folder":
            return replace(sample, plant=normal_name(path.parent.as_posix()))
        start = root if path.is_relative_to(root) else path.parent
        folders, name = find_plant(path.relative_to(start).parts, plant_from, path)
        return replace(sample, plant=normal_name((start / f"{folders}{name}").as_posix()))

    return replace(dataset, samples=tuple(sample if sample.plant else named(sample) for sample in dataset.samples))


def _with_pages(dataset: Dataset) -> Dataset:
    """A sample for each page. Where a list names some pages of a file, the file's own path is its first page alone."""
    if not (paged := {sample.path for sample in dataset.samples if may_have_pages(sample.path)}):
        return dataset
    paged -= {file for file, page in map(split_page, paged) if page}
    samples = []
    for sample in dataset.samples:
        count = page_count(sample.path) if sample.path in paged else 1
        samples += [sample, *(replace(sample, path=page_path(sample.path, page)) for page in range(2, count + 1))]
    return replace(dataset, samples=tuple(samples))


def _joined(paths: Sequence[Path], parts: Sequence[Dataset]) -> Dataset:
    if not parts:
        raise DataError("no data were given")
    parts = [_with_pages(part) for part in parts]
    layouts, years = {part.layout for part in parts}, {part.year for part in parts}
    return Dataset(
        _with_distinct_plants(paths, parts),
        tuple(chain.from_iterable(part.skipped for part in parts)),
        layouts.pop() if len(layouts) == 1 else "mixed",
        years.pop() if len(years) == 1 else None,
        tuple(chain.from_iterable(part.notes for part in parts)),
    )


def _with_distinct_plants(paths: Sequence[Path], parts: Sequence[Dataset]) -> tuple[Sample, ...]:
    """All samples, with a plant's name lengthened wherever it stands for several plants.

    ImageCLEF numbers plants across a whole year, and manifests in one folder share their names. Other names hold
    within one species of one argument.
    """
    scoped: list[tuple[str, bool, Dataset]] = []
    sources: dict[str, set[str]] = defaultdict(set)
    labels: dict[tuple[str, str], set[str | None]] = defaultdict(set)
    for path, part in zip(paths, parts, strict=True):
        shared = {"imageclef": f"ImageCLEF{part.year or ''}", "pictures": "", "manifest": path.parent.as_posix()}
        source = shared.get(part.layout, path.as_posix())
        scoped.append((source, part.layout == "manifest", part))
        for sample in part.samples:
            if sample.plant:
                sources[sample.plant].add(source)
                labels[source, sample.plant].add(sample.label)

    def distinct(sample: Sample, source: str, by_label: bool) -> Sample:
        if not sample.plant:
            return sample
        name = sample.plant
        if by_label and sample.label and len(labels[source, sample.plant] - {None}) > 1:
            name = f"{sample.label}/{name}"
        if len(sources[sample.plant]) > 1:
            name = f"{source}/{name}"
        return sample if name is sample.plant else replace(sample, plant=normal_name(name))

    return tuple(distinct(sample, source, by_label) for source, by_label, part in scoped for sample in part.samples)
