"""Stable ids across frames: steady motion, overlap, and a second look at faint detections."""

from dataclasses import replace

import numpy as np

from centernet.boxes import Array, centers, iou, sizes
from centernet.detections import Detections

FAINT_SHARE = 0.4  # of the threshold: detections this faint can continue a track, but not start one
_PATIENCE_FRAMES = 30
_VELOCITY_GAIN = 0.4
_OTHER_CLASS_PENALTY = 0.7
_LEAST_FIT = 0.15


class Tracker:
    """`least_side` gives points, which have no size, one to overlap with."""

    def __init__(self, threshold: float, least_side: float = 0.0) -> None:
        self._threshold, self._least_side, self._next_id = threshold, least_side, 1
        self._tracks = np.zeros(
            0, [("id", int), ("label", int), ("box", float, 4), ("velocity", float, 2), ("seen", int), ("unseen", int)]
        )

    def update(self, found: Detections, frames: int = 1) -> Detections:
        """The detections that belong to a track, with their ids. `frames` have passed since the last call."""
        tracks = self._tracks = self._tracks[self._tracks["unseen"] + frames <= max(_PATIENCE_FRAMES, frames)]
        tracks["unseen"] += frames
        expected = tracks["box"] + np.tile(tracks["velocity"], 2) * tracks["unseen"][:, None]
        confident = found.scores >= self._threshold
        track_of = np.full(len(found), -1)
        free = np.ones(len(tracks), bool)
        # Widening the boxes in the second round catches objects whose speed is not known yet, or has changed.
        for candidates, growth in ((confident, 1.0), (confident, 2.5), (~confident, 1.0)):
            rows = np.flatnonzero(candidates & (track_of < 0))
            columns = np.flatnonzero(free & ((growth == 1) | (tracks["unseen"] <= 3 * frames)))
            fit = iou(self._grown(found.boxes[rows], growth)[:, None], self._grown(expected[columns], growth))
            fit *= np.where(found.labels[rows, None] == tracks["label"][columns], 1, _OTHER_CLASS_PENALTY)
            for row, column in _best_pairs(fit):
                track_of[rows[row]], free[columns[column]] = columns[column], False
        matched = track_of >= 0
        self._follow(track_of[matched], found[matched])
        fresh = np.flatnonzero(confident & ~matched)
        track_of[fresh] = len(tracks) + np.arange(len(fresh))
        self._start(found[fresh])
        kept = track_of >= 0
        return replace(found[kept], tracks=self._tracks["id"][track_of[kept]])

    @property
    def live_ids(self) -> set[int]:
        return set(self._tracks["id"].tolist())

    def _grown(self, boxes: Array, growth: float) -> Array:
        half = np.maximum(sizes(boxes), self._least_side) * growth / 2
        return np.concatenate([centers(boxes) - half, centers(boxes) + half], 1)

    def _follow(self, indices: Array, found: Detections) -> None:
        tracks = self._tracks[indices]
        velocity = (centers(found.boxes) - centers(tracks["box"])) / tracks["unseen"][:, None]
        tracks["velocity"] += (velocity - tracks["velocity"]) * np.maximum(1 / tracks["seen"], _VELOCITY_GAIN)[:, None]
        tracks["box"], tracks["label"], tracks["unseen"] = found.boxes, found.labels, 0
        tracks["seen"] += 1
        self._tracks[indices] = tracks

    def _start(self, found: Detections) -> None:
        tracks = np.zeros(len(found), self._tracks.dtype)
        tracks["id"] = self._next_id + np.arange(len(found))
        tracks["box"], tracks["label"], tracks["seen"] = found.boxes, found.labels, 1
        self._tracks, self._next_id = np.concatenate([self._tracks, tracks]), self._next_id + len(found)


def _best_pairs(fit: Array) -> list[tuple[int, int]]:
    """Best fit first, each row and each column once."""
    candidates = np.argwhere(fit > _LEAST_FIT)
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in candidates[np.argsort(-fit[tuple(candidates.T)], kind="stable")].tolist():
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs.items())
