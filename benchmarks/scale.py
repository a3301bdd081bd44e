"""Large datasets: `python -m benchmarks.scale`.

Indexing 100,000 images, the memory that training on them and detecting in them takes, and whether
20-megapixel photos starve the training step.
"""

import argparse
import io
import json
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import python_process
from centernet.boxes import centers, sizes
from centernet.datasets.demo import CLASSES, draw_scene

DISTINCT_SCENES = 50
INDEX = "import sys; from centernet.datasets.load import load_dataset; load_dataset(sys.argv[1])"


def write_yolo(folder: Path, count: int, size_wh: tuple[int, int]) -> Path:
    """A few scenes over and over, each copy with its own comment so that no two files are identical."""
    rng, scenes = np.random.default_rng(0), []
    for _ in range(min(count, DISTINCT_SCENES) if size_wh[0] < 2000 else 6):
        pixels, boxes, labels = draw_scene(rng)
        grain = rng.integers(0, 12, (*size_wh[::-1], 1), np.uint8)  # as in a real photo, it slows decoding
        image = np.asarray(Image.fromarray(pixels).resize(size_wh)).clip(0, 240) + grain
        Image.fromarray(image).save(buffer := io.BytesIO(), "JPEG", quality=88 if size_wh[0] > 2000 else 50)
        rows = np.hstack([centers(boxes), sizes(boxes)]) / (pixels.shape[1::-1] * 2)
        scenes.append((buffer.getvalue(), labels, rows))
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for index in range(count):
        content, labels, rows = scenes[index % len(scenes)]
        (folder / f"images/{index}.jpg").write_bytes(content[:2] + b"\xff\xfe\x00\x0a%08d" % index + content[2:])
        lines = (f"{label} {x:.5f} {y:.5f} {w:.5f} {h:.5f}\n" for label, (x, y, w, h) in zip(labels, rows, strict=True))
        (folder / f"labels/{index}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("\n".join(CLASSES))
    return folder


def train(name: str, data: Path, *budget: object) -> Path:
    out = data.with_name(f"{data.name}-run")
    cost = python_process(["-m", "centernet", "train", "--data", data, "--out", out, "--size", 320, *budget])
    history = json.loads((out / "metrics.json").read_text())["history"]
    epochs = np.diff([0, *(row["seconds"] for row in history)])
    detail = f"; first epoch {epochs[0]:.1f} s, later ones {np.median(epochs[1:]):.1f} s" if len(epochs) > 1 else ""
    print(f"train, {name}: {cost.seconds:.0f} s in all, peak {cost.peak_megabytes:.0f} MB{detail}", flush=True)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--detect", action="store_true", help="also detect in all of them, which takes minutes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        many = write_yolo(Path(scratch, "many"), arguments.images, (320, 240))
        os.sync()
        cost = python_process(["-c", INDEX, many])
        print(f"index {arguments.images:,} images: {cost.seconds:.1f} s, peak {cost.peak_megabytes:.0f} MB", flush=True)
        run = train(f"{arguments.images:,} images, 1 minute", many, "--minutes", 1)
        for pattern in ("1???.jpg", "") if arguments.detect else ():
            results = Path(scratch, "found.jsonl")
            cost = python_process(
                ["-m", "centernet", "detect", many / "images" / pattern, "--weights", run, "--results", results]
            )
            count = results.read_text().count("\n")
            print(f"detect {count:,} images: {cost.seconds:.0f} s, peak {cost.peak_megabytes:.0f} MB", flush=True)
        for name, size_wh in (("small", (480, 320)), ("20-megapixel", (5472, 3648))):
            train(f"120 {name} photos", write_yolo(Path(scratch, name), 120, size_wh), "--epochs", 5)


if __name__ == "__main__":
    main()
