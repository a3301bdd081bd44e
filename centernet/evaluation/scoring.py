"""A detector's scores on a set of images, by the three criteria and by COCO's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from centernet.boxes import Array, areas
from centernet.datasets.dataset import Dataset, Sample
from centernet.datasets.measures import point_spacing
from centernet.detections import Detections
from centernet.evaluation.coco import coco_means, coco_outcomes
from centernet.evaluation.comparison import compare
from centernet.evaluation.matching import Outcome, match
from centernet.evaluation.precision import ELEVEN_RECALLS, mean_of_known, outcome_aps

CRITERIA = ("inside_box", "center_distance", "iou_50")
DEFAULT_DISTANCE = 5.0
MIN_AREA = 20
SUPERTUX_MAX_PER_CLASS = 30
# Within this share of the usual gap between points, a detection can belong to one point only.
_SHARE_OF_SPACING = 0.35


@dataclass(frozen=True)
class Rules:
    """How a dataset is graded. `point_radius` is set when its labels are points."""

    class_count: int
    distance: float = DEFAULT_DISTANCE
    max_per_class: int | None = None
    point_radius: float | None = None

    @classmethod
    def of(cls, dataset: Dataset, distance: float = DEFAULT_DISTANCE) -> "Rules":
        radius = max(distance, _SHARE_OF_SPACING * point_spacing(dataset.split("all"))) if dataset.points else None
        limit = SUPERTUX_MAX_PER_CLASS if dataset.format == "supertux" else None
        return cls(len(dataset.classes), distance, limit, radius)


class Scores:
    """Each figure is computed when it is first asked for. Those that need sizes are None for points."""

    def __init__(self, samples: Sequence[Sample], detections: Sequence[Detections], rules: Rules) -> None:
        self.rules = rules
        reach = 2 * rules.point_radius if rules.point_radius else rules.distance
        self.comparison = compare(samples, detections, rules.class_count, reach, rules.max_per_class)
        truths, found = self.comparison.truths, self.comparison.found
        self.has_sizes = not rules.point_radius and (not len(found.boxes) or bool(areas(found.boxes).any()))
        self.wanted = ~truths.crowd & (bool(rules.point_radius) | (areas(truths.boxes) >= MIN_AREA))

    @cached_property
    def criteria(self) -> dict[str, Array]:
        """(C,) APs by each criterion that applies."""
        pairs = self.comparison.pairs
        tests = {"center_distance": (pairs.distance < self.rules.distance, -pairs.distance)}
        if not self.rules.point_radius:
            tests["inside_box"] = pairs.inside, -pairs.distance
        if self.has_sizes:
            tests["iou_50"] = pairs.iou > 0.5, pairs.iou
        return {key: self._aps(self._match(*tests[key])) for key in CRITERIA if key in tests}

    @cached_property
    def fit(self) -> Array:
        """How well each pair agrees, 0..1, where above 0.5 is a match: IoU, or its stand-in for points."""
        pairs = self.comparison.pairs
        if self.rules.point_radius:
            return (1 - pairs.distance / (2 * self.rules.point_radius)).clip(0)
        return pairs.iou if self.has_sizes else np.where(pairs.inside, 0.5 + 0.5 / (1 + pairs.distance), 0)

    @property
    def match_rule(self) -> str:
        if self.rules.point_radius:
            return f"within {self.rules.point_radius:.0f} px"
        return "IoU above 0.5" if self.has_sizes else "inside the box"

    @cached_property
    def outcome(self) -> Outcome:
        """The matching behind the threshold and the errors."""
        return self._match(self.fit > 0.5, self.fit)

    @cached_property
    def coco_outcomes(self) -> list[Outcome]:
        return coco_outcomes(self.comparison)

    @cached_property
    def means(self) -> dict[str, float | None]:
        if self.has_sizes:
            return coco_means(self.comparison, self.coco_outcomes)
        return {"map": None, "map_50": None, "map_75": None, "point_ap": mean_of_known(self._aps(self.outcome))}

    @property
    def headline(self) -> float:
        """The one figure that ranks detectors: mAP, or for points the AP of `outcome`."""
        return self.means["map" if self.has_sizes else "point_ap"] or 0.0

    def _match(self, allowed: Array, fit: Array) -> Outcome:
        return match(self.comparison, allowed, fit, self.wanted, reusable=~self.wanted)

    def _aps(self, outcome: Outcome) -> Array:
        return outcome_aps(self.comparison, outcome, ELEVEN_RECALLS)
