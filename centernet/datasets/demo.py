"""The built-in dataset: generated scenes of overlapping shapes among clutter."""

import json
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from centernet.boxes import Array, areas, clip, intersections
from centernet.datasets.storage import cache_folder

CLASSES = ("ball", "crate", "cone", "star")
_SCENES = 400
_WIDTH, _HEIGHT = 256, 192
_MOST_COVERED = 0.35


def demo_folder() -> Path:
    """The scenes as a COCO dataset, drawn on first use."""
    folder = cache_folder() / "demo"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            write_scenes(Path(scratch, "demo"), _SCENES)
            if not folder.is_dir():
                Path(scratch, "demo").rename(folder)
    return folder


def write_scenes(folder: Path, count: int, seed: int = 0) -> None:
    folder.mkdir(parents=True)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for index in range(count):
        pixels, boxes, labels = draw_scene(np.random.default_rng([seed, index]))
        images.append({"id": index + 1, "file_name": f"scene{index:04}.jpg", "width": _WIDTH, "height": _HEIGHT})
        Image.fromarray(pixels).save(folder / images[-1]["file_name"], quality=92)
        for (x0, y0, x1, y1), label in zip(boxes.tolist(), labels, strict=True):
            ids = {"id": len(annotations) + 1, "image_id": index + 1, "category_id": label + 1}
            annotations.append({**ids, "bbox": [x0, y0, x1 - x0, y1 - y0]})
    categories = [{"id": index + 1, "name": name} for index, name in enumerate(CLASSES)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(document))


def draw_scene(rng: np.random.Generator) -> tuple[Array, Array, list[int]]:
    """Pixels, boxes and labels of one scene."""
    pixels = cv2.resize(rng.integers(40, 200, (4, 5, 3), np.uint8), (_WIDTH, _HEIGHT), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(8, 20)):
        stroke = rng.uniform(0, (_WIDTH, _HEIGHT)) + rng.normal(0, 14, (rng.integers(2, 5), 2)).cumsum(0)
        cv2.polylines(pixels, [stroke.astype(np.int32)], False, _colour(rng), int(rng.integers(1, 4)), cv2.LINE_AA)
    boxes = np.zeros((0, 4))
    labels: list[int] = []
    for _ in range(rng.integers(2, 8)):
        label, radius = int(rng.integers(len(CLASSES))), rng.uniform(13, 36)
        centre = rng.uniform(radius, (_WIDTH - radius, _HEIGHT - radius))
        outline = (centre + radius * _outline(CLASSES[label], rng)).round().astype(np.int32)
        box = clip(np.concatenate([outline.min(0), outline.max(0) + 1]), _WIDTH, _HEIGHT)
        if (intersections(boxes, box) > _MOST_COVERED * np.minimum(areas(boxes), areas(box))).any():
            continue
        cv2.fillPoly(pixels, [outline], _colour(rng), cv2.LINE_AA)
        cv2.polylines(pixels, [outline], True, (25, 25, 25), 1, cv2.LINE_AA)
        boxes, labels = np.vstack([boxes, box]), [*labels, label]
    return (pixels + rng.normal(0, 4, pixels.shape)).clip(0, 255).astype(np.uint8), boxes, labels


def _colour(rng: np.random.Generator) -> list[int]:
    return rng.integers(0, 256, 3).tolist()


def _outline(name: str, rng: np.random.Generator) -> Array:
    corners = {"ball": 40, "crate": 4, "cone": 3, "star": 10}[name]
    angles = rng.uniform(0, 2 * np.pi) + np.arange(corners) * 2 * np.pi / corners
    radii = np.where(np.arange(corners) % 2, 0.45, 1) if name == "star" else np.ones(corners)
    return np.stack([np.cos(angles), np.sin(angles)], 1) * radii[:, None]
