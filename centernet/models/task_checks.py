"""The SuperTuxKart task's checks of `extract_peak` and `detect`. Each returns what is wrong, or an empty string."""

from collections.abc import Callable, Iterable
from itertools import product

import torch
from torch import Tensor

from centernet.models.base import Detector

Peaks = list[tuple[float, int, int]]


def check_extract_peak(extract: Callable[..., Peaks]) -> str:
    """Against a plain search, on heatmaps with and without plateaus."""
    generator = torch.Generator().manual_seed(0)
    noise = torch.randn(19, 26, generator=generator) * 4
    for heatmap, window, floor, most in product((noise, noise.round()), (1, 3, 7), (-5, 2), (4, 10_000)):
        expected = _searched(heatmap, window, floor)
        found = extract(heatmap, max_pool_ks=window, min_score=floor, max_det=most)
        scores_agree = [peak[0] for peak in found] == [peak[0] for peak in expected[:most]]
        if not scores_agree or not set(found) <= set(expected) or len(set(found)) < len(found):
            return f"wrong peaks for max_pool_ks={window}, min_score={floor}, max_det={most}"
    return ""


def check_detect(model: Detector, images: Iterable[Tensor]) -> str:
    for image in images:
        found = model.detect(image)
        if len(found) != len(model.spec.classes) or any(len(each) > 30 for each in found):
            return "not a list for each class of at most 30 detections"
        for detection in (detection for each in found for detection in each):
            if [type(value) for value in detection] != [float, int, int, float, float]:
                return "a detection is not (score, cx, cy, w/2, h/2) with cx and cy as ints"
    return ""


def _searched(heatmap: Tensor, window: int, floor: float) -> Peaks:
    values, reach = heatmap.numpy(), window // 2
    peaks = [
        (float(values[y, x]), x, y)
        for y, x in product(*map(range, values.shape))
        if floor < values[y, x] >= values[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1].max()
    ]
    return sorted(peaks, reverse=True)
