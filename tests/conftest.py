import os
from pathlib import Path

import numpy as np
import pytest

from gpucontour.batches.records import Execution
from gpucontour.data.sources import read_dataset
from gpucontour.data.synthetic import write_leaves
from gpucontour.encode.network import Network
from gpucontour.model_file import save_model
from gpucontour.settings import settings_for
from gpucontour.training import labels_of, train

CELLS = 8


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("GPUCONTOUR_DATA")
    if not folder:
        pytest.skip("GPUCONTOUR_DATA does not name a folder of real pictures")
    if not Path(folder).is_dir():
        pytest.fail(f"GPUCONTOUR_DATA names {folder}, which is no folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def leaves(tmp_path_factory):
    """Class folders of 8 synthetic species at 256 pixels: 8 pictures each in train/, 2 in test/. Change nothing."""
    folder = tmp_path_factory.mktemp("leaves")
    write_leaves(folder / "train", 8, seed=0, size=256)
    write_leaves(folder / "test", 2, seed=1, size=256)
    return folder


@pytest.fixture(scope="session")
def models(leaves, tmp_path_factory):
    """`models[preset]` is the file of a model trained on `leaves / "train"`, at first use."""
    folder = tmp_path_factory.mktemp("models")

    class Models(dict):
        def __missing__(self, preset):
            samples = read_dataset([leaves / "train"]).samples
            paths = [sample.path for sample in samples]
            training = train(paths, labels_of(samples), settings_for(preset), Execution("cpu", 1), preset)
            save_model(training.model, path := folder / f"{preset}.model")
            return self.setdefault(preset, path)

    return Models()


@pytest.fixture(scope="module")
def stand_in():
    """In place of a network, features are a crop's mean colours in a grid. It yields the crops that were shown."""
    shown = []

    def features(network, backend, crops):
        shown.extend(crops := backend.to_host(crops))
        cells = crops.reshape(len(crops), 3, CELLS, -1, CELLS, network.side // CELLS)
        return cells.mean(axis=(3, 5), dtype=np.float32).reshape(len(crops), -1) / 64

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Network, "open", classmethod(lambda kind, name, weights=None: kind(name, "0" * 64, 32, 3 * CELLS**2))
        )
        patch.setattr(Network, "check", lambda network: None)
        patch.setattr(Network, "features", features)
        yield shown
