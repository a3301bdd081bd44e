"""Train with defaults on each real dataset and grade the ONNX file: `python -m benchmarks.accuracy FOLDER [NAME ...]`.

FOLDER holds the archives. Run it on an idle machine, because the budgets are minutes.
"""

import argparse
import csv
from pathlib import Path
from typing import Any

import centernet
from centernet.boxes import centers
from centernet.console import table
from centernet.datasets.load import load_dataset
from centernet.runs import OUTPUTS, new_folder

RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "pennfudan": ("PennFudanPed.zip", {"minutes": 5}),
    "pennfudan-baseline": (
        "PennFudanPed.zip",
        {"minutes": 5, "size": 320, "model": "fasterrcnn", "backbone": "resnet50.a1_in1k"},
    ),
    "supertux": ("supertux.tar.gz", {"minutes": 10}),
    "bccd": ("bccd.zip", {"minutes": 3}),
    "bccd-points": ("bccd.zip", {"minutes": 3}),
    "raccoon": ("raccoon.zip", {"minutes": 3}),
    "vehicles": ("vehicles.zip", {"minutes": 3}),
}


def as_points(data: Path) -> dict[str, Any]:
    """Training options for the same dataset with each box reduced to its centre."""
    dataset, labels = load_dataset(data), new_folder(OUTPUTS / f"{data.stem}-points") / "points.csv"
    with labels.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["image", "split", "class", "x", "y"])
        for split, samples in dataset.splits.items():
            for sample in samples:
                for label, centre in zip(sample.labels, centers(sample.boxes).tolist(), strict=True):
                    rows.writerow([sample.name, split, dataset.classes[label], *centre])
    return {"data": labels, "images": data}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(RUNS)} (default: all)")
    arguments = parser.parse_args()
    for name in arguments.names or RUNS:
        archive, options = RUNS[name]
        data = arguments.folder / archive
        source = as_points(data) if name.endswith("-points") else {"data": data}
        run = centernet.train(**source, **options)
        figures, metrics = centernet.grade(run, data=data).models[0], run.metrics
        scores = ", ".join(f"{key} {figures[key]:.3f}" for key in ("map", "map_50") if figures[key] is not None)
        print(f"{name} ({run.folder}): {figures['input_size']} px, {len(metrics['history'])} epochs, {scores}")
        print(f"  validation took {metrics['validation_seconds'] / metrics['training_seconds']:.1%} of the time")
        rows = [
            [f"  {label}", *(f"{ap:.3f}" for ap in aps.values() if ap is not None)]
            for label, aps in figures["classes"].items()
        ]
        print(table([["", "inside box", "centre distance", "IoU 0.5"], *rows]), flush=True)


if __name__ == "__main__":
    main()
