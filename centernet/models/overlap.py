"""Box overlap in torch, for the loss and the decoder. The boxes (..., 4) broadcast against each other."""

import torch
from torch import Tensor


def iou(first: Tensor, second: Tensor) -> Tensor:
    shared, union = _shared_and_union(first, second)
    return shared / union


def iou_and_giou(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    shared, union = _shared_and_union(first, second)
    sides = torch.maximum(first[..., 2:], second[..., 2:]) - torch.minimum(first[..., :2], second[..., :2])
    hull = sides[..., 0] * sides[..., 1]  # the gradient of prod() would wait for the GPU
    return shared / union, shared / union - (hull - union) / hull.clamp(min=1e-6)


def _shared_and_union(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = first.unbind(-1), second.unbind(-1)
    width, height = torch.minimum(ax1, bx1) - torch.maximum(ax0, bx0), torch.minimum(ay1, by1) - torch.maximum(ay0, by0)
    shared = width.relu() * height.relu()
    areas = (ax1 - ax0).relu() * (ay1 - ay0).relu() + ((bx1 - bx0).relu() * (by1 - by0).relu() + 1e-6)
    return shared, areas - shared
