"""YOLO datasets of any size, for timing."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from centernet.boxes import centers, sizes
from centernet.datasets.demo import CLASSES, draw_scene

DISTINCT_SCENES = 50


def write_yolo(folder: Path, count: int, size_wh: tuple[int, int]) -> Path:
    """A few scenes over and over, each copy with its own comment so that no two files are identical."""
    rng, scenes = np.random.default_rng(0), []
    for _ in range(min(count, DISTINCT_SCENES) if size_wh[0] < 2000 else 6):
        pixels, boxes, labels = draw_scene(rng)
        grain = rng.integers(0, 12, (*size_wh[::-1], 1), np.uint8)  # as in a real photo, it slows decoding
        image = np.asarray(Image.fromarray(pixels).resize(size_wh)).clip(0, 240) + grain
        Image.fromarray(image).save(buffer := io.BytesIO(), "JPEG", quality=88 if size_wh[0] > 2000 else 50)
        rows = np.hstack([centers(boxes), sizes(boxes)]) / (pixels.shape[1::-1] * 2)
        scenes.append((buffer.getvalue(), labels, rows))
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for index in range(count):
        content, labels, rows = scenes[index % len(scenes)]
        (folder / f"images/{index}.jpg").write_bytes(content[:2] + b"\xff\xfe\x00\x0a%08d" % index + content[2:])
        lines = (f"{label} {x:.5f} {y:.5f} {w:.5f} {h:.5f}\n" for label, (x, y, w, h) in zip(labels, rows, strict=True))
        (folder / f"labels/{index}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("\n".join(CLASSES))
    return folder


def write_discs(folder: Path, count: int, side: int, columns: int, classes: int) -> Path:
    """Discs on a shaken grid, with a colour for each class."""
    rng, gap = np.random.default_rng(0), side / columns
    colours, radius = rng.integers(90, 256, (classes, 3)).tolist(), round(gap * 0.3)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for index in range(count):
        pixels, lines = cv2.resize(rng.integers(0, 70, (6, 6, 3), np.uint8), (side, side)), []
        grid = np.argwhere(np.ones((columns, columns))) + rng.uniform(0.35, 0.65, (columns**2, 2))
        for (x, y), label in zip((grid * gap).astype(int).tolist(), rng.integers(classes, size=len(grid)), strict=True):
            cv2.circle(pixels, (x, y), radius, colours[label], -1)
            lines.append(f"{label} {x / side} {y / side} {2 * radius / side} {2 * radius / side}\n")
        Image.fromarray(pixels).save(folder / f"images/{index}.jpg")
        (folder / f"labels/{index}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("\n".join(f"colour{label}" for label in range(classes)))
    return folder
