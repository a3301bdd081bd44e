from pathlib import Path

import numpy as np
import pytest
import torch

import centernet
from centernet.datasets.demo import write_scenes
from centernet.models import baselines
from centernet.spec import BASELINES
from tests.support import noise, read_lines

LOSSES = {"rpn_objectness_loss", "rpn_box_loss", "roi_class_loss", "roi_box_loss"}


@pytest.fixture
def mirror(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CENTERNET_TORCHVISION_MIRROR", server.url)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    return server


def publish(mirror, name):
    """Random weights in the layout of torchvision's COCO file, which cannot be fetched in a test."""
    build, weights = baselines._COCO[name]
    torch.manual_seed(0)
    model = build(weights=None, weights_backbone=None)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.running_var.fill_(2)
    # Only the second version was trained with live norms, which count their batches.
    state = {key: value for key, value in model.state_dict().items() if name.endswith("v2") or "num_batches" not in key}
    torch.save(state, mirror.folder / weights.url.rpartition("/")[2])
    return state


@pytest.mark.parametrize("name", BASELINES)
def test_trains_exports_and_grades_like_any_model(name):
    write_scenes(Path("five"), 5)
    run = centernet.train(
        data="five", model=name, backbone="resnet18.a1_in1k", epochs=1, size=96, tile=False, learning_rate=5e-5
    )
    row = run.metrics["history"][0]
    assert {key for key in row if key.endswith("_loss")} == (
        {"class_loss", "box_loss"} if name == "retinanet" else LOSSES
    )
    assert run.metrics["validation"]["started_from"] == "ImageNet (resnet18.a1_in1k)"
    for image in ("five/scene0000.jpg", noise(50, 120)):
        ours, theirs = (centernet.load(run.folder / file)(image, 0) for file in ("detector.onnx", "best_detector.pt"))
        assert len(ours) > 0
        assert np.allclose(ours.scores[:5], theirs.scores[:5], atol=1e-4)
        assert all(abs(theirs.boxes - box).max(1).min() < 0.1 for box in ours.boxes[:5])


@pytest.mark.parametrize("name", BASELINES)
def test_coco_model_as_it_is(mirror, name):
    state = publish(mirror, name)
    model = centernet.load_model(name)
    assert (model.spec.classes[0], model.spec.classes[17], model.spec.category_ids[17]) == ("person", "dog", 18)
    assert all(torch.equal(value, state[key]) for key, value in model.model.state_dict().items())


def test_detect_and_fine_tune_from_coco(mirror, cli, few_scenes, monkeypatch):
    monkeypatch.setattr(baselines, "_COCO_SIZE", (128, 128))
    state = publish(mirror, "fasterrcnn")
    assert (
        cli(
            "detect", few_scenes / "scene0000.jpg", "--weights", "fasterrcnn", "--threshold", 0, "--results", "r.jsonl"
        ).status
        == 0
    )
    labels = {found["label"] for found in read_lines("r.jsonl")[0]["detections"]}
    assert labels and labels <= set(baselines._COCO["fasterrcnn"][1].meta["categories"])
    write_scenes(Path("five"), 5)
    run = centernet.train(data="five", model="fasterrcnn", epochs=1, size=64, tile=False, freeze_epochs=1)
    tuned = centernet.load_model(run).model.state_dict()
    assert run.metrics["started_from"] == "COCO (torchvision)"
    assert len(tuned["roi_heads.box_predictor.cls_score.bias"]) == 5
    assert torch.equal(tuned["backbone.body.layer4.0.conv1.weight"], state["backbone.body.layer4.0.conv1.weight"])
    assert not torch.equal(tuned["rpn.head.cls_logits.weight"], state["rpn.head.cls_logits.weight"])
    assert len(mirror.requests) == 1


def test_a_wrong_data_path_is_found_before_any_download(mirror, cli):
    result = cli("train", "--data", "missing.zip", "--model", "fasterrcnn")
    assert result.status == 1
    assert "missing.zip" in result.err
    assert not mirror.requests


def test_failed_download_names_the_way_on(mirror, cli, few_scenes):
    result = cli("train", "--data", few_scenes, "--model", "fasterrcnn")
    assert result.status == 1
    assert "--backbone resnet50.a1_in1k" in result.err.splitlines()[-1]
