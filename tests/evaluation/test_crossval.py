from pathlib import Path

import numpy as np
from PIL import Image

from gpucontour.batches.records import Execution
from gpucontour.data.samples import Sample
from gpucontour.evaluation import crossval
from gpucontour.evaluation.crossval import NEVER_TESTED, assign_folds, cross_validate
from gpucontour.settings import PRESETS


def test_plants_and_their_copies_share_a_fold_in_any_order():
    plants = ["a0", "a0", "a1", "a2", "a2", "a3", "b0", "b1", "b2", "c0", "c0"]
    samples = [Sample(Path(f"{at}.jpg"), plant[0], plant=plant) for at, plant in enumerate(plants)]
    marks = [0, 1, 1, 3, 4, None, None, 7, 8, 9, 10]
    for seed in range(5):
        fold = assign_folds(samples, marks, 3, seed)
        assert fold[0] == fold[1] == fold[2] and fold[3] == fold[4]
        assert set(fold[:6]) == set(fold[6:9]) == {0, 1, 2} and set(fold[9:]) == {NEVER_TESTED}
        assert np.array_equal(assign_folds(samples[::-1], marks[::-1], 3, seed), fold[::-1])


def test_each_picture_is_predicted_by_a_model_that_saw_neither_it_nor_its_copy(leaves, tmp_path, monkeypatch):
    paths = [path for name in ("five-pointed", "narrow-smooth") for path in sorted(leaves.glob(f"train/{name}/*"))[:3]]
    samples = [Sample(path, path.parent.name) for path in paths]
    for sample in samples[:3]:
        Image.open(sample.path).save(copy := tmp_path / f"{sample.path.stem}.png")
        samples.append(Sample(copy, sample.label))
    tested, predict = [], crossval.predict

    def watched(model, sources, *arguments, **given):
        tested.extend(sources)
        assert not {path.stem for path in sources} & {Path(path).stem for path in model.specimens.paths}
        assert len(sources) + model.counts.sum() == 9
        return predict(model, sources, *arguments, **given)

    monkeypatch.setattr(crossval, "predict", watched)
    evaluation = cross_validate(samples, PRESETS["fast"], Execution("cpu", 1), folds=3).evaluation
    assert sorted(tested) == sorted(sample.path for sample in samples)
    assert evaluation.answers == tuple(sample.label for sample in samples)
