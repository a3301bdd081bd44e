"""Picking the errors most worth looking at, and saying what went wrong in each."""

from typing import NamedTuple

import numpy as np

from centernet.boxes import Array, areas
from centernet.evaluation.failures import KINDS
from centernet.evaluation.verdict import Verdict


class Example(NamedTuple):
    """An error in image number `image`, with the truth and the detection that it concerns, where there is one."""

    image: int
    truth: Array | None
    found: Array | None
    caption: str


def kind_title(kind: str) -> str:
    return kind.replace("_", " ")


def worst_examples(verdict: Verdict, kind: str, count: int) -> list[Example]:
    """The largest objects missed, or the most confident mistakes, from different images as far as there are any."""
    comparison, failures = verdict.scores.comparison, verdict.failures
    if kind == "missed":
        indices = np.flatnonzero(failures.missed)
        indices = indices[np.argsort(-areas(comparison.truths.boxes[indices]), kind="stable")]
        images = comparison.truths.image[indices]
    else:
        shown = comparison.found.scores >= failures.threshold
        indices = np.flatnonzero(shown & (failures.kind == KINDS.index(kind)))
        images = comparison.found.image[indices]
    repeats = np.ones(len(indices), bool)
    repeats[np.unique(images, return_index=True)[1]] = False
    chosen = indices[np.argsort(repeats, kind="stable")][:count]
    return [_missed(verdict, index) if kind == "missed" else _mistaken(verdict, kind, index) for index in chosen]


def _missed(verdict: Verdict, index: int) -> Example:
    comparison = verdict.scores.comparison
    box, name = comparison.truths.boxes[index], verdict.classes[comparison.truths.labels[index]]
    faint = comparison.found.scores[verdict.scores.outcome.truth == index]
    size = f", {box[2] - box[0]:.0f} x {box[3] - box[1]:.0f} px" if areas(box) else ""
    why = f"scored only {faint[0]:.2f}" if len(faint) else "not found at any score"
    return Example(int(comparison.truths.image[index]), box, None, f"{name}{size}, {why}")


def _mistaken(verdict: Verdict, kind: str, index: int) -> Example:
    truths, found, failures = verdict.scores.comparison.truths, verdict.scores.comparison.found, verdict.failures
    about, fit = failures.about[index], failures.fit[index]
    said = f"{verdict.classes[found.labels[index]]} {found.scores[index]:.2f}"
    if kind == "false_alarm":
        return Example(int(found.image[index]), None, found.boxes[index], f"{said}, where none is labelled")
    captions = {
        "loose_box": f"{said}, IoU only {fit:.2f}" if verdict.scores.has_sizes else f"{said}, too far from the point",
        "duplicate": f"{said}, on one already found",
        "wrong_class": f"{said}, labelled {verdict.classes[truths.labels[about]]}",
    }
    return Example(int(found.image[index]), truths.boxes[about], found.boxes[index], captions[kind])
