"""The self-contained HTML report. Its size does not grow with the number of images."""

import base64
import io
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from centernet.boxes import Array
from centernet.evaluation.failures import ADVICE, KINDS
from centernet.evaluation.verdict import Grade, Verdict
from centernet.reporting import tables
from centernet.reporting.curves import history_series
from centernet.reporting.drawing import with_heatmap
from centernet.reporting.galleries import close_up, thumbnail
from centernet.reporting.worst import kind_title, worst_examples
from centernet.sequences import spread

_IMAGES, _IMAGE_SIDE, _EXAMPLES_PER_KIND = 12, 520, 4
_SCATTER_POINTS, _CURVE_POINTS, _BOXES_PER_IMAGE = 500, 300, 1500
_SLIDER_STOPS = np.arange(1, 100) / 100


def render_report(grade: Grade) -> str:
    shown = _images_to_show(grade)
    pictures = [thumbnail(grade.samples[index], _IMAGE_SIDE)[0] for index in shown]
    truths, wanted = grade.verdicts[0].scores.comparison.truths, grade.verdicts[0].scores.wanted
    images = [
        {
            "name": grade.samples[index].name,
            "size": [grade.samples[index].width, grade.samples[index].height],
            "uri": _data_uri(pixels),
            "truths": [[*_rounded(truths.boxes[i]), int(wanted[i])] for i in np.flatnonzero(truths.image == index)],
        }
        for index, pixels in zip(shown, pictures, strict=True)
    ]
    models = [_model_data(grade, verdict, shown, pictures) for verdict in grade.verdicts]
    environment = jinja2.Environment(loader=jinja2.PackageLoader("centernet.reporting"), autoescape=True)
    return environment.get_template("report.html").render(
        grade=grade,
        scope=tables.scope(grade),
        summary=tables.summary_rows(grade),
        class_rows=tables.class_rows(grade),
        differences=tables.difference_sentences(grade),
        sections=[_model_section(grade, verdict) for verdict in grade.verdicts],
        data={"classes": grade.dataset.classes, "images": images, "models": models},
    )


def _images_to_show(grade: Grade) -> list[int]:
    """An even sample, so that the reader sees the ordinary case; the failures have their own gallery."""
    scores = grade.verdicts[0].scores
    with_objects = np.unique(scores.comparison.truths.image[scores.wanted]).tolist()
    return spread(with_objects or range(len(grade.samples)), _IMAGES)


def _model_data(grade: Grade, verdict: Verdict, shown: list[int], pictures: list[Array]) -> dict[str, Any]:
    """What the page's script draws from."""
    found, outcome, sweep = verdict.scores.comparison.found, verdict.scores.outcome, verdict.sweep
    stops = sorted({*_SLIDER_STOPS.tolist(), verdict.operating.threshold})
    status = np.where(outcome.hit, 1, np.where(outcome.counted, 0, 2))
    detections = [
        [
            [*_rounded(found.boxes[i]), float(found.scores[i]), int(found.labels[i]), int(status[i])]
            for i in np.flatnonzero((found.image == index) & (found.scores >= stops[0]))[:_BOXES_PER_IMAGE]
        ]
        for index in shown
    ]
    heatmaps = verdict.heatmap and [
        _data_uri(with_heatmap(pixels, verdict.heatmap(grade.samples[index].path)))
        for index, pixels in zip(shown, pictures, strict=True)
    ]
    hits = np.flatnonzero(np.diff(sweep.hits, prepend=0))
    quality, (losses, metrics) = verdict.quality, history_series(verdict.history)
    return {
        "name": verdict.name,
        "threshold": verdict.operating.threshold,
        "wanted": sweep.wanted,
        "stops": [[point.threshold, point.hits, point.detections] for point in map(sweep.at, stops)],
        "curve": [
            _rounded(sweep.hits[i] / np.array([sweep.wanted, i + 1]), 4)
            for i in [*spread(hits.tolist(), _CURVE_POINTS), *hits[-1:]]
        ],
        "detections": detections,
        "heatmaps": heatmaps,
        "scatter": quality and spread(_rounded(np.stack([quality.scores, quality.ious], 1), 3), _SCATTER_POINTS),
        "losses": [[name, spread(points, _CURVE_POINTS)] for name, points in losses.items()],
        "metrics": list(metrics.items()),
    }


def _model_section(grade: Grade, verdict: Verdict) -> dict[str, Any]:
    """What the template lays out."""
    failures = verdict.failures
    kinds = [
        {
            "title": kind_title(kind),
            "count": failures.counts[kind],
            "cost": failures.costs[kind],
            "share": failures.costs[kind] / (max(failures.costs.values()) or 1),
            "advice": ADVICE[kind],
            "examples": [
                (_data_uri(close_up(grade.samples[e.image], e)), e.caption, grade.samples[e.image].name)
                for e in worst_examples(verdict, kind, _EXAMPLES_PER_KIND)
            ],
        }
        for kind in KINDS
    ]
    return {
        "figures": verdict.figures,
        "headline": verdict.scores.headline,
        "match_rule": verdict.scores.match_rule,
        "advice": tables.advice(verdict),
        "quality": tables.quality_sentence(verdict),
        "confusion": tables.confusion_rows(verdict),
        "kinds": kinds,
    }


def _rounded(values: Array, digits: int = 1) -> list[Any]:
    return values.astype(float).round(digits).tolist()


def _data_uri(pixels: Array) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=78)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
