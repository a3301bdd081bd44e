"""Peaks of a heatmap, by max-pool and top-k."""

import torch
from torch import Tensor
from torch.nn import functional as F


def peak_mask(heatmaps: Tensor, window: int) -> Tensor:
    """Which cells of (B, C, H, W) are at least as high as everything in their window."""
    highest = F.max_pool2d(heatmaps, window, stride=1, padding=window // 2)
    if window % 2 == 0:  # an even window has no middle, and pooling gives one row and column too many
        highest = highest[..., :-1, :-1]
    return heatmaps >= highest


def top_cells(heatmaps: Tensor, count: int, floor: float) -> tuple[Tensor, Tensor]:
    """The `count` highest cells of each of (B, C, H, W): values and flat indices into (C, H, W), both (B, count).

    Where fewer lie above `floor`, the rest have that value and an index of 0.
    """
    # Padding lets `count` exceed the number of cells, also in a graph exported for any size.
    values, indices = F.pad(heatmaps.flatten(1), (0, count), value=floor).topk(count)
    return values, indices * (values > floor)


def extract_peak(
    heatmap: Tensor, max_pool_ks: int = 7, min_score: float = -5, max_det: int = 100
) -> list[tuple[float, int, int]]:
    """`(score, x, y)` of the peaks of an (H, W) heatmap, best first.

    A peak is at least as high as everything in its window, and strictly above `min_score`.
    """
    maps = heatmap.detach()[None, None] if heatmap.is_floating_point() else heatmap[None, None].float()
    peaks = maps.where(peak_mask(maps, max_pool_ks), -torch.inf)
    values, indices = top_cells(peaks, min(max_det, heatmap.numel()), -torch.inf)
    width, above = heatmap.shape[1], values > min_score
    return [(v, i % width, i // width) for v, i in zip(values[above].tolist(), indices[above].tolist(), strict=True)]
