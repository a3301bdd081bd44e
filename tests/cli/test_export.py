import re
import shutil

import numpy as np
import onnxruntime
import pytest

import centernet
from centernet.boxes import iou
from centernet.export import job
from centernet.images import read_image
from tests.support import ROOT


@pytest.mark.parametrize(("size", "shape"), [("256", ["height", "width"]), ("256x160", [160, 256])])
def test_any_size(cli, run, scenes, size, shape):
    assert cli("export", run.folder, "--size", size, "--out", "m.onnx").status == 0
    assert onnxruntime.InferenceSession("m.onnx").get_inputs()[0].shape[1:3] == shape
    assert centernet.grade("m.onnx", data=scenes).models[0]["map_50"] > 0.7


def test_a_wrong_graph_is_not_written(cli, run, monkeypatch, tmp_path):
    other = centernet.load_model(run)
    other.network.box.bias.data += 0.2
    graph = job.to_onnx(other)
    monkeypatch.setattr(job, "to_onnx", lambda _: graph)
    assert cli("export", run.folder, "--out", tmp_path / "m.onnx").status == 1
    assert not (tmp_path / "m.onnx").exists()


def test_int8(cli, run, scenes):
    result = cli("export", run.folder, "--int8", "--out", "m.onnx")
    assert all(word in result.out for word in ("float", "int8", "mAP", "ms per image"))
    before, after = centernet.grade(run, "m.onnx").models
    assert after["map"] > before["map"] - 0.03
    assert after["file_bytes"] < before["file_bytes"] / 2
    for found in centernet.load("m.onnx").map(sorted(scenes.glob("*.jpg"))[:30]):
        assert (
            np.triu(iou(found.boxes[:, None], found.boxes) * (found.labels[:, None] == found.labels), 1) < 0.7
        ).all()


def test_the_documented_onnxruntime_lines(run, scenes):
    shutil.copy(run.folder / "detector.onnx", "detector.onnx"), shutil.copy(scenes / "scene0001.jpg", "photo.jpg")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    exec(next(block for block in blocks if "import onnxruntime" in block), scope := {})
    predictor = centernet.load(run)
    expected = predictor("photo.jpg")
    # Pillow and OpenCV resize a little differently, which can swap close scores.
    found, expected = sorted(scope["found"], key=lambda row: row[2][0]), expected[expected.boxes[:, 0].argsort()]
    assert [name for name, _, _ in found] == [predictor.classes[label] for label in expected.labels]
    assert np.allclose([box for _, _, box in found], expected.boxes, atol=2)


def test_flip_gives_mirrored_boxes_for_a_mirrored_image(cli, run, scenes):
    assert cli("export", run.folder, "--flip", "--out", "m.onnx").status == 0
    pixels = read_image(scenes / "scene0001.jpg").pixels
    found, mirrored = map(centernet.load("m.onnx"), (pixels, pixels[:, ::-1]))
    assert len(found) > 0
    assert np.allclose(mirrored.boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (256, 0, 256, 0), found.boxes, atol=0.1)


def test_flip_is_refused_for_a_model_that_saw_no_mirror_images(cli, few_scenes, tmp_path):
    run = centernet.train(data=few_scenes, epochs=1, size=64, mirror=False)
    result = cli("export", run.folder, "--flip", "--out", tmp_path / "m.onnx")
    assert result.status == 1
    assert "without mirror images" in result.err
    assert not (tmp_path / "m.onnx").exists()


def test_flip_in_int8(cli, run):
    assert cli("export", run.folder, "--flip", "--int8", "--out", "m.onnx").status == 0
    before, after = centernet.grade(run, "m.onnx").models
    assert after["map"] > before["map"] - 0.03
    assert after["file_bytes"] < before["file_bytes"] / 2
