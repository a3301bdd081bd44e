"""Whether a higher score means a better box."""

from dataclasses import dataclass

import numpy as np

from centernet.boxes import Array
from centernet.evaluation.failures import best_truths
from centernet.evaluation.scoring import Scores

_FAINTEST = 0.05  # torchvision's own floor, so that detectors are compared on like terms


@dataclass(frozen=True)
class ScoreQuality:
    """Over the detections that lie on an object of their class.

    `correlation` is Spearman's, of `scores` with `ious`. Of the `objects` that have a detection, `contested` have
    several, and in `misranked` of those the best-scored is not the best-fitting.
    """

    scores: Array
    ious: Array
    correlation: float | None
    objects: int
    contested: int
    misranked: int


def score_quality(scores: Scores) -> ScoreQuality:
    found = scores.comparison.found
    truth, fit = best_truths(scores, scores.comparison.pairs.same_class)
    on_object = (truth >= 0) & (found.scores >= _FAINTEST)
    truth, fit, confidence = truth[on_object], fit[on_object], found.scores[on_object]
    objects, best_scored, owner, counts = np.unique(truth, return_index=True, return_inverse=True, return_counts=True)
    best_fit = np.zeros(len(objects))
    np.maximum.at(best_fit, owner, fit)
    varies = len(fit) > 2 and np.ptp(fit) > 0 and np.ptp(confidence) > 0
    correlation = float(np.corrcoef(_ranks(confidence), _ranks(fit))[0, 1]) if varies else None
    misranked = int((fit[best_scored] < best_fit).sum())
    return ScoreQuality(confidence, fit, correlation, len(objects), int((counts > 1).sum()), misranked)


def _ranks(values: Array) -> Array:
    """Equal values share the mean of their ranks."""
    _, owner, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[owner]
