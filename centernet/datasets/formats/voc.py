"""Pascal VOC XML. Coordinates are taken as written, as today's labelling tools mean them."""

from xml.etree.ElementTree import Element

from centernet.datasets.labels import Entry, Labels, Shape, class_name, number, stated_size
from centernet.datasets.parsing import understanding
from centernet.datasets.tree import stem_of


def read(documents: dict[str, Element]) -> Labels:
    labels = Labels("voc", per_image=True)
    for path, root in documents.items():
        if root.tag != "annotation":
            continue
        stated = (root.findtext("filename") or "").strip()
        # Renaming files in pairs leaves <filename> stale, so the label file's own name outranks it.
        own = stated if stem_of(stated) == stem_of(path) else stem_of(path)
        size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
        with understanding(path):
            shapes = [_shape(element) for element in root.findall("object")]
        labels.entries.append(Entry(path, (own, stated, root.findtext("path") or ""), shapes, size))
    return labels


def _shape(element: Element) -> Shape:
    name = class_name(element.findtext("name"))
    corners = [element.findtext(f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")]
    if None in corners:
        raise ValueError(f"the object {name!r} has no <bndbox> with xmin, ymin, xmax and ymax")
    x0, y0, x1, y1 = map(number, corners)
    return Shape(name, x0, y0, x1, y1, crowd=(element.findtext("difficult") or "").strip().lower() in ("1", "true"))
