import pickle
import warnings
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.utils import estimator_checks

from gpucontour import ContourFeatures, LdaTree, PictureWarning, PlantClassifier, explain
from gpucontour.data.synthetic import draw_leaf
from gpucontour.errors import DataError, SettingsError, UnreadablePictureError
from gpucontour.model_file import save_model
from gpucontour.settings import Settings

QUICK = {"preset": "fast", "words": 4, "n_jobs": 1}
NUMBERS = {"five-pointed": 10, "narrow-smooth": 9, "oval-toothed": 100}
Y = np.repeat(list(NUMBERS.values()), 4)
X = np.stack([draw_leaf(name, seed, 160) for name in NUMBERS for seed in range(4)])
NEW = [draw_leaf(name, 9, 160) for name in NUMBERS]
BLANK = np.zeros((30, 30), np.uint8)
ESTIMATORS = [PlantClassifier, ContourFeatures]


@pytest.fixture(scope="module")
def classifier():
    return PlantClassifier(**QUICK).fit(X, Y)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("new") / "leaf.png" for _ in NEW]
    for path, pixels in zip(paths, NEW, strict=True):
        Image.fromarray(pixels).save(path)
    return paths


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
        "check_estimators_unfitted",
    ],
)
def test_scikit_learns_checks_that_need_no_matrix(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize(("kind", "method"), [(PlantClassifier, "predict_proba"), (ContourFeatures, "transform")])
def test_scikit_learns_contract_on_pictures(kind, method):
    estimator, pictures = kind(**QUICK), X.copy()
    with pytest.raises(NotFittedError):
        getattr(estimator, method)(NEW)
    before = estimator.get_params()
    assert estimator.fit(pictures, Y) is estimator
    assert estimator.get_params() == before
    assert all(name.endswith("_") for name in vars(estimator).keys() - before.keys())
    assert pictures.flags.writeable
    np.testing.assert_array_equal(pictures, X)
    result = getattr(estimator, method)(NEW)
    for twin in (pickle.loads(pickle.dumps(estimator)), clone(estimator).fit(X[::-1], Y[::-1])):
        np.testing.assert_array_equal(getattr(twin, method)(NEW), result)
    np.testing.assert_allclose(getattr(estimator, method)(NEW[:0:-1]), result[:0:-1], atol=1e-4)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_setting_is_a_parameter(kind):
    assert {setting.name for setting in fields(Settings)} < kind().get_params().keys()
    assert repr(clone(kind("paper").set_params(levels=2))) == f"{kind.__name__}(levels=2, preset='paper')"
    with pytest.raises(TypeError, match="no parameter 'level'"):
        kind(level=2)
    with pytest.raises(SettingsError, match="levels must be from"):
        kind(levels=99).fit(X, Y)


def test_labels_come_back_as_given(classifier):
    assert classifier.classes_.tolist() == [9, 10, 100]
    assert classifier.predict(NEW).tolist() == [10, 9, 100]
    assert classifier.predict_proba(NEW).argmax(axis=1).tolist() == [1, 0, 2]
    assert classifier.model_.settings.words == 4


@pytest.mark.parametrize(
    "form",
    [
        lambda paths: np.array(list(map(str, paths))),
        lambda paths: pd.Series(paths, index=[7, 5, 3]),
        lambda paths: pd.DataFrame({"path": list(map(str, paths))}),
        lambda paths: (Image.open(path) for path in paths),
        lambda paths: np.stack(NEW) / 255,
        lambda paths: [paths[0], NEW[1], Image.fromarray(NEW[2])],
    ],
)
def test_every_form_of_pictures_gives_the_same_answer(form, classifier, paths):
    np.testing.assert_allclose(classifier.predict_proba(form(paths)), classifier.predict_proba(NEW), atol=1e-5)


@pytest.mark.parametrize("single", ["leaf.png", NEW[0], BLANK, Image.fromarray(BLANK)])
def test_one_picture_must_be_put_in_a_list(single, classifier):
    with pytest.raises(DataError, match="in a list"):
        classifier.predict(single)


@pytest.mark.parametrize(
    ("y", "message"),
    [(Y[1:], "11 labels"), *(([gap, *"ab" * 5, "a"], "lacks 1 labels") for gap in (None, np.nan, pd.NA, ""))],
)
def test_missing_labels_are_refused(y, message):
    with pytest.raises(DataError, match=message):
        PlantClassifier(**QUICK).fit(X, y)


def test_unusable_pictures_get_no_species(classifier, tmp_path):
    mixed = [BLANK, NEW[0], tmp_path / "gone.png"]
    with pytest.warns(PictureWarning, match=r"2 of 3 pictures .*X\[0\], no contours; X\[2\], .*gone\.png"):
        assert classifier.predict(mixed).tolist() == [None, 10, None]
        assert classifier.predict_proba(mixed)[::2] == approx(np.full((2, 3), 1 / 3))
        assert classifier.score(mixed, [9, 10, 9]) == approx(1 / 3)
        numbered = pickle.loads(pickle.dumps(classifier)).set_params(fallback_label=-1).predict(mixed)
        assert (numbered.tolist(), numbered.dtype) == ([-1, 10, -1], Y.dtype)
        assert ContourFeatures("paper", errors="zeros").fit_transform(mixed).any(axis=1).tolist() == [
            False,
            True,
            False,
        ]
    with pytest.raises(UnreadablePictureError, match=r'X\[1\], .*gone\.png.*errors="zeros"'):
        ContourFeatures("paper", n_jobs=1).fit_transform(mixed[1:])
    with pytest.raises(DataError, match=r"X\[0\], no contours"):
        ContourFeatures("paper", n_jobs=1).fit_transform(mixed[:2])
    blank, leaf, gone = classifier.identify(mixed)
    assert [(one.label, one.status) for one in (blank, leaf, gone)] == [
        (None, "no-contours"),
        (10, "ok"),
        (None, "unreadable"),
    ]
    assert (blank.probability, leaf.probability) == (0, leaf.probabilities[1])
    assert "gone.png" in gone.error


def test_a_class_without_a_usable_picture_keeps_its_column():
    with pytest.warns(PictureWarning, match="1 of 13 pictures were left out"):
        fitted = PlantClassifier(**QUICK).fit([*X, BLANK], [*Y, 50])
    assert fitted.classes_.tolist() == [9, 10, 50, 100]
    assert fitted.predict(NEW).tolist() == [10, 9, 100]
    assert not fitted.predict_proba(NEW)[:, 2].any()


def test_one_answer_for_each_plant(classifier):
    answers = classifier.identify_plants([NEW[2], BLANK, X[8], NEW[1], BLANK], [4, 4, 4, 2, 1])
    assert [(plant, one.label) for plant, one in answers.items()] == [(4, 100), (2, 9), (1, None)]
    with pytest.raises(DataError, match="needs a plant"):
        classifier.identify_plants(NEW, [1, None, None])


def test_a_saved_model_predicts_alike(classifier, tmp_path):
    classifier.save(tmp_path / "m.model")
    loaded = PlantClassifier.load(tmp_path / "m.model", n_jobs=1)
    assert loaded.get_params() == classifier.get_params()
    assert loaded.predict(NEW).tolist() == [10, 9, 100]
    np.testing.assert_allclose(loaded.predict_proba(NEW), classifier.predict_proba(NEW))
    with pytest.raises(TypeError, match="words comes from the model file"):
        PlantClassifier.load(tmp_path / "m.model", words=3)


@pytest.mark.parametrize("labels", [[False, True], [-1.0, 2.0], ["007", "7"], ["Ace\u0301r", "two  spaces"], [3, 4, 5]])
def test_saving_keeps_any_labels_and_their_columns(labels, tmp_path):
    with warnings.catch_warnings(action="ignore", category=PictureWarning):
        fitted = PlantClassifier(**QUICK | {"n_jobs": -1}).fit([*NEW[:2], BLANK][: len(labels)], labels)
    fitted.save(tmp_path / "m.model")
    loaded = PlantClassifier.load(tmp_path / "m.model", n_jobs=-1)
    assert repr(loaded.classes_.tolist()) == repr(labels)
    assert repr(loaded.predict(NEW[:2]).tolist()) == repr(labels[:2])


def test_grid_search_reaches_settings_and_passes_plants_on():
    search = GridSearchCV(PlantClassifier(**QUICK), {"points": np.array([32, 64])}, cv=2, error_score="raise")
    search.fit(X, Y, plants=np.arange(12))
    assert search.best_score_ > 0.8
    assert search.best_estimator_.model_.settings.points == search.best_params_["points"]
    assert len(search.best_estimator_.model_.plant_marks) == 12


def test_a_union_in_a_pipeline_names_its_features(paths):
    union = make_union(ContourFeatures(**QUICK), ContourFeatures("paper", blocks="pairs:shape", n_jobs=1))
    pipeline = make_pipeline(union.set_output(transform="pandas"), LdaTree()).fit(list(X), Y)
    assert pipeline.predict(paths).tolist() == [10, 9, 100]
    assert "contourfeatures-2__pairs0_closure_bin9" in pipeline[-1].feature_names_in_


def test_a_dask_client_does_the_work_and_survives_clone_and_pickle(classifier):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "inproc", "n_workers": 1, "threads_per_worker": 1}
    with distributed.Client(**options, dashboard_address=None, set_as_default=False) as client:
        remote = clone(PlantClassifier(**QUICK, scheduler=client))
        assert remote.scheduler is client
        np.testing.assert_allclose(remote.fit(X, Y).predict_proba(NEW), classifier.predict_proba(NEW), atol=1e-3)
        assert pickle.loads(pickle.dumps(remote)).scheduler == client.scheduler.address
    assert pickle.loads(pickle.dumps(remote)).scheduler is None


def test_a_classifier_of_numbers_is_explained_by_them_and_saved_by_its_model(leaves, tmp_path):
    paths = sorted(leaves.glob("test/*-smooth/*.jpg"))
    classifier = PlantClassifier("fast", words=4, n_jobs=1).fit(paths, [1, 1, 0, 0])
    assert explain(classifier.model_, paths[0], against=0).rival == "0"
    with pytest.raises(TypeError, match="classifier's model_"):
        save_model(classifier, tmp_path / "a.model")
