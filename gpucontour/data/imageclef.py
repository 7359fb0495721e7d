"""Folders of the ImageCLEF plant task: an XML file beside each picture, or in a ground-truth folder."""

import multiprocessing
import os
import signal
from collections.abc import Iterable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError, fromstring

from defusedxml import DefusedXmlException, ElementTree

from gpucontour.data.folders import refuse_splits
from gpucontour.data.listing import Listing, list_folder
from gpucontour.data.samples import (
    NATURAL,
    SHEET,
    Dataset,
    Sample,
    Skipped,
    is_missing,
    letters_of,
    normal_background,
    normal_name,
    normal_organ,
)
from gpucontour.data.text import read_limited
from gpucontour.errors import DataError

MAX_XML_BYTES = 1_000_000

_KINDS_2011 = ("Scan", "pseudoscan", "photograph")
_KINDS = {kind.lower(): kind for kind in (*_KINDS_2011, "SheetAsBackground", "NaturalBackground")}
_FILES_TRIED = 20
_FIELDS = {"type", "content", "filename", "individualplantid", "observationid", "author", "classid", "genus", "species"}
# Fewer files are parsed before a worker process has started.
FILES_FOR_EACH_WORKER = 10_000


@dataclass(frozen=True, slots=True)
class Annotation:
    """One XML file: its sample, and the year of the scoring rule that goes with its schema."""

    sample: Sample
    year: int


def read_annotation(xml: Path, picture: Path | None = None, *, labelled: bool = True) -> Annotation:
    """Read the XML of `picture`, or of the picture that it names. Without `labelled`, the species is not read."""
    return _annotation(xml, _read_fields(xml), picture, labelled)


def _annotation(xml: Path, fields: dict[str, str], picture: Path | None, labelled: bool) -> Annotation:
    kind = _KINDS.get(letters_of(fields.get("type", "")), fields.get("type"))
    content = fields.get("content")
    try:
        background = normal_background(kind) if kind else None
    except DataError as error:
        raise DataError(f"{xml}: {error}") from None
    if background is None and content:
        background = SHEET if letters_of(content) == "leafscan" else NATURAL
    sample = Sample(
        picture or xml.parent / fields.get("filename", f"{xml.stem}.jpg"),
        _species(xml, fields) if labelled else None,
        background,
        normal_organ(content) if content else None,
        fields.get("individualplantid") or fields.get("observationid"),
        fields.get("author"),
        kind,
    )
    return Annotation(sample, 2011 if kind in _KINDS_2011 else 2013)


def xml_files(listing: Listing) -> dict[str, Path]:
    """The visible XML files under a folder, by their path without its suffix."""
    paths = (skipped.path for skipped in listing.skipped)
    return {_without_suffix(path): path for path in paths if path.name[-4:].lower() == ".xml" and path.name[0] != "."}


def _without_suffix(path: Path) -> str:
    return os.path.splitext(path)[0]  # noqa: PTH122 - a new Path costs a fifth of parsing the file


def is_imageclef(listing: Listing) -> bool:
    """Whether pictures have XML files with the root <Image>; other tools leave other XML beside pictures."""
    xmls = xml_files(listing)
    if not xmls:
        return False
    beside = (xmls[key] for picture in listing.pictures if (key := _without_suffix(picture)) in xmls)
    for xml in islice(beside if listing.pictures else xmls.values(), _FILES_TRIED):
        try:
            _read_fields(xml)
        except DataError:
            # With no class folders to fall back on, the damage is what the user needs to hear of.
            if all(len(listing.parts(picture)) == 1 for picture in listing.pictures):
                raise
        else:
            return True
    return False


def read_imageclef(listing: Listing, truth: Path | None, jobs: int | None = 1) -> Dataset:
    """Labelled samples. A picture's XML is taken from `truth`, else a GroundTruth folder within, else beside it."""
    xmls = xml_files(listing)
    pictures = [picture for picture in listing.pictures if not _in_ground_truth(listing, picture)] or listing.pictures
    refuse_splits(listing.root, {name for picture in pictures for name in listing.parts(picture)[:-1]})
    if truth is None:
        answers = {xml.stem: xml for xml in xmls.values() if _in_ground_truth(listing, xml)}
    else:
        answers = {xml.stem: xml for xml in xml_files(list_folder(truth)).values()}
        if not any(picture.stem in answers for picture in pictures):
            raise DataError(f"{truth} has no XML file for any picture in {listing.root}")

    pairs, bare = {}, []
    for picture in pictures:
        xml = answers.get(picture.stem) or (None if answers else xmls.get(_without_suffix(picture)))
        if xml is None:
            bare.append(Skipped(picture, "no XML file gives its species"))
        else:
            pairs[picture] = xml
    parsed = zip(pairs.items(), _fields_of_all([*pairs.values()], jobs), strict=True)
    annotations = [_annotation(xml, fields, picture, labelled=True) for (picture, xml), fields in parsed]
    notes = listing.notes
    if bare:
        notes += (f"{len(bare)} picture(s) without an XML file were left out, such as {bare[0].path}",)
    return replace(_dataset(listing, annotations), skipped=(*_not_xml(listing), *bare), notes=notes)


def read_ground_truth(listing: Listing) -> Dataset:
    """Labelled samples from XML files alone: their pictures need not be there."""
    xmls = list(xml_files(listing).values())
    xmls = [xml for xml in xmls if _in_ground_truth(listing, xml)] or xmls
    refuse_splits(listing.root, {name for xml in xmls for name in listing.parts(xml)[:-1]})
    return _dataset(listing, [read_annotation(xml) for xml in xmls])


def read_unlabelled(listing: Listing, metadata: bool) -> Dataset:
    """The pictures to predict; with `metadata`, with all that the XML beside them says, except the species."""
    xmls = xml_files(listing) if metadata else {}
    samples = []
    for picture in listing.pictures:
        xml = xmls.get(_without_suffix(picture))
        samples.append(Sample(picture) if xml is None else read_annotation(xml, picture, labelled=False).sample)
    return Dataset(tuple(samples), _not_xml(listing), "imageclef", notes=listing.notes)


def _dataset(listing: Listing, annotations: list[Annotation]) -> Dataset:
    if not annotations:
        raise DataError(f"{listing.root} holds no pictures with an XML file; for a ground-truth folder, use --truth")
    years = {annotation.year for annotation in annotations}
    samples = tuple(annotation.sample for annotation in annotations)
    return Dataset(samples, (), "imageclef", years.pop() if len(years) == 1 else None, listing.notes)


def _not_xml(listing: Listing) -> tuple[Skipped, ...]:
    return tuple(skipped for skipped in listing.skipped if skipped.path.suffix.lower() != ".xml")


def _in_ground_truth(listing: Listing, path: Path) -> bool:
    return any(letters_of(name) == "groundtruth" for name in listing.parts(path)[:-1])


def _fields_of_all(xmls: Sequence[Path], jobs: int | None) -> Iterable[dict[str, str]]:
    """Parsing holds the GIL, so many files are shared among processes, where those can start."""
    if jobs != 1 and len(xmls) >= 2 * FILES_FOR_EACH_WORKER and not multiprocessing.current_process().daemon:
        from joblib.externals import loky

        count = min(jobs or loky.cpu_count(), len(xmls) // FILES_FOR_EACH_WORKER)
        deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        with suppress(OSError, NotImplementedError, BrokenExecutor), loky.ProcessPoolExecutor(count, **deaf) as workers:
            return list(workers.map(_read_fields, map(str, xmls), chunksize=1000))
    return map(_read_fields, xmls)


def _read_fields(xml: Path | str) -> dict[str, str]:
    """The text of each element that we use, by its name in lower case without a namespace."""
    data = read_limited(xml if isinstance(xml, Path) else Path(xml), MAX_XML_BYTES)
    # Only a document type can declare entities, and only UTF-16 could hide one. The guarded parser is the slower.
    parse = ElementTree.fromstring if b"<!DOCTYPE" in data or b"\0" in data else fromstring
    try:
        root = parse(data.lstrip())
    except DefusedXmlException:
        raise DataError(f"{xml}: XML that declares entities is not read") from None
    except (ParseError, LookupError, ValueError) as error:
        raise DataError(f"{xml}: damaged XML, or not in the encoding that it declares ({error})") from None
    if _plain_tag(root.tag) != "image":
        raise DataError(f"{xml}: not ImageCLEF's XML, whose root is <Image>")
    texts = [(name, element.text) for element in root.iter() if (name := _plain_tag(element.tag)) in _FIELDS]
    return {name: normal_name(text) for name, text in reversed(texts) if text and not is_missing(text)}


@lru_cache(maxsize=256)
def _plain_tag(tag: str) -> str:
    return tag.rpartition("}")[2].lower()


def _species(xml: Path, fields: dict[str, str]) -> str:
    class_id, genus, species = fields.get("classid"), fields.get("genus"), fields.get("species")
    if class_id and not (class_id.isdigit() and species):
        return class_id
    if not species:
        raise DataError(f"{xml}: names no species; for an official test folder, give its ground truth with --truth")
    # In 2011 Species is the epithet alone; later it is the whole name.
    if genus and genus.split()[0] != species.split()[0]:
        return normal_name(f"{genus} {species}")
    return species
