import pytest

from gpucontour.data.samples import normal_name
from gpucontour.data.survey import class_notes
from gpucontour.data.twins import twin_notes


@pytest.mark.parametrize("invisible", "\u200b\u200d\u200e\u2060\ufeff\xad\ufe0f\u034f")
def test_invisible_characters_split_no_species(invisible):
    assert normal_name(f"{invisible}Che{invisible}\u0302ne {invisible} vert{invisible}") == "Chêne vert"


def test_a_joiner_that_shapes_a_word_stays():
    assert normal_name(persian := "\u06af\u0644\u200c\u06af\u0627\u0648") == persian


@pytest.mark.parametrize(
    "labels",
    [
        ("Tilia cordata", "tilia cordata", "Tilia_cordata"),
        ("Platanus x hispanica", "Platanus \xd7hispanica", "Platanus hispanica", "Platanus \xd7 hispanica Mill."),
        ("Quercus robur", "Quercus robur L.", "Quercus robur (L.) Hook. f."),
        ("Acer opalus subsp. obtusatum", "Acer opalus subsp. obtusatum (Willd.) Gams"),
    ],
)
def test_spellings_of_one_species_are_named_together(labels):
    (note,) = twin_notes([*labels, "Olea europaea"])
    assert all(repr(label) in note for label in labels) and "Olea" not in note


def test_other_taxa_are_no_twins():
    labels = ["Acer", "Acer opalus", "Acer opalus Mill. subsp. obtusatum", "Acer opalus 'Nana'", "Acer opalus 2"]
    assert twin_notes([*labels, "Vitis vinifera Merlot", "Vitis vinifera Syrah", "007", "7", "A+", "A-", "x"]) == []


def test_a_test_sets_spelling_is_set_beside_the_models():
    *_, note = class_notes(["Acer", "acer", "Olea europaea"], ["Acer", "Olea europaea L."])
    assert note.startswith("'Olea europaea' and 'Olea europaea L.' look like one")
