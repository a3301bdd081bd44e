"""Focal loss on the peaks, and box losses on the cells around them."""

import torch
from torch import Tensor
from torch.nn import functional as F

from centernet.models.network import Maps, cell_boxes
from centernet.models.overlap import iou_and_giou
from centernet.models.snapping import snapped
from centernet.models.targets import Footprints, Objects, covered_cells, gaussian_footprints
from centernet.spec import ModelSpec

_BOX_WEIGHT = 5.0
_TINY_HEAT_WEIGHT = 4.0  # tiny boxes never fit well, and their losses would drown that of finding them
_FAINTEST_BOX_CELL = 0.05
_UNCROWDED = 150  # detections an image
# Boxes on training images soon fit better than on new ones, so snapping also practises on shaken copies.
_SHAKES = (0.0, 0.03, 0.06, 0.06)


def detection_losses(maps: Maps, objects: Objects, spec: ModelSpec) -> dict[str, Tensor]:
    """Named losses, each per object. A batch without objects has finite losses too."""
    (classes, height, width), stride = maps.heat.shape[1:], spec.stride
    wanted, ignored = objects.select(~objects.ignored), objects.select(objects.ignored)
    # Scattered tiny objects are hard to find. In a crowd, wide peaks would merge and it is the boxes that lag.
    scattered = spec.tiny and spec.max_detections <= _UNCROWDED
    footprints = gaussian_footprints(wanted, (height, width), stride, wide=scattered)
    owner, cell = covered_cells(ignored, (height, width), stride)
    peak_index = footprints.cell * classes + wanted.labels[footprints.owner]
    logits = _by_cell(maps.heat).flatten()
    focal = _focal(logits, peak_index, footprints.gaussian, cell * classes + ignored.labels[owner])
    losses = {"heatmap": focal * (_TINY_HEAT_WEIGHT if scattered else 1)}
    if not spec.points:
        losses |= _box_losses(maps, wanted, footprints, stride)
    return {name: loss / max(len(wanted.labels), 1) for name, loss in losses.items()}


def _by_cell(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _focal(logits: Tensor, peak_index: Tensor, gaussian: Tensor, ignored_index: Tensor) -> Tensor:
    background = torch.ones_like(logits).scatter_reduce_(0, peak_index, (1 - gaussian) ** 4, "amin")
    background[ignored_index] = 0
    centres = logits[peak_index[gaussian == 1]]
    found = (1 - centres.sigmoid()).square() * F.softplus(-centres)
    return found.sum() + (background * logits.sigmoid().square() * F.softplus(logits)).sum()


def _box_losses(maps: Maps, objects: Objects, footprints: Footprints, stride: int) -> dict[str, Tensor]:
    owner, xy, cell, gaussian = footprints
    edges = _by_cell(maps.edges)
    # A cell has one box: that of the object whose peak is highest there.
    highest = gaussian.new_zeros(len(edges)).scatter_reduce_(0, cell, gaussian, "amax")
    weight = gaussian * ((gaussian == highest[cell]) & (gaussian > _FAINTEST_BOX_CELL))
    weight = weight / weight.new_zeros(len(objects.labels)).index_add_(0, owner, weight)[owner]
    # index_select, unlike indexing, sums its gradients in a fixed order on the CPU.
    boxes = cell_boxes(edges.index_select(0, cell), xy, stride)
    overlap, giou = iou_and_giou(boxes, objects.boxes[owner])
    expected = maps.quality.flatten().index_select(0, cell)
    return {
        "box": _BOX_WEIGHT * (weight * (1 - giou)).sum(),
        "quality": F.binary_cross_entropy_with_logits(expected, overlap.detach(), weight, reduction="sum"),
        "snap": _snap_loss(boxes.detach()[gaussian == 1], objects, maps.votes, stride),
    }


def _snap_loss(boxes: Tensor, objects: Objects, votes: Tensor, stride: int) -> Tensor:
    """`boxes` are what each object's centre cell gives."""
    shakes = boxes.new_tensor(_SHAKES)[:, None, None] * (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
    shaken = boxes + shakes * torch.randn_like(shakes)
    moved, _ = snapped(shaken.flatten(0, 1), objects.image.repeat(len(_SHAKES)), votes, stride)
    return _BOX_WEIGHT * (1 - iou_and_giou(moved.view_as(shaken), objects.boxes)[1]).mean(0).sum()
