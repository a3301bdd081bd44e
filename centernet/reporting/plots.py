"""The charts of a run folder, as PNG. No name of the user's appears in them, so none can be read as markup."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from centernet.evaluation.verdict import Verdict
from centernet.reporting.curves import history_series


def loss_curves(history: list[dict[str, Any]]) -> bytes:
    figure, (losses, metrics) = _figure()
    for axes, group in zip((losses, metrics), history_series(history), strict=True):
        for name, points in group.items():
            axes.plot(*zip(*points, strict=True), label=name, marker="o" if len(points) <= 25 else None, markersize=3)
        axes.legend()
    losses.set(title="Training losses", xlabel="epoch", ylim=(0, None))
    metrics.set(title="Validation", xlabel="epoch", ylim=(0, 1.02))
    return _png(figure)


def threshold_sweep(verdict: Verdict) -> bytes:
    figure, (curve, sweep) = _figure()
    best, thresholds = verdict.best, np.linspace(0.005, 1, 200)
    points = [point for point in map(verdict.sweep.at, thresholds) if point.detections]
    curve.plot([point.recall for point in points], [point.precision for point in points])
    curve.plot(best.recall, best.precision, "o", color="crimson", label=f"best F1 {best.f1:.3f} at {best.threshold:g}")
    curve.set(title=f"Precision against recall ({verdict.scores.match_rule})", xlabel="recall", ylabel="precision")
    for name in ("precision", "recall", "f1"):
        sweep.plot([point.threshold for point in points], [getattr(point, name) for point in points], label=name)
    sweep.axvline(best.threshold, color="crimson", linestyle="--", label="chosen")
    sweep.set(title="By threshold", xlabel="threshold")
    for axes in (curve, sweep):
        axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
        axes.legend(loc="lower left")
    return _png(figure)


def _figure() -> tuple[Figure, list[Axes]]:
    figure = Figure((11, 4.2), layout="constrained")
    panels = list(figure.subplots(1, 2))
    for axes in panels:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()
