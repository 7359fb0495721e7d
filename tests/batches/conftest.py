import pickle

import pytest

from gpucontour.batches import workers
from tests.batches.jobs import write_numbered


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """600 numbered pictures, which no test changes."""
    return write_numbered(tmp_path_factory.mktemp("numbered"), 600)


@pytest.fixture
def worker_is_ready():
    """An idle worker, so that a short run is shared with it rather than finished before it has started."""
    worker = workers.take_worker(pickle.dumps(None))
    worker.adoption.result()
    workers.idle.append(worker)
