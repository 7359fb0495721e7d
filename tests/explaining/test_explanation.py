from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gpucontour import explain, load_model
from gpucontour.batches.records import Execution
from gpucontour.classify.fitting import Labels
from gpucontour.data.synthetic import SPECIES, draw_leaf
from gpucontour.errors import DataError
from gpucontour.explaining.examination import examine
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS
from gpucontour.training import train
from tests.gpu_host import gpu_on_host

CPU = Execution("cpu", 1)


def leaf(species, size=256):
    return draw_leaf(species, 777, size)


def summed(explanation):
    return explanation.baseline + sum(evidence.shares.sum() for evidence in explanation.evidence.values())


@pytest.mark.parametrize("preset", PRESETS)
def test_shares_and_baseline_add_up_to_the_log_odds_that_predict_gives(models, preset):
    model, picture = load_model(models[preset]), leaf("oval-toothed")
    predictions = predict(model, [picture], CPU)
    scores = model.tree.nodes[0].scores(model.tree.coordinates(predictions.projected, 0))[0]
    second, first = np.argsort(scores)[-2:]

    explanation = explain(model, picture, execution=CPU)

    assert (explanation.species, explanation.rival) == (model.classes[first], model.classes[second])
    difference = pytest.approx(scores[first] - scores[second], rel=1e-3, abs=1e-2)
    assert explanation.difference == difference
    assert summed(explanation) == difference
    assert explanation.baseline + sum(reason.share for reason in explanation.reasons) == difference
    assert explanation.baseline + sum(explanation.by_group().values()) == difference
    assert set(explanation.evidence) == set(model.encoder.parameters)


def test_shares_shrink_with_the_trust_in_a_leaf_s_colours():
    model, picture = load_model(Path(__file__).parents[1] / "frozen" / "format-2" / "fast.model"), leaf("oval-toothed")
    trusts = []
    for pixels in (picture, picture[..., [1, 0, 2]]):  # green, and red
        predictions, why = predict(model, [pixels], CPU), explain(model, pixels, execution=CPU)
        own, other = (predictions.probabilities[0, model.classes.index(name)] for name in (why.species, why.rival))
        assert summed(why) == pytest.approx(np.log(own / other), abs=0.02)
        trusts.append(model.tree.trust(predictions.projected, 0)[0])
    assert trusts[1] < trusts[0]


@pytest.mark.parametrize("preset", PRESETS)
def test_each_table_s_share_is_taken_from_midway_between_the_two_species(models, leaves, preset):
    model, picture = load_model(models[preset]), leaf("oval-toothed")
    why, node = explain(model, picture, "narrow-toothed", execution=CPU), model.tree.nodes[0]

    def vector(source):
        return model.encoder.encode(np, examine(source, model.settings, model.encoder.parameters, CPU).described.tables)

    means = np.array([np.mean([*map(vector, (leaves / "train" / name).iterdir())], axis=0)[0] for name in node.labels])
    evening = np.linalg.norm(node.centres, axis=1) / np.linalg.norm(means @ node.axes + node.offset, axis=1)
    means = means.mean(axis=0) + evening[:, None] * (means - means.mean(axis=0))
    both = [node.labels.index(name) for name in (why.species, why.rival)]
    own, other = node.centres[both]
    terms = (vector(picture)[0] - means[both].mean(axis=0)) * (node.axes @ (own - other))
    tables = np.repeat([block.table for block in model.encoder.blocks], model.encoder.sizes)
    assert why.from_midway and why.baseline == pytest.approx(0, abs=0.002 * why.difference)
    for table, evidence in why.evidence.items():
        assert evidence.shares.sum() == pytest.approx(terms[tables == table].sum(), abs=0.01 * why.difference)


def test_what_both_species_have_is_no_evidence_for_either(models, leaves):
    """Their own training leaves lie at equal distances on either side of midway, in each group of parameters too."""
    model, pair = load_model(models["default"]), ("narrow-toothed", "narrow-smooth")
    own, other = (
        np.mean([[share for _, share in sorted(why.by_group().items())] for why in explanations], axis=0)
        for explanations in (
            [explain(model, path, rival, execution=CPU) for path in (leaves / "train" / name).iterdir()]
            for name, rival in (pair, pair[::-1])
        )
    )
    assert own == pytest.approx(other, abs=0.06 * own.sum())


@pytest.fixture(scope="module")
def twins():
    species = ["oval-smooth", "oval-toothed"] * 5
    pictures = [draw_leaf(name, seed, 448) for seed, name in enumerate(species)]
    return train(pictures, Labels(species), PRESETS["fast"], CPU).model


def test_it_opens_with_the_teeth_that_tell_twins_apart(twins):
    why = explain(twins, leaf("oval-toothed", 448), execution=CPU)
    teeth = why.characters[0]
    assert teeth.character.name == "teeth" and not teeth.is_nearer_rival
    assert min(teeth.value, teeth.of_species.min()) > 20 > 3 > teeth.of_rival.max()
    assert "not shares of the score" in why.notes[0] and "only 5 training leaves" in why.notes[1]


def test_teeth_are_counted_at_the_training_leaves_resolution_or_not_at_all(twins):
    same, sharp, coarse = (explain(twins, leaf("oval-toothed", size), execution=CPU) for size in (448, 1200, 160))
    assert sharp.characters[0].value == pytest.approx(same.characters[0].value, abs=4)
    assert sharp.notes[-1].startswith("Teeth are counted as on the training leaves")
    assert "teeth" not in [own.character.name for own in coarse.characters]
    assert any(note.startswith("Teeth are not compared") for note in coarse.notes)


def test_a_species_or_a_picture_without_a_measured_leaf_is_named(models):
    model = load_model(models["fast"])
    one_species = replace(model.characters, classes=np.zeros_like(model.characters.classes))
    why = explain(replace(model, characters=one_species), leaf("round-lobed"), model.classes[0], execution=CPU)
    assert why.notes == ("Characters are not compared: training measured no whole leaf of round-lobed.",)
    scene = np.random.default_rng(0).integers(0, 256, (20, 20, 3), dtype=np.uint8).repeat(12, 0).repeat(12, 1)
    assert "no leaf on a plain ground" in explain(model, scene, execution=CPU).notes[0]
    assert explain(models["paper"], leaf("round-lobed"), execution=CPU).notes == ()


def test_a_table_without_descriptors_counts_in_the_baseline(models):
    one_edge = np.full((64, 256, 3), 255, np.uint8)
    one_edge[:, 128:] = 100
    explanation = explain(load_model(models["paper"]), one_edge, execution=CPU)
    assert not len(explanation.evidence["pairs"].shares)
    assert "pairs" not in {reason.table for reason in explanation.reasons}
    assert summed(explanation) == pytest.approx(explanation.difference, rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("preset", PRESETS)
def test_removing_the_top_descriptors_hurts_more_than_removing_random_ones(models, preset):
    model, rng = load_model(models[preset]), np.random.default_rng(0)
    node = model.tree.nodes[0]

    def difference(explanation, tables, name, removed):
        weight = tables[name].weight.copy()
        weight[0, removed] = 0
        vector = model.encoder.encode(np, tables | {name: replace(tables[name], weight=weight)})
        scores = dict(zip(node.labels, node.scores(vector @ node.axes + node.offset)[0], strict=True))
        return scores[explanation.species] - scores[explanation.rival]

    extra_harm = {name: [] for name in model.encoder.parameters}
    for species in SPECIES:
        explanation = explain(model, leaf(species), execution=CPU)
        tables = examine(leaf(species), model.settings, model.encoder.parameters, CPU).described.tables
        for name, evidence in explanation.evidence.items():
            count = max(len(evidence.slots) // 5, 1)
            top = evidence.slots[np.argsort(-evidence.shares)[:count]]
            random = [rng.choice(evidence.slots, count, replace=False) for _ in range(5)]
            by_chance = np.mean([difference(explanation, tables, name, slots) for slots in random])
            extra_harm[name].append(by_chance - difference(explanation, tables, name, top))

    for name, harm in extra_harm.items():
        assert np.mean(harm) > 0 and np.mean(np.array(harm) > 0) >= 0.75, (name, harm)


def test_teeth_tell_a_toothed_leaf_from_its_smooth_twin(models):
    explanation = explain(load_model(models["default"]), leaf("oval-toothed"), "oval-smooth", execution=CPU)
    groups = explanation.by_group()
    assert explanation.species == "oval-toothed"
    assert groups["margin"] > 3 * max(abs(groups["colour"]), abs(groups["lobes"]))
    reason = next(reason for reason in explanation.reasons if reason.parameter.group == "margin")
    assert reason.share > 0
    assert abs(reason.value - reason.typical) < abs(reason.value - reason.typical_of_rival)


def test_the_whole_plant_s_parameter_is_one_reason(models):
    reasons = explain(load_model(models["default"]), leaf("narrow-smooth"), execution=CPU).reasons
    assert [reason.table for reason in reasons if reason.parameter.name == "slimness"] == ["plant"]


@pytest.mark.parametrize(
    ("against", "message"), [("oval smoth", "did you mean 'oval-smooth'"), ("round-lobed", "the answer itself")]
)
def test_a_rival_that_is_none_is_named(models, against, message):
    with pytest.raises(DataError, match=message):
        explain(load_model(models["fast"]), leaf("round-lobed"), against, execution=CPU)


def test_the_explanation_stays_on_one_route():
    organs = {"narrow-smooth": "leaf", "round-lobed": "leaf", "five-pointed": "flower"}
    species = [name for name in organs for _ in range(4)]
    pictures = [draw_leaf(name, seed, 160) for seed, name in enumerate(species)]
    model = train(pictures, Labels(species, organs=[organs[name] for name in species]), PRESETS["fast"], CPU).model

    explanation = explain(model, leaf("round-lobed"), execution=CPU)
    assert (explanation.verdict.node.route, explanation.rival) == ({"organ": "leaf"}, "narrow-smooth")
    assert summed(explanation) == pytest.approx(explanation.difference, rel=1e-3, abs=1e-2)
    with pytest.raises(DataError, match=r"no training pictures on this picture's route \(leaf\)"):
        explain(model, leaf("round-lobed"), "five-pointed", execution=CPU)
    with pytest.raises(DataError, match="only species"):
        explain(model, leaf("round-lobed"), organ="flower", execution=CPU)


def test_the_gpu_backend_gives_the_same_explanation(models):
    model, picture = load_model(models["default"]), leaf("round-lobed")
    expected = explain(model, picture, execution=CPU)
    with gpu_on_host():
        found = explain(model, picture, expected.rival, execution=Execution("gpu"))
    assert found.by_group() == pytest.approx(expected.by_group(), abs=0.05 * expected.difference)
