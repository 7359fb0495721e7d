import csv
import shutil
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

from gpucontour.data.fingerprints import sampled_fingerprint
from gpucontour.data.pictures import read_picture

FAST = ("--preset", "fast")


def test_unanswered_and_new_pictures_count_as_wrong(run, figures, models, copy_leaves, tmp_path):
    copy_leaves("five-pointed", tmp_path / "five-pointed", 2, "test")
    copy_leaves("five-pointed", tmp_path / "five-pointed", 1, "train")
    copy_leaves("oval-smooth", tmp_path / "new", 1, "test")
    (tmp_path / "five-pointed" / "empty.jpg").touch()
    Image.new("RGB", (64, 64), "white").save(tmp_path / "five-pointed" / "blank.png")
    result = figures("evaluate", models["fast"], tmp_path, code=3)
    assert (result["pictures"], result["top1"]["value"], result["top5"]["value"]) == (6, 0.5, 0.5)
    assert (result["statuses"]["unreadable"], result["statuses"]["no-contours"]) == (1, 1)
    assert result["levels"] == [{"route": {}, "level": "species", "right": 3, "pictures": 6, "accuracy": 0.5}]
    printed = run("evaluate", models["fast"], tmp_path, "--report", tmp_path / "report.html", code=3)
    assert printed.stdout.splitlines()[2].split()[:2] == ["Top-1", "50.0%"]
    for note in ("no test pictures of 'heart-toothed'", "count as wrong: 'new'", "1 test picture(s) were also in"):
        assert note in printed.stderr
    assert "five-pointed" in (tmp_path / "report.html").read_text()


def test_a_test_set_of_nothing_but_unreadable_files(figures, models, tmp_path):
    (tmp_path / "five-pointed").mkdir()
    (tmp_path / "five-pointed" / "empty.jpg").touch()
    result = figures("evaluate", models["fast"], tmp_path, "--report", tmp_path / "report.html", code=3)
    assert (result["top5"]["value"], result["calibration_error"]) == (0, None)


def test_crossval_lists_a_species_with_one_plant(run, figures, refused, small, copy_leaves, tmp_path):
    for number, path in enumerate(copy_leaves("round-lobed", small / "lonely", 2)):
        path.rename(path.with_name(f"{number}-0009.jpg"))
    command = ("crossval", small, *FAST, "--folds", 2, "--plant-from", r"(\d)\.jpg")
    result = figures(*command, "--report", tmp_path / "report.html")
    assert (result["pictures"], result["unscored"], result["by"], result["folds"]) == (6, ["lonely"], "plant", 2)
    assert result["top1"]["value"] == 1 and result["levels"][0]["right"] == 6
    assert "narrow-smooth" in (tmp_path / "report.html").read_text()
    assert "2 folds by picture (optimistic)" in run("crossval", small, *FAST, "--folds", 2).stdout
    assert "nothing to cross-validate" in refused("crossval", small, "--plant-from", "jpg")


@pytest.mark.parametrize(("named", "by"), [(1, "picture"), (14, "plant"), (16, "plant")])
def test_figures_say_how_many_pictures_had_a_plant(named, by, run, figures, leaves, tmp_path):
    paths = [*sorted(leaves.glob("train/five-pointed/*")), *sorted(leaves.glob("train/narrow-smooth/*"))]
    lines = [f"{path},{path.parent.name},{at // 2 if at < named else ''}" for at, path in enumerate(paths)]
    (data := tmp_path / "data.csv").write_text("\n".join(["path,label,plant", *lines]))
    model, report, count = tmp_path / "m", tmp_path / "report.html", f"{named} of 16 pictures have a plant"
    for words in (("train", data, "--model", model), ("crossval", data, "--folds", 2)):
        printed = run(*words, *FAST).stdout
        assert f"by {by}" in printed and count in printed
    printed = run("evaluate", model, data, "--report", report).stdout
    assert f"resample {by}s; {count}" in printed and count in report.read_text()
    assert ("whole plants" in report.read_text()) == (by == "plant")
    for result in (figures("evaluate", model, data), *figures("inspect", model)["levels"]):
        assert (result["with_plant"], result.get("by_plant") or result.get("by") == "plant") == (named, by == "plant")


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_answers_list_every_picture_with_the_wrong_labels_first(run, models, copy_leaves, tmp_path):
    data = tmp_path / "data"
    right = [*copy_leaves("five-pointed", data / "five-pointed"), *copy_leaves("round-lobed", data / "round-lobed")]
    (misfiled,) = copy_leaves("narrow-smooth", data / "round-lobed", 1)
    (formula,) = copy_leaves("oval-smooth", data / "=1+1", 1)
    (empty := data / "five-pointed" / "0,\r.jpg").touch()
    run("evaluate", models["fast"], data, "--answers", tmp_path / "answers.csv", code=3)
    rows = table(tmp_path / "answers.csv")
    wrong = {row["path"]: (row["label"], row["answer"], bool(row["label_rank"])) for row in rows[:2]}
    assert wrong == {
        str(misfiled): ("round-lobed", "narrow-smooth", True),
        str(formula): ("'=1+1", "oval-smooth", False),
    }
    assert {(row["path"], row["label_rank"]) for row in rows[2:-1]} == {(str(path), "1") for path in right}
    chances = [float(row["probability"]) for row in rows[:-1]]
    assert chances[0] >= chances[1] > 0.5 and chances[2:] == sorted(chances[2:])
    assert list(rows[-1].values()) == [str(empty), "five-pointed", "", "", "", "unreadable"]


def test_crossval_finds_a_wrong_label(run, copy_leaves, tmp_path):
    data = tmp_path / "data"
    copy_leaves("five-pointed", data / "five-pointed", 6)
    misfiled = copy_leaves("narrow-smooth", data / "narrow-smooth", 7)[0]
    misfiled = misfiled.rename(data / "five-pointed" / misfiled.name)
    run("crossval", data, *FAST, "--folds", 3, "--answers", tmp_path / "answers.csv")
    rows = table(tmp_path / "answers.csv")
    assert (len(rows), rows[0]["path"], rows[0]["answer"]) == (13, str(misfiled), "narrow-smooth")


@pytest.mark.parametrize("command", ["evaluate", "crossval"])
def test_the_place_for_answers_is_checked_before_the_work(command, refused, models, small, tmp_path):
    words = (command, models["fast"], small) if command == "evaluate" else (command, small)
    assert "no folder" in refused(*words, "--answers", tmp_path / "gone" / "answers.csv")
    assert "overwrite" in refused(*words, "--answers", min(small.glob("*/*")))
    assert "--report goes there" in refused(*words, "--answers", tmp_path / "both", "--report", tmp_path / "both")


NAMES = {"five-pointed": "Acer opalus", "narrow-smooth": "Olea europaea", "round-lobed": "Quercus x rosacea"}


def write_xml(folder, number, kind, species=None):
    folder.mkdir(parents=True, exist_ok=True)
    answer = f"<ClassId>{species}</ClassId><IndividualPlantId>{number // 2}</IndividualPlantId>" if species else ""
    fields = f"<FileName>{number}.jpg</FileName><Type>{kind}</Type><Content>Leaf</Content><Author>A</Author>"
    (folder / f"{number}.xml").write_text(f"<Image>{fields}{answer}</Image>")


@pytest.fixture(scope="module")
def official(run, leaves, tmp_path_factory):
    """The 2013 layout, and a model. The ground truth of picture 104 is not the species drawn."""
    root = tmp_path_factory.mktemp("imageclef")
    for index, (drawn, species) in enumerate(NAMES.items()):
        for own, path in enumerate(sorted(leaves.glob(f"train/{drawn}/*"))[:4]):
            folder, number = root / f"Train/TrainPackage-PART-{own % 2 + 1}/train", 4 * index + own
            write_xml(folder, number, "SheetAsBackground", species)
            shutil.copyfile(path, folder / f"{number}.jpg")
        number, kind = 100 + 2 * index, "SheetAsBackground" if index else "NaturalBackground"
        write_xml(root / "Data/Test", number, kind)
        write_xml(root / "Data/GroundTruth", number, kind, "Acer opalus" if number == 104 else species)
        shutil.copyfile(min(leaves.glob(f"test/{drawn}/*")), root / f"Data/Test/{number}.jpg")
    assert "by plant" in run("train", *root.glob("Train/*/train"), "--model", root / "m", *FAST).stdout
    return root


def test_a_run_file_scores_as_evaluate_does(run, figures, refused, official, tmp_path):
    model, test, truth = official / "m", official / "Data/Test", official / "Data/GroundTruth"
    run("predict", model, test, "--format", "imageclef", "--output", tmp_path / "run.txt")
    lines = [line.rsplit(" ", 2)[:2] for line in (tmp_path / "run.txt").read_text().splitlines()]
    assert len(lines) == 9 and ["104.jpg Quercus x rosacea", "1"] in lines
    rank = int(dict(lines)["104.jpg Acer opalus"])

    scored, evaluated = (
        figures("score", tmp_path / "run.txt", truth),
        figures("evaluate", model, test, "--truth", truth),
    )
    values = {kind: interval["value"] for kind, interval in scored["scores"].items()}
    assert values == pytest.approx({"NaturalBackground": 1, "SheetAsBackground": (1 + 1 / rank) / 2})
    assert evaluated["imageclef"] == {name: scored[name] for name in ("year", "rule", "scores")}
    assert (scored["year"], evaluated["sheet_top1"]["value"], evaluated["notes"][1:]) == (2013, 0.5, [])
    printed = run("score", tmp_path / "run.txt", truth, "--year", 2011).stdout
    assert "ImageCLEF 2011 rule" in printed and printed.splitlines()[3].split()[:2] == ["SheetAsBackground", "0.500"]
    assert "--truth" in refused("evaluate", model, test)
    assert "2011 and 2013" in refused("score", tmp_path / "run.txt", truth, "--year", 2012, code=2)

    (tmp_path / "run.txt").write_text("100.jpg Acer opalus 1 0.9\n999.jpg Acer opalus 1 0.9\n")
    messages = run("score", tmp_path / "run.txt", truth).stderr
    assert "2 picture(s) have no answer" in messages and "not in the truth: '999.jpg'" in messages


def test_prediction_reads_no_label_from_xml(predicted, official, tmp_path):
    test = shutil.copytree(official / "Data/Test", tmp_path / "test")
    before = predicted(official / "m", test, "--top", 3)
    for number in (100, 102, 104):
        write_xml(test, number, "SheetAsBackground", "Olea europaea")
    assert predicted(official / "m", test, "--top", 3, "--use-metadata") == before


def test_plants_that_were_in_training_are_noticed(figures, official):
    notes = figures("evaluate", official / "m", official / "Train")["notes"]
    assert [note.split(",")[0] for note in notes] == [
        "12 test picture(s) were also in training",
        "6 test plant(s) are named as in training; if they are the same plants",
    ]


def test_the_user_can_choose_the_route(run, refused, predicted, figures, leaves, tmp_path):
    routes = {"five": "sheet,leaf", "three": "sheet,leaf", "narrow": "natural,fruit", "oval": "natural,flower"}
    paths = [path for path in sorted(leaves.glob("train/*/*[0-2].jpg")) if path.name.split("-")[0] in routes]
    lines = [f"{path},{path.parent.name},{routes[path.name.split('-')[0]]}" for path in paths]
    (tmp_path / "train.csv").write_text("\n".join(["path,label,background,organ", *lines]))
    run("train", tmp_path / "train.csv", "--model", model := tmp_path / "m", *FAST)
    narrow, five = min(leaves.glob("test/narrow-smooth/*")), min(leaves.glob("test/five-pointed/*"))

    def kinds(*words):
        return [row["label"].split("-")[0] for row in predicted(model, *words)]

    assert kinds(narrow, five) == ["narrow", "five"]
    assert kinds(narrow, five, "--organ", "Flower") == ["oval", "oval"]
    assert kinds(narrow, "--background", "sheet")[0] in ("five", "three")
    assert "only flower, fruit" in refused("predict", model, five, "--organ", "root", code=2)
    told = [f"{narrow},natural,flower", f"{narrow},natural,root", f"{five},sheet,leaf"]
    (tmp_path / "told.csv").write_text("\n".join(["path,background,organ", *told]))
    assert kinds(tmp_path / "told.csv") == ["narrow", "narrow", "five"]
    assert kinds(tmp_path / "told.csv", "--use-metadata") == ["oval", "narrow", "five"]
    levels = figures("evaluate", model, tmp_path / "train.csv")["levels"]
    assert [(level["pictures"], level["right"]) for level in levels] == [(18, 18), (12, 12), (6, 6), (6, 6), (6, 6)]


def test_the_full_tree_on_real_pictures(run, figures, real_data, tmp_path):
    for split, each in (("train", 6), ("test", 3)):
        with (real_data / "organs" / f"{split}.csv").open() as file:
            branches = defaultdict(lambda: defaultdict(list))
            for row in csv.DictReader(file):
                branches[row["background"], row["organ"]][row["label"]].append(real_data / "organs" / row["path"])
        rows = [
            (path, label, *route)
            for route, species in branches.items()
            for label in sorted(species)[:2]
            for path in species[label][:each]
        ]
        with (tmp_path / f"{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "label", "background", "organ"), *rows])
    run("train", tmp_path / "train.csv", "--model", tmp_path / "m", *FAST)
    result = figures("evaluate", tmp_path / "m", tmp_path / "test.csv")
    levels = {(level["level"], *level["route"].values()): level for level in result["levels"]}
    organs = [("species", "natural", organ) for organ in ("entire", "flower", "leaf", "stem")]
    assert list(levels) == [("background",), ("organ", "natural"), *organs, ("species", "sheet")]
    assert [level["pictures"] for level in levels.values()] == [30, 24, 6, 6, 6, 6, 6]
    assert levels["background",]["accuracy"] >= 0.9 and levels["organ", "natural"]["accuracy"] >= 0.7
    assert result["top1"]["value"] >= 0.6


def test_training_plants_are_known_however_the_data_were_named(run, figures, copy_leaves, tmp_path):
    for year, split in (("2020", "train"), ("2021", "test")):
        for species in ("five-pointed", "narrow-smooth"):
            copy_leaves(species, tmp_path / year / species / "tree", 1, split)
    model = tmp_path / "both.model"
    run("train", tmp_path / "2020", tmp_path / "2021", "--model", model, "--preset", "paper", "--plant-from", "folder")
    notes = figures("evaluate", model, tmp_path / "2021", "--plant-from", "folder")["notes"]
    assert any(note.startswith("2 test plant(s) are named as in training") for note in notes)
    assert "only one picture" not in run("evaluate", model, tmp_path / "2021").stderr


def test_a_run_file_with_other_spellings_is_noted(run, small):
    answers = small.parent / "run.txt"
    answers.write_text("".join(f"{path.name} Five_pointed 1 1\n" for path in small.glob("*/*")))
    assert "never names 'five-pointed', 'narrow-smooth'" in run("score", answers, small).stderr


def test_resized_copies_of_training_pictures_are_noticed_and_new_pictures_are_not(figures, models, leaves, tmp_path):
    for path in sorted((leaves / "train").glob("*/*"))[::16]:
        (tmp_path / path.parent.name).mkdir()
        Image.open(path).resize((170, 170), Image.Resampling.LANCZOS).save(tmp_path / path.parent.name / "copy.jpg")
    assert any(
        note.startswith("4 test picture(s) were also in training, resized")
        for note in figures("evaluate", models["fast"], tmp_path)["notes"]
    )
    assert figures("evaluate", models["fast"], leaves / "test")["notes"] == []


def test_needles_that_lie_between_the_sampled_rows_are_not_identical(run, tmp_path):
    for at in range(6):
        pixels = np.full((320, 320, 3), 255, np.uint8)
        pixels[44 + 40 * at : 50 + 40 * at, 40 : 160 + 20 * at] = (40, 100, 40)
        (tmp_path / "ab"[at % 2]).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "ab"[at % 2] / f"{at}.png")
    assert len({sampled_fingerprint(read_picture(path)) for path in tmp_path.glob("*/*.png")}) == 1
    assert "identical" not in run("train", tmp_path, "--model", tmp_path / "m", *FAST).stderr
