"""Folders of the ImageCLEF plant task: an XML file beside each picture, or in a ground-truth folder."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from gpucontour.data.folders import Listing, list_folder, refuse_splits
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


@dataclass(frozen=True, slots=True)
class Annotation:
    """One XML file: its sample, and the year of the scoring rule that goes with its schema."""

    sample: Sample
    year: int


def read_annotation(xml: Path, picture: Path | None = None, *, labelled: bool = True) -> Annotation:
    """Read the XML of `picture`, or of the picture that it names. Without `labelled`, the species is not read."""
    fields = _read_fields(xml)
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


def xml_files(listing: Listing) -> dict[Path, Path]:
    """The visible XML files under a folder, by their path without its suffix."""
    paths = (skipped.path for skipped in listing.skipped)
    return {path.with_suffix(""): path for path in paths if path.suffix.lower() == ".xml" and path.name[0] != "."}


def is_imageclef(listing: Listing) -> bool:
    """Whether pictures have XML files with the root <Image>; other tools leave other XML beside pictures."""
    xmls = xml_files(listing)
    if not xmls:
        return False
    beside = (xmls[key] for picture in listing.pictures if (key := picture.with_suffix("")) in xmls)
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


def read_imageclef(listing: Listing, truth: Path | None) -> Dataset:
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

    annotations, bare = [], []
    for picture in pictures:
        xml = answers.get(picture.stem) or (None if answers else xmls.get(picture.with_suffix("")))
        if xml is None:
            bare.append(Skipped(picture, "no XML file gives its species"))
        else:
            annotations.append(read_annotation(xml, picture))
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
        xml = xmls.get(picture.with_suffix(""))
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


def _read_fields(xml: Path) -> dict[str, str]:
    """The text of each element, by its name in lower case without a namespace."""
    data = read_limited(xml, MAX_XML_BYTES)
    try:
        root = ElementTree.fromstring(data.lstrip())
    except DefusedXmlException:
        raise DataError(f"{xml}: XML that declares entities is not read") from None
    except (ParseError, LookupError, ValueError) as error:
        raise DataError(f"{xml}: damaged XML, or not in the encoding that it declares ({error})") from None
    names = [(element.tag.rpartition("}")[2].lower(), element) for element in root.iter()]
    if names[0][0] != "image":
        raise DataError(f"{xml}: not ImageCLEF's XML, whose root is <Image>")
    return {name: text for name, element in reversed(names) if not is_missing(text := normal_name(element.text or ""))}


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
