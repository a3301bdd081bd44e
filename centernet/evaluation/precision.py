"""Average precision from matched detections."""

import numpy as np

from centernet.boxes import Array
from centernet.evaluation.comparison import Comparison
from centernet.evaluation.matching import Outcome

ELEVEN_RECALLS = np.arange(11) / 10
COCO_RECALLS = np.linspace(0, 1, 101)


def interpolated_ap(hits: Array, detections: Array, wanted: Array, recalls: Array) -> Array:
    """(R,) APs of R rankings, NaN where nothing is `wanted`.

    `hits` and `detections` (R, M) are running totals, read at each of the M hits of the ranking.
    """
    precision = np.zeros((len(hits), hits.shape[1] + 1))
    np.divide(hits, np.maximum(detections, 1), out=precision[:, :-1])
    best_from_here = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    reached = np.stack([row.searchsorted(recalls) for row in hits / np.maximum(wanted, 1)[:, None]])
    return np.where(wanted > 0, np.take_along_axis(best_from_here, reached, 1).mean(1), np.nan)


def class_aps(labels: Array, hit: Array, counted: Array, wanted: Array, recalls: Array) -> Array:
    """AP of each class, for detections in falling score; `wanted` (C,) counts each class's truths."""
    labels, hit = labels[counted], hit[counted]
    order = np.argsort(labels.astype(np.uint16), kind="stable")
    ends = np.cumsum(np.bincount(labels, minlength=len(wanted)))
    aps = np.empty(len(wanted))
    for label, hits in enumerate(np.split(hit[order], ends[:-1])):
        ranks = np.flatnonzero(hits)[None] + 1
        aps[label] = interpolated_ap(np.arange(1, ranks.size + 1)[None], ranks, wanted[label : label + 1], recalls)[0]
    return aps


def wanted_counts(comparison: Comparison, wanted: Array) -> Array:
    return np.bincount(comparison.truths.labels[wanted], minlength=comparison.class_count)


def outcome_aps(comparison: Comparison, outcome: Outcome, recalls: Array) -> Array:
    wanted = wanted_counts(comparison, outcome.wanted)
    return class_aps(comparison.found.labels, outcome.hit, outcome.counted, wanted, recalls)


def mean_of_known(values: Array) -> float | None:
    """Classes without truths have NaN for an AP, and stay out of means."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else None
