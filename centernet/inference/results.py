"""Results files: JSON lines, CSV and COCO results. They are written as they come, and read back for grading."""

import csv
import gzip
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from centernet import tables
from centernet.datasets.labels import number
from centernet.datasets.parsing import read_json, read_text, understanding
from centernet.detections import Detections
from centernet.errors import UserError

SUFFIXES = (".jsonl", ".csv", ".json")
_COLUMNS = ("source", "frame", "width", "height", "label", "score", "x0", "y0", "x1", "y1", "track")


class Frame(NamedTuple):
    """The detections of an image, or of frame `number` of a video."""

    source: str
    number: int | None
    width: int
    height: int
    found: Detections
    image_id: int | str | None = None


@dataclass(slots=True)
class Listed:
    """What a results file says about one image. A label is a class name, or a category id."""

    source: str | None
    image_id: int | str | None = None
    labels: list[str | int] = field(default_factory=list)
    rows: list[Sequence[float]] = field(default_factory=list)  # x0, y0, x1, y1, score


def is_results_file(path: Path) -> bool:
    return path.name.lower().endswith((*SUFFIXES, ".jsonl.gz"))


@contextmanager
def results_writer(
    path: Path, classes: Sequence[str], category_ids: Sequence[int]
) -> Iterator[Callable[[Frame], None]]:
    """The file is valid when the block ends, however it ends."""
    suffix = path.suffix.lower()
    path.parent.mkdir(parents=True, exist_ok=True)
    # Without a byte order mark, spreadsheets misread accents.
    with path.open("w", encoding="utf-8-sig" if suffix == ".csv" else "utf-8", errors="replace", newline="") as file:
        if suffix == ".jsonl":
            yield lambda frame: _write_line(file, frame, classes)
        elif suffix == ".csv":
            writer = csv.writer(file)
            writer.writerow(_COLUMNS)
            yield lambda frame: writer.writerows(_csv_rows(frame, classes))
        else:
            separators = iter(["\n"])
            file.write("[")
            try:
                yield lambda frame: file.writelines(
                    next(separators, ",\n") + json.dumps(record) for record in _coco(frame, classes, category_ids)
                )
            finally:
                file.write("\n]\n")


def _rounded(found: Detections) -> Iterator[tuple[int, float, list[float], int | None]]:
    tracks = [None] * len(found) if found.tracks is None else [track or None for track in found.tracks.tolist()]
    scores, boxes = found.scores.astype(float).round(6).tolist(), found.boxes.astype(float).round(2).tolist()
    return zip(found.labels.tolist(), scores, boxes, tracks, strict=True)


def _write_line(file: IO[str], frame: Frame, classes: Sequence[str]) -> None:
    detections = [
        {"label": classes[label], "score": score, "box": box, "track": track}
        | ({"point": box[:2]} if box[:2] == box[2:] else {})
        for label, score, box, track in _rounded(frame.found)
    ]
    line = {"source": frame.source, "frame": frame.number, "width": frame.width, "height": frame.height}
    file.write(json.dumps(line | {"detections": detections}) + "\n")
    file.flush()


def _csv_rows(frame: Frame, classes: Sequence[str]) -> Iterator[list[Any]]:
    for label, score, box, track in _rounded(frame.found):
        yield [tables.as_text(frame.source), *frame[1:4], tables.as_text(classes[label]), score, *box, track]


def _coco(frame: Frame, classes: Sequence[str], category_ids: Sequence[int]) -> Iterator[dict[str, Any]]:
    stem = Path(frame.source).stem
    image_id = next(i for i in (frame.image_id, frame.number, int(stem) if stem.isdecimal() else stem) if i is not None)
    for label, score, (x0, y0, x1, y1), track in _rounded(frame.found):
        yield {
            "image_id": image_id,
            "category_id": category_ids[label],
            "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
            "score": score,
            "file_name": frame.source,
            "category_name": classes[label],
        } | ({"track": track} if track else {})


def read_results(path: Path) -> tuple[list[Listed], bool]:
    """The images that a file lists, and whether it also lists those where nothing was found."""
    if not path.is_file():
        raise UserError(f"there is no results file at {path}")
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".gz"):
        return _read_lines(path), True
    return (_read_csv(str(path)) if suffix == ".csv" else _read_coco(str(path))), False


def _read_lines(path: Path) -> list[Listed]:
    images = []
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            for line, text in enumerate(file, 1):
                if text.strip():
                    with understanding(str(path), line):
                        record = json.loads(text)
                        rows = [(*found["box"], found["score"]) for found in record["detections"]]
                        labels: list[str | int] = [str(found["label"]) for found in record["detections"]]
                        images.append(Listed(str(record["source"]), None, labels, list(rows)))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file") from error
    return images


def _read_csv(path: str) -> list[Listed]:
    needed = ("source", "label", "x0", "y0", "x1", "y1", "score")
    text, images = read_text(path), {}
    with understanding(path):
        if not (header := tables.find_header(text, lambda keys: set(needed) <= set(keys))):
            raise ValueError(f"a results table needs the columns {', '.join(needed)}")
        delimiter, header_line, keys = header
        columns = [keys.index(key) for key in needed]
        body = [(line, cells) for line, cells in tables.rows(text, delimiter) if line > header_line]
    for line, cells in body:
        with understanding(path, line):
            source, label, *values = (cells[column] for column in columns)
            if source not in images:
                images[source] = Listed(tables.from_text(source))
            images[source].labels.append(tables.from_text(label))
            images[source].rows.append([number(value) for value in values])
    return list(images.values())


def _read_coco(path: str) -> list[Listed]:
    records, images = read_json(path), {}
    with understanding(path):
        if not isinstance(records, list):
            raise ValueError("COCO results are a list of detections; pass a file of labels as --data")
        for record in records:
            key = record["image_id"], record.get("file_name")
            if key not in images:
                images[key] = Listed(key[1], key[0])
            x, y, width, height = record["bbox"]
            images[key].labels.append(record.get("category_name") or int(record["category_id"]))
            images[key].rows.append((x, y, x + width, y + height, record["score"]))
    return list(images.values())
