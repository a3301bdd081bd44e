"""Peaks of a heatmap, by max-pool and top-k."""

import torch
from torch import Tensor
from torch.nn import functional as F


def top_peaks(heatmaps: Tensor, window: int, count: int, floor: float) -> tuple[Tensor, Tensor]:
    """The `count` highest peaks of each of (B, C, H, W): values and flat indices into (C, H, W), both (B, count).

    Where there are fewer peaks, the rest have the value `floor` and an index of 0 or of a cell that is no peak.
    """
    highest = F.max_pool2d(heatmaps, window, stride=1, padding=window // 2)
    if window % 2 == 0:  # an even window has no middle, and pooling gives one row and column too many
        highest = highest[..., :-1, :-1]
    is_peak = heatmaps >= highest
    # The two are the same, but ONNX Runtime multiplies several times faster than it selects.
    peaks = (heatmaps * is_peak.float() if floor == 0 else heatmaps.where(is_peak, floor)).flatten(1)
    # Padding lets `count` exceed the number of cells, also in a graph exported for any size.
    values, indices = F.pad(peaks, (0, count), value=floor).topk(count)
    return values, indices * (values > floor)


def extract_peak(
    heatmap: Tensor, max_pool_ks: int = 7, min_score: float = -5, max_det: int = 100
) -> list[tuple[float, int, int]]:
    """`(score, x, y)` of the peaks of an (H, W) heatmap, best first.

    A peak is at least as high as everything in its window, and strictly above `min_score`.
    """
    maps = heatmap.detach()[None, None] if heatmap.is_floating_point() else heatmap[None, None].float()
    values, indices = top_peaks(maps, max_pool_ks, min(max_det, heatmap.numel()), -torch.inf)
    width, above = heatmap.shape[1], values > min_score
    return [(v, i % width, i // width) for v, i in zip(values[above].tolist(), indices[above].tolist(), strict=True)]
