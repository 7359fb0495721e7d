import os
import sys
import unicodedata

import pytest

from gpucontour.data.samples import Sample
from gpucontour.data.sources import read_dataset, read_inputs
from gpucontour.data.survey import class_notes, identical_pictures
from gpucontour.errors import DataError, SettingsError

JPEG = b"\xff\xd8\xff\xe0"
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")


def make(root, *names, data=JPEG):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def column(dataset, name):
    return [getattr(sample, name) for sample in dataset.samples]


def test_clutter_is_neither_class_nor_sample(tmp_path):
    make(tmp_path, "a/1.JPG", "a/deep/er/2.png", "b/no-suffix", "b/scan.dat")
    make(tmp_path, "a/._1.JPG", ".DS_Store", "__MACOSX/a/1.jpg", ".git/1.jpg", "a/.cache/1.jpg", "b/Thumbs.db")
    make(tmp_path, "b/1.NEF", data=b"II*\0")
    make(tmp_path, "notes/a.txt", "a/1.xml", "labels.csv", data=b"<annotation/>")
    dataset = read_dataset([tmp_path])
    assert [path.name for path in column(dataset, "path")] == ["1.JPG", "2.png", "no-suffix", "scan.dat"]
    assert (column(dataset, "label"), dataset.layout) == (["a", "a", "b", "b"], "folders")
    raw, empty = dataset.notes
    assert "1.NEF" in raw and empty == f"no pictures in the folder(s) 'notes' of {tmp_path}"
    assert len(dataset.skipped) == 10


def test_names_stay_text_and_match_in_either_unicode_form(tmp_path):
    make(tmp_path, "x/Érable/1.jpg", "x/007/1.jpg", "x/7/1.jpg", "x/楓, [red]/1.jpg")
    make(tmp_path, unicodedata.normalize("NFD", "y/Érable/2.jpg"))
    dataset = read_dataset([tmp_path / "x", tmp_path / "y"])
    assert dataset.classes == ["007", "7", "Érable", "楓, [red]"]
    assert dataset.notes == ("only one picture of '007', '7', '楓, [red]'",)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_a_folder_name_that_is_not_text(tmp_path):
    make(tmp_path, os.fsdecode(b"\xc9rable/1.jpg"), "b/1.jpg")
    assert read_dataset([tmp_path]).classes[0].encode() == b"\\udcc9rable"


@needs_links
def test_links_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, "store/oak/1.jpg", "data/a/1.jpg")
    (tmp_path / "data/b").symlink_to(tmp_path / "store/oak")
    (tmp_path / "data/a/2.jpg").symlink_to(tmp_path / "store/oak/1.jpg")
    (tmp_path / "data/a/up").symlink_to(tmp_path)
    (tmp_path / "data/self").symlink_to(tmp_path / "data/self")
    dataset = read_dataset([tmp_path / "data"])
    assert column(dataset, "label") == ["a", "a", "b"]
    assert "self was left out: a broken link" in dataset.notes[0]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["1.jpg", "2.jpg"], "no class folders"),
        (["train/a/1.jpg", "Test/a/1.jpg"], "train/ and Test/"),
        (["Train_Set/a/1.jpg", "Test_Set/a/1.jpg"], "Train_Set/ and Test_Set/"),
        (["seg_train/a/1.jpg", "seg_val/a/1.jpg", "other/1.jpg"], "seg_val/ and seg_train/"),
        (["trainset/1.jpg", "TestImages2/1.jpg"], "trainset/ and TestImages2/"),
        (["a/1.jpg", "a/2.jpg"], "only 'a'"),
        (["a/1.jpg", "b/.1.txt"], "only 'a' .no pictures in the folder.s. 'b'"),
        ([], "no pictures"),
    ],
)
def test_wrong_layouts_show_the_right_one(tmp_path, names, cause):
    with pytest.raises(DataError, match=f"{cause}.*DATA/Acer/1.jpg"):
        read_dataset([make(tmp_path, *names)])


def test_a_test_set_may_have_one_class_and_loose_pictures_are_reported(tmp_path):
    dataset = read_dataset([make(tmp_path, "a/1.jpg", "a/2.jpg", "cover.jpg"), tmp_path], min_classes=1)
    assert column(dataset, "label") == ["a", "a"]
    assert "cover.jpg" in dataset.notes[0]


@pytest.mark.parametrize("plant_from", ["folder", r"tree\d", r"(tree\d)/"])
def test_local_plant_names_do_not_collide(tmp_path, plant_from):
    make(tmp_path, "x/a/tree1/1.jpg", "x/a/tree1/2.jpg", "x/a/tree2/1.jpg", "x/b/tree1/1.jpg", "y/a/tree1/1.jpg")
    for read in (read_dataset, read_inputs):
        plants = column(read([tmp_path / "x", tmp_path / "y"], plant_from=plant_from), "plant")
        assert [plants.index(plant) for plant in plants] == [0, 0, 2, 3, 4]


def test_a_plant_that_cannot_be_named(tmp_path):
    make(tmp_path, "a/p1_1.jpg", "b/other.jpg")
    with pytest.raises(DataError, match=r"other\.jpg.*finds no plant"):
        read_dataset([tmp_path], plant_from=r"^p\d")
    with pytest.raises(DataError, match="a folder for each plant"):
        read_dataset([tmp_path], plant_from="folder")
    with pytest.raises(SettingsError, match="regular expression"):
        read_dataset([tmp_path], plant_from="(")


def test_inputs_keep_their_order(tmp_path):
    make(tmp_path, "z.jpg", "f/b.jpg", "f/a.jpg", "f/oak/c.jpg")
    (tmp_path / "m.csv").write_text("path\nz.jpg\nf/a.jpg\n")
    dataset = read_inputs([tmp_path / name for name in ("z.jpg", "f", "gone.jpg", "m.csv")])
    assert [path.stem for path in column(dataset, "path")] == ["z", "a", "b", "c", "gone", "z", "a"]
    assert column(dataset, "label") == [None, None, None, "oak", None, None, None]
    with pytest.raises(DataError, match="no such file or folder"):
        read_inputs([tmp_path / "typo"])


def test_identical_pictures(tmp_path):
    make(tmp_path, "1.jpg", "3.jpg", data=b"a" + bytes(9000))
    make(tmp_path, "2.jpg", data=b"b" + bytes(9000))
    samples = [Sample(tmp_path / f"{number}.jpg") for number in range(5)]
    assert identical_pictures(samples) == [[samples[1], samples[3]]]


def test_classes_missing_from_a_test_set_or_new_in_it():
    missing, new = class_notes("abc", "bcd")
    assert missing == "no test pictures of 'a'" and new.endswith("wrong: 'd'")
    assert class_notes("ab", "ba") == []


def test_species_that_only_sound_like_splits(tmp_path):
    names = ["Test plot 1", "Test plot 2", "Val Verde oak", "Valeriana", "Trainia"]
    assert read_dataset([make(tmp_path, *(f"{name}/1.jpg" for name in names))]).classes == sorted(names)


def test_every_lost_picture_and_empty_class_is_named(tmp_path):
    make(tmp_path, "a/1.jpg", "b/1.jpg", "b/.2.jpg")
    make(tmp_path, "a/1.CR3", "a/1.psd", "a/2.cr3", "a/3.cr3", "b/3.svg", "b/4.exr", "c/5.czi", "b/6.txt", data=b"?")
    (tmp_path / "d").mkdir()
    for read in (read_dataset, read_inputs):
        notes = "\n".join(read([tmp_path]).notes)
        assert all(
            name in notes for name in (".2.jpg", "1.psd", "2.cr3", "3.cr3", "3.svg", "4.exr", "5.czi", "'c', 'd'")
        )
        assert "1.CR3" not in notes and "6.txt" not in notes


def test_a_folder_named_for_an_empty_cell_is_no_species(tmp_path):
    make(tmp_path, "a/1.jpg", "b/1.jpg", "nan/1.jpg")
    with pytest.raises(DataError, match="nan: this name stands for no label"):
        read_dataset([tmp_path])
    assert column(read_inputs([tmp_path]), "label") == ["a", "b", None]


def test_near_twins_stay_apart_with_a_note(tmp_path):
    dataset = read_dataset([make(tmp_path, "Olea europaea/1.jpg", "Olea europaea L/1.jpg")], min_classes=1)
    assert len(dataset.classes) == 2 and "look like one species" in dataset.notes[0]


def test_one_path_needs_no_list(leaves):
    listed = read_dataset([leaves / "test"])
    assert read_dataset(leaves / "test") == read_dataset(str(leaves / "test")) == listed
