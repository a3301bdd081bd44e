"""Scoring 5,000 images with 100 detections each, beside pycocotools: `python -m benchmarks.grading`.

Both start from the same two JSON files.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import centernet
from centernet.console import table

DETECTIONS, OBJECTS = 100, 7


def write_case(folder: Path, images: int, classes: int) -> tuple[Path, Path]:
    """Each object has three detections near it, and the rest are scattered."""
    rng = np.random.default_rng(0)
    truths, found = [], []
    for image in range(1, images + 1):
        boxes = np.hstack([rng.uniform(0, 400, (DETECTIONS, 2)), np.exp(rng.uniform(2.5, 5.4, (DETECTIONS, 2)))])
        labels, scores = rng.integers(1, classes + 1, DETECTIONS), rng.random(DETECTIONS)
        for box, label in zip(boxes[:OBJECTS].round(2).tolist(), labels.tolist(), strict=False):
            truths.append({"image_id": image, "category_id": label, "bbox": box, "area": box[2] * box[3], "iscrowd": 0})
        near = np.tile(boxes[:OBJECTS], (3, 1))
        boxes[: len(near)] = near + rng.normal(0, 0.07, near.shape) * np.tile(near[:, 2:], 2)
        labels[: len(near)] = np.tile(labels[:OBJECTS], 3)
        scores[OBJECTS:] *= 0.6
        for box, label, score in zip(boxes.round(2).tolist(), labels.tolist(), scores.round(5).tolist(), strict=True):
            found.append({"image_id": image, "category_id": label, "bbox": box, "score": score})
    document = {
        "images": [{"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 640} for i in range(1, images + 1)],
        "annotations": [{"id": number, **truth} for number, truth in enumerate(truths, 1)],
        "categories": [{"id": i, "name": f"class {i}"} for i in range(1, classes + 1)],
    }
    (folder / "truth.json").write_text(json.dumps(document))
    (folder / "found.json").write_text(json.dumps(found))
    return folder / "truth.json", folder / "found.json"


def pycocotools_map(truth: Path, found: Path) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        reference = COCO(str(truth))
        evaluation = COCOeval(reference, reference.loadRes(str(found)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return float(evaluation.stats[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--classes", type=int, nargs="+", default=[3, 80])
    arguments = parser.parse_args()
    rows = [
        ["classes", "pycocotools, mAP", "all criteria", "lead", "with intervals and errors", "lead", "mAP differs by"]
    ]
    for classes in arguments.classes:
        with tempfile.TemporaryDirectory() as scratch:
            truth, found = write_case(Path(scratch), arguments.images, classes)
            started = time.perf_counter()
            verdict = centernet.grade(found, data=truth).verdicts[0]
            ours = verdict.scores.headline
            assert len(verdict.scores.criteria) == 3
            scored = time.perf_counter() - started
            assert verdict.figures
            whole = time.perf_counter() - started
            theirs = pycocotools_map(truth, found)
            peer = time.perf_counter() - started - whole
        times = [f"{peer:.1f} s", f"{scored:.1f} s", f"{peer / scored:.1f}x", f"{whole:.1f} s", f"{peer / whole:.1f}x"]
        rows.append([str(classes), *times, f"{abs(ours - theirs):.0e}"])
    print(table(rows))


if __name__ == "__main__":
    main()
