import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from gpucontour import load_model, write_report
from gpucontour.batches.records import Execution
from gpucontour.data.samples import Sample
from gpucontour.data.sources import read_dataset
from gpucontour.errors import OutputError
from gpucontour.evaluation.scoring import evaluate, scored
from gpucontour.prediction import Predictions, predict
from gpucontour.report.maps import discriminant_maps
from gpucontour.report.matrix import MOST_CELLS, MOST_SPECIES, arrange


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def made_up(classes, truth, answers, folder=Path("gone")):
    """An evaluation of answers given as numbers; -1 is an unreadable picture."""
    count, answers = len(truth), np.array(answers)
    probabilities = np.zeros((count, len(classes)), np.float32)
    probabilities[np.arange(count), answers] = np.linspace(0.5, 1, count) * (answers >= 0)
    status = np.where(answers >= 0, "ok", "unreadable").astype(object)
    predictions = Predictions(probabilities, status, np.full(count, None), *np.zeros((5, count)))
    samples = [Sample(folder / f"{at}.jpg", classes[own], plant=str(at % 50)) for at, own in enumerate(truth)]
    return scored(classes, samples, predictions, [], [], None)


@pytest.fixture(scope="module")
def evaluated(models, leaves):
    """The first test picture is labelled wrongly, so that there is a mistake to show."""
    model = load_model(models["fast"])
    samples = [replace(sample, kind="Scan") for sample in read_dataset([leaves / "test"]).samples]
    samples[0] = replace(samples[0], label="narrow-smooth")
    predictions = predict(model, [sample.path for sample in samples], Execution("cpu", 1))
    return model, evaluate(model, samples, predictions, 2011)


def test_the_report_has_each_species_blade_and_ranges_or_says_why_not(evaluated, tmp_path):
    model, evaluation = evaluated
    write_report(model, evaluation, tmp_path / "report.html")
    rows = (tmp_path / "report.html").read_text().split('id="leaves"')[1].split("</table>")[0].split("<tr>")[2:]
    widths = {}
    for number, (label, row) in enumerate(zip(model.classes, rows, strict=True)):
        widths[label] = np.ptp(np.array(re.search('class="mean" points="(.*?)"', row)[1].split(), int)[::2])
        if label == "oval-toothed":
            teeth = model.characters.of("teeth", model.characters.classes == number)
            assert (
                f"<td>{teeth.min():.0f} to {teeth.max():.0f}<" in row
                and f"{(model.characters.classes == number).sum()} leaves" in row
            )
    assert widths["narrow-smooth"] < 0.5 * widths["oval-smooth"] < 0.5 * widths["heart-toothed"]

    write_report(replace(model, characters=None, species_means={}), evaluation, tmp_path / "released.html")
    assert "Train it again" in Page(tmp_path / "released.html").text


def test_the_report_holds_the_figures_and_needs_no_other_file(evaluated, leaves, tmp_path):
    model, evaluation = evaluated
    write_report(model, evaluation, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")

    top1 = evaluation.top1
    assert f"Top-1{top1.value:.1%}{top1.low:.1%} to {top1.high:.1%}" in page.text
    assert f"ImageCLEF: Scan{evaluation.imageclef.by_kind['Scan']:.3f}" in page.text
    assert f"calibration error is {evaluation.calibration.error:.3f}" in page.text
    assert "narrow-smooth called five-pointed: 1 (33.3%)" in page.text
    assert "first discriminant axis" in page.text
    assert sum(address.startswith("data:image/jpeg") for address in page.addresses) == np.sum(evaluation.ranks != 1)
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert not page.tags & {"script", "link"} and str(leaves) not in page.text


def test_the_map_puts_each_species_near_its_own_centre(evaluated):
    (drawn,) = discriminant_maps(evaluated[0].tree, evaluated[1])
    centres = {centre.label: centre.place for centre in drawn.centres}
    right = [dot for dot in drawn.dots if not dot.wrong]
    own = np.mean([abs(dot.place - centres[dot.title.split(": ")[1]]) for dot in right])
    assert own < 0.3 * np.mean([abs(dot.place - place) for dot in right for place in centres.values()])
    assert all(0 < dot.place.real < drawn.size.real and 0 < dot.place.imag < drawn.size.imag for dot in drawn.dots)


def test_the_report_takes_a_models_file_and_never_overwrites_it(evaluated, models, tmp_path):
    model, evaluation = evaluated
    file = Path(shutil.copy(models["fast"], tmp_path))
    write_report(model, evaluation, tmp_path / "a.html")
    write_report(file, evaluation, tmp_path / "b.html")
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    with pytest.raises(OutputError, match="overwrite the input"):
        write_report(file, evaluation, file)


def test_the_report_never_overwrites_a_test_picture(tmp_path):
    (tmp_path / "0.jpg").write_text("mine")
    with pytest.raises(OutputError, match="overwrite"):
        write_report(None, made_up(["a", "b"], [0], [1], tmp_path), tmp_path / "0.jpg")
    assert (tmp_path / "0.jpg").read_text() == "mine"


def test_the_report_shows_mistakes_in_the_order_of_doubt_and_each_confusion_gets_its_turn(tmp_path):
    evaluation = made_up(["a", "b"], [0, 0, 0, 0, *[1] * 30], [-1, 1, 0, 0, *[0] * 30])
    assert evaluation.by_doubt().tolist() == [*range(33, 3, -1), 1, 2, 3, 0]
    write_report(None, evaluation, tmp_path / "report.html")
    shown = re.findall(r"gone/(\d+)\.jpg</small>", (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert [int(number) for number in shown] == [*range(33, 10, -1), 1]


def test_labels_and_paths_stay_text(tmp_path):
    classes = ["<script>alert(1)</script>", '"><iframe> {{ 7 * 7 }}', "银杏 $x$"]
    write_report(None, made_up(classes, [0, 1, 2, 2], [1, 2, 0, -1], Path("<video>\udcff")), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert not page.tags & {"script", "iframe", "video"}
    assert all(text in page.text for text in [*classes, "<video>\\xff/3.jpg: unreadable", "picture not available"])


@pytest.mark.parametrize(
    ("answers", "words"), [([0, 1], "No answer was wrong"), ([-1, -1], "No picture got an answer")]
)
def test_a_report_of_nothing_wrong_or_nothing_answered(tmp_path, answers, words):
    write_report(None, made_up(["a", "b"], [0, 1], answers), tmp_path / "report.html")
    assert words in Page(tmp_path / "report.html").text


def test_a_large_test_set_gives_a_small_file_that_says_what_it_left_out(tmp_path):
    truth, answers = np.random.default_rng(0).integers(400, size=(2, 20_000))
    write_report(None, made_up([f"Species {at}" for at in range(400)], truth, answers), tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
    assert f"The {400 - MOST_SPECIES} species with the fewest mistakes" in text and "smallest cells" in text


def test_the_matrix_keeps_250_species_and_sets_confused_ones_together():
    names = [f"{at:03}" for at in range(250)]
    matrix = arrange(names * 4, names * 3 + names[125:] + names[:125])
    assert sorted(matrix.species) == names and len(matrix.cells) == 500 <= MOST_CELLS
    for cell in matrix.cells:
        apart = abs(int(matrix.species[cell.row]) - int(matrix.species[cell.column]))
        assert (abs(cell.row - cell.column), apart, cell.count, cell.share) in ((0, 0, 3, 0.75), (1, 125, 1, 0.25))
