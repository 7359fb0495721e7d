import re
from urllib.parse import unquote

import numpy as np
import pytest

from gpucontour.extraction.tps import tps_record

TRIANGLE = np.array([10 + 30j, 16 + 30j, 10 + 22j])


def test_points_go_up_from_their_corner_with_millimetres_per_pixel():
    assert (
        tps_record(TRIANGLE, "a.jpg#1", 8) == b"LM=3\n0.000 0.000\n6.000 0.000\n0.000 8.000\nID=a.jpg#1\nSCALE=0.125\n"
    )


@pytest.mark.parametrize("scale", [None, np.nan])
def test_an_unknown_scale_is_left_out(scale):
    assert tps_record(TRIANGLE, "a", scale).endswith(b"\nID=a\n")


@pytest.mark.parametrize("name", ["ULMUS/IMAGE_ID3.JPG", "film=2\nLM=4", "\x0cURVES POINTS", "Érable 50%4C SCALE"])
def test_a_name_is_never_taken_for_a_keyword(name):
    written = tps_record(TRIANGLE, name).decode().splitlines()[-1].removeprefix("ID=")
    assert not re.search("LM|ID|IMAGE|SCALE|CURVE|POINTS|=", written)
    assert unquote(written) == name
