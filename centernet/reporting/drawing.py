"""Boxes, points and heatmaps drawn on RGB pixels, in place."""

from collections.abc import Sequence

import cv2
import numpy as np

from centernet.boxes import Array
from centernet.detections import Detections
from centernet.inference.counting import LineCounter
from centernet.reporting.lettering import Colour, text_size, write

GREEN, RED, GREY, WHITE, INK = (30, 210, 90), (240, 45, 55), (170, 170, 170), (255, 255, 255), (20, 24, 33)
_PALETTE: Sequence[Colour] = (
    (255, 196, 0),
    (0, 184, 255),
    (255, 72, 132),
    (80, 220, 100),
    (178, 120, 255),
    (255, 124, 40),
    (0, 222, 200),
    (230, 230, 120),
    (90, 120, 255),
    (220, 160, 140),
)
_MOST_CAPTIONS = 60  # beyond this, captions would hide the picture
SMALLEST_READABLE_SIDE = 512


def class_colour(label: int) -> Colour:
    return _PALETTE[label % len(_PALETTE)]


def font_size(pixels: Array) -> int:
    return max(12, round(max(pixels.shape[:2]) / 64))


def draw_box(pixels: Array, box: Array, colour: Colour, weight: float = 1.0) -> None:
    """A rectangle, or a dot if the box is a point."""
    thickness = max(1, round(font_size(pixels) / 7 * weight))
    x0, y0, x1, y1 = (round(value) for value in box.tolist())
    if box[0] == box[2] and box[1] == box[3]:
        cv2.circle(pixels, (x0, y0), 2 * thickness + 2, INK, -1, cv2.LINE_AA)
        cv2.circle(pixels, (x0, y0), 2 * thickness + 1, colour, -1, cv2.LINE_AA)
    else:
        cv2.rectangle(pixels, (x0, y0), (max(x1 - 1, x0), max(y1 - 1, y0)), colour, thickness)


def draw_caption(pixels: Array, text: str, x: float, y: float, colour: Colour) -> None:
    """A tag that stands on (x, y), moved if need be to stay in the picture."""
    size = font_size(pixels)
    (width, height), margin = text_size(text, size), size // 4
    left, top = max(0, min(round(x) - 1, pixels.shape[1] - width - 2 * margin)), max(0, round(y) - height)
    pixels[top : top + height, left : left + width + 2 * margin] = colour
    write(pixels, text, left + margin, top, size, INK if np.dot(colour, (0.3, 0.59, 0.11)) > 130 else WHITE)


def draw_detections(
    pixels: Array, found: Detections, classes: Sequence[str], scale: float = 1.0, colour: Colour | None = None
) -> None:
    """`scale` takes the boxes to the pixels. Without `colour`, each class has its own."""
    boxes = found.boxes * scale
    for box, label in zip(boxes, found.labels, strict=True):
        draw_box(pixels, box, colour or class_colour(label))
    if len(found) > _MOST_CAPTIONS or (len(found) and (boxes[:, :2] == boxes[:, 2:]).all()):
        _draw_tally(pixels, found, classes, colour)
        return
    for index in np.argsort(found.scores):
        label, track = (
            found.labels[index],
            "" if found.tracks is None or not found.tracks[index] else found.tracks[index],
        )
        text = f"{classes[label]} {f'#{track} ' if track else ''}{found.scores[index]:.2f}"
        draw_caption(pixels, text, boxes[index, 0], boxes[index, 1], colour or class_colour(label))


def _draw_tally(pixels: Array, found: Detections, classes: Sequence[str], colour: Colour | None) -> None:
    line = text_size("", font_size(pixels))[1]
    for row, (label, count) in enumerate(zip(*np.unique(found.labels, return_counts=True), strict=True), 1):
        draw_caption(pixels, f"{classes[label]} x {count}", 0, row * line, colour or class_colour(label))


def draw_count_line(pixels: Array, counter: LineCounter, scale: float = 1.0) -> None:
    """The line, an arrow that points forward, and the totals so far."""
    size = font_size(pixels)
    middle = (counter.start + counter.end) / 2 * scale
    ends = (counter.start * scale, counter.end * scale, middle, middle + counter.normal * 2 * size)
    start, end, tail, tip = (point.round().astype(int).tolist() for point in ends)
    cv2.line(pixels, start, end, WHITE, max(2, size // 7), cv2.LINE_AA)
    cv2.arrowedLine(pixels, tail, tip, WHITE, max(2, size // 7), cv2.LINE_AA, tipLength=0.35)
    lines = [
        f"{name}: {n['forward']} forward, {n['backward']} backward"
        for name, n in counter.counts.items()
        if any(n.values())
    ]
    for row, text in enumerate(lines or ["no crossing yet"]):
        draw_caption(pixels, text, 0, pixels.shape[0] - row * text_size("", size)[1], INK)


def with_heatmap(pixels: Array, heat: Array) -> Array:
    """A dimmed copy of the picture, glowing where the heatmap is high."""
    spread = cv2.resize(np.sqrt(heat), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    glow = cv2.applyColorMap((spread.clip(0, 1) * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return cv2.addWeighted(pixels, 0.4, cv2.cvtColor(glow, cv2.COLOR_BGR2RGB), 0.9, 0)


def readable_copy(pixels: Array) -> tuple[Array, int]:
    """A copy to draw on, enlarged by a whole factor if the image is too small to hold a caption."""
    factor = max(1, SMALLEST_READABLE_SIDE // max(pixels.shape[:2]))
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC), factor
