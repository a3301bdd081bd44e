"""The input size and stride that suit a dataset's images and objects."""

from dataclasses import dataclass

import numpy as np

from centernet.boxes import Array
from centernet.datasets.dataset import Dataset
from centernet.datasets.measures import object_sides, point_spacing
from centernet.letterbox import ALIGNMENT, aligned

USUAL_SIZE, _LARGEST_SIZE, _SMALLEST_SIZE, _TILE_SIZE = 320, 640, 128, 384
_MOST_ENLARGEMENT = 4
# The side, in input pixels, that a class's smaller objects should have; the side below which they are tiny;
# and the side below which shrinking has lost them.
_COMFORTABLE_SIDE, _TINY_SIDE, _LOST_SIDE = 25, 14, 8
_SMALL_PERCENTILE = 20
_GRADED_SIDE = 20**0.5
_FEWEST_TO_JUDGE = 20
_MAX_DETECTIONS = 4000


@dataclass(frozen=True)
class Sizing:
    """The fields that `ModelSpec` shares, and `canvas_wh`, the size of a training image."""

    size: int
    canvas_wh: tuple[int, int]
    stride: int
    scale: float
    tiled: bool
    object_size: float
    tiny: bool
    max_detections: int

    def __str__(self) -> str:
        crops = f", on crops at {self.scale:.2f} of the images' size" if self.tiled else ""
        return f"{self.size} px at stride {self.stride}{crops}"


def choose_sizing(
    dataset: Dataset, size: int | None = None, tile: bool | None = None, usual: int = USUAL_SIZE
) -> Sizing:
    """Judged on the training split alone. `size` and `tile` overrule the choice; `usual` is for large objects."""
    samples = dataset.split("train")
    image_wh = np.array([(sample.width, sample.height) for sample in samples])
    long_side = float(np.median(image_wh.max(1)))
    sides, long_sides, labels = object_sides(samples)
    shares = sides / long_sides
    if dataset.points or not len(sides):
        shares, labels = np.array([point_spacing(samples) / long_side]), np.zeros(1, np.int64)
    elif (graded := sides >= _GRADED_SIDE).any():
        shares, labels = shares[graded], labels[graded]
    small = _small_share(shares, labels)

    largest = size or _LARGEST_SIZE
    if tile is None:
        tile = long_side > 1.5 * largest and small * largest < _LOST_SIDE
    if tile:
        size = aligned(size or _TILE_SIZE)
        scale, canvas = min(1.0, _COMFORTABLE_SIDE / (small * long_side)), (size, size)
    else:
        wanted = np.clip(_COMFORTABLE_SIDE / small, usual, _LARGEST_SIZE)
        enlarged = long_side * (_MOST_ENLARGEMENT if small * long_side < _COMFORTABLE_SIDE else 1)
        size = aligned(size) if size else _nearest(max(min(wanted, enlarged), _SMALLEST_SIZE))
        width, height = np.median(image_wh / image_wh.max(1, keepdims=True), 0) * size
        scale, canvas = size / long_side, (_nearest(width), _nearest(height))
    side = long_side * scale
    most = max(len(sample.boxes) for sample in dataset.split("all")) * min(1.0, 4 * (size / side) ** 2)
    stride, typical = 4 if small * side < _TINY_SIDE else 8, float(np.median(shares))
    return Sizing(
        size=size,
        canvas_wh=(max(canvas[0], 2 * ALIGNMENT), max(canvas[1], 2 * ALIGNMENT)),
        stride=stride,
        scale=scale,
        tiled=bool(tile),
        object_size=typical * side,
        tiny=not dataset.points and (stride == 4 or typical * long_side < _TINY_SIDE),  # enlarging adds no detail
        max_detections=int(np.clip(1.5 * most, 100, max(_MAX_DETECTIONS, most))),
    )


def _small_share(shares: Array, labels: Array) -> float:
    """The size of the smaller objects of the smallest class, of those that are common enough to judge."""
    counts = np.bincount(labels)
    common = np.flatnonzero(counts >= max(_FEWEST_TO_JUDGE, 0.02 * len(labels)))
    groups = [shares, *(shares[labels == label] for label in common)]
    return max(min(float(np.percentile(group, _SMALL_PERCENTILE)) for group in groups), 1e-5)


def _nearest(side: float) -> int:
    return max(1, round(side / ALIGNMENT)) * ALIGNMENT
