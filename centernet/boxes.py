"""Box geometry. A box is `x0, y0, x1, y1` in continuous pixels, upper edges exclusive; a point is a box of no size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def sizes(boxes: Array) -> Array:
    """(..., 4) boxes to (..., 2) widths and heights."""
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: Array) -> Array:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def centers(boxes: Array) -> Array:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def clip(boxes: Array, width: float, height: float) -> Array:
    return np.minimum(np.maximum(boxes, 0), np.array([width, height, width, height], boxes.dtype))


def intersections(first: Array, second: Array) -> Array:
    """Shared area of boxes that broadcast against each other."""
    width = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    height = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(first: Array, second: Array) -> Array:
    """Intersection over union of boxes that broadcast; `iou(a[:, None], b)` gives every pair."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-12)


def distances(first: Array, second: Array) -> Array:
    """Distance between the centres of boxes that broadcast."""
    offset = centers(first) - centers(second)
    return np.hypot(offset[..., 0], offset[..., 1])
