"""Counting tracked objects as they cross a line."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from centernet.boxes import Array, centers, sizes
from centernet.detections import Detections

Line = tuple[float, float, float, float]


@dataclass
class _Passage:
    """`pending` is the (label, direction) of a crossing that going straight back would cancel."""

    along: float
    across: float
    votes: Counter[int] = field(default_factory=Counter)
    pending: tuple[int, str] | None = None


class LineCounter:
    """Forward is towards `normal`: down the picture, for a line drawn from left to right.

    An object counts when its centre crosses. Until it is clear of the line, crossing back takes that count away,
    so one that jitters on the line counts once. Its class is the one that it has been seen as most.
    """

    def __init__(self, line: Line, classes: Sequence[str], least_side: float = 0.0) -> None:
        self.start, self.end = np.array(line[:2]), np.array(line[2:])
        self._length = float(np.linalg.norm(self.end - self.start))
        self._direction = (self.end - self.start) / self._length
        self.normal: Array = np.array([-self._direction[1], self._direction[0]])
        self._classes, self._least_side = classes, least_side
        self._counts: Counter[tuple[int, str]] = Counter()
        self._passages: dict[int, _Passage] = {}

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        return {
            name: {direction: self._counts[label, direction] for direction in ("forward", "backward")}
            for label, name in enumerate(self._classes)
        }

    def keep_only(self, live_ids: set[int]) -> None:
        """Forget tracks that have ended; their counts stay."""
        self._passages = {track: passage for track, passage in self._passages.items() if track in live_ids}

    def update(self, found: Detections) -> None:
        """Take one frame's tracked detections."""
        assert found.tracks is not None
        offsets = centers(found.boxes) - self.start
        reaches = np.maximum(sizes(found.boxes), self._least_side) @ abs(self.normal) / 2
        columns = (found.tracks, found.labels, offsets @ self._direction, offsets @ self.normal, reaches)
        for track, label, along, across, reach in zip(*(column.tolist() for column in columns), strict=True):
            passage = self._passages.setdefault(track, _Passage(along, across))
            passage.votes[label] += 1
            if (across >= 0) != (passage.across >= 0):
                self._cross(passage, along, across)
            if abs(across) > reach:
                passage.pending = None
            passage.along, passage.across = along, across

    def _cross(self, passage: _Passage, along: float, across: float) -> None:
        where = passage.along + (along - passage.along) * passage.across / (passage.across - across)
        if passage.pending:
            self._counts[passage.pending] -= 1
            passage.pending = None
        elif 0 <= where <= self._length:
            passage.pending = passage.votes.most_common(1)[0][0], "forward" if across >= 0 else "backward"
            self._counts[passage.pending] += 1
