"""How much a figure owes to the luck of which images were held out."""

from dataclasses import dataclass

import numpy as np

from centernet.boxes import Array
from centernet.evaluation.precision import COCO_RECALLS, ELEVEN_RECALLS, interpolated_ap
from centernet.evaluation.scoring import Scores

_RESAMPLES, _FEWEST_RESAMPLES = 1000, 200
_WORK_BUDGET = 200_000  # resamples times images: large sets have narrow intervals, which need less care
_CHUNK_VALUES = 4_000_000


@dataclass(frozen=True)
class Interval:
    """The middle 95% of resampled values."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> "Interval":
        known = values[~np.isnan(values)]
        return cls(*map(float, np.percentile(known, (2.5, 97.5)))) if known.size else cls(0.0, 0.0)

    @property
    def holds_zero(self) -> bool:
        return self.low <= 0 <= self.high


def resampled_headlines(scores: Scores) -> Array:
    """The headline figure on resamples of the images.

    The resamples depend only on the number of images, so two detectors' values can be subtracted pairwise.
    """
    comparison = scores.comparison
    images, truths, found = comparison.image_count, comparison.truths, comparison.found
    count = int(np.clip(_WORK_BUDGET // images, _FEWEST_RESAMPLES, _RESAMPLES))
    weights = np.random.default_rng(0).multinomial(images, np.full(images, 1 / images), count).astype(np.int32)
    outcomes, recalls = (scores.coco_outcomes, COCO_RECALLS) if scores.has_sizes else ([scores.outcome], ELEVEN_RECALLS)
    total, classes = np.zeros(count), np.zeros(count)
    for label in np.unique(truths.labels[outcomes[0].wanted]):
        members = np.flatnonzero(found.labels == label)
        positions = [(np.flatnonzero(o.hit[members]), np.flatnonzero(~o.counted[members])) for o in outcomes]
        wanted = weights @ np.bincount(truths.image[outcomes[0].wanted & (truths.labels == label)], minlength=images)
        step = max(1, _CHUNK_VALUES // max(len(members), 1))
        for start in range(0, count, step):
            rows = slice(start, start + step)
            copies = weights[rows].take(found.image[members], 1)
            running = copies.cumsum(1, dtype=np.int32)
            for hits, ignored in positions:
                passed_over = np.pad(copies.take(ignored, 1).cumsum(1), ((0, 0), (1, 0)))
                counted = running.take(hits, 1) - passed_over.take(ignored.searchsorted(hits), 1)
                aps = interpolated_ap(copies.take(hits, 1).cumsum(1), counted, wanted[rows], recalls)
                total[rows] += np.nan_to_num(aps) / len(outcomes)
        classes += wanted > 0
    return np.where(classes > 0, total / np.maximum(classes, 1), np.nan)
