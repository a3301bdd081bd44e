"""COCO JSON."""

import math
from typing import Any

from centernet.datasets.dataset import Problem
from centernet.datasets.labels import Entry, Labels, Shape, class_name, number, stated_size
from centernet.datasets.parsing import understanding


def read(documents: dict[str, Any]) -> Labels:
    labels = Labels("coco", per_image=False)
    for path, document in documents.items():
        if isinstance(document, dict) and isinstance(document.get("images"), list) and "annotations" in document:
            with understanding(path):
                # COCO's caption files list the same images and no objects.
                if not any("caption" in annotation for annotation in document["annotations"][:1]):
                    _read_file(path, document, labels)
    return labels


def _read_file(path: str, document: dict[str, Any], labels: Labels) -> None:
    # Ids are compared as text, because tools write 7 in one list and "7" in another.
    categories = sorted(document["categories"], key=lambda category: str(category["id"]).zfill(20))
    names = {str(category["id"]): class_name(category["name"]) for category in categories}
    entries: dict[str, Entry] = {}
    for image in document["images"]:
        reference = str(image.get("file_name") or image.get("coco_url") or image["id"])
        size = stated_size(image.get("width"), image.get("height"))
        entry = Entry(path, (reference,), stated_wh=size, image_id=image["id"])
        if entries.setdefault(str(image["id"]), entry).references != entry.references:
            raise ValueError(f"two images have the id {image['id']}, so their objects cannot be told apart")
    used = set()
    for annotation in document["annotations"]:
        category, image_id = str(annotation["category_id"]), str(annotation["image_id"])
        if category not in names:
            raise ValueError(f"annotation {annotation.get('id')} has category_id {category}, which has no name")
        if image_id not in entries:
            labels.problems.append(Problem(path, "object of an unlisted image left out", f"image_id {image_id}"))
        elif shape := _shape(names[category], annotation):
            entries[image_id].shapes.append(shape)
            used.add(category)
        else:
            labels.problems.append(Problem(path, "shape that gives no box left out", f"id {annotation.get('id')}"))
    for category, name in names.items():
        # Roboflow declares an unused parent category, sometimes under the name of a real one.
        if name not in labels.classes or category in used:
            labels.classes[name] = int(category) if category.isdecimal() else None
    labels.entries.extend(entries.values())


def _shape(name: str, annotation: dict[str, Any]) -> Shape | None:
    polygons = annotation.get("segmentation")
    if annotation.get("bbox"):
        if len(annotation["bbox"]) != 4:
            raise ValueError(f"the bbox of annotation {annotation.get('id')} is not [x, y, width, height]")
        x, y, width, height = map(number, annotation["bbox"])
        shape = Shape(name, x, y, x + width, y + height)
    elif isinstance(polygons, list) and any(polygons):
        values = [number(value) for polygon in polygons for value in polygon]
        shape = Shape.around(name, values[::2], values[1::2])
    else:
        return None
    crowd = annotation.get("iscrowd") in (1, "1")
    return shape._replace(crowd=crowd, area=number(annotation["area"]) if annotation.get("area") else math.nan)
