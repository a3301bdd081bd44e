import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import centernet
from tests.support import read_lines, write


@pytest.fixture
def detect(cli, run):
    return lambda *arguments: cli("detect", *arguments, "--weights", run.folder)


@pytest.fixture
def image(scenes):
    return scenes / "scene0001.jpg"


def test_results_line(detect, image, run):
    assert detect(image, "--results", "r.jsonl").status == 0
    (line,), found = read_lines("r.jsonl"), centernet.load(run)(image)
    assert [line[key] for key in ("source", "frame", "width", "height")] == [str(image), None, 256, 192]
    assert np.allclose([each["box"] for each in line["detections"]], found.boxes, atol=0.01)
    assert list(line["detections"][0]) == ["label", "score", "box", "track"]
    assert not Path("outputs").exists()


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv", "r.json"])
def test_every_results_format_grades_like_the_model(detect, scenes, run, name):
    detect(scenes, "--results", name, "--threshold", 0.001)
    from_file, from_model = centernet.grade(name, run, data=scenes).models
    assert from_file["map"] == pytest.approx(from_model["map"], abs=0.005)


def test_coco_results_carry_the_datasets_ids(detect, image, scenes):
    detect(image, "--results", "r.json")
    names = {each["id"]: each["name"] for each in json.loads((scenes / "labels.json").read_text())["categories"]}
    records = json.loads(Path("r.json").read_text())
    assert {record["image_id"] for record in records} == {2}
    assert all(names[record["category_id"]] == record["category_name"] for record in records)


def test_alike_names_give_three_outputs_and_no_input_is_overwritten(detect, image):
    inputs = [write(Path("in", name), image.read_bytes()) for name in ("a/1.jpg", "b/1.jpg", "a/1.png")]
    for out in ("out", "in"):
        assert detect("in", "--out", out).status == 0
    assert len([*Path("out").rglob("*.jpg")]) == 3
    assert len([*Path("in").rglob("*.*")]) == 6
    assert all(path.read_bytes() == image.read_bytes() for path in inputs)


def test_globs_brackets_and_own_output(detect, image):
    for name in ("[a] é 猫.JPG", "b.jpg", "._b.jpg"):
        write(Path(name), image.read_bytes())
    assert "in 1 image " in detect("[a] é 猫.JPG").out
    assert "in 1 image " in detect("*.jpg").out
    assert "in 2 images" in detect(".").out


def test_one_unreadable_file_among_many(detect, image):
    write(Path("in/a.jpg"), "broken"), shutil.copy(image, "in/b.jpg")
    result = detect("in", "--results", "r.jsonl")
    assert (result.status, [line["source"] for line in read_lines("r.jsonl")]) == (1, ["in/b.jpg"])
    assert "in/a.jpg" in result.err


def test_heatmap_glows_at_the_objects(detect, image, run):
    detect(image, "--heatmap", "--out", "out")
    glow = np.asarray(Image.open("out/scene0001-heatmap.jpg")).sum(2)
    x, y = (centernet.load(run)(image).points[0] * 2).astype(int)
    assert glow[y, x] > np.percentile(glow, 95)


def test_formulas_stay_text_in_csv(detect, image):
    shutil.copy(image, "=SUM(A1).jpg")
    detect("=SUM(A1).jpg", "--results", "r.csv")
    with open("r.csv", encoding="utf-8-sig") as file:
        assert {row["source"] for row in csv.DictReader(file)} == {"'=SUM(A1).jpg"}


def test_mistakes_get_one_line(cli, image, run):
    Path("empty").mkdir()
    for name in ("text.onnx", "text.pt", "text.zip", "text.jpg", "text.mp4", "text.json"):
        write(Path(name), "hello")
    weights = ("--weights", run.folder)
    mistakes = [
        *(("detect", source, *weights) for source in ("gone.jpg", "empty", "*.png", "text.jpg", "text.mp4")),
        *(
            ("detect", image, "--weights", model)
            for model in ("gone", "empty", "text.onnx", "text.pt", "text.zip", image)
        ),
        ("detect", image, *weights, "--results", "r.txt"),
        ("detect", image, *weights, "--threshold", "50"),
        ("detect", image, *weights, "--count-line", "1,2,3"),
        *((command, "--data", data) for command in ("train",) for data in ("gone", "empty", "text.json")),
        ("train", "--epochs", "0"),
        ("train", "--device", "abacus"),
        ("train", "--resume"),
        ("check", "empty"),
        ("grade",),
        ("grade", "text.json"),
        ("grade", run.folder, "--split", "test"),
        ("export", run.folder / "detector.onnx"),
        ("bundle", "empty"),
    ]
    for arguments in mistakes:
        result = cli(*arguments)
        assert (bool(result.status), result.out, result.err.count("\n"), result.err[:7]) == (True, "", 1, "error: "), (
            arguments
        )
