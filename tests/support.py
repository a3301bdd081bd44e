"""Small files and objects that tests build for themselves."""

import json
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from centernet.boxes import areas
from centernet.datasets.dataset import Sample
from centernet.detections import Detections

ROOT = Path(__file__).parents[1]
REAL_DATA = ROOT.parent / "shared" / "data"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict | list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def photo(path, size=(100, 80), orientation=None, seed=None):
    """An image unlike any other, unless `seed` makes it so."""
    path.parent.mkdir(parents=True, exist_ok=True)
    seed = zlib.crc32("/".join(path.parts[-3:]).encode()) if seed is None else seed
    exif = Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    Image.fromarray(noise(*size, seed)).save(path, exif=exif)
    return path


def voc(objects, size=(100, 80), filename="x.jpg", extra=""):
    parts = "".join(
        f"<object><name>{name}</name><difficult>{int(bool(hard))}</difficult><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
        for name, x0, y0, x1, y1, *hard in objects
    )
    dimensions = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{filename}</filename>{extra}{dimensions}{parts}</annotation>"


def coco(files, category_ids=(1, 2), image_ids=None, size=(100, 80)):
    """A cat and a dog in each file."""
    image_ids = image_ids or range(1, len(files) + 1)
    images = [
        {"id": i, "file_name": f, "width": size[0], "height": size[1]} for i, f in zip(image_ids, files, strict=True)
    ]
    boxes = [
        (i, c, b) for i in image_ids for c, b in zip(category_ids, ([10, 20, 30, 40], [50, 8, 40, 32]), strict=False)
    ]
    return {
        "images": images,
        "annotations": [{"id": n, "image_id": i, "category_id": c, "bbox": b} for n, (i, c, b) in enumerate(boxes)],
        "categories": [{"id": c, "name": n} for c, n in zip(category_ids, ("cat", "dog", "unused"), strict=False)],
    }


CAT_AND_DOG = [("cat", 10, 20, 40, 60), ("dog", 50, 8, 90, 40)]


def objects_of(dataset):
    """{image name: sorted (class, x0, y0, x1, y1)}"""
    return {
        s.name: sorted((dataset.classes[c], *box) for c, box in zip(s.labels, s.boxes.round(3).tolist(), strict=True))
        for s in dataset.split("all")
    }


def names(dataset, split):
    return sorted(sample.name for sample in dataset.splits[split])


def kinds(dataset):
    return [problem.kind for problem in dataset.problems]


def sample(boxes, labels=None, crowd=None, image_id=None):
    boxes = np.array(boxes, float).reshape(-1, 4)
    labels = np.zeros(len(boxes), int) if labels is None else np.array(labels, int)
    crowd = np.zeros(len(boxes), bool) if crowd is None else np.array(crowd, bool)
    return Sample("", "x.jpg", 1000, 1000, boxes, labels, crowd, areas(boxes), image_id)


def detections(boxes, scores=None, labels=None):
    boxes = np.array(boxes, float).reshape(-1, 4)
    scores = np.linspace(0.9, 0.5, len(boxes)) if scores is None else np.array(scores, float)
    return Detections(boxes, scores, np.zeros(len(boxes), int) if labels is None else np.array(labels, int))


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
