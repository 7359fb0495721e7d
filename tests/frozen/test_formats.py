"""Stored models and tables mean what they meant at their release. If this fails, mend the code and keep the files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyarrow import parquet
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from gpucontour import extract, load_model
from gpucontour.data.copies import find_copies
from gpucontour.model_file import save_model
from gpucontour.model_file.container import FORMAT
from gpucontour.prediction import predict, stream_leaf_predictions
from tests.frozen.drawing import KINDS, SHEETS, SPECIES, crowded, specimen
from tests.frozen.write import (
    EXECUTION,
    LEARNT,
    MEASURED,
    SCALED,
    SCALED_TABLES,
    answers,
    from_descriptors,
    with_second_opinion,
    write_scaled,
)

FOLDERS = [Path(__file__).parent / f"format-{number}" for number in range(1, FORMAT + 1)]
formats = pytest.mark.parametrize("stored", FOLDERS, ids=lambda folder: folder.name)
presets = pytest.mark.parametrize("preset", ["default", "fast", "paper"])
# From the same pictures, for every one and for the median one, as docs/formats.md states.
LARGEST_CHANGE, TYPICAL_CHANGE = 0.1, 0.02


def stored_answers(stored, preset):
    return json.loads((stored / "expected.json").read_text(encoding="utf-8"))[preset]


@formats
@presets
def test_the_same_descriptors_give_the_same_probabilities(stored, preset, tmp_path):
    save_model(load_model(stored / f"{preset}.model"), tmp_path / "copy.model")
    with np.load(stored / "descriptors.npz") as arrays:
        for file in (stored / f"{preset}.model", tmp_path / "copy.model"):
            model = load_model(file)
            found = from_descriptors(model, {table: arrays[f"{preset}/{table}"] for table in model.encoder.parameters})
            assert_allclose(found["probabilities"], arrays[f"{preset}/probabilities"], atol=1e-4)
            assert_allclose(found["coordinates"], arrays[f"{preset}/coordinates"], atol=1e-3)


@pytest.mark.parametrize("stored", FOLDERS[1:], ids=lambda folder: folder.name)
def test_the_same_features_of_a_network_give_the_same_probabilities(stored):
    assert_allclose(
        with_second_opinion(load_model(stored / "network.model")), np.load(stored / "network.npy"), atol=1e-4
    )


@formats
@presets
def test_the_same_pictures_give_the_same_labels(stored, preset):
    expected = stored_answers(stored, preset)
    found = answers(stored / f"{preset}.model", [stored / "pictures" / name for name in expected])
    for key in ("label", "route"):
        assert {name: now[key] for name, now in found.items()} == {name: then[key] for name, then in expected.items()}
    # One picture may lie at the very limit of what is familiar.
    assert sum(found[name]["status"] != then["status"] for name, then in expected.items()) <= 1
    ranked = {name: then["probabilities"] for name, then in expected.items() if then["label"]}
    assert len(ranked) >= 5 and any(max(then.values()) < 0.95 for then in ranked.values())
    gaps = [
        max(abs(found[name]["probabilities"][label] - then[label]) for label in then) for name, then in ranked.items()
    ]
    assert max(gaps) <= LARGEST_CHANGE and np.median(gaps) <= TYPICAL_CHANGE, gaps


@formats
@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize("name", SHEETS)
def test_a_leaf_among_rulers_labels_and_other_leaves_is_named_as_it_is_alone(stored, preset, name):
    model, (picture, alone) = load_model(stored / f"{preset}.model"), crowded(name)
    (found,) = stream_leaf_predictions(model, [picture], EXECUTION)
    by_place = found.probabilities[found.box[:, 0].argsort()]
    assert_allclose(by_place, predict(model, alone, EXECUTION).probabilities, atol=LARGEST_CHANGE)


def extracted_again(table, tmp_path, inputs=MEASURED, file=None, **options):
    """The stored table and today's, with the stored columns."""
    file = file or f"{table}.parquet"
    about = json.loads(parquet.read_schema(file).metadata[b"gpucontour"])
    assert (about["format"], about["table"]) == (1, table)
    output = tmp_path / "now.parquet"
    extract(
        inputs, output, table=table, changes=about.get("settings"), dpi=about["dpi"], execution=EXECUTION, **options
    )
    stored = pd.read_parquet(file)
    found = pd.read_parquet(output, columns=list(stored))
    assert found.dtypes.to_dict() == stored.dtypes.to_dict()
    return stored, found


def same_rows(then, now):
    """The numbers of the stored rows that are still there, each with that of a row of today's of its own.

    Rounding may swap two rows or replace a weak one, so they are matched by their values.
    """
    numbers = [name for name in then.select_dtypes("number") if not name.endswith(("segment", "pair"))]
    leeway = 0.002 * then[numbers].std().to_numpy(float) + 1e-4
    apart = cdist(then[numbers].to_numpy(float) / leeway, now[numbers].to_numpy(float) / leeway, "chebyshev")
    # That distance passes over what is missing.
    differs = (apart > 1) | now[numbers].isna().any(axis=1).to_numpy()
    stored, found = linear_sum_assignment(differs)
    same = ~differs[stored, found]
    assert same.sum() >= 0.98 * max(len(then), len(now))
    return stored[same], found[same]


@formats
def test_stored_segments_and_pairs_keep_their_columns_and_their_rows(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(stored)
    matched = {}
    for table in ("segments", "pairs"):
        then, now = extracted_again(table, tmp_path)
        words = ["path", "label", "plant", "status"]
        assert now[words].drop_duplicates(ignore_index=True).equals(then[words].drop_duplicates(ignore_index=True))
        then, now = then[then.status == "ok"], now[now.status == "ok"]
        rows_then, rows_now = same_rows(then, now)
        matched[table] = then.iloc[rows_then], now.iloc[rows_now]

    renumbered = dict(zip(*(rows.segment for rows in matched["segments"]), strict=True))
    for member in ("first_segment", "second_segment"):
        numbers = zip(*(rows[member] for rows in matched["pairs"]), strict=True)
        assert np.mean([renumbered.get(then) == now for then, now in numbers]) >= 0.95, member


def assert_measured_alike(then, now):
    """Row by row: all but the measures is equal, and those agree within 1% and the leeway of their unit."""
    assert now.select_dtypes(exclude="float32").equals(then.select_dtypes(exclude="float32"))
    # A disc's length has no direction.
    for name in then.select_dtypes("float32").columns.drop("angle", errors="ignore"):
        # Shares and coefficients lie round 1 or below, where a pixel's leeway would pass anything.
        leeway = 0.01 if then[name].abs().max() <= 1.01 else 0.1 if "_mm" in name else 0.4
        assert_allclose(now[name], then[name], rtol=0.01, atol=leeway, err_msg=name)


@formats
def test_stored_outlines_keep_their_columns_and_their_meaning(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(stored)
    then, now = extracted_again("outlines", tmp_path)
    assert_measured_alike(then, now)
    assert_allclose(now.angle, then.angle, atol=1)


@pytest.mark.parametrize("stored", FOLDERS[1:], ids=lambda folder: folder.name)
def test_stored_sheets_keep_their_leaves_and_the_roles_of_their_things(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(stored)
    tables = extracted_again("outlines", tmp_path, ["sheets"], "things.parquet", objects="all")
    # Specks and single letters come and go with rounding.
    large = (own[own.area_px2 > 500].drop(columns=["leaf", "reading_order"]) for own in tables)
    assert_measured_alike(*(own.sort_values(["path", "role", "left"], ignore_index=True) for own in large))


@pytest.fixture(scope="module")
def scaled_folders(tmp_path_factory):
    """Those of the formats that store these tables, and one as the next format will write it."""
    write_scaled(fresh := tmp_path_factory.mktemp("next-format"))
    return [folder for folder in (*FOLDERS, fresh) if (folder / SCALED).exists()]


@pytest.mark.parametrize("table", SCALED_TABLES)
def test_stored_scales_traits_and_shapes_keep_their_columns_and_meaning(table, scaled_folders, tmp_path, monkeypatch):
    for stored in scaled_folders:
        monkeypatch.chdir(stored)
        file = f"scaled-{table}.parquet"
        scale = json.loads(parquet.read_schema(file).metadata[b"gpucontour"])["scale"]
        then, now = extracted_again(table, tmp_path, SCALED, file, scale=scale, **SCALED_TABLES[table])
        assert then.leaf.nunique() == 2
        assert_allclose([*then.px_per_mm, *now.px_per_mm], 4, rtol=0.005)
        assert_measured_alike(then, now)


@formats
def test_the_stored_vectors_keep_their_columns_and_values(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(stored)
    extract(MEASURED, tmp_path / "now.csv", model="paper.model", execution=EXECUTION)
    then, found = (pd.read_csv(path).drop(columns="path") for path in ("vectors.csv", tmp_path / "now.csv"))
    pd.testing.assert_frame_equal(found, then, atol=0.005)


@formats
def test_stored_fingerprints_go_on_matching(stored):
    model = load_model(stored / "fast.model")
    found = predict(model, [LEARNT, specimen(SPECIES[0], *KINDS[0], 999)], EXECUTION).fingerprints
    assert np.isin(found["sampled"], model.picture_marks).tolist() == [True, False]
    if len(model.exact_fingerprints):
        assert np.isin(found["exact"], model.exact_fingerprints).tolist() == [True, False]
        assert (find_copies(found["perceptual"], model.perceptual_fingerprints) >= 0).tolist() == [True, False]
