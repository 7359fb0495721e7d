"""Models and tables of format 1 mean what they meant in 0.1.0. If this fails, mend the code and keep the files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet

from gpucontour import extract
from tests.frozen.write import EXECUTION, MEASURED, answers

STORED = Path(__file__).parent / "format-1"
# For every picture and for the median one, as docs/formats.md states. Rounding moves few pictures; a change moves most.
TOLERANCES = {"probabilities": (0.1, 0.005), "coordinates": (0.3, 0.02)}


def numbers(answer):
    return {"probabilities": [*answer["probabilities"].values()], "coordinates": np.concatenate(answer["coordinates"])}


def mean_differs(found, stored):
    """Rounding may swap two rows or replace a weak one, so tables are compared by each column's mean."""
    return abs(found.mean() - stored.mean()) > 0.05 * stored.std(ddof=0) + 0.002 * abs(stored.mean()) + 1e-4


@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
def test_a_stored_model_gives_the_stored_answers(preset):
    expected = json.loads((STORED / "expected.json").read_text(encoding="utf-8"))[preset]
    found = answers(STORED / f"{preset}.model", [STORED / "pictures" / name for name in expected])
    for key in ("label", "route"):
        assert {name: now[key] for name, now in found.items()} == {name: then[key] for name, then in expected.items()}
    # One picture may lie at the very limit of what is familiar.
    assert sum(found[name]["status"] != then["status"] for name, then in expected.items()) <= 1

    ranked = {name: numbers(then) for name, then in expected.items() if then["label"]}
    assert len(ranked) >= 5 and any(max(then["probabilities"]) < 0.95 for then in ranked.values())
    for key, (largest, typical) in TOLERANCES.items():
        gaps = {name: np.abs(np.subtract(numbers(found[name])[key], then[key])).max() for name, then in ranked.items()}
        assert max(gaps.values()) <= largest and np.median([*gaps.values()]) <= typical, (key, gaps)


@pytest.mark.parametrize("table", ["segments", "pairs", "outlines"])
def test_a_stored_table_keeps_its_columns_and_their_meaning(table, tmp_path, monkeypatch):
    monkeypatch.chdir(STORED)
    about = json.loads(parquet.read_schema(f"{table}.parquet").metadata[b"gpucontour"])
    assert (about["format"], about["table"]) == (1, table)
    output = tmp_path / "now.parquet"
    extract(MEASURED, output, table=table, changes=about.get("settings"), dpi=about["dpi"], execution=EXECUTION)

    stored = pd.read_parquet(f"{table}.parquet")
    found = pd.read_parquet(output, columns=list(stored))
    assert found.dtypes.to_dict() == stored.dtypes.to_dict()
    assert found.status.value_counts().to_dict() == pytest.approx(stored.status.value_counts().to_dict(), rel=0.02)
    assert [name for name in stored.select_dtypes("number") if mean_differs(found[name], stored[name])] == []


def test_the_stored_vectors_keep_their_columns_and_values(tmp_path, monkeypatch):
    monkeypatch.chdir(STORED)
    extract(MEASURED, tmp_path / "now.csv", model="paper.model", execution=EXECUTION)
    stored, found = (pd.read_csv(path).drop(columns="path") for path in ("vectors.csv", tmp_path / "now.csv"))
    pd.testing.assert_frame_equal(found, stored, atol=0.005)
