import os

import pytest

from gpucontour.backends.switch import get_backend
from gpucontour.errors import BackendError
from tests.gpu_host import gpu_on_host


@pytest.fixture
def counts():
    """Puts the stand-ins in place, and counts what is asked of them."""
    with gpu_on_host() as counted:
        yield counted


@pytest.fixture
def emulated(counts):
    return get_backend("gpu")


@pytest.fixture
def on_device():
    try:
        backend = get_backend("gpu")
    except BackendError as error:
        pytest.skip(f"needs a GPU: {error}")
    if "GPUCONTOUR_TEST_NO_POOL" in os.environ:  # for compute-sanitizer
        backend.xp.cuda.set_allocator(None)
    return backend


@pytest.fixture(scope="session")
def cpu():
    return get_backend("cpu")


@pytest.fixture(params=["emulated", "on_device"])
def gpu(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["cpu", "emulated", "on_device"])
def backend(request):
    return request.getfixturevalue(request.param)
