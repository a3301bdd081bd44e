"""A grade as rows of text, for the terminal and the report alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from centernet.console import counted, table
from centernet.evaluation.failures import ADVICE, KINDS
from centernet.evaluation.scoring import CRITERIA
from centernet.evaluation.verdict import Grade, Verdict
from centernet.reporting.worst import kind_title

Rows = list[list[str]]
_SPLIT_WORDS = {"val": "validation", "train": "training", "test": "test", "all": "labelled"}
_MOST_CONFUSION_CLASSES = 12
_THREE = "{:.3f}".format
_SUMMARY: dict[str, tuple[str, Callable[[Any], str]]] = {
    "started_from": ("started from", str),
    "input_size": ("input size", "{} px".format),
    "map": ("mAP", _THREE),
    "point_ap": ("AP of points", _THREE),
    "interval": ("95% interval", "{0[0]:.3f} to {0[1]:.3f}".format),
    "map_50": ("AP50", _THREE),
    "map_75": ("AP75", _THREE),
    "map_small": ("mAP, small objects", _THREE),
    "map_medium": ("mAP, medium objects", _THREE),
    "map_large": ("mAP, large objects", _THREE),
    "threshold": ("threshold", "{:g}".format),
    "precision": ("precision there", _THREE),
    "recall": ("recall there", _THREE),
    "ms_per_image": ("ms per image", "{:.1f}".format),
    "runtime": ("timed in", str),
    "parameters": ("parameters", lambda count: f"{count / 1e6:.1f} M"),
    "file_bytes": ("file size", lambda size: f"{size / 1e6:.1f} MB"),
}


def scope(grade: Grade) -> str:
    objects = counted(sum(len(s.boxes) for s in grade.samples), "point" if grade.dataset.points else "box")
    return f"{counted(len(grade.samples), _SPLIT_WORDS[grade.split] + ' image')}, {objects}"


def summary_rows(grade: Grade) -> Rows:
    rows = [["", *(verdict.name for verdict in grade.verdicts)]]
    for key, (title, form) in _SUMMARY.items():
        values = [figures.get(key) for figures in grade.models]
        if any(value is not None for value in values):
            rows.append([title, *("-" if value is None else form(value) for value in values)])
    return rows


def class_rows(grade: Grade) -> Rows:
    """A row for each class that has an AP, under each criterion."""
    rules = grade.verdicts[0].scores.rules
    titles = ("inside box", f"centre within {rules.distance:g} px", "IoU above 0.5")
    rows = []
    for key, title in zip(CRITERIA, titles, strict=True):
        for name in grade.dataset.classes:
            values = [figures["classes"][name][key] for figures in grade.models]
            if any(value is not None for value in values):
                rows.append([f"AP {name}, {title}", *("-" if value is None else _THREE(value) for value in values)])
    return rows


def error_rows(grade: Grade) -> Rows:
    return [
        [kind_title(kind), *("{count:,} ({ap_cost:.3f})".format(**m["errors"][kind]) for m in grade.models)]
        for kind in KINDS
    ]


def confusion_rows(verdict: Verdict) -> Rows:
    """Truths down, detections across. Of many classes, those that are confused most."""
    matrix, names = verdict.failures.confusion, [*verdict.classes, "nothing"]
    confused = matrix[:-1, :-1] - np.diag(np.diag(matrix)[:-1])
    present = np.flatnonzero((matrix.sum(0) + matrix.sum(1))[:-1])
    ranked = present[np.argsort(-(confused.sum(0) + confused.sum(1))[present], kind="stable")]
    shown = [*sorted(ranked[:_MOST_CONFUSION_CLASSES]), len(names) - 1]
    rows = [["labelled \\ detected", *(names[index] for index in shown)]]
    rows += [[names[truth], *(f"{matrix[truth, found]:,}" for found in shown)] for truth in shown]
    rows[-1][-1] = "-"
    return rows


def difference_sentences(grade: Grade) -> list[str]:
    return [
        f"{first} leads {second} by {value:.3f} (95% interval {interval.low:+.3f} to {interval.high:+.3f}): "
        + ("within noise." if interval.holds_zero else "more than noise.")
        for first, second, value, interval in grade.differences
    ]


def advice(verdict: Verdict) -> str:
    kind, cost = max(verdict.failures.costs.items(), key=lambda item: item[1])
    if cost < 0.0005:
        return "No kind of error costs any AP."
    return f"The costliest kind of error is {kind_title(kind)}, at {cost:.3f} AP: {ADVICE[kind]}."


def quality_sentence(verdict: Verdict) -> str:
    if (quality := verdict.quality) is None or quality.correlation is None:
        return ""
    return (
        f"Score predicts IoU with a rank correlation of {quality.correlation:.2f}. On {quality.misranked:,} of "
        f"{counted(quality.objects, 'object')} ({quality.contested:,} have several boxes) the best-scored box is not "
        "the best-fitting one."
    )


def as_text(grade: Grade) -> str:
    errors_title = ["errors at the threshold (AP cost)"]
    rows = [*summary_rows(grade), [""], *class_rows(grade), [""], errors_title, *error_rows(grade)]
    parts = [f"{grade.dataset.name}: {scope(grade)}", table(rows), "\n".join(difference_sentences(grade))]
    for verdict in grade.verdicts:
        confusion = table(confusion_rows(verdict)) if len(verdict.classes) > 1 else ""
        parts.append(
            "\n".join(filter(None, (f"{verdict.name}: {advice(verdict)}", quality_sentence(verdict), confusion)))
        )
    return "\n\n".join(filter(None, [*parts, "\n".join(grade.notes)]))
