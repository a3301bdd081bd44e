"""The fully convolutional network: backbone, top-down neck and one head."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from centernet.models.backbone import create_backbone
from centernet.models.guide import ClassHint, Guide
from centernet.models.layers import block, lateral
from centernet.models.lightening import drop_last_widening, fold_norms, freeze_costly_layers
from centernet.models.snapping import VOTE_CHANNELS
from centernet.spec import ModelSpec

# Channels at each stride, in neck widths: capacity is cheapest where the map is small.
_WIDTHS = {32: 2.0, 16: 1.5, 8: 1.0, 4: 0.5}
_PRIOR_LOGIT = -4.0  # nearly every cell is background
_MAX_LOG_CELLS = 7.0


class Maps(NamedTuple):
    """Per cell: `heat` (B, C, h, w) centre logits, `edges` (B, 4, h, w) that `cell_boxes` reads,
    `quality` (B, 1, h, w), the logit of the IoU that the cell expects of its own box, and the `votes` of `snapped`."""

    heat: Tensor
    edges: Tensor
    quality: Tensor
    votes: Tensor

    def mirrored(self) -> "Maps":
        heat, edges, quality, votes = (each.flip(3) for each in self)
        offsets, logits = votes.chunk(2, 1)
        return Maps(heat, _swapped(edges), quality, torch.cat([_swapped(offsets, -1), _swapped(logits)], 1))


def _swapped(sides: Tensor, sign: int = 1) -> Tensor:
    """(B, 4, h, w) with left and right changing places, and multiplied by `sign`."""
    left, top, right, bottom = sides.split(1, 1)
    return torch.cat([sign * right, top, sign * left, bottom], 1)


def reaches(edges: Tensor) -> Tensor:
    """The distances, in cells, that edge channels stand for."""
    return edges.clamp(max=_MAX_LOG_CELLS).exp()


def cell_boxes(edges: Tensor, cells_xy: Tensor, stride: int) -> Tensor:
    """Boxes in input pixels from (..., 4) edge channels at (..., 2) cell positions.

    The channels are log distances from the far sides of the cell, so an object smaller than a cell can lie anywhere
    in it: they give the sub-cell position as well as the size.
    """
    reach = reaches(edges)
    return torch.cat([cells_xy + 1 - reach[..., :2], cells_xy + reach[..., 2:]], -1) * stride


class Network(nn.Module):
    def __init__(self, spec: ModelSpec, pretrained: bool) -> None:
        super().__init__()
        self.backbone = create_backbone(spec.backbone, pretrained, spec.window)
        drop_last_widening(self.backbone)
        reductions, channels = self.backbone.feature_info.reduction(), self.backbone.feature_info.channels()
        strides = [stride for stride in _WIDTHS if stride >= spec.stride]
        fold_norms(self.backbone)
        freeze_costly_layers(self.backbone)
        self.levels = [reductions.index(stride) for stride in strides]
        self.widths = widths = [int(spec.neck_width * _WIDTHS[stride]) for stride in strides]
        self.laterals = nn.ModuleList(map(lateral, [channels[level] for level in self.levels], widths))
        self.context = block(widths[0], widths[0])
        self.mixers = nn.ModuleList(map(block, widths, widths[1:] + widths[-1:]))
        self.guide = Guide(spec.guide, widths, pretrained) if spec.guide else None
        hinted = spec.classifies and not spec.tiny  # a tiny object is lost in a cell of the guide's coarsest map
        self.hint = ClassHint(self.guide, len(spec.classes), spec.stride) if self.guide and hinted else None
        self.heat = nn.Conv2d(widths[-1], len(spec.classes), 1)
        self.box = nn.Conv2d(widths[-1], 5 + VOTE_CHANNELS, 1)
        with torch.no_grad():
            edge = math.log(spec.object_size / spec.stride / 2 + 0.5)
            for conv, bias in ((self.heat, [_PRIOR_LOGIT]), (self.box, [edge] * 4 + [0.0] * (1 + VOTE_CHANNELS))):
                assert conv.bias is not None
                conv.weight.mul_(0.2)
                conv.bias.copy_(torch.tensor(bias))

    def forward(self, images: Tensor) -> Maps:
        """`images` (B, 3, H, W) are normalised, with sides that are multiples of 32."""
        pyramid = self.backbone(images)
        inputs = [narrow(pyramid[level]) for level, narrow in zip(self.levels, self.laterals, strict=True)]
        inputs, coarsest = self.guide(images, inputs) if self.guide else (inputs, None)
        maps = self.head(self.neck(inputs))
        return maps._replace(heat=self.hint(coarsest, maps.heat)) if self.hint else maps

    def neck(self, inputs: list[Tensor]) -> Tensor:
        features = self.mixers[0](inputs[0] + self.context(inputs[0]))
        for finer, mixer in list(zip(inputs, self.mixers, strict=True))[1:]:
            features = mixer(finer + F.interpolate(features, scale_factor=2.0))
        return features

    def head(self, features: Tensor) -> Maps:
        # Half precision is too coarse for box edges, and its equal scores would make plateaus.
        with torch.autocast(features.device.type, enabled=False):
            features = features.float()
            return Maps(self.heat(features), *self.box(features).split([4, 1, VOTE_CHANNELS], 1))
