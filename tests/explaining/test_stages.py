import numpy as np
import pytest
from PIL import Image, ImageDraw

from gpucontour.batches.records import Execution
from gpucontour.descriptors.space import Shape
from gpucontour.errors import SettingsError
from gpucontour.explaining.stages import PAIR_TYPES, trace_stages
from gpucontour.settings import PRESETS
from tests.gpu_host import gpu_on_host

CPU = Execution("cpu", 1)


def painted(size, draw):
    image = Image.new("RGB", size, "white")
    draw(ImageDraw.Draw(image))
    return image


@pytest.mark.parametrize("preset", PRESETS)
def test_lines_lie_on_the_full_size_picture_though_it_was_decoded_smaller(tmp_path, preset):
    centre, radius = 1500 + 700j, 450
    painted((2400, 1800), lambda pen: pen.circle((1500, 700), radius, "darkgreen")).save(tmp_path / "disc.jpg")

    stages = trace_stages(tmp_path / "disc.jpg", PRESETS[preset], execution=CPU)

    assert stages.view.pixels.shape[1] < stages.view.size.real == 2400
    for places in (stages.contour, max(stages.outline, key=len), stages.segments.traces[0, 0]):
        assert np.abs(places - centre) == pytest.approx(radius, rel=0.03)
    assert stages.contour.mean() == pytest.approx(centre, abs=2)
    assert Shape.BOW_LEFT in stages.segments.kinds and Shape.BOW_RIGHT not in stages.segments.kinds
    assert stages.space.shape[1] == len(stages.contour) and (stages.space[8] == Shape.BOW_LEFT).all()


def test_a_bar_has_straight_segments_and_a_ribbon():
    bar = painted((400, 400), lambda pen: pen.rectangle((40, 180, 360, 220), "black"))
    stages = trace_stages(bar, PRESETS["paper"], execution=CPU)
    ribbon = stages.pairs.traces[stages.pairs.kinds == PAIR_TYPES.index("ribbon")][0]
    assert sorted(ribbon.imag.mean(axis=1)) == pytest.approx([180, 221], abs=2)
    assert stages.segments.kinds[0] == Shape.STRAIGHT


def test_the_gpu_backend_traces_the_same_contour():
    disc = painted((300, 300), lambda pen: pen.circle((150, 150), 90, "black"))
    with gpu_on_host():
        found = trace_stages(disc, execution=Execution("gpu"))
    assert np.abs(found.contour - (150.5 + 150.5j)) == pytest.approx(90.5, abs=1)


def test_contours_are_numbered_from_the_longest():
    discs = painted(
        (400, 300),
        lambda pen: [pen.circle((x, 150), r, own) for x, r, own in ((200, 120, "green"), (150, 40, "white"))],
    )
    assert trace_stages(discs, contour=1, execution=CPU).contour.real.mean() == pytest.approx(200, abs=2)
    assert trace_stages(discs, contour=2, execution=CPU).contour.real.mean() == pytest.approx(150, abs=2)
    with pytest.raises(SettingsError, match="from 1 to 2"):
        trace_stages(discs, contour=3, execution=CPU)
