"""LabelMe JSON: a file for each image, which may hold the image too."""

import base64
import hashlib
import math
from pathlib import Path
from typing import Any

from centernet.atomic import write_atomically
from centernet.datasets.dataset import Problem
from centernet.datasets.labels import Entry, Labels, Shape, class_name, number, stated_size
from centernet.datasets.locate import ImageFinder
from centernet.datasets.parsing import understanding
from centernet.datasets.storage import cache_folder
from centernet.datasets.tree import stem_of


def read(documents: dict[str, Any], finder: ImageFinder) -> Labels:
    labels = Labels("labelme", per_image=True)
    for path, document in documents.items():
        if not isinstance(document, dict) or "shapes" not in document:
            continue
        with understanding(path):
            size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
            entry = Entry(path, (stem_of(path), str(document.get("imagePath") or "")), stated_wh=size)
            for drawn in document["shapes"]:
                if shapes := _shapes(drawn):
                    entry.shapes.extend(shapes)
                else:
                    kind = str(drawn.get("shape_type"))
                    labels.problems.append(Problem(path, "shape that gives no box left out", kind))
            if document.get("imageData") and not any(finder.find(name, path) for name in entry.references):
                entry.image = _saved_image(path, document["imageData"])
        labels.entries.append(entry)
    return labels


def _shapes(drawn: dict[str, Any]) -> list[Shape]:
    name, kind = class_name(drawn["label"]), drawn.get("shape_type") or "polygon"
    points = [(number(x), number(y)) for x, y in drawn["points"]]
    if kind in ("point", "points"):
        return [Shape.at(name, x, y) for x, y in points]
    if kind in ("line", "linestrip") or not points:
        return []
    if kind == "circle":
        (x, y), radius = points[0], math.dist(points[0], points[1])
        return [Shape(name, x - radius, y - radius, x + radius, y + radius)]
    return [Shape.around(name, *zip(*points, strict=True))]


def _saved_image(label_file: str, encoded: str) -> str:
    content = base64.b64decode(encoded)
    suffix = ".png" if content.startswith(b"\x89PNG") else ".jpg"
    path: Path = cache_folder() / "labelme" / hashlib.sha256(content).hexdigest()[:16] / (stem_of(label_file) + suffix)
    if not path.exists():
        write_atomically(path, content)
    return path.as_posix()
