import unicodedata

import pytest

from gpucontour.data.manifest import read_manifest, write_manifest
from gpucontour.data.samples import Sample
from gpucontour.data.sources import read_dataset, read_inputs
from gpucontour.data.text import MAX_LIST_BYTES
from gpucontour.errors import DataError

CLEAN = "path,label,background,organ,plant,author\nf/1.jpg,Chêne liège,sheet,leaf,01,Zoë\nf/é.jpg,007,natural,stem,,\n"


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "f").mkdir()
    for name in ("1.jpg", "é.jpg"):
        (tmp_path / "f" / name).touch()
    return tmp_path / "list.csv"


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", mark).encode() for mark in (";", "\t", ", ")),
        *(CLEAN.replace("\n", end).encode() for end in ("\r\n", "\r", "\n\n,,,,,\n", ",,\n")),
        *((title + CLEAN).encode() for title in ("sep=,\n", 'Leaves; "2024",,,\n\n')),
        CLEAN.replace("path,label", '"PATH", Label ').encode(),
        CLEAN.replace("/", "\\").encode(),
        CLEAN.replace("sheet,leaf", "Scan,Dead leaf").replace("natural,stem,,", "NaturalBackground,STEM,NA").encode(),
        CLEAN.replace(" ", "\xa0").encode(),
        CLEAN.replace("liège", "liège\0").encode(),
        unicodedata.normalize("NFD", CLEAN).encode(),
    ],
)
def test_as_a_spreadsheet_saves_it(manifest, data):
    manifest.write_bytes(data)
    first, second = read_dataset([manifest]).samples
    assert first == Sample(manifest.parent / "f/1.jpg", "Chêne liège", "sheet", "leaf", "01", "Zoë")
    assert second == Sample(second.path, "007", "natural", "stem")
    assert second.path.samefile(manifest.parent / "f/é.jpg")


@pytest.mark.parametrize(
    "label",
    ["楓", "Клён остролистный", "Σφένδαμος", "قيقب", "Platanus \xd7 hispanica", "É", "ąę 楓 Клён ©®™", "a_é_ü_ñ_ø_å"],
)
def test_utf8_is_never_taken_for_another_encoding(manifest, label):
    for rows in (1, 300):
        manifest.write_bytes(("path,label\n" + f"f/1.jpg,{label}\n" * rows).encode())
        assert read_manifest(manifest).classes == [label]


@pytest.mark.parametrize("label", ["Érable", "Süßkirsche", "Platanus \xd7 hispanica", "Piñón", "Rødgran", "Cœur"])
def test_western_windows_text(manifest, label):
    for rows in (1, 300):
        manifest.write_bytes(("path;label\r\n" + f"f\\1.jpg;{label}\r\n" * rows).encode("cp1252"))
        assert read_manifest(manifest).classes == [label]
    assert "read as Windows-1252" in read_manifest(manifest).notes[0]


def test_another_code_page_is_refused(manifest):
    manifest.write_bytes("path,label\nf/1.jpg,Клён остролистный\n".encode("cp1251"))
    with pytest.raises(DataError, match="save it as UTF-8"):
        read_manifest(manifest)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,species\nf/1.jpg,a\n", "named 'path'"),
        ("path,species\nf/1.jpg,a\n", "line 1: no column is named 'label'"),
        ("path,label,Label\nf/1.jpg,a,b\n", "two columns"),
        ("path,label\n", "no pictures"),
        ("title\npath,label\nf/1.jpg,a\nf/2.jpg,\n", "line 4: .* no label"),
        *((f"path,label\nf/1.jpg,{empty}\n", "line 2: .* no label") for empty in ("NULL", "N/A", "NaN", "-", "\\N")),
        ("path,label\nf/1.jpg,a\nhttps://photos.example/1.jpg,a\n", "line 3: .* web address; download"),
        ('path,label,notes\nf/1.jpg,a,"\nf/2.jpg,a,"\n', "line 2: a quotation mark is left open"),
        ('path\tlabel\tnotes\nf/1.jpg\ta\nf/2.jpg\ta\t"\nf/3.jpg\ta\t"\n', "line 3: a quotation mark is left open"),
        ('path\tlabel\nf/1.jpg\ta\nf/2.jpg\t"\n', "line 3: .* no label"),
        ("path,label\n,a\n", "line 2: the path is empty"),
        ("path,label\nf/1.jpg,Acer, red\n", "line 2: 3 cells under 2 columns"),
        ('path,label\nf/1.jpg,"Acer\nf/2.jpg,b\n', "quotation mark"),
        ("path,label,background\nf/1.jpg,a,white\n", "line 2: the background 'white'"),
        ("path,label\nelsewhere/1.jpg,a\n", "none of its pictures exists"),
    ],
)
def test_the_cause_is_named(manifest, text, cause):
    manifest.write_text(text)
    with pytest.raises(DataError, match=cause):
        read_manifest(manifest)


def test_an_oversized_manifest_is_refused_unread(manifest):
    with manifest.open("wb") as file:
        file.truncate(MAX_LIST_BYTES + 1)
    with pytest.raises(DataError, match="over the limit of 256,000,000"):
        read_manifest(manifest)


def test_what_is_written_is_read_back_and_is_no_formula(manifest):
    labels = ["=1+1", "'=x", "-a", "@b", "'Aurea'", 'say "x", y;', "楓"]
    samples = tuple(Sample(manifest.parent / "f/1.jpg", label, "sheet", "leaf", label + "1") for label in labels)
    write_manifest(manifest, samples)
    assert manifest.read_text("utf-8-sig").splitlines()[1] == "f/1.jpg,'=1+1,sheet,leaf,'=1+11,"
    assert read_manifest(manifest).samples == samples


def test_metadata_are_read_only_on_request(manifest):
    manifest.write_text(CLEAN, "utf-8")
    assert read_inputs([manifest]).samples[0].background is None
    assert read_inputs([manifest], metadata=True).samples[0].background == "sheet"


def test_a_plant_number_used_in_two_species_is_two_plants(manifest):
    manifest.write_text("path,label,plant\nf/1.jpg,a,1\nf/2.jpg,a,1\nf/3.jpg,b,1\nf/4.jpg,b,K9\n")
    assert [sample.plant for sample in read_dataset([manifest]).samples] == ["a/1", "a/1", "b/1", "K9"]


@pytest.mark.parametrize("notes", [['"Old mill', "", 'trunk 12"'], ["shaded", '"', '"'], ['"Old mill" bank', "", ""]])
@pytest.mark.parametrize("row", ["{note}\t{path}\t{label}\n", "{path}\t{label}\t{note}\r\n"])
def test_bare_quotation_marks_between_tabs_lose_no_row(manifest, row, notes):
    labels = ["a", 'Acer "Nana"', '"Acer ""Nana"""']
    rows = [row.format(path=f"f/{at}.jpg", label=labels[at], note=note) for at, note in enumerate(notes)]
    manifest.write_text(row.format(path="path", label="label", note="notes") + "".join(rows), newline="")
    assert [sample.label for sample in read_manifest(manifest).samples] == ["a", 'Acer "Nana"', 'Acer "Nana"']


@pytest.mark.parametrize("mark", ",\t")
def test_a_spreadsheets_cell_may_still_hold_lines(manifest, mark):
    text = 'path,label,notes,plant\nf/1.jpg,a,"torn\nsee 7.jpg",4\nf/2.jpg,b,"x,y",5\n'
    manifest.write_text(text.replace(",", mark))
    assert [(sample.label, sample.plant) for sample in read_manifest(manifest).samples] == [("a", "4"), ("b", "5")]


def test_an_empty_cells_name_is_no_label_to_predict_either(manifest):
    manifest.write_text("path,label\nf/1.jpg,NULL\n")
    assert read_inputs([manifest]).samples[0].label is None
