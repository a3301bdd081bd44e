"""Sheets of pictures: labelled images, detections, and failures."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from centernet.boxes import Array, centers, clip, sizes
from centernet.datasets.dataset import Dataset, Sample
from centernet.detections import Detections
from centernet.evaluation.failures import KINDS
from centernet.evaluation.verdict import Verdict
from centernet.images import UnreadableImage, read_image
from centernet.letterbox import resize
from centernet.reporting.drawing import (
    GREEN,
    GREY,
    INK,
    RED,
    WHITE,
    class_colour,
    draw_box,
    draw_caption,
    draw_detections,
)
from centernet.reporting.lettering import text_size, write
from centernet.reporting.worst import Example, kind_title, worst_examples
from centernet.sequences import spread

_COLUMNS, _GAP, _CAPTION_SIZE, _TITLE_SIZE = 4, 10, 14, 19
_CELL = 400
_CLOSE_UP = 320
Cell = tuple[Array, str]


def png(pixels: Array) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def thumbnail(sample: Sample, side: int, region: Array | None = None) -> tuple[Array, float]:
    """The image, or a `region` of it, scaled to a long side of `side`; and that scale."""
    region = np.array([0, 0, sample.width, sample.height]) if region is None else region
    scale = side / float(sizes(region).max())
    width, height = (max(1, round(length * scale)) for length in sizes(region))
    try:
        pixels = read_image(sample.path, lambda *_: scale).pixels
    except UnreadableImage:  # also when labels were graded without their images
        return np.full((height, width, 3), 60, np.uint8), scale
    x0, y0, x1, y1 = (region * pixels.shape[1] / sample.width).round().astype(int)
    return resize(pixels[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)], width, height).copy(), scale


def contact_sheet(dataset: Dataset) -> Array:
    sections = []
    for split, samples in dataset.splits.items():
        cells = []
        for sample in spread(samples, 12 if split == "train" else 4):
            pixels, scale = thumbnail(sample, _CELL)
            for box, label, crowd in zip(sample.boxes * scale, sample.labels, sample.crowd, strict=True):
                draw_box(pixels, box, GREY if crowd else class_colour(label))
            for index in np.unique(sample.labels, return_index=True)[1]:
                label, (x, y) = sample.labels[index], sample.boxes[index, :2] * scale
                draw_caption(pixels, dataset.classes[label], x, y, class_colour(label))
            cells.append((pixels, sample.name))
        sections.append((f"{split}: {len(cells)} of {len(samples):,} images", cells))
    return _sheet(sections, _CELL)


def detections_sheet(samples: Sequence[Sample], verdict: Verdict) -> Array:
    found, threshold = verdict.scores.comparison.found, verdict.operating.threshold
    cells = []
    for index in spread(range(len(samples)), 12):
        pixels, scale = thumbnail(samples[index], _CELL)
        for box in samples[index].boxes:
            draw_box(pixels, box * scale, GREEN, 1.4)
        shown = Detections(found.boxes, found.scores, found.labels)[found.image == index].above(threshold)
        draw_detections(pixels, shown, verdict.classes, scale, RED)
        cells.append((pixels, samples[index].name))
    return _sheet([(f"Truth in green, predictions in red, at threshold {threshold:g}", cells)], _CELL)


def failure_sheet(samples: Sequence[Sample], verdict: Verdict) -> Array:
    failures = verdict.failures
    sections: list[tuple[str, list[Cell]]] = [
        (f"The worst errors at threshold {failures.threshold:g}. Truth is green, the detection red.", []),
    ]
    for kind in KINDS:
        examples = worst_examples(verdict, kind, _COLUMNS)
        cells = [(close_up(samples[e.image], e), f"{e.caption}\n{samples[e.image].name}") for e in examples]
        title = f"{kind_title(kind).capitalize()}: {failures.counts[kind]:,}, costing {failures.costs[kind]:.3f} AP"
        sections.append((title, cells))
    return _sheet(sections, _CLOSE_UP)


def close_up(sample: Sample, example: Example) -> Array:
    """The error with some of its surroundings; other labels are thin and white."""
    boxes = np.array([box for box in (example.truth, example.found) if box is not None])
    hull = clip(np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)]), sample.width, sample.height)
    image_wh = np.array([sample.width, sample.height])
    span = np.minimum(max(1.5 * sizes(hull).max(), 48 if sizes(hull).any() else image_wh.max() / 3), image_wh)
    corner = (centers(hull) - span / 2).clip(0, image_wh - span).round()
    pixels, scale = thumbnail(sample, _CLOSE_UP, np.concatenate([corner, corner + span]))
    drawn = [(box, WHITE, 0.5) for box in sample.boxes] + [(example.truth, GREEN, 1), (example.found, RED, 1)]
    for box, colour, weight in drawn:
        if box is not None:
            draw_box(pixels, (box - np.tile(corner, 2)) * scale, colour, weight)
    return pixels


def _sheet(sections: Sequence[tuple[str, list[Cell]]], side: int) -> Array:
    width = _COLUMNS * (side + _GAP) + _GAP
    line = text_size("", _CAPTION_SIZE)[1]
    strips = []
    for title, cells in sections:
        strips.append(np.full((2 * _TITLE_SIZE + 4, width, 3), 255, np.uint8))
        write(strips[-1], title, _GAP, _GAP, _TITLE_SIZE, INK)
        for start in range(0, len(cells), _COLUMNS):
            row = cells[start : start + _COLUMNS]
            height = max(pixels.shape[0] + line * (caption.count("\n") + 1) for pixels, caption in row)
            strips.append(np.full((height + _GAP, width, 3), 255, np.uint8))
            for column, (pixels, caption) in enumerate(row):
                cell = strips[-1][:, _GAP + column * (side + _GAP) :][:, :side]
                cell[: pixels.shape[0], : pixels.shape[1]] = pixels
                for number, text in enumerate(caption.split("\n")):
                    write(cell, text, 0, pixels.shape[0] + 2 + number * line, _CAPTION_SIZE, INK)
    return np.vstack(strips)
