"""Networks on timm and torch: small ones with random weights, and DINOv2 with its real ones."""

import logging
import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

from gpucontour import Execution, load_model
from gpucontour.backends.switch import get_backend
from gpucontour.encode.network import Network
from gpucontour.errors import NetworkError, SettingsError
from gpucontour.prediction import predict

if not (find_spec("timm") or os.environ.get("GPUCONTOUR_NETWORK_TESTS")):
    pytest.skip("needs the network extra; `make test-network` runs these", allow_module_level=True)

import huggingface_hub as hub
import timm
import torch
from safetensors.torch import save_file

SMALL, CONVOLUTIONAL, ONE_CORE = "test_vit.r160_in1k", "test_resnet.r160_in1k", Execution("cpu", 1)
CROPS = np.random.default_rng(0).integers(0, 256, (2, 3, 224, 224), np.uint8)


def random_weights(name, path, seed=0):
    torch.manual_seed(seed)
    save_file(timm.create_model(name).state_dict(), path)
    return path


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return random_weights(SMALL, tmp_path_factory.mktemp("weights") / "small.safetensors")


@pytest.fixture(scope="module")
def file(run, leaves, weights):
    path = weights.with_name("small.model")
    run("train", leaves / "train", "--model", path, "--preset", "fast", "--network", "test_vit", "--weights", weights)
    return path


@pytest.fixture
def no_hub(monkeypatch):
    """An empty cache and no connection. It yields the addresses that were asked for."""
    asked = []

    def unreachable(address, **_):
        asked.append(address)
        raise ConnectionError("no route\nto the host")

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(hub, "get_hf_file_metadata", unreachable)
    return asked


@pytest.mark.parametrize("name", [SMALL, CONVOLUTIONAL])
def test_features_are_timms_own_and_leave_torch_as_it_was(name, tmp_path, no_hub):
    path = random_weights(name, tmp_path / "weights")
    torch.manual_seed(0)
    reference = timm.create_model(name).eval()
    torch.set_num_threads(2)
    state = torch.get_rng_state()
    network = Network.open(name, path)
    crops = CROPS[..., : network.side, : network.side].copy()
    found = network.features(get_backend("cpu"), crops)
    assert torch.get_num_threads() == 2 and torch.equal(state, torch.get_rng_state()) and not no_hub

    mean, deviation = (torch.tensor(reference.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    reference.reset_classifier(0)
    expected = reference((torch.tensor(crops) / 255 - mean) / deviation).detach().numpy()
    assert found.shape == (2, network.width)
    np.testing.assert_allclose(found, expected / np.sqrt(np.square(expected).mean(axis=1, keepdims=True)), atol=0.1)


@pytest.mark.parametrize("name", ["hf-hub:timm/resnet18.a1_in1k", "local-dir:.", "timm/resnet18", "resnet18.none", ""])
def test_only_names_in_the_registry_are_taken(name, file, no_hub):
    with pytest.raises(SettingsError, match="network"):
        Network.open(name)
    with pytest.raises(NetworkError, match="has no network"):
        replace(load_model(file).opinion.network, name=name).check()
    assert not no_hub


def test_weights_that_are_missing_changed_or_of_another_kind_get_one_line(file, refused, leaves, tmp_path, no_hub):
    def line(weights):
        return refused("predict", file, leaves / "test", "--weights", weights)

    assert "no file of weights" in line(tmp_path / "missing")
    assert "not the file of weights that the model was trained with" in line(random_weights(SMALL, tmp_path / "a", 1))
    save_file({}, tmp_path / "empty")
    torch.save(timm.create_model(SMALL).state_dict(), tmp_path / "pickled")
    for wrong in (tmp_path / "empty", tmp_path / "pickled", random_weights(CONVOLUTIONAL, tmp_path / "other")):
        words = ("train", leaves / "train", "--model", tmp_path / "model", "--network", SMALL, "--weights", wrong)
        assert "holds no safetensors weights" in refused(*words)
    assert not no_hub


def test_without_a_connection_one_line_names_the_file_to_copy(file, refused, leaves, no_hub):
    line = refused("predict", file, leaves / "test")
    assert f"model.safetensors from its repository timm/{SMALL}" in line and "--weights" in line and len(no_hub) == 1


def test_a_download_first_says_what_it_fetches_with_size_and_licence(weights, no_hub, monkeypatch, caplog):
    said_before = []
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda *_, **__: SimpleNamespace(size=88_240_510))
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_: said_before.extend(caplog.messages) or str(weights))
    with caplog.at_level(logging.WARNING, "gpucontour"):
        assert Network.open(SMALL).weights is None
    (notice,) = said_before
    assert f"timm/{SMALL}" in notice and "88 MB" in notice and "apache-2.0" in notice


def test_forked_workers_give_the_same_answers(file, weights, run, leaves):
    words = [
        "predict",
        file,
        leaves / "train",
        leaves / "test",
        "--weights",
        weights,
        "--ask",
        "always",
        "--format",
        "csv",
    ]
    command = [sys.executable, "-m", "gpucontour", *words, "--jobs", "2"]
    on_two = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert on_two.stdout == run(*words).stdout and on_two.stdout.count(",both") == 80
    assert "leaked" not in on_two.stderr


def test_a_dask_cluster_gives_the_same_answers(file, weights, leaves):
    from distributed import Client

    model, pictures = load_model(file).asking("always", weights), sorted(leaves.glob("test/*/*0.jpg"))
    here = predict(model, pictures, ONE_CORE)
    with Client(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50) as client:
        there = predict(model, pictures, Execution("cpu", scheduler=client))
    np.testing.assert_array_equal(there.projected, here.projected)


@pytest.mark.parametrize("sees_the_gpu", [True, False])
def test_crops_of_the_gpu_backend_stay_where_they_are_unless_torch_cannot_reach_them(
    sees_the_gpu, weights, monkeypatch
):
    """NumPy's arrays stand in for CuPy's, since both are handed over by DLPack."""
    network, fetched = Network.open(SMALL, weights), []
    crops = CROPS[..., : network.side, : network.side].copy()
    gpu = SimpleNamespace(name="gpu", to_host=lambda array: fetched.append(array) or array)
    monkeypatch.setattr("gpucontour.encode.network._torch_sees_the_gpu", lambda: sees_the_gpu)
    np.testing.assert_allclose(network.features(gpu, crops), network.features(get_backend("cpu"), crops), atol=0.05)
    assert len(fetched) == (not sees_the_gpu)


def test_dinov2_with_its_real_weights_names_leaves_that_poor_contours_cannot(run, figures, leaves, tmp_path):
    weak = ("--preset", "fast", "--set", "blocks=edges:shape", "--set", "words=2", "--set", "points=32")
    run("train", leaves / "train", "--model", tmp_path / "model", *weak, "--network", "dinov2")
    alone, both = (
        figures("evaluate", tmp_path / "model", leaves / "test", "--ask", ask) for ask in ("never", "unsure")
    )
    assert both["network"]["name"] == "vit_small_patch14_dinov2.lvd142m"
    assert both["top1"]["value"] >= 0.85 and alone["top1"]["value"] < 0.7
