"""From what label files say about an image to clean boxes on its upright pixels."""

import math
from collections import Counter

import numpy as np

from centernet.datasets.dataset import Problem, Sample
from centernet.datasets.labels import Entry, Shape
from centernet.errors import UserError
from centernet.images import Header

MAX_OBJECTS = 10_000
# Normalised coordinates are rounded, so smaller overhangs are not worth a word.
_ROUNDING_PIXELS = 0.05


def repaired(entries: list[Entry], header: Header, points: bool, problems: list[Problem]) -> list[Shape]:
    """The shapes of one image from all the files that list it, each once."""
    shapes = _clean(entries[0], header, points, problems)
    for entry in entries[1:]:
        more = _clean(entry, header, points, problems)
        if shapes and more and shapes != more:
            names, boxes = np.array([shape.name for shape in shapes]), np.array([shape[1:5] for shape in shapes])
            more = [new for new in more if not ((names == new.name) & (abs(boxes - new[1:5]).max(1) <= 1)).any()]
        shapes += more if shapes != more else []
    return shapes


def to_sample(entry: Entry, name: str, header: Header, shapes: list[Shape], index_of: dict[str, int]) -> Sample:
    table = np.array([shape[1:7] for shape in shapes], np.float64).reshape(-1, 6)
    labels = np.array([index_of[shape.name] for shape in shapes], np.int64)
    return Sample(
        entry.image,
        name,
        header.width,
        header.height,
        table[:, :4],
        labels,
        table[:, 4] > 0,
        table[:, 5],
        entry.image_id,
    )


def _clean(entry: Entry, header: Header, points: bool, problems: list[Problem]) -> list[Shape]:
    def report(kind: str, shape: Shape | None = None) -> None:
        about = "" if shape is None else f"{shape.name} at {shape.x0:g}, {shape.y0:g} in "
        problems.append(Problem(entry.file, kind, about + entry.references[0]))

    if len(entry.shapes) > MAX_OBJECTS:
        raise UserError(
            f"{entry.file}: {entry.references[0]} has {len(entry.shapes):,} objects, over the limit of "
            f"{MAX_OBJECTS:,} an image; cut the image into parts"
        )
    width, height = header.width, header.height
    shapes, stated = entry.shapes, entry.stated_wh
    if entry.normalised:
        shapes = [_scaled(shape, width, height) for shape in shapes]
    elif stated and stated != (width, height) and shapes:
        if header.orientation >= 5 and stated == (height, width):
            shapes = [_turned(shape, header) for shape in shapes]
            report("labels turned with their rotated image")
        elif _was_resized(stated, header, shapes):
            shapes = [_scaled(shape, width / stated[0], height / stated[1]) for shape in shapes]
            report("labels scaled to their resized image")
        else:
            report("stated image size is wrong; the real one is used")
    kept: dict[tuple[str, float, float, float, float], Shape] = {}
    for shape in shapes:
        name, x0, y0, x1, y1, crowd, area, point = shape
        if points != _is_point(shape) and (points or point):
            report("box among points left out" if points else "point among boxes left out", shape)
            continue
        if x0 > x1 or y0 > y1:
            (x0, x1), (y0, y1) = sorted((x0, x1)), sorted((y0, y1))
            report("box with backward corners sorted", shape)
        if not points and (x0 == x1 or y0 == y1):
            report("box without width or height left out", shape)
            continue
        overhang = max(-x0, -y0, x1 - width, y1 - height)
        if overhang > 0:
            x0, y0, x1, y1 = (
                min(max(v, 0), side) for v, side in zip((x0, y0, x1, y1), (width, height) * 2, strict=True)
            )
            if overhang > 1 if points else x0 == x1 or y0 == y1:
                report("object outside its image left out", shape)
                continue
            if overhang > _ROUNDING_PIXELS:
                report("box clipped to its image", shape)
        if (name, x0, y0, x1, y1) in kept:
            report("object listed twice kept once", shape)
            continue
        kept[name, x0, y0, x1, y1] = Shape(name, x0, y0, x1, y1, crowd, area if area > 0 else (x1 - x0) * (y1 - y0))
    return list(kept.values())


def unify_spellings(entries: list[Entry], problems: list[Problem]) -> None:
    """Typed class names that differ only in case become the commonest of them. Single letters stay apart."""
    spellings = Counter(shape.name for entry in entries for shape in entry.shapes if len(shape.name) > 1)
    usual = {name.casefold(): name for name, _ in reversed(spellings.most_common())}
    renamed = {name: usual[name.casefold()] for name in spellings if usual[name.casefold()] != name}
    for entry in entries if renamed else ():
        for index, shape in enumerate(entry.shapes):
            if name := renamed.get(shape.name):
                problems.append(Problem(entry.file, "class name in another case merged", f"{shape.name} into {name}"))
                entry.shapes[index] = shape._replace(name=name)


def mostly_points(entries: list[Entry]) -> bool:
    kinds = [_is_point(shape) for entry in entries for shape in entry.shapes]
    return sum(kinds) > len(kinds) / 2


def _is_point(shape: Shape) -> bool:
    return shape.x0 == shape.x1 and shape.y0 == shape.y1


def _scaled(shape: Shape, x_factor: float, y_factor: float) -> Shape:
    name, x0, y0, x1, y1, crowd, _, point = shape
    return Shape(name, x0 * x_factor, y0 * y_factor, x1 * x_factor, y1 * y_factor, crowd, math.nan, point)


def _turned(shape: Shape, header: Header) -> Shape:
    """From the stored pixels to the upright ones, for the four orientations that swap width and height."""
    x0, x1, y0, y1 = shape.y0, shape.y1, shape.x0, shape.x1
    if header.orientation in (6, 7):
        x0, x1 = header.width - x1, header.width - x0
    if header.orientation in (7, 8):
        y0, y1 = header.height - y1, header.height - y0
    return shape._replace(x0=x0, y0=y0, x1=x1, y1=y1)


def _was_resized(stated: tuple[float, float], header: Header, shapes: list[Shape]) -> bool:
    """Whether the labels were drawn on a copy of the same shape and another size."""
    same_shape = math.isclose(stated[0] / stated[1], header.width / header.height, rel_tol=0.01)
    return same_shape and all(shape.x1 <= stated[0] * 1.05 and shape.y1 <= stated[1] * 1.05 for shape in shapes)
