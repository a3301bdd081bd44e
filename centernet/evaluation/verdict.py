"""Everything that the grader says about one detector, and about several on the same images."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from centernet.boxes import Array
from centernet.datasets.dataset import Dataset, Sample
from centernet.evaluation.bootstrap import Interval, resampled_headlines
from centernet.evaluation.coco import coco_means_by_size
from centernet.evaluation.failures import KINDS, Failures, find_failures
from centernet.evaluation.score_quality import ScoreQuality, score_quality
from centernet.evaluation.scoring import CRITERIA, Scores
from centernet.evaluation.threshold import OperatingPoint, Sweep
from centernet.model_files import ModelFile


@dataclass(frozen=True)
class ModelFacts:
    """What is known of a model apart from its detections. For a results file, nothing is."""

    started_from: str | None = None
    input_size: int | None = None
    ms_per_image: float | None = None
    runtime: str | None = None
    parameters: int | None = None
    file_bytes: int | None = None


@dataclass
class Verdict:
    """`own_threshold` is the one stored in the model, `heatmap` maps an image's path to the model's heatmap, and
    `history` is its training's."""

    name: str
    classes: Sequence[str]
    scores: Scores
    facts: ModelFacts = field(default_factory=ModelFacts)
    file: ModelFile | None = None
    own_threshold: float | None = None
    heatmap: Callable[[str], Array] | None = None
    history: list[dict[str, Any]] = field(default_factory=list)

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep.of(self.scores)

    @cached_property
    def best(self) -> OperatingPoint:
        return self.sweep.best()

    @cached_property
    def operating(self) -> OperatingPoint:
        """At the model's own threshold; for a results file, at the best one."""
        return self.best if self.own_threshold is None else self.sweep.at(self.own_threshold)

    @cached_property
    def failures(self) -> Failures:
        return find_failures(self.scores, self.operating.threshold)

    @cached_property
    def quality(self) -> ScoreQuality | None:
        return score_quality(self.scores) if self.scores.has_sizes else None

    @cached_property
    def resampled(self) -> Array:
        return resampled_headlines(self.scores)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The verdict as plain values, which is its entry in `grader --json`."""
        scores, operating, failures, quality = self.scores, self.operating, self.failures, self.quality
        interval = Interval.of(self.resampled)

        def ap(criterion: str, label: int) -> float | None:
            value = scores.criteria[criterion][label] if criterion in scores.criteria else np.nan
            return None if np.isnan(value) else float(value)

        return {
            "name": self.name,
            **scores.means,
            "interval": [interval.low, interval.high],
            **(coco_means_by_size(scores.comparison) if scores.has_sizes else {}),
            "threshold": operating.threshold,
            "best_threshold": self.best.threshold,
            "precision": operating.precision,
            "recall": operating.recall,
            "f1": operating.f1,
            "classes": {name: {key: ap(key, label) for key in CRITERIA} for label, name in enumerate(self.classes)},
            **asdict(self.facts),
            "errors": {kind: {"count": failures.counts[kind], "ap_cost": failures.costs[kind]} for kind in KINDS},
            "confusion": failures.confusion.tolist(),
            "score_quality": quality
            and {key: getattr(quality, key) for key in ("correlation", "objects", "contested", "misranked")},
        }


class Difference(NamedTuple):
    """How far `first` is ahead of `second` in the headline figure."""

    first: str
    second: str
    value: float
    interval: Interval


@dataclass
class Grade:
    """Verdicts on the same `samples`. `notes` say whatever a reader needs to weigh the figures."""

    dataset: Dataset
    split: str
    samples: list[Sample]
    verdicts: list[Verdict]
    notes: list[str]

    @property
    def models(self) -> list[dict[str, Any]]:
        """Each detector's figures: `map`, `map_50`, `classes` and so on."""
        return [verdict.figures for verdict in self.verdicts]

    @cached_property
    def differences(self) -> list[Difference]:
        ranked = sorted(self.verdicts, key=lambda verdict: -verdict.scores.headline)
        return [
            Difference(a.name, b.name, a.scores.headline - b.scores.headline, Interval.of(a.resampled - b.resampled))
            for a, b in combinations(ranked, 2)
            if a.scores.has_sizes == b.scores.has_sizes
        ]

    def to_json(self) -> dict[str, Any]:
        differences = [
            {
                "first": first,
                "second": second,
                "difference": value,
                "interval": [interval.low, interval.high],
                "within_noise": interval.holds_zero,
            }
            for first, second, value, interval in self.differences
        ]
        scope = {"dataset": self.dataset.name, "split": self.split, "images": len(self.samples)}
        return {**scope, "models": self.models, "differences": differences, "notes": self.notes}
