"""Precision and recall at every threshold, and the threshold with the best F1."""

from dataclasses import dataclass

import numpy as np

from centernet.boxes import Array
from centernet.evaluation.scoring import Scores
from centernet.spec import DEFAULT_THRESHOLD


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    hits: int
    detections: int
    wanted: int

    @property
    def precision(self) -> float:
        return self.hits / max(self.detections, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.wanted, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(self.detections + self.wanted, 1)


@dataclass(frozen=True)
class Sweep:
    """All classes pooled: `scores` (N,) falling, and the running total of `hits`."""

    scores: Array
    hits: Array
    wanted: int

    @classmethod
    def of(cls, scores: Scores) -> "Sweep":
        outcome = scores.outcome
        counted = outcome.counted
        return cls(scores.comparison.found.scores[counted], outcome.hit[counted].cumsum(), int(outcome.wanted.sum()))

    def at(self, threshold: float) -> OperatingPoint:
        count = int(np.count_nonzero(self.scores >= threshold))
        return OperatingPoint(threshold, int(self.hits[count - 1]) if count else 0, count, self.wanted)

    def best(self) -> OperatingPoint:
        if not self.hits.any():
            return self.at(DEFAULT_THRESHOLD)
        following = np.append(self.scores[1:], np.float64(0))
        f1 = self.hits / (np.arange(1, len(self.hits) + 1) + self.wanted)
        index = int(np.argmax(np.where(self.scores > following, f1, -1)))  # no threshold parts equal scores
        # Halfway to the next score leaves the most room on both sides; as few digits as keep it there.
        upper, lower = float(self.scores[index]), float(following[index])
        middle = (upper + lower) / 2
        return self.at(next((r for digits in range(2, 7) if lower < (r := round(middle, digits)) < upper), middle))
