"""Large datasets: `python -m benchmarks.scale`.

Indexing 100,000 images, the memory that training on them and detecting in them takes, and whether
20-megapixel photos starve the training step.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.generated import write_yolo
from benchmarks.measure import python_process

INDEX = "import sys; from centernet.datasets.load import load_dataset; load_dataset(sys.argv[1])"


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
