from pathlib import Path

import pytest

from gpucontour.data import imageclef
from gpucontour.data.imageclef import MAX_XML_BYTES, read_annotation
from gpucontour.data.runfile import read_run, run_lines
from gpucontour.data.samples import Sample
from gpucontour.data.sources import read_dataset, read_inputs, read_truth
from gpucontour.errors import DataError, OutputError

XML_2011 = """<?xml version="1.0" encoding="UTF-8"?>
<Image><FileName>1.jpg</FileName><Type>pseudoscan</Type><Author>Équipe A</Author><Content>Dead leaf</Content>
<IndividualPlantId>9</IndividualPlantId><Taxon><Species>x hispanica</Species><Genus>Platanus</Genus></Taxon></Image>"""


def write_2013(folder, number, species=None, plant=None, picture=True):
    folder.mkdir(parents=True, exist_ok=True)
    answer = f"<ClassId>{species}</ClassId><IndividualPlantId>{plant}</IndividualPlantId>" if species else ""
    (folder / f"{number}.xml").write_text(
        f"<Image><FileName>{number}.jpg</FileName><Type>NaturalBackground</Type><Content>Fruit</Content>{answer}</Image>"
    )
    if picture:
        (folder / f"{number}.jpg").touch()


@pytest.fixture
def official(tmp_path):
    write_2013(tmp_path / "Train/TrainPackage-PART-1/train", 1, "Acer opalus", 5)
    write_2013(tmp_path / "Train/TrainPackage-PART-2/train", 2, "Acer opalus", 5)
    write_2013(tmp_path / "Train/TrainPackage-PART-2/train", 3, "Olea europaea", 6)
    for number, species in ((7, "Olea europaea"), (8, "Acer opalus")):
        write_2013(tmp_path / "Data/Test", number)
        write_2013(tmp_path / "Data/GroundTruth", number, species, number, picture=False)
    return tmp_path


def test_the_official_training_parts_share_their_plants(official):
    for paths in ([official / "Train"], sorted(official.glob("Train/*")), sorted(official.glob("Train/*/train"))):
        dataset = read_dataset(paths)
        assert [sample.plant for sample in dataset.samples] == ["5", "5", "6"]
        assert (dataset.classes, dataset.layout, dataset.year) == (["Acer opalus", "Olea europaea"], "imageclef", 2013)


def test_the_official_test_folder_takes_its_ground_truth(official):
    test, truth = official / "Data/Test", official / "Data/GroundTruth"
    expected = Sample(test / "7.jpg", "Olea europaea", "natural", "fruit", "7", None, "NaturalBackground")
    assert read_dataset([test], truth=truth).samples[0] == expected
    assert read_dataset([official / "Data"]).samples[0] == expected
    for folder in (truth, official / "Data"):
        assert [(s.path.name, s.label) for s in read_truth(folder).samples] == [
            ("7.jpg", "Olea europaea"),
            ("8.jpg", "Acer opalus"),
        ]
    with pytest.raises(DataError, match="--truth"):
        read_dataset([test])
    with pytest.raises(DataError, match="no XML file for any picture"):
        read_dataset([test], truth=official / "Train")
    with pytest.raises(DataError, match="train/ and Test/"):
        read_dataset([official])


def test_prediction_never_sees_a_label(official):
    for path in (official / "Train", official / "Train/TrainPackage-PART-1/train/1.jpg"):
        plain, full = (read_inputs([path], metadata=metadata).samples[0] for metadata in (False, True))
        assert plain == Sample(plain.path)
        assert (full.label, full.background, full.organ, full.plant) == (None, "natural", "fruit", "5")


def test_a_picture_without_xml_is_reported(official):
    (official / "Train/TrainPackage-PART-1/train/1.xml").unlink()
    dataset = read_dataset([official / "Train"])
    assert len(dataset.samples) == 2 and "1.jpg" in dataset.notes[0]


@pytest.mark.parametrize(
    "data",
    [
        XML_2011.encode(),
        XML_2011.encode("utf-8-sig"),
        XML_2011.replace("UTF-8", "UTF-16").encode("utf-16"),
        XML_2011.replace("UTF-8", "windows-1252").encode("cp1252"),
        ("\n" + XML_2011).replace("\n", "\r\n").encode(),
        XML_2011.replace("<Image>", '<Image xmlns="urn:x">').replace("Author", "author").encode(),
        XML_2011.replace("pseudoscan", "\n Pseudo-Scan ").replace("Platanus", "<![CDATA[Platanus]]>").encode(),
    ],
)
def test_2011_xml_in_its_variations(tmp_path, data):
    (tmp_path / "1.xml").write_bytes(data)
    annotation = read_annotation(tmp_path / "1.xml")
    expected = Sample(tmp_path / "1.jpg", "Platanus x hispanica", "sheet", "leaf", "9", "Équipe A", "pseudoscan")
    assert (annotation.sample, annotation.year) == (expected, 2011)


def test_2015_xml(tmp_path):
    (tmp_path / "1.xml").write_text(
        "<Image><ObservationId>4</ObservationId><Content>LeafScan</Content><ClassId>30</ClassId>"
        "<Genus>Acer</Genus><Species>Acer opalus Mill.</Species></Image>"
    )
    expected = Sample(tmp_path / "1.jpg", "Acer opalus Mill.", "sheet", "leaf", "4")
    assert read_annotation(tmp_path / "1.xml").sample == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (XML_2011[:-9].encode(), "damaged XML"),
        (XML_2011.encode("cp1252"), "encoding"),
        (b'<!DOCTYPE x [<!ENTITY a "aa">]><Image>&a;</Image>', "entities"),
        (b" " * (MAX_XML_BYTES + 1), "over the limit"),
    ],
    ids=range(4),
)
def test_bad_xml_is_named_and_does_not_stop_prediction(tmp_path, data, cause):
    (tmp_path / "1.xml").write_bytes(data)
    (tmp_path / "1.jpg").touch()
    with pytest.raises(DataError, match=rf"1\.xml: .*{cause}"):
        read_dataset([tmp_path])
    assert read_inputs([tmp_path]).samples == (Sample(tmp_path / "1.jpg"),)


def test_the_real_folders(real_data):
    test = read_dataset([real_data / "imageclef2011/test"])
    assert (len(test.samples), test.year) == (1440, 2011)
    assert sum(sample.background == "sheet" for sample in test.samples) == 901
    sample = read_dataset([real_data / "imageclef2013-sample/train"])
    assert (len(sample.classes), sample.samples[0].label, sample.year) == (5, "Liquidambar styraciflua", 2013)


@pytest.mark.parametrize(("encoding", "gap", "end"), [("utf-8", " ", "\n"), ("utf-16", "\t", "\r\n\r\n")])
def test_run_files_round_trip(tmp_path, encoding, gap, end):
    rankings = [
        (Path("a/212.jpg"), [("Platanus x hispanica", 0.8), ("7", 1e-9)]),
        (Path("my leaf 2.JPG"), [("Érable", 1.0)]),
    ]
    lines = list(run_lines(rankings))
    assert lines[0] == "212.jpg Platanus x hispanica 1 0.8"
    (tmp_path / "run").write_bytes(end.join(lines).replace(" ", gap).encode(encoding))
    assert read_run(tmp_path / "run") == {
        "212.jpg": {"Platanus x hispanica": 1, "7": 2},
        "my leaf 2.JPG": {"Érable": 1},
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("1.jpg Acer opalus 1\n", "line 1: expected"),
        ("1.jpg Acer 0 0.5\n", "start at 1"),
        ("1.jpg Acer 1 0.5\n1.jpg Olea 1 0.5\n", "line 2: .*two species at rank 1"),
    ],
)
def test_bad_run_files(tmp_path, text, cause):
    (tmp_path / "run").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_run(tmp_path / "run")


def test_a_run_file_cannot_hold_two_pictures_of_one_name():
    with pytest.raises(OutputError, match="share"):
        list(run_lines([(Path("a/1.jpg"), [("x", 1)]), (Path("b/1.jpg"), [("x", 1)])]))


def test_entities_are_refused_in_utf_16_too(tmp_path):
    text = '<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE x [<!ENTITY a "aa">]><Image><ClassId>&a;</ClassId></Image>'
    (xml := tmp_path / "1.xml").write_text(text, "utf-16")
    with pytest.raises(DataError, match="declares entities"):
        imageclef.read_annotation(xml)


def test_workers_parse_a_large_folder_to_the_same_samples_and_errors(tmp_path, monkeypatch):
    for number in range(6):
        (tmp_path / f"{number}.jpg").touch()
        (tmp_path / f"{number}.xml").write_text(f"<Image><ClassId>Acer {number % 2}</ClassId></Image>")
    alone = read_dataset([tmp_path])
    parsed_here, read = [], imageclef.read_limited
    monkeypatch.setattr(imageclef, "read_limited", lambda xml, limit: parsed_here.append(xml.name) or read(xml, limit))
    monkeypatch.setattr(imageclef, "FILES_FOR_EACH_WORKER", 3)
    assert read_dataset([tmp_path], jobs=2) == alone and parsed_here == ["0.xml"]
    (tmp_path / "4.xml").write_text("<Image>")
    with pytest.raises(DataError, match=r"4\.xml: damaged XML"):
        read_dataset([tmp_path], jobs=2)
