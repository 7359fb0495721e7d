import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from gpucontour.batches.records import Execution
from gpucontour.errors import ModelFileError
from gpucontour.model_file import load_model, save_model
from gpucontour.model_file.container import MAX_BYTES, METADATA_KEY, checksum
from gpucontour.parameters import PARAMETERS, Parameter
from gpucontour.prediction import predict
from gpucontour.settings import PRESETS


def opened(path):
    with safe_open(path, framework="np") as file:
        arrays = {name: file.get_tensor(name) for name in set(file.keys()) - {"checksum"}}
        return json.loads(file.metadata()[METADATA_KEY]), arrays


def sealed(path, metadata, arrays):
    """A file with the right checksum, whatever it holds."""
    text = json.dumps(metadata)
    save_file(arrays | {"checksum": checksum(text, arrays)}, path, {METADATA_KEY: text})
    return path


@pytest.mark.parametrize("preset", PRESETS)
def test_a_loaded_model_predicts_and_saves_to_the_same_bytes(preset, models, leaves, tmp_path):
    model = load_model(models[preset])
    cut_to_the_pictures = {"plant_size": 240, "scene_size": 240} if preset == "accurate" else {}
    assert (model.preset, model.settings) == (preset, PRESETS[preset].changed(cut_to_the_pictures))
    save_model(model, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == models[preset].read_bytes()
    pictures = sorted(leaves.glob("test/*/*0.jpg"))
    answers = predict(model, pictures, Execution("cpu", 1)).probabilities.argmax(axis=1)
    assert sum(model.classes[answer] == path.parent.name for answer, path in zip(answers, pictures, strict=True)) >= 6


def test_it_records_every_setting_and_no_absolute_path(models, leaves):
    metadata, _ = opened(models["fast"])
    assert metadata["format"] == 2
    assert metadata["settings"].keys() == asdict(PRESETS["fast"]).keys()
    assert leaves.name.encode() not in models["fast"].read_bytes()
    assert all((leaves / "train" / path).is_file() for path in metadata["specimens"])


def test_a_parameter_added_to_a_group_later_is_not_used(models, monkeypatch):
    before = load_model(models["fast"]).encoder.blocks
    table = PARAMETERS[before[0].table]
    monkeypatch.setitem(table, "later", Parameter("later", table[before[0].parameters[0]].group, "", 0, 1, ""))
    model = load_model(models["fast"])
    assert model.encoder.blocks == before != model.settings.encoded_blocks()


def put(holder, key, value):
    holder[key] = value


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m, a: put(m, "format", 3), "format 3, so it comes from a newer release"),
        (lambda m, a: put(m["settings"], "sparkle", 1), "setting 'sparkle', so it comes from a newer"),
        (lambda m, a: put(m["blocks"][0]["parameters"], 0, "hairs"), "parameter 'hairs', so it comes from a newer"),
        (lambda m, a: m["settings"].pop("seed"), "lacks 'seed'"),
        (lambda m, a: put(m["settings"], "points", 10**9), "points must be from"),
        (lambda m, a: put(m, "nodes", m["nodes"] * 2000), "1 to 1024 nodes"),
        (lambda m, a: put(m["nodes"][0], "level", "organ"), "branch of its tree has no node"),
        (lambda m, a: put(m["nodes"][0], "route", {"organ": "leaf"}), "out of place"),
        (lambda m, a: put(m["classes"], 0, "another"), "classes are not those of its tree"),
        (lambda m, a: put(m["specimens"], 0, "../leaf.jpg"), "not relative"),
        (lambda m, a: put(a["nodes.0.axes"], (0, 0), np.nan), "nodes.0.axes holds impossible"),
        (lambda m, a: put(a["nodes.0.limits"], 0, np.nan), "nodes.0.limits holds impossible"),
        (lambda m, a: put(a, "nodes.0.mean", a["nodes.0.mean"][1:]), "nodes.0.mean has the wrong shape"),
        (lambda m, a: put(a, "nodes.0.prototypes", a["nodes.0.prototypes"][:0]), "no prototype"),
        (lambda m, a: put(a, "nodes.0.limits", a["nodes.0.limits"][:1]), "wrong number of limits"),
        (lambda m, a: put(m["nodes"][0]["choices"], "doubt", 1.5), "doubt is not below 1"),
        (lambda m, a: put(a, "counts", a["counts"].astype(float)), "counts has the wrong shape or type"),
        (lambda m, a: put(a["specimens.classes"], 0, 8), "specimen has no class"),
        (lambda m, a: put(a["specimens.node"], 0, 1), "specimen has no node"),
        (lambda m, a: put(a, "species_means.0", a["species_means.0"][1:]), "species_means.0 has the wrong shape"),
        (lambda m, a: put(a["characters.classes"], 0, 8), "measured leaf has no class"),
        (lambda m, a: put(a["characters.values"], (0, 0), np.inf), "characters.values holds impossible"),
        (lambda m, a: put(a["characters.lengths"], 0, 0), "characters.lengths holds impossible"),
        (lambda m, a: m["characters"].pop(), "characters.values has the wrong shape"),
        (lambda m, a: put(a, "spare", a["counts"].copy()), "belong to nothing"),
    ],
)
def test_each_inconsistency_is_named(change, message, models, tmp_path):
    metadata, arrays = opened(models["fast"])
    change(metadata, arrays)
    with pytest.raises(ModelFileError, match=message):
        load_model(sealed(tmp_path / "m", metadata, arrays))


RELEASED = Path(__file__).parent / "frozen" / "format-1" / "fast.model"


def test_a_released_model_measures_from_its_mean_and_can_be_saved_again(tmp_path):
    save_model(load_model(RELEASED), tmp_path / "m")
    tree, arrays = load_model(tmp_path / "m").tree, opened(RELEASED)[1]
    vectors = np.random.default_rng(0).normal(0, 0.03, (3, len(arrays["nodes.0.mean"]))).astype(np.float32)
    expected = []
    for at in range(len(tree.nodes)):
        axes, offset, mean = (arrays[f"nodes.{at}.{name}"] for name in ("axes", "offset", "mean"))
        expected += [vectors @ axes + offset, np.linalg.norm(vectors - mean, axis=1)]
    np.testing.assert_allclose(tree.project(np, vectors), np.column_stack(expected), rtol=1e-5)
    assert {(node.choices.doubt, node.choices.with_plant) for node in tree.nodes} == {(0, None)}


def test_a_released_model_without_limits_says_so_once_it_answers(leaves, tmp_path, caplog):
    metadata, arrays = opened(RELEASED)
    for name in arrays:
        if name.endswith(".limits"):
            arrays[name][:] = np.inf
    whole, lacking = load_model(RELEASED), load_model(sealed(tmp_path / "m", metadata, arrays))
    pictures = sorted(leaves.glob("test/*/*"))[:1]
    predict(whole, pictures, Execution("cpu", 1))
    assert "Train it again" not in caplog.text
    for _ in range(2):
        predict(lacking, pictures, Execution("cpu", 1))
    assert caplog.text.count("lacks limits for 'unfamiliar'") == caplog.text.count("Train it again") == 1


def test_what_is_no_model_is_refused(leaves, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", MAX_BYTES + 1)
    save_file({"weights": np.ones(3)}, tmp_path / "network")
    save_file({}, tmp_path / "deep", {METADATA_KEY: "[" * 100_000})
    for path, message in (
        (tmp_path / "missing", "cannot read the model"),
        (tmp_path, "not an ordinary file"),
        (tmp_path / "huge", "larger than 2 GiB"),
        *((tmp_path / name, "not a gpucontour model") for name in ("empty", "network", "deep")),
        (next(leaves.glob("test/*/*")), "not a gpucontour model"),
    ):
        with pytest.raises(ModelFileError, match=message):
            load_model(path)


def test_every_flipped_bit_and_cut_is_caught(models, tmp_path):
    whole, rng = models["fast"].read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(whole[:8], "little")
    for turn in range(300):
        content, at = bytearray(whole), int(rng.integers(header if turn % 2 else len(whole)))
        content[at] ^= 1 << int(rng.integers(8))
        (tmp_path / "m").write_bytes(whole[:at] if turn % 5 == 0 else content)
        with pytest.raises(ModelFileError) as caught:
            load_model(tmp_path / "m")
        assert "\n" not in str(caught.value)


def test_any_value_in_the_metadata_gives_one_line_or_a_working_model(models, tmp_path):
    original, arrays = opened(models["fast"])
    values = [None, True, -1, 0, 10**400, 0.5, float("nan"), "", "a\nb", [], [[]], ["x"], {}, {"x": []}]
    rng, refused = np.random.default_rng(1), 0
    for _ in range(300):
        value = metadata = json.loads(json.dumps(original))
        while isinstance(value, list | dict) and value and (value is metadata or rng.random() < 0.8):
            holder, keys = value, list(value) if isinstance(value, dict) else range(len(value))
            value = holder[key := keys[rng.integers(len(keys))]]
        holder[key] = values[rng.integers(len(values))]
        try:
            tree = load_model(sealed(tmp_path / "m", metadata, arrays)).tree
        except ModelFileError as error:
            refused += 1
            assert "\n" not in str(error)
        else:
            assert tree.decide(np.zeros((1, tree.width), np.float32)).probabilities.sum() == pytest.approx(1)
    assert refused > 240
