import subprocess
import sys
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from PIL import Image

from gpucontour import contact_sheet, explain, explanation_figure, load_model, save_figure, show, similar
from gpucontour.batches.records import Execution
from gpucontour.data.synthetic import draw_leaf
from gpucontour.errors import DataError, SettingsError
from gpucontour.explaining.explanation import Evidence
from gpucontour.report import wording
from gpucontour.report.lettering import lettered
from gpucontour.settings import PRESETS

CPU = Execution("cpu", 1)
LEAF = draw_leaf("round-lobed", 777, 256)


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize("preset", PRESETS)
def test_show_draws_and_counts_segments_for_every_preset(preset):
    figure = show(LEAF, PRESETS[preset], execution=CPU)
    counts = dict(text.split(": ") for text in texts(figure) if ": " in text)
    assert int(counts["convex arc"]) > 4 and int(counts["concave arc"]) > 4
    encoded = any(block.table == "segments" for block in PRESETS[preset].encoded_blocks())
    assert ("f  Segments" if encoded else "f  Segments (not encoded)") in texts(figure)
    drawn = sum(int(counts[kind]) for kind in ("straight", "convex arc", "concave arc"))
    assert drawn in [len(lines.get_paths()) for axes in figure.axes for lines in axes.collections]


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (9, 9), (12, 900), (200, 200)])
def test_noise_of_any_shape_gets_a_figure_or_a_message(models, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    model = load_model(models["default"])
    for draw in (lambda: show(noise, execution=CPU), lambda: explanation_figure(explain(model, noise, execution=CPU))):
        try:
            figure = draw()
        except DataError as error:
            assert "no contours" in str(error)
        else:
            assert all(np.isfinite(axes.viewLim.extents).all() for axes in figure.axes)


def test_warm_colours_speak_for_the_species_and_blue_for_its_rival(models):
    explanation = explain(load_model(models["fast"]), LEAF, execution=CPU)
    traces = np.array([[np.linspace(60 + y, 90 + y, 9)] for y in (100j, 150j)])
    figure = explanation_figure(replace(explanation, evidence={"outline": Evidence(np.array([2, -1]), traces, None)}))
    (lines,) = figure.axes[1].collections
    by_height = {round(path[0, 1]): to_rgb(c) for path, c in zip(lines.get_segments(), lines.get_colors(), strict=True)}
    assert np.argmax(by_height[100]) == 0 and np.argmax(by_height[150]) == 2
    assert {wording.signed(explanation.baseline), wording.signed(explanation.difference)} <= set(texts(figure))


def test_the_figure_has_the_characters_and_only_on_request_the_parameters(models):
    why = explain(models["fast"], LEAF, "narrow-toothed", execution=CPU)
    plain, full = (set(texts(explanation_figure(why, parameters=asked))) for asked in (False, True))
    assert {why.characters[0].phrase, *why.characters[0].ranges, "Mean narrow-toothed"} <= plain
    assert wording.reason_words(why.reasons[0]) in full - plain


def test_labels_stay_text_and_inside_the_figure(models, tmp_path):
    explanation = explain(load_model(models["fast"]), LEAF, execution=CPU)
    odd, long = "$\\oak$ <b>\n银杏\udcff", "Quercus " * 40
    verdict = replace(explanation.verdict, probabilities={odd: 0.9, long: 0.1})
    with warnings.catch_warnings(action="error"):
        figure = explanation_figure(replace(explanation, species=odd, rival=long, verdict=verdict))
        save_figure(figure, tmp_path / "why.svg")
    assert ElementTree.parse(tmp_path / "why.svg").getroot().tag.endswith("svg")
    assert any(text.startswith("Why $\\oak$ <b>\\n") for text in texts(figure))
    assert max(text.get_window_extent().x1 for text in figure.texts) <= figure.bbox.x1


def test_what_no_font_covers_is_spelt_out():
    assert lettered("Érable Дуб") == ("Érable Дуб", ["DejaVu Sans"])
    assert lettered("a\U0010fffd")[0] == "a\\U0010fffd"


def test_the_same_figure_gives_the_same_bytes(tmp_path):
    for name in ("a.svg", "b.SVG"):
        save_figure(show(LEAF, execution=CPU), tmp_path / name)
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.SVG").read_bytes()


def test_the_contact_sheet_has_a_placeholder_for_each_picture_that_is_gone_or_damaged(models, tmp_path):
    model = load_model(models["fast"])
    found = similar(model, LEAF, 3, execution=CPU)
    present, damaged = (tmp_path / neighbour.path for neighbour in found.neighbours[:2])
    for path in (present, damaged):
        path.parent.mkdir(exist_ok=True)
    Image.new("RGB", (30, 20), "red").save(present, "PNG")
    damaged.write_text("no picture")

    figure = contact_sheet(found, tmp_path)

    assert texts(figure).count("picture not available") == 2
    assert figure.axes[1].images[0].get_array()[0, 0].tolist() == [255, 0, 0]
    with pytest.raises(SettingsError, match="at most"):
        contact_sheet(similar(model, LEAF, 64, execution=CPU), tmp_path)


def test_no_module_needs_pyplot_and_the_numbers_need_no_matplotlib():
    code = (
        "import sys; from gpucontour import explain, similar, write_report; assert 'matplotlib' not in sys.modules;"
        "from gpucontour import show, contact_sheet, explanation_figure; assert 'matplotlib.pyplot' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
