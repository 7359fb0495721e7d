"""Every public name has an example, which runs as it stands beside ``leaves/`` and ``leaves.model``."""

import doctest
import inspect
import shutil

import pytest

import gpucontour
from gpucontour.batches.shards import resumable
from gpucontour.data.sources import read_dataset
from gpucontour.evaluation import evaluate
from gpucontour.model_file import save_model
from gpucontour.prediction import predict, stream_predictions
from gpucontour.traits.measure import leaf_traits

EXPORTED = [getattr(gpucontour, name) for name in gpucontour.__all__]
# Those that the docs import from their modules.
BY_PATH = [resumable, read_dataset, evaluate, save_model, predict, stream_predictions, leaf_traits]


def own_methods(estimator):
    """Not those that scikit-learn supplies."""
    for name, method in inspect.getmembers(estimator, inspect.isroutine):
        if not name.startswith("_") and method.__module__.startswith("gpucontour."):
            yield method


METHODS = [method for exported in EXPORTED if hasattr(exported, "fit") for method in own_methods(exported)]
PUBLIC = {public.__qualname__: public for public in (*EXPORTED, *BY_PATH, *METHODS)}


@pytest.fixture(scope="module")
def folder(leaves, models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(leaves, folder / "leaves")
    shutil.copy(models["fast"], folder / "leaves.model")
    return folder


def test_methods_are_among_the_public_names():
    assert {"PictureEstimator.load", "ContourFeatures.transform", "LdaTree.is_unfamiliar"} <= PUBLIC.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    example, report = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__ or "", {}, name, None, None), []
    result = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example, out=report.append)
    assert result.attempted, "it has no example"
    assert not result.failed, "".join(report)


@pytest.mark.parametrize("name", [name for name, public in PUBLIC.items() if inspect.isroutine(public)])
def test_every_parameter_is_described(name):
    section = inspect.getdoc(PUBLIC[name]).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    heads = (line.partition(" : ")[0] for line in section.splitlines() if not line.startswith(" "))
    described = {word.strip("* ") for head in heads for word in head.split(",")}
    assert described == set(inspect.signature(PUBLIC[name]).parameters) - {"self"}
