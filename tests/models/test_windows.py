"""Backbones that take one input size only, or have other strides."""

import numpy as np
import pytest
import timm
import torch
from timm.models import FeatureInfo
from torch.nn import functional as F

import centernet
from centernet.errors import UserError
from centernet.export import trial
from centernet.models import backbone
from centernet.models.checkpoint import build_model
from centernet.models.windows import STRIDES, Windowed
from centernet.spec import ModelSpec
from centernet.training.config import RECIPES, TrainConfig
from centernet.training.optimizer import Optimizer
from centernet.training.setup import gentle_with
from centernet.training.state import RunState
from tests.support import noise


class Pools(torch.nn.Module):
    pretrained_cfg = None

    def __init__(self, reductions, output_fmt="NCHW"):
        super().__init__()
        self.reductions, self.output_fmt = reductions, output_fmt
        rows = [{"num_chs": 3, "reduction": reduction, "module": "pool"} for reduction in reductions]
        self.feature_info = FeatureInfo(rows, tuple(range(len(rows))))

    def forward(self, images):
        assert images.shape[2:] == (96, 96)
        maps = [F.avg_pool2d(images, reduction) for reduction in self.reductions]
        return [each.movedim(1, -1) for each in maps] if self.output_fmt == "NHWC" else maps


@pytest.fixture
def random_weights(monkeypatch):
    """In place of the hub's, and like them made for the backbone's own input size."""
    monkeypatch.setattr(
        backbone, "_source_of_weights", lambda name: {"state_dict": timm.create_model(name).state_dict()}
    )


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("size", [(96, 96), (32, 64), (128, 224)])
def test_windows_join_up(layout, size):
    images = torch.randn(2, 3, *size)
    for stride, maps in zip(STRIDES, Windowed(Pools([2, *STRIDES], layout), 96)(images), strict=True):
        assert torch.allclose(maps, F.avg_pool2d(images, stride), atol=1e-6)


def test_patches_that_do_not_divide_the_window_stay_in_place():
    ramp = torch.arange(96.0).expand(1, 3, 96, 96)
    maps = Windowed(Pools([14, 14, 14]), 96)(ramp)[STRIDES.index(16)]
    assert torch.allclose(maps, F.avg_pool2d(ramp, 16), atol=0.1)


def test_a_transformer_trains_exports_and_is_tuned_further(few_scenes, random_weights):
    options = {"data": few_scenes, "epochs": 1, "tile": False}
    first = centernet.train(backbone="test_vit", size=64, **options)
    assert RunState.load(first.folder, {}).config.recipe.backbone_rate < RECIPES["nano"].backbone_rate / 5
    second = centernet.train(weights=first, size=96, backbone_rate=0, **options)
    before, after = (centernet.load_model(run).pretrained_part() for run in (first, second))
    assert torch.equal(before.body.model.pos_embed, after.body.model.pos_embed)
    ours, theirs = (
        centernet.load(second.folder / file)(noise(50, 120), 0) for file in ("detector.onnx", "best_detector.pt")
    )
    assert len(ours) > 0 and np.allclose(ours.scores[:5], theirs.scores[:5], atol=1e-4)


def test_a_convolutional_backbone_keeps_its_rate_in_a_window():
    model = build_model(ModelSpec("nano", ["a"], (64, 64), "test_resnet", window=64))
    assert gentle_with(TrainConfig(), model).recipe.backbone_rate == RECIPES["nano"].backbone_rate


def test_weights_that_fit_one_size_name_it(random_weights):
    with pytest.raises(UserError, match="give --size 224"):
        backbone.create_backbone("mixer_s32_224", True, 64)


def test_a_backbone_that_cannot_be_exported_is_refused(monkeypatch):
    class Unexportable(Pools):
        def forward(self, images):
            return [F.avg_pool2d(images, reduction).digamma() for reduction in self.reductions]

    monkeypatch.setattr(trial, "create_backbone", lambda *_: Unexportable(STRIDES))
    with pytest.raises(UserError, match="odd cannot be exported to ONNX at 64 px.*digamma"):
        trial.window_for("odd", 64)


def test_an_unused_layer_does_not_hold_back_others_of_its_shape():
    model = build_model(ModelSpec("nano", ["a"], (64, 64), "test_resnet"))
    used, unused = (torch.nn.Conv2d(5, 7, 1) for _ in range(2))
    model.pretrained_part().more = torch.nn.ModuleList([used, unused])
    optimizer, before = Optimizer(model, RECIPES["nano"], False), used.weight.clone()
    used(torch.randn(1, 5, 2, 2)).sum().backward()
    optimizer.step(1)
    assert not torch.equal(used.weight, before)
