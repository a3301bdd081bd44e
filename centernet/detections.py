"""What was found in one image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from centernet.boxes import Array, centers


@dataclass(frozen=True, slots=True)
class Detections:
    """`boxes` (N, 4) in image pixels, `scores` (N,) in 0..1, `labels` (N,) indices into the class names.

    `tracks` (N,) holds ids after tracking, with 0 for a detection that has none yet.
    """

    boxes: Array
    scores: Array
    labels: Array
    tracks: Array | None = None

    @classmethod
    def empty(cls) -> "Detections":
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Detections"]) -> "Detections":
        parts = [cls.empty(), *parts]
        return cls(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.labels for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Array | slice) -> "Detections":
        tracks = None if self.tracks is None else self.tracks[index]
        return Detections(self.boxes[index], self.scores[index], self.labels[index], tracks)

    @property
    def points(self) -> Array:
        """(N, 2) centres: all there is to know from a model trained on points."""
        return centers(self.boxes)

    def above(self, threshold: float) -> "Detections":
        return self[self.scores >= threshold]

    def relabelled(self, mapping: Array) -> "Detections":
        """Labels sent through `mapping`; those mapped to -1 are dropped."""
        labels = mapping[self.labels]
        return replace(self, labels=labels)[labels >= 0]
