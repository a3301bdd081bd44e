"""From boxes to the cells that must learn them. The cost follows the area of the peaks, not objects times cells."""

from typing import NamedTuple

import torch
from torch import Tensor

# A peak's sigma as a share of the box, and its least in cells.
_SPREAD, _WIDE_SPREAD = (0.14, 0.4), (0.18, 0.7)
_REACH_SIGMAS = 2.5


class Objects(NamedTuple):
    """The objects of a batch, flat: `boxes` (N, 4) in input pixels, `labels` (N,), the index of each one's `image`,
    and whether it is `ignored`, which makes it a region that is neither object nor background."""

    boxes: Tensor
    labels: Tensor
    image: Tensor
    ignored: Tensor

    def select(self, mask: Tensor) -> "Objects":
        return Objects(*(field[mask] for field in self))


class Footprints(NamedTuple):
    """A row for each cell near an object: its `owner`, position `xy`, flat index `cell` and `gaussian` value."""

    owner: Tensor
    xy: Tensor
    cell: Tensor
    gaussian: Tensor


def gaussian_footprints(objects: Objects, map_hw: tuple[int, int], stride: int, wide: bool) -> Footprints:
    """Peaks of exactly 1 in the cell that holds each centre, as wide and as tall as a fixed share of the box."""
    boxes = objects.boxes / stride
    centres = torch.minimum(((boxes[:, :2] + boxes[:, 2:]) / 2).long().clamp(min=0), _last_cell(boxes, map_hw))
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


def _last_cell(like: Tensor, map_hw: tuple[int, int]) -> Tensor:
    return torch.tensor([map_hw[1] - 1, map_hw[0] - 1], device=like.device)


def _cells_between(low: Tensor, high: Tensor, image: Tensor, map_hw: tuple[int, int]) -> tuple[Tensor, Tensor, Tensor]:
    low = low.clamp(min=0)
    sides = (torch.minimum(high, _last_cell(low, map_hw)) - low + 1).clamp(min=0)
    counts = sides.prod(1)
    owner = torch.repeat_interleave(counts)
    within = torch.arange(len(owner), device=low.device) - (counts.cumsum(0) - counts)[owner]
    width = sides[owner, 0]
    xy = low[owner] + torch.stack([within % width, within // width], 1)
    return owner, xy, (image[owner] * map_hw[0] + xy[:, 1]) * map_hw[1] + xy[:, 0]
