"""CVAT for images."""

import math
from xml.etree.ElementTree import Element

from centernet.datasets.dataset import Problem
from centernet.datasets.labels import Entry, LabelError, Labels, Shape, class_name, number, stated_size
from centernet.datasets.parsing import understanding
from centernet.datasets.tree import split_named_by


def read(documents: dict[str, Element]) -> Labels:
    labels = Labels("cvat", per_image=False)
    for path, root in documents.items():
        if root.tag != "annotations":
            continue
        if root.find("track") is not None and root.find("image") is None:
            raise LabelError(path, "this is 'CVAT for video'; export the task as 'CVAT for images'")
        with understanding(path):
            labels.classes.update((class_name(name.text), None) for name in root.findall("meta//labels/label/name"))
            labels.entries.extend(_entry(path, image, labels.problems) for image in root.findall("image"))
    return labels


def _entry(path: str, image: Element, problems: list[Problem]) -> Entry:
    entry = Entry(path, (image.attrib["name"],), stated_wh=stated_size(image.get("width"), image.get("height")))
    if split := split_named_by(image.get("subset", "")):
        entry.splits = frozenset([split])
    for element in image:
        if shapes := _shapes(element):
            entry.shapes.extend(shapes)
        elif element.tag != "tag":
            problems.append(Problem(path, "shape that gives no box left out", f"{element.tag}, {entry.references[0]}"))
    return entry


def _shapes(element: Element) -> list[Shape]:
    def values(*keys: str) -> list[float]:
        return [number(element.attrib[key]) for key in keys]

    if element.tag not in ("box", "ellipse", "mask", "points", "polygon"):
        return []
    name = class_name(element.get("label"))
    if element.tag == "mask":
        x, y, width, height = values("left", "top", "width", "height")
        return [Shape(name, x, y, x + width, y + height)]
    if element.tag in ("points", "polygon"):
        pairs = (pair.split(",") for pair in element.attrib["points"].split(";"))
        points = [(number(x), number(y)) for x, y in pairs]
        if element.tag == "points":
            return [Shape.at(name, x, y) for x, y in points]
        return [Shape.around(name, *zip(*points, strict=True))]
    angle = math.radians(number(element.get("rotation", 0)))
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    if element.tag == "ellipse":
        x, y, rx, ry = values("cx", "cy", "rx", "ry")
        reach_x, reach_y = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
    else:
        x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
        if not angle:
            return [Shape(name, x0, y0, x1, y1)]
        x, y, rx, ry = (x0 + x1) / 2, (y0 + y1) / 2, abs(x1 - x0) / 2, abs(y1 - y0) / 2
        reach_x, reach_y = rx * cos + ry * sin, rx * sin + ry * cos
    return [Shape(name, x - reach_x, y - reach_y, x + reach_x, y + reach_y)]
