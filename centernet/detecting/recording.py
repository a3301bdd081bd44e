"""Where each image's detections go: into a results file, or onto the terminal."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from centernet.console import tally, write_line
from centernet.fingerprints import fingerprint
from centernet.inference.predictor import Predictor
from centernet.inference.results import Frame, results_writer


@contextmanager
def recorder(path: Path | None, predictor: Predictor, data: str | None) -> Iterator[Callable[[Frame], None]]:
    if path is None:
        yield lambda frame: _say(frame, predictor.classes)
        return
    image_ids, own_ids = _dataset_ids(predictor, data) if path.suffix.lower() == ".json" else ({}, {})
    category_ids = [own_ids.get(*pair) for pair in zip(predictor.classes, predictor.spec.category_ids, strict=True)]
    with results_writer(path, predictor.classes, category_ids) as write:

        def write_with_id(frame: Frame) -> None:
            key = (os.path.basename(frame.source), fingerprint(frame.source)) if frame.number is None else None
            write(frame._replace(image_id=image_ids.get(key)))

        yield write_with_id if image_ids else write


def _say(frame: Frame, classes: list[str]) -> None:
    if frame.number is None:
        write_line(f"{frame.source}: {tally(Counter(classes[label] for label in frame.found.labels))}", sys.stdout)


def _dataset_ids(predictor: Predictor, data: str | None) -> tuple[dict[object, int | str | None], dict[str, int]]:
    """Image ids by file name and content, and category ids by name, of `data` or else of the run's COCO data."""
    file, images = predictor.backend.file, None
    if data is None and file and file.run and (metrics := file.run.metrics).get("data_format") == "coco":
        data, images = metrics["options"]["data"], metrics["options"]["images"]
        data = data if all(os.path.exists(path) for path in (data, images) if path) else None
    if data is None:
        return {}, {}
    from centernet.datasets.load import load_dataset

    dataset = load_dataset(data, images)
    image_ids: dict[object, int | str | None] = {
        (os.path.basename(sample.path), sample.fingerprint): sample.image_id for sample in dataset.split("all")
    }
    return image_ids, dict(zip(dataset.classes, dataset.category_ids, strict=True))
