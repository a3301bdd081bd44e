"""Train the shipped model: `python scripts/make_person.py coco-people.zip`. docs/person.md is its model card."""

import argparse
import csv
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import centernet
from centernet.boxes import Array, areas, clip
from centernet.datasets.dataset import Sample
from centernet.datasets.load import load_dataset
from centernet.datasets.storage import cache_folder
from centernet.images import read_image
from centernet.model_files import PERSON, PERSON_FOLDER
from centernet.runs import CHECKPOINT, ONNX
from centernet.training.config import RECIPES

HELD_OUT = 150  # images that choose the checkpoint and the threshold
SIZE = 320
BACKBONE_RATE = 0.07  # over so many steps, the usual rate would wear away what ImageNet taught
LEAST_SIDE = 18  # smaller people are ignored, as are those of whom a close-up shows under LEAST_VISIBLE
LEAST_VISIBLE = 0.4
CLOSE_UPS, CLOSE_UP_FROM_HEIGHT, CLOSE_UP_ASPECT = 2, 56, 1.25


def close_ups(sample: Sample, rng: np.random.Generator) -> Iterator[Array]:
    """Windows that a person nearly fills. Most of COCO's people are small, and most of its large ones are cut off."""
    image_wh = np.array([sample.width, sample.height])
    heights = sample.boxes[:, 3] - sample.boxes[:, 1]
    middling = sample.boxes[(heights >= CLOSE_UP_FROM_HEIGHT) & (heights < 0.6 * sample.height)]
    for box in rng.permutation(middling)[:CLOSE_UPS]:
        window_wh = np.minimum((box[3] - box[1]) / rng.uniform(0.5, 0.85) * np.array([CLOSE_UP_ASPECT, 1]), image_wh)
        corner = (box[:2] - rng.random(2) * (window_wh - box[2:] + box[:2])).clip(0, image_wh - window_wh)
        yield np.concatenate([corner, corner + window_wh]).astype(int)


def write_training_set(coco: Path, folder: Path) -> Path:
    """COCO's people alone, as whole images and as close-ups."""
    dataset, rng = load_dataset(coco), np.random.default_rng(0)
    samples = sorted(dataset.split("all"), key=lambda sample: sample.name)
    folder.mkdir(parents=True, exist_ok=True)
    rows: list[list[object]] = [["image", "split", "class", "xmin", "ymin", "xmax", "ymax", "iscrowd"]]
    for rank, index in enumerate(rng.permutation(len(samples))):
        sample = samples[index]
        sample = replace(sample, boxes=sample.boxes[sample.labels == dataset.classes.index(PERSON)])
        source, split = Path(sample.path), "val" if rank < HELD_OUT else "train"
        # Copied byte for byte, so that the grader knows the image if it meets it again.
        shutil.copyfile(source, folder / source.name)
        windows = {source.name: np.array([0, 0, sample.width, sample.height])}
        for number, window in enumerate(close_ups(sample, rng)):
            windows[name := f"{source.stem}-{number}.png"] = window
            Image.fromarray(read_image(source).pixels).crop(tuple(window)).save(folder / name, compress_level=1)
        for name, window in windows.items():
            boxes = clip(sample.boxes - np.tile(window[:2], 2), *(window[2:] - window[:2]))
            ignored = areas(boxes) < np.maximum(LEAST_VISIBLE * areas(sample.boxes), LEAST_SIDE**2)
            shown = areas(boxes) >= 1
            rows += (
                [name, split, PERSON, *box, int(skip)] for box, skip in zip(boxes[shown], ignored[shown], strict=True)
            )
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help="images of COCO that show people, with their labels")
    parser.add_argument("--epochs", type=int, default=80)
    arguments = parser.parse_args()
    data = write_training_set(arguments.coco, cache_folder() / "COCO people")
    imagenet = RECIPES["nano"].backbone  # left out, nano would start from the model that this replaces
    run = centernet.train(
        data=data,
        backbone=imagenet,
        backbone_rate=BACKBONE_RATE,
        size=SIZE,
        epochs=arguments.epochs,
        mirror=True,
        turn=False,
    )
    PERSON_FOLDER.mkdir(exist_ok=True)
    for name in (CHECKPOINT, ONNX):
        shutil.copyfile(run.folder / name, PERSON_FOLDER / name)


if __name__ == "__main__":
    main()
