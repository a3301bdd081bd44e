"""How large a dataset's images and objects are."""

from collections.abc import Sequence

import numpy as np

from centernet.boxes import Array, areas, distances
from centernet.datasets.dataset import Sample

_SPACING_IMAGES, _SPACING_POINTS = 200, 200
# Where points are few and far between, their gaps say nothing of their size.
_WIDEST_SPACING = 1 / 8


def object_sides(samples: Sequence[Sample]) -> tuple[Array, Array, Array]:
    """For each object that is no crowd: the square root of its area, its image's long side, and its label."""
    kept = ~np.concatenate([sample.crowd for sample in samples])
    sides = np.sqrt(areas(np.concatenate([sample.boxes for sample in samples])))
    long_sides = np.repeat([max(s.width, s.height) for s in samples], [len(s.boxes) for s in samples])
    return sides[kept], long_sides[kept], np.concatenate([sample.labels for sample in samples])[kept]


def point_spacing(samples: Sequence[Sample]) -> float:
    """The usual distance in pixels from a point to its nearest neighbour, which stands in for the objects' size."""
    gaps = [np.zeros(0)]
    for sample in samples[:: max(1, len(samples) // _SPACING_IMAGES)]:
        if len(sample.boxes) > 1:
            gaps.append(np.partition(distances(sample.boxes[:_SPACING_POINTS, None], sample.boxes), 1)[:, 1])
    widest = _WIDEST_SPACING * float(np.median([max(sample.width, sample.height) for sample in samples]))
    return min(float(np.median(np.concatenate(gaps))), widest) if len(gaps) > 1 else widest
