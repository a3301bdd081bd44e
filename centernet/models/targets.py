"""From boxes to the cells that must learn them. The cost follows the area of the peaks, not objects times cells.

It runs on the CPU: the tables' lengths depend on the boxes, and a GPU would be waited for at each.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from centernet.spec import ModelSpec

# A peak's sigma as a share of the box, and its least in cells.
_SPREAD, _WIDE_SPREAD = (0.14, 0.4), (0.18, 0.7)
_REACH_SIGMAS = 2.5
_FAINTEST_BOX_CELL = 0.05
# Boxes on training images soon fit better than on new ones, so snapping also practises on shaken copies.
_SHAKES = (0.0, 0.03, 0.06, 0.06)


class Objects(NamedTuple):
    """The objects of a batch, flat: `boxes` (N, 4) in input pixels, `labels` (N,), the index of each one's `image`,
    and whether it is `ignored`, which makes it a region that is neither object nor background."""

    boxes: Tensor
    labels: Tensor
    image: Tensor
    ignored: Tensor

    def select(self, mask: Tensor) -> "Objects":
        (rows,) = torch.where(mask)
        return Objects(*(field[rows] for field in self))


class Footprints(NamedTuple):
    """A row for each cell near an object: its `owner`, position `xy`, flat index `cell` and `gaussian` value."""

    owner: Tensor
    xy: Tensor
    cell: Tensor
    gaussian: Tensor


class Targets(NamedTuple):
    """Three tables, to which rows of zeros add nothing. Cells and logits are flat indices into (B, h, w, C)."""

    # The logits near a centre or in an ignored region, and how much of the background's loss each is spared.
    spared_logit: Tensor
    spared_share: Tensor
    # The cells that learn a box and its class.
    cell: Tensor
    cell_label: Tensor
    cell_xy: Tensor
    cell_box: Tensor
    cell_weight: Tensor
    # The objects. `counted` is 1, and `shakes` (N, copies, 4) are in shares of the box.
    counted: Tensor
    centre_logit: Tensor
    centre_xy: Tensor
    box: Tensor
    image: Tensor
    shakes: Tensor


def make_targets(objects: Objects, batch_size: int, map_hw: tuple[int, int], spec: ModelSpec) -> Targets:
    wanted, ignored, classes = objects.select(~objects.ignored), objects.select(objects.ignored), len(spec.classes)
    owner, xy, cell, gaussian = gaussian_footprints(wanted, map_hw, spec.stride, wide=spec.scattered)
    region, covered = covered_cells(ignored, map_hw, spec.stride)
    logit, (centre,) = cell * classes + wanted.labels[owner], torch.where(gaussian == 1)
    # A cell has one box: that of the object whose peak is highest there.
    highest = gaussian.new_zeros(batch_size * map_hw[0] * map_hw[1]).scatter_reduce_(0, cell, gaussian, "amax")
    weight = gaussian * ((gaussian == highest[cell]) & (gaussian > _FAINTEST_BOX_CELL))
    count = len(wanted.labels)
    return Targets(
        spared_logit=torch.cat([logit, covered * classes + ignored.labels[region]]),
        spared_share=torch.cat([1 - (1 - gaussian) ** 4, gaussian.new_ones(len(covered))]),
        cell=cell,
        cell_label=wanted.labels[owner],
        cell_xy=xy,
        cell_box=wanted.boxes[owner],
        cell_weight=weight / weight.new_zeros(count).index_add_(0, owner, weight)[owner],
        counted=gaussian.new_ones(count),
        centre_logit=logit[centre],
        centre_xy=xy[centre],
        box=wanted.boxes,
        image=wanted.image,
        shakes=gaussian.new_tensor(_SHAKES)[:, None] * torch.randn(count, len(_SHAKES), 4),
    )


def gaussian_footprints(objects: Objects, map_hw: tuple[int, int], stride: int, wide: bool) -> Footprints:
    """Peaks of exactly 1 in the cell that holds each centre, as wide and as tall as a fixed share of the box."""
    boxes = objects.boxes / stride
    centres = torch.minimum(((boxes[:, :2] + boxes[:, 2:]) / 2).long().clamp(min=0), _last_cell(map_hw))
    share, least = _WIDE_SPREAD if wide else _SPREAD
    sigmas = ((boxes[:, 2:] - boxes[:, :2]) * share).clamp(min=least)
    reach = (sigmas * _REACH_SIGMAS).long()
    owner, xy, cell = _cells_between(centres - reach, centres + reach, objects.image, map_hw)
    gaussian = (-0.5 * ((xy - centres[owner]) / sigmas[owner]).square().sum(1)).exp()
    return Footprints(owner, xy, cell, gaussian)


def covered_cells(objects: Objects, map_hw: tuple[int, int], stride: int) -> tuple[Tensor, Tensor]:
    """Owner and flat index of every cell that a box touches."""
    corners = (objects.boxes / stride).long()
    owner, _, cell = _cells_between(corners[:, :2], corners[:, 2:], objects.image, map_hw)
    return owner, cell


def _last_cell(map_hw: tuple[int, int]) -> Tensor:
    return torch.tensor([map_hw[1] - 1, map_hw[0] - 1])


def _cells_between(low: Tensor, high: Tensor, image: Tensor, map_hw: tuple[int, int]) -> tuple[Tensor, Tensor, Tensor]:
    low = low.clamp(min=0)
    sides = (torch.minimum(high, _last_cell(map_hw)) - low + 1).clamp(min=0)
    counts = sides.prod(1)
    owner = torch.repeat_interleave(counts)
    within = torch.arange(len(owner)) - (counts.cumsum(0) - counts)[owner]
    width = sides[owner, 0]
    xy = low[owner] + torch.stack([within % width, within // width], 1)
    return owner, xy, (image[owner] * map_hw[0] + xy[:, 1]) * map_hw[1] + xy[:, 0]
