"""A detector of people that also learns, through layers that are thrown away afterwards, to keep its features general.

A few thousand images are soon learned by heart from their boxes alone. Imitating a larger network asks more of each.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from centernet.model_files import PERSON
from centernet.models.backbone import create_backbone
from centernet.models.center import CenterDetector
from centernet.models.lightening import fold_norms
from centernet.models.losses import detection_losses
from centernet.models.network import Maps
from centernet.models.targets import Objects, Targets, make_targets
from centernet.spec import ModelSpec

TEACHER = "detr-resnet-50"
BACKBONE_WEIGHT, NECK_WEIGHT, OBJECTS_WEIGHT = 10.0, 5.0, 0.5
_HIDDEN, _PRIOR_LOGIT = 512, -6.0


def _reader(channels_in: int, hidden: int, channels_out: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    first = nn.Conv2d(channels_in, hidden, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(first, nn.BatchNorm2d(hidden), nn.ReLU(), nn.Conv2d(hidden, channels_out, 1))


def _mismatch(guess: Tensor, truth: Tensor) -> Tensor:
    """1 less the cosine in each cell. What all cells share is taken out, as it would be too easy to guess."""
    return 1 - F.cosine_similarity(guess, truth - truth.mean((0, 2, 3), keepdim=True)).mean()


class Student(CenterDetector):
    """`start` is the untrained detector of people; batches are labelled with all of `classes`."""

    def __init__(self, start: CenterDetector, classes: list[str]) -> None:
        super().__init__(start.spec)
        self.load_state_dict(start.state_dict())
        self.requires_grad_(True)
        self._all: ModelSpec = replace(start.spec, classes=classes)
        self.teacher = create_backbone(TEACHER, pretrained=True)
        fold_norms(self.teacher)
        self.teacher.requires_grad_(False)
        *_, middle, last = self.network.backbone.feature_info.channels()
        *_, taught_middle, taught_last = self.teacher.feature_info.channels()
        width = start.spec.neck_width
        self.last = _reader(last, 2 * _HIDDEN, taught_last)
        self.middle = _reader(middle + last, _HIDDEN, taught_middle)
        self.from_neck = _reader(width, _HIDDEN, taught_middle, kernel=3, stride=2)
        self.objects = _reader(width, 2 * width, len(classes) + self.network.box.out_channels, 3)
        last_layer, box = self.objects[-1].state_dict(), self.network.box.state_dict()
        last_layer["bias"].copy_(torch.cat([torch.full((len(classes),), _PRIOR_LOGIT), box["bias"]]))
        last_layer["weight"].mul_(0.2)

    def output_layers(self) -> list[nn.Module]:
        return [*super().output_layers(), self.objects[-1]]

    def targets(self, images: Tensor, objects: Objects) -> tuple[Tensor, ...]:
        is_person = objects.labels == self._all.classes.index(PERSON)
        people = objects._replace(labels=torch.zeros_like(objects.labels)).select(is_person)
        count, height, width, _ = images.shape
        map_hw = height // self.spec.stride, width // self.spec.stride
        return *super().targets(images, people), *make_targets(objects.select(~is_person), count, map_hw, self._all)

    def losses(self, images: Tensor, *targets: Tensor) -> dict[str, Tensor]:
        inputs, half = self.normalised(images), len(targets) // 2
        pyramid, (*_, taught_middle, taught_last) = self.network.backbone(inputs), self.teacher(inputs)
        features = self.network.neck(pyramid)
        losses = detection_losses(self.network.head(features), Targets(*targets[:half]), self.spec)
        middle = self.middle(torch.cat([pyramid[-2], F.interpolate(pyramid[-1], scale_factor=2.0)], 1))
        imitation = _mismatch(middle, taught_middle) + _mismatch(self.last(pyramid[-1]), taught_last)
        losses["backbone"] = BACKBONE_WEIGHT * imitation
        if NECK_WEIGHT:
            losses["neck"] = NECK_WEIGHT * _mismatch(self.from_neck(features), taught_middle)
        if OBJECTS_WEIGHT:
            maps = Maps(*self.objects(features).float().split([len(self._all.classes), 4, 1, 8], 1))
            others = detection_losses(maps, Targets(*targets[half:]), self._all)
            losses["objects"] = OBJECTS_WEIGHT * torch.stack(list(others.values())).sum()
        return losses
