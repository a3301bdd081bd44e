"""Recognising a label format. Each module here reads one format into `Labels`."""

from collections.abc import Callable, Iterable

from centernet.datasets.dataset import Problem
from centernet.datasets.formats import coco, cvat, labelme, masks, supertux, table, voc, yolo
from centernet.datasets.labels import LabelError, Labels
from centernet.datasets.locate import ImageFinder
from centernet.datasets.parsing import read_json, read_xml
from centernet.datasets.tree import Tree

NAMES = "COCO JSON, YOLO, Pascal VOC, CSV, LabelMe, CVAT for images, instance masks and SuperTuxKart"


def read_all(tree: Tree, finder: ImageFinder) -> tuple[list[Labels], list[LabelError]]:
    """The labels in every format that the tree holds, richest format first, and the files that could not be read."""
    errors: list[LabelError] = []
    json_files = _parsed(tree.label_files(".json"), read_json, errors)
    xml_files = _parsed(tree.label_files(".xml"), read_xml, errors)
    readers: list[Callable[[], Labels]] = [
        lambda: supertux.read(tree),
        lambda: coco.read(json_files),
        lambda: voc.read(xml_files),
        lambda: cvat.read(xml_files),
        lambda: yolo.read(tree, finder),
        lambda: labelme.read(json_files, finder),
        lambda: table.read(tree, finder),
        # Masks are slow to read, and beside other labels they are only a second view of them.
        lambda: Labels("masks", True) if found else masks.read(tree),
    ]
    found: list[Labels] = []
    passed_over: list[Problem] = []
    for read in readers:
        try:
            if (labels := read()).entries:
                found.append(labels)
            passed_over += labels.passed_over
        except LabelError as error:
            errors.append(error)
    for labels in found:
        labels.problems += passed_over
    if not found:
        errors[:0] = [LabelError(problem.file, problem.message) for problem in passed_over]
    return found, errors


def as_problem(error: LabelError) -> Problem:
    return Problem(error.file, "unreadable label file left out", error.cause)


def _parsed[Document](
    paths: Iterable[str], parse: Callable[[str], Document], errors: list[LabelError]
) -> dict[str, Document]:
    documents = {}
    for path in paths:
        try:
            if not _is_blank(path):
                documents[path] = parse(path)
        except LabelError as error:
            errors.append(error)
    return documents


def _is_blank(path: str) -> bool:
    with open(path, "rb") as file:
        start = file.read(64)
    return len(start) < 64 and not start.strip(b"\xef\xbb\xbf \t\r\n")
