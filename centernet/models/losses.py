"""Focal loss on the peaks, and box and class losses on the cells around them.

No shape here depends on a tensor's values.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from centernet.models.network import Maps, cell_boxes
from centernet.models.overlap import iou_and_giou
from centernet.models.snapping import snapped
from centernet.models.targets import Targets
from centernet.spec import ModelSpec

_BOX_WEIGHT = 5.0
_TINY_HEAT_WEIGHT = 4.0  # tiny boxes never fit well, and their losses would drown that of finding them


def detection_losses(maps: Maps, targets: Targets, spec: ModelSpec) -> dict[str, Tensor]:
    """Named losses, each per object. A batch without objects has finite losses too."""
    losses = {"heatmap": _focal(_by_cell(maps.heat).flatten(), targets) * (_TINY_HEAT_WEIGHT if spec.scattered else 1)}
    if not spec.points:
        losses |= _box_losses(maps, targets, spec.stride) | {"snap": _snap_loss(maps, targets, spec.stride)}
    if spec.classifies:
        losses["class"] = _class_loss(maps, targets)
    count = targets.counted.sum().clamp(min=1)
    return {name: loss / count for name, loss in losses.items()}


def _by_cell(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _focal(logits: Tensor, targets: Targets) -> Tensor:
    background = torch.ones_like(logits).scatter_reduce_(0, targets.spared_logit, 1 - targets.spared_share, "amin")
    # index_select, unlike indexing, sums its gradients in a fixed order on the CPU.
    centres = logits.index_select(0, targets.centre_logit)
    found = targets.counted * (1 - centres.sigmoid()).square() * F.softplus(-centres)
    return found.sum() + (background * logits.sigmoid().square() * F.softplus(logits)).sum()


def _class_loss(maps: Maps, targets: Targets) -> Tensor:
    """The focal loss teaches an object's class in one cell, and mostly where it is; this teaches it in many."""
    logits = _by_cell(maps.heat).index_select(0, targets.cell)
    return (targets.cell_weight * F.cross_entropy(logits, targets.cell_label, reduction="none")).sum()


def _box_losses(maps: Maps, targets: Targets, stride: int) -> dict[str, Tensor]:
    boxes = cell_boxes(_by_cell(maps.edges).index_select(0, targets.cell), targets.cell_xy, stride)
    overlap, giou = iou_and_giou(boxes, targets.cell_box)
    expected, weight = maps.quality.flatten().index_select(0, targets.cell), targets.cell_weight
    return {
        "box": _BOX_WEIGHT * (weight * (1 - giou)).sum(),
        "quality": F.binary_cross_entropy_with_logits(expected, overlap.detach(), weight, reduction="sum"),
    }


def _snap_loss(maps: Maps, targets: Targets, stride: int) -> Tensor:
    """Snapping starts from the box that each object's centre cell gives."""
    edges = _by_cell(maps.edges.detach())[targets.centre_logit // maps.heat.shape[1]]
    boxes = cell_boxes(edges, targets.centre_xy, stride)[:, None]
    shaken = boxes + targets.shakes * (boxes[..., 2:] - boxes[..., :2]).repeat(1, 1, 2)
    image = targets.image[:, None].expand(shaken.shape[:2]).flatten()
    moved, _ = snapped(shaken.flatten(0, 1), image, maps.votes, stride)
    giou = iou_and_giou(moved.view_as(shaken), targets.box[:, None])[1]
    return _BOX_WEIGHT * (targets.counted * (1 - giou).mean(1)).sum()
