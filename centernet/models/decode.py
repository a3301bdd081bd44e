"""From the network's maps to boxes. It is batched, stays on the device, and is exported inside the ONNX graph."""

from typing import NamedTuple

import torch
from torch import Tensor

from centernet.models.network import Maps, cell_boxes, reaches
from centernet.models.overlap import iou
from centernet.models.peaks import peak_mask, top_cells
from centernet.models.snapping import snapped
from centernet.spec import ModelSpec

_OWN = 4  # the middle of a peak's 3 by 3 cells
_SAME_OBJECT_IOU, _SAME_POINT_IOU = 0.6, 0.3
_QUALITY_POWER, _TINY_QUALITY_POWER = 1.5, 0.5
_SAME_BOX_IOU, _SECOND_GUESS_SHARE = 0.85, 0.6
_OVERSHADOWED_SHARE, _OVERLAP_PENALTY = 0.9, 2.0
_SPECK_SIDE, _LARGE_POWER, _LEAST_LARGE_TRUST = 6.3, -0.15, 0.7  # the side is in the image's own pixels
_RIVALS, _SLANT = 96, 0.618


class Decoded(NamedTuple):
    """`boxes` (B, K, 4) in input pixels, `scores` (B, K) and `labels` (B, K). Unused places have a score of 0."""

    boxes: Tensor
    scores: Tensor
    labels: Tensor


def score_map(maps: Maps, spec: ModelSpec) -> Tensor:
    """(B, C, h, w) in 0..1: how sure a cell is of a centre, weighed by how good it expects its box to be."""
    # A box of a few pixels never fits well, so ranking by fit would put real objects below false alarms.
    power = _TINY_QUALITY_POWER if spec.tiny else _QUALITY_POWER
    return maps.heat.sigmoid() if spec.points else maps.heat.sigmoid() * maps.quality.sigmoid() ** power


def decode(scores: Tensor, edges: Tensor, votes: Tensor, spec: ModelSpec) -> Decoded:
    height, width = scores.shape[2:]
    values, index = top_cells(scores * _candidacy(scores, edges, spec), spec.max_detections, 0.0)
    labels, cell = index // (height * width), index % (height * width)
    places = torch.arange(9, device=scores.device)
    x, y = (cell % width)[..., None] + (places % 3 - 1), (cell // width)[..., None] + (places // 3 - 1)
    on_map = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    around = (y * width + x) * on_map
    xy = torch.stack([x, y], -1).float()
    weights = scores.flatten(1).gather(1, (around + (index - cell)[..., None]).flatten(1)).view_as(around) * on_map
    if spec.points:
        # Points have no size; a nominal one lets the steps below treat them as boxes.
        centres, half = (xy + 0.5) * spec.stride, spec.object_size / 2
        guesses = torch.cat([centres - half, centres + half], -1)
    else:
        gathered = edges.flatten(2).gather(2, around.flatten(1)[:, None].expand(-1, 4, -1))
        guesses = cell_boxes(gathered.transpose(1, 2).unflatten(1, (spec.max_detections, -1)), xy, spec.stride)
        weights = weights * (iou(guesses, guesses[:, :, _OWN : _OWN + 1]) > _SAME_OBJECT_IOU)
    # The cells around a peak all saw the object, and their mean is steadier than any one of them.
    weights = weights.square()[..., None] + 1e-12
    boxes = (guesses * weights).sum(2) / weights.sum(2)
    if not spec.points:
        image = torch.arange(scores.shape[0], device=scores.device)[:, None].expand_as(index).flatten()
        moved, support = snapped(boxes.flatten(0, 1), image, votes, spec.stride)
        boxes = moved.reshape_as(boxes)
        # A product of three shares is low even for a plain object; its root reads more like a confidence.
        values = values * _size_trust(boxes, spec) if spec.tiny else (values * support.view_as(values)).sqrt()
    values = values * _unrepeated(boxes, labels, spec)
    middle = (boxes[..., :2] + boxes[..., 2:]) / 2
    low, high = (middle, middle) if spec.points else (boxes[..., :2].minimum(middle), boxes[..., 2:].maximum(middle))
    return Decoded(torch.cat([low, high], -1), values, labels)


def _candidacy(scores: Tensor, edges: Tensor, spec: ModelSpec) -> Tensor:
    """A factor for each cell's score: 1 on a peak, and 0 where no object is to be read."""
    peaks = peak_mask(scores, 3).float()
    if not spec.tiny:
        return peaks
    # A tiny object beside a plainer one has no peak of its own, but its cell still puts a box's centre in itself.
    near, far = reaches(edges).chunk(2, 1)
    centred = (far - near).abs().amax(1, keepdim=True) < 1
    return peaks.maximum(centred.float() * _OVERSHADOWED_SHARE)


def _size_trust(boxes: Tensor, spec: ModelSpec) -> Tensor:
    """A factor for each score among tiny objects: specks are mostly false alarms, and a large box's centre is loose."""
    side = (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-3).prod(-1).sqrt() / (_SPECK_SIDE * spec.scale)
    return side.minimum((side**_LARGE_POWER).clamp(min=_LEAST_LARGE_TRUST))


def _unrepeated(boxes: Tensor, labels: Tensor, spec: ModelSpec) -> Tensor:
    """A factor for each score: 0 for the second peaks that a large object or a plateau gives, and a lower one for a
    second guess at an object's class. `boxes` are in falling peak height."""
    count = spec.max_detections
    order = torch.arange(count, device=boxes.device)
    if count <= 2 * _RIVALS:
        rivals, rival_boxes, rival_labels = order, boxes[:, None], labels[:, None]
    else:
        # Comparing thousands of peaks with each other would cost more than the network. Repeats are neighbours
        # in order of position, which runs along a slant so that the rows and columns of a grid do not tie.
        by_place = (boxes[..., 0] + boxes[..., 2] + _SLANT * (boxes[..., 1] + boxes[..., 3])).argsort(1)
        near = by_place.argsort(1)[..., None] + torch.arange(-_RIVALS, _RIVALS + 1, device=boxes.device)
        flat = by_place.gather(1, near.clamp(0, count - 1).flatten(1))
        rivals, rival_labels = flat.view_as(near), labels.gather(1, flat).view_as(near)
        rival_boxes = boxes.gather(1, flat[..., None].expand(-1, -1, 4)).unflatten(1, (count, -1))
    overlap = iou(boxes[:, :, None], rival_boxes) * (rivals < order[:, None]).float()
    own_class = (overlap * (labels[:, :, None] == rival_labels).float()).amax(2)
    first = (own_class <= (_SAME_POINT_IOU if spec.points else _SAME_OBJECT_IOU)).float()
    if spec.tiny:  # tiny boxes are loose, so a repeat can overlap by much less
        first = first * (-_OVERLAP_PENALTY * own_class.square()).exp()
    return first * (1 - (1 - _SECOND_GUESS_SHARE) * (overlap.amax(2) > _SAME_BOX_IOU).float())
