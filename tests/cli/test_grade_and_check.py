import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import centernet
from tests.support import coco, photo, voc, write


def graded(cli, *arguments):
    result = cli("grade", *arguments, "--json", "g.json")
    assert result.status == 0, result.err
    return json.loads(Path("g.json").read_text()), result


def test_bare_grader_takes_the_newest_run_and_its_data(cli, run):
    shutil.copytree(run.folder, "outputs/shapes-nano")
    figures, result = graded(cli)
    assert figures["models"][0]["map"] == pytest.approx(run.metrics["best_map"])
    assert set(figures["models"][0]["classes"]["ball"]) == {"inside_box", "center_distance", "iou_50"}
    for expected in ("AP ball, inside box", "ImageNet", "chose the checkpoint", "--model fasterrcnn"):
        assert expected in result.out


def test_bare_grader_adds_baselines_on_the_same_data(cli, run):
    for name, changes in (("elsewhere", {"options": {"data": "demo"}}), ("baseline", {}), ("newest", None)):
        folder = shutil.copytree(run.folder, f"outputs/{name}", copy_function=shutil.copy)
        if changes is not None:
            write(Path(folder, "metrics.json"), run.metrics | {"model": "fasterrcnn"} | changes)
    figures, result = graded(cli)
    assert [model["name"] for model in figures["models"]] == ["newest", "baseline"]
    assert figures["differences"][0]["within_noise"]
    assert "within noise" in result.out


def test_a_real_difference_is_more_than_noise(cli, run, scenes):
    cli("detect", scenes, "--weights", run.folder, "--results", "strict.jsonl", "--threshold", 0.6)
    (difference,) = graded(cli, run.folder, "strict.jsonl")[0]["differences"]
    assert (difference["first"], difference["within_noise"]) == ("shapes-nano", False)


def test_training_images_never_pass_for_validation(cli, run, scenes):
    renamed = shutil.copytree(scenes, "renamed")
    refused = cli("grade", shutil.copy(run.folder / "detector.onnx", "m.onnx"), "--data", renamed, "--split-seed", 1)
    assert refused.status == 1
    assert "was trained on" in refused.err and "--split-seed 42" in refused.err
    assert "NOT A VALIDATION FIGURE" in cli("grade", run.folder, "--split", "train").out


def test_classes_are_matched_by_name(cli, run, few_scenes):
    data = Path(shutil.copytree(few_scenes, "data"))
    before = graded(cli, run.folder, "--data", data)[0]["models"][0]["classes"]
    document = json.loads((data / "labels.json").read_text())
    for entry, key in [(each, "id") for each in document["categories"]] + [
        (a, "category_id") for a in document["annotations"]
    ]:
        entry[key] = 10 - entry[key]
    write(data / "labels.json", document)
    assert graded(cli, run.folder, "--data", data)[0]["models"][0]["classes"] == before
    write(data / "labels.json", coco([f"scene000{i}.jpg" for i in range(5)], size=(256, 192)))
    assert "ball, crate, cone, star, the other cat, dog" in cli("grade", run.folder, "--data", data).err


def test_own_test_split(cli, tmp_path):
    for split in ("train", "val", "test"):
        write(photo(tmp_path / split / "a.jpg").with_suffix(".xml"), voc([("cat", 10, 10, 50, 50)]))
    write(Path("r.csv"), "source;label;score;x0;y0;x1;y1\r\nx/test/a.jpg;cat;0,9;10;10;50;50")
    assert graded(cli, "r.csv", "--data", tmp_path, "--split", "test")[0]["models"][0]["map"] == 1
    assert cli("grade", "r.csv", "--data", tmp_path).status == 1


def test_bundle_is_accepted_everywhere(cli, run, scenes):
    assert cli("bundle", run.folder, "--out", "b.zip").status == 0
    assert Path("b.zip").stat().st_size < 20e6
    assert graded(cli, "b.zip", "--data", scenes)[0]["models"][0]["map"] == pytest.approx(run.metrics["best_map"])
    assert cli("detect", scenes / "scene0000.jpg", "--weights", "b.zip").status == 0
    assert centernet.load_model("b.zip").spec == centernet.load(run).spec


def test_check(cli, tmp_path):
    for name in ("train/a", "train/b", "val/c"):
        write(
            photo(tmp_path / f"{name}.jpg").with_suffix(".xml"), voc([("猫", 10, 10, 50, 50), ("猫", 70, 5, 104, 30)])
        )
    result = cli("check", tmp_path, "--json", "c.json")
    found = json.loads(Path("c.json").read_text())
    assert (found["format"], found["classes"]) == ("voc", ["猫"])
    assert [(split["images"], split["boxes"]) for split in found["splits"].values()] == [(2, 4), (1, 2)]
    assert [problem["file"] for problem in found["problems"]] == ["train/a.xml", "train/b.xml", "val/c.xml"]
    assert "3 x box clipped" in result.out and "Training would use 128 px" in result.out
    assert Image.open(result.out.split()[-1]).width > 800
