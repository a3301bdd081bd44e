"""Run one recipe over the real datasets: `python -m benchmarks.accuracy FOLDER [NAME ...] [options of train.py]`.

FOLDER holds the archives. Budgets in minutes need an idle machine; compare recipes with `--epochs`.
"""

import argparse
import csv
from pathlib import Path
from statistics import mean
from typing import Any

import centernet
from centernet.boxes import centers
from centernet.cli import train
from centernet.console import table
from centernet.datasets.load import load_dataset
from centernet.runs import OUTPUTS, new_folder

# Each name's archive, and its minutes unless a budget is given.
DATASETS = {
    "pennfudan": ("PennFudanPed.zip", 2),
    "supertux": ("supertux.tar.gz", 30),
    "bccd": ("bccd.zip", 3),
    "bccd-points": ("bccd.zip", 3),
    "raccoon": ("raccoon.zip", 3),
    "vehicles": ("vehicles.zip", 3),
    "everyday": ("formats.zip", 3),
}
SPLIT_SEEDS = (42, 1, 2)
UNSPLIT = ("pennfudan", "everyday")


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


def measure(name: str, data: Path, options: dict[str, Any]) -> float | None:
    """Train, print the figures, and return the mAP of the final weights, which no validation image chose."""
    run = centernet.train(**(as_points(data) if name.endswith("-points") else {"data": data}), **options)
    figures, last = centernet.grade(run, data=data).models[0], run.metrics["history"][-1]
    print(f"{name} ({run.folder}): {figures['input_size']} px, {last['epoch']} epochs in {last['seconds']:.0f} s")
    for weights, row in (("final weights", last), ("kept ONNX file", figures)):
        print(f"  {weights}:", *(f"{key} {row[key]:.3f}" for key in ("map", "map_50") if row[key] is not None))
    rows = [
        [f"  {label}", *(f"{ap:.3f}" for ap in aps.values() if ap is not None)]
        for label, aps in figures["classes"].items()
    ]
    print(table([["", "inside box", "centre distance", "IoU 0.5"], *rows]), flush=True)
    return last["map"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(DATASETS)} (default: all)")
    train.configure(parser)
    options = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    folder, names = options.pop("folder"), options.pop("names")
    for name in names or DATASETS:
        archive, minutes = DATASETS[name]
        own = options if "epochs" in options else {"minutes": minutes} | options
        if name in UNSPLIT and "split_seed" not in own:
            maps = [measure(name, folder / archive, own | {"split_seed": seed}) or 0 for seed in SPLIT_SEEDS]
            print(f"{name}, mean of final weights over split seeds {SPLIT_SEEDS}: map {mean(maps):.3f}")
        else:
            measure(name, folder / archive, own)


if __name__ == "__main__":
    main()
