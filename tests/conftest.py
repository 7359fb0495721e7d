import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("GPUCONTOUR_DATA")
    if not folder:
        pytest.skip("GPUCONTOUR_DATA does not name a folder of real pictures")
    return Path(folder)
