"""CSV: a row for each box or point, with columns known by their headings."""

import re
from dataclasses import dataclass

from centernet import tables
from centernet.datasets.dataset import Problem
from centernet.datasets.labels import Entry, LabelError, Labels, Shape, class_name, number, stated_size
from centernet.datasets.locate import ImageFinder
from centernet.datasets.parsing import read_text, understanding
from centernet.datasets.tree import Tree, split_named_by, suffix_of
from centernet.images import IMAGE_SUFFIXES, UnreadableImage, read_header

# For each role, the headings that mean it, best first.
_HEADINGS = {
    "image": "filename imagepath filepath imagename imagefile imagefilename image file path img imgname imgpath "
    "source imageid imgid frame name id",
    "class": "classname labelname categoryname class label category species type tag name classid categoryid labels",
    "x0": "xmin x0 left xtl minx xleft bboxleft bboxxmin x1",
    "y0": "ymin y0 top ytl miny ytop bboxtop bboxymin y1",
    "x1": "xmax right xbr maxx xright bboxxmax x2 x1",
    "y1": "ymax bottom ybr maxy ybottom bboxymax y2 y1",
    "cx": "cx xc xcenter xcentre centerx centrex centroidx xcentroid",
    "cy": "cy yc ycenter ycentre centery centrey centroidy ycentroid",
    "x": "x bboxx boxx pointx posx xpos xcoord xcoordinate",
    "y": "y bboxy boxy pointy posy ypos ycoord ycoordinate",
    "w": "bboxwidth boxwidth bboxw boxw w width",
    "h": "bboxheight boxheight bboxh boxh h height",
    "image_w": "imagewidth imgwidth imgw width",
    "image_h": "imageheight imgheight imgh height",
    "xyxy": "xyxy bboxxyxy",
    "xywh": "xywh bboxxywh",
    "split": "split set subset",
    "crowd": "iscrowd difficult isgroupof",
}
_LAYOUTS = (
    ("x0", "y0", "x1", "y1"),
    ("x", "y", "x1", "y1"),
    ("x0", "y0", "w", "h"),
    ("cx", "cy", "w", "h"),
    ("x", "y", "w", "h"),
    ("xyxy",),
    ("xywh",),
    ("cx", "cy"),
    ("x", "y"),
)
_UNNAMED_CLASS = "object"
_NUMBER = re.compile(r"-?[\d.,]+")


@dataclass
class _Columns:
    index: dict[str, int]
    layout: tuple[str, ...]


def read(tree: Tree, finder: ImageFinder) -> Labels:
    labels = Labels("csv", per_image=False)
    for path in tree.label_files(".csv", ".tsv"):
        text = read_text(path)
        with understanding(path):
            if header := tables.find_header(text, lambda keys: _columns(keys) is not None):
                delimiter, header_line, keys = header
                if "score" in keys and not tree.named_file:
                    kind = "table with scores passed over as a detector's results"
                    labels.passed_over.append(Problem(path, kind, "if it holds labels, name it as --data"))
                    continue
                # Joined files repeat their header.
                body = [
                    (line, cells)
                    for line, cells in tables.rows(text, delimiter)
                    if line > header_line
                    and tables.column_key(cells[0]) + "".join(map(tables.column_key, cells[1:2])) != "".join(keys[:2])
                ]
                labels.entries.extend(_entries(path, header_line, keys, body, delimiter, finder))
            else:
                _refuse_unnamed_columns(path, text)
    return labels


def _columns(keys: list[str]) -> _Columns | None:
    index: dict[str, int] = {}
    for role, headings in _HEADINGS.items():
        for heading in headings.split():
            if heading in keys and keys.index(heading) not in index.values():
                index[role] = keys.index(heading)
                break
    layout = next((layout for layout in _LAYOUTS if all(role in index for role in layout)), None)
    if layout is None or "image" not in index:
        return None
    if "w" not in layout and "w" in index and keys[index["w"]] == "width" and "h" in index:
        index = {"image_w": index["w"], "image_h": index["h"], **index}
    return _Columns(index, layout)


def _entries(
    path: str, header_line: int, keys: list[str], body: list[tuple[int, list[str]]], delimiter: str, finder: ImageFinder
) -> list[Entry]:
    columns = _columns(keys)
    assert columns is not None
    if len(columns.layout) == 2 and body and _has_two_more_coordinates(keys, body[0][1], columns):
        raise LabelError(
            path, "the two columns after x and y could be xywh or xyxy; name them `w,h` or `x2,y2`", header_line
        )
    records = []
    for line, cells in body:
        if any(cells[len(keys) :]):
            raise LabelError(path, f"{len(cells)} cells under {len(keys)} headings; quote cells that hold commas", line)
        records.append((line, {role: "".join(cells[at : at + 1]) for role, at in columns.index.items()}))
    layout = columns.layout
    if layout[2:] == ("w", "h") and _sizes_are_the_images(path, [record for _, record in records[:20]], finder):
        layout = layout[:2]
    decimal_commas = len(layout) > 1 and any("," in record[role] for _, record in records for role in layout)
    grouping = "," if delimiter == "," else "." if decimal_commas else ""
    entries: dict[tuple[str, str | None], Entry] = {}
    for line, record in records:
        with understanding(path, line):
            if not record["image"]:
                raise ValueError("the row names no image")
            image, split = tables.from_text(record["image"]), split_named_by(record.get("split", ""))
            if (image, split) not in entries:
                size = stated_size(record.get("image_w"), record.get("image_h"))
                entries[image, split] = Entry(path, (image,), stated_wh=size, splits=frozenset(filter(None, [split])))
            if any(record[role] for role in layout):  # else the row lists a background image
                entries[image, split].shapes.append(_shape(record, layout, grouping))
    extents = [max(shape.x1, shape.y1) for entry in entries.values() for shape in entry.shapes]
    fractions = bool(extents) and max(extents) < 2 and any(extent % 1 for extent in extents)
    for entry in entries.values():
        entry.normalised = fractions
    return list(entries.values())


def _has_two_more_coordinates(keys: list[str], cells: list[str], columns: _Columns) -> bool:
    """Whether what reads as a point is followed by two numbers under headings that say nothing."""
    after = columns.index[columns.layout[1]] + 1
    extra = [at for at in (after, after + 1) if at < min(len(keys), len(cells)) and at not in columns.index.values()]
    return len(extra) == 2 and all(len(keys[at]) <= 2 and _NUMBER.fullmatch(cells[at]) for at in extra)


def _sizes_are_the_images(path: str, records: list[dict[str, str]], finder: ImageFinder) -> bool:
    """Whether `width` and `height` beside `x` and `y` measure the image, which makes the rows points."""
    try:
        same = [
            sorted(stated_size(record["w"], record["h"]) or ()) == sorted(read_header(image)[:2])
            and any(record.get(role, "0").strip("0.,") for role in ("x", "y", "cx", "cy"))  # else a whole-image box
            for record in records
            for image in finder.find(record["image"], path)[:1]
        ]
    except UnreadableImage:
        return False
    return sum(same) > len(same) / 2


def _shape(record: dict[str, str], layout: tuple[str, ...], grouping: str) -> Shape:
    name = class_name(tables.from_text(record.get("class", _UNNAMED_CLASS)))
    cells = [record[role] for role in layout]
    if len(layout) == 1:
        cells = re.split(r"[,;\s]+", cells[0].strip("[]() "))
        if len(cells) != 4:
            raise ValueError(f"the column {layout[0]} must hold four numbers")
    for cell in cells:
        if grouping and grouping in cell and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
            raise ValueError(
                f"the {grouping!r} in {cell!r} may mark thousands or decimals; save numbers without grouping"
            )
    x, y, *rest = map(number, cells)
    if not rest:
        return Shape.at(name, x, y)
    crowd = record.get("crowd", "").lower() in ("1", "true", "yes")
    if layout[-1] in ("y1", "xyxy"):
        return Shape(name, x, y, rest[0], rest[1], crowd)
    width, height = rest
    if layout[0] == "cx":
        x, y = x - width / 2, y - height / 2
    return Shape(name, x, y, x + width, y + height, crowd)


def _refuse_unnamed_columns(path: str, text: str) -> None:
    """A table with no known header is no label file, unless its rows look like an image and coordinates."""
    packed = tables.find_header(text, lambda keys: len(keys) > 1 and bool({"bbox", "box", "boxes"} & set(keys)))
    if packed:
        raise LabelError(path, "the box column could be xywh or xyxy; rename it to `xywh` or `xyxy`", packed[1])
    for _, line, cells in tables.opening_rows(text):
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        if numbers >= 2 and any(suffix_of(cell) in IMAGE_SUFFIXES for cell in cells):
            raise LabelError(
                path,
                "the number columns could be xywh or xyxy; name them in a header such as "
                "`filename,class,xmin,ymin,xmax,ymax`, `filename,class,x,y,width,height` or, for points, "
                "`filename,class,x,y`",
                line,
            )
