"""COCO's mAP, by the rules that pycocotools applies."""

from dataclasses import replace

import numpy as np

from centernet.boxes import areas
from centernet.evaluation.comparison import Comparison
from centernet.evaluation.matching import Outcome, match
from centernet.evaluation.precision import COCO_RECALLS, mean_of_known, outcome_aps

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
SIZE_RANGES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
MAX_DETECTIONS = 100


def coco_outcomes(comparison: Comparison, area_range: tuple[float, float] = (0, 1e10)) -> list[Outcome]:
    """An outcome for each IoU threshold."""
    truths, found, pairs = comparison.truths, comparison.found, comparison.pairs
    low, high = area_range
    wanted = ~truths.crowd & (truths.areas >= low) & (truths.areas <= high)
    eligible = np.ones(len(found.rank), bool) if is_crowded(comparison) else found.rank < MAX_DETECTIONS
    sizes = areas(found.boxes)
    can_be_false = eligible & (sizes >= low) & (sizes <= high)
    overlap = np.where(eligible[pairs.found], pairs.iou, 0)
    outcomes = (match(comparison, overlap >= limit, overlap, wanted, truths.crowd) for limit in IOU_THRESHOLDS)
    return [replace(outcome, counted=outcome.hit | (outcome.counted & can_be_false)) for outcome in outcomes]


def is_crowded(comparison: Comparison) -> bool:
    """Whether an image has more objects of one class than COCO's cap would let any detector find."""
    truths = comparison.truths
    counts = np.unique(truths.image * comparison.class_count + truths.labels, return_counts=True)[1]
    return bool(counts.max(initial=0) > MAX_DETECTIONS)


def coco_means(comparison: Comparison, outcomes: list[Outcome]) -> dict[str, float | None]:
    aps = np.stack([outcome_aps(comparison, outcome, COCO_RECALLS) for outcome in outcomes])
    return {"map": mean_of_known(aps), "map_50": mean_of_known(aps[0]), "map_75": mean_of_known(aps[5])}


def coco_means_by_size(comparison: Comparison) -> dict[str, float | None]:
    return {
        f"map_{size}": coco_means(comparison, coco_outcomes(comparison, area_range))["map"]
        for size, area_range in SIZE_RANGES.items()
    }
