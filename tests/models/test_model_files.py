import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch

import centernet
from centernet.errors import UserError
from centernet.images import read_image
from centernet.models.checkpoint import build_model, transfer_weights
from centernet.models.lightening import fold_norms
from centernet.models.task_checks import check_detect
from tests.support import noise, write


@pytest.mark.parametrize("name", ["mobilenetv4_conv_small", "resnet18", "efficientnet_b0"])
def test_folding_norms_changes_no_output(name):
    backbone, images = timm.create_model(name, features_only=True), torch.randn(2, 3, 64, 64)
    backbone(images * 3 + 1)
    before = backbone.eval()(images)
    fold_norms(backbone)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in backbone.modules())
    assert all(torch.allclose(a, b, atol=1e-4) for a, b in zip(before, backbone(images), strict=True))


def test_a_convolution_that_also_feeds_a_shortcut_is_not_folded():
    class PreActivation(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = torch.nn.Conv2d(3, 4, 1), torch.nn.BatchNorm2d(4)

        def forward(self, images):
            features = self.conv(images)
            return self.norm(features) + features

    block, images = PreActivation(), torch.randn(2, 3, 8, 8)
    block(images * 9 + 5)
    before = block.eval()(images)
    fold_norms(block)
    assert torch.allclose(before, block(images), atol=1e-5)


@pytest.mark.parametrize("size", [(48, 36), (96, 72), (160, 120)])
def test_detect_and_the_predictor_enlarge_alike(run, size):
    model, pixels = centernet.load_model(run), noise(*size)
    inputs, letterbox = model._letterboxed(torch.tensor(pixels).permute(2, 0, 1)[None] / 255)
    assert np.allclose(inputs[0].cpu(), letterbox.apply(pixels), atol=1.5)


def test_detect_and_heatmap(run, scenes):
    model, path = centernet.load_model(run), scenes / "scene0003.jpg"
    image = torch.tensor(read_image(path).pixels).permute(2, 0, 1) / 255
    assert isinstance(model, torch.nn.Module)
    assert check_detect(model, [image]) == ""
    best = centernet.load(run)(path)[:1]
    score, x, y, half_width, half_height = model.detect(image)[best.labels[0]][0]
    # The centre is rounded, and the two resize with different libraries.
    assert np.allclose([x - half_width, y - half_height, x + half_width, y + half_height], best.boxes[0], atol=2)
    heat = model.heatmap(image[None].repeat(2, 1, 1, 1))
    assert heat.shape == (2, 4, 192, 256)
    assert 0 <= heat.min() < score**2 / 2 < heat[1, best.labels[0], y, x] <= heat.max() <= 1


def test_transfer_keeps_heads_by_class_name(run):
    source = centernet.load_model(run)
    target = build_model(replace(source.spec, classes=["new", "Star", "ball"]))
    assert transfer_weights(source, target) == ["Star", "ball"]
    assert torch.equal(target.network.heat.weight[1:], source.network.heat.weight[[3, 0]])
    assert torch.equal(target.network.box.weight, source.network.box.weight)


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("save", [torch.save, lambda value, path: write(path, pickle.dumps(value))])
def test_a_pickle_posing_as_a_model_is_not_run(tmp_path, save):
    save({"centernet": Touches()}, tmp_path / "model.pt")
    with pytest.raises(UserError, match="model.pt is not a centernet model"):
        centernet.load(tmp_path / "model.pt")
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["best_detector.pt", "detector.onnx"])
def test_cut_short(run, tmp_path, name):
    with pytest.raises(UserError, match="cut short"):
        centernet.load(write(tmp_path / name, (run.folder / name).read_bytes()[:1_000_000]))


def test_newer_format(run, tmp_path):
    content = torch.load(run.folder / "best_detector.pt")
    content["centernet"] = json.dumps(json.loads(content["centernet"]) | {"format_version": 99})
    torch.save(content, tmp_path / "new.pt")
    with pytest.raises(UserError, match="format version 99, newer"):
        centernet.load(tmp_path / "new.pt")


@pytest.mark.parametrize("name", ["best_detector.pt", "detector.onnx"])
def test_model_files_hold_no_path_of_their_maker(run, scenes, name):
    assert str(scenes.parent).encode() not in (run.folder / name).read_bytes()
