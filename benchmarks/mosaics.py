"""Small objects in large images: `python -m benchmarks.mosaics RUN [--minutes M]`.

RUN's images are pasted four by four into mosaics. The run is graded on the single validation images and, in tiles, on
their mosaics. With `--minutes`, a new model is trained on the training mosaics too.
"""

import argparse
import csv
from itertools import batched
from pathlib import Path

from PIL import Image

import centernet
from centernet.console import table
from centernet.datasets.dataset import Dataset
from centernet.images import read_image
from centernet.runs import OUTPUTS, new_folder

ACROSS = 4


def write_mosaics(dataset: Dataset) -> Path:
    folder = new_folder(OUTPUTS / f"{dataset.name}-mosaics")
    side = max(max(sample.width, sample.height) for sample in dataset.split("all"))
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["image", "split", "class", "xmin", "ymin", "xmax", "ymax"])
        for split, samples in dataset.splits.items():
            for number, group in enumerate(batched(samples, ACROSS**2)):
                name, mosaic = f"{split}{number}.jpg", Image.new("RGB", (ACROSS * side,) * 2, "grey")
                for place, sample in enumerate(group):
                    corner = place % ACROSS * side, place // ACROSS * side
                    mosaic.paste(Image.fromarray(read_image(sample.path).pixels), corner)
                    for label, box in zip(sample.labels, (sample.boxes + corner * 2).tolist(), strict=True):
                        rows.writerow([name, split, dataset.classes[label], *box])
                mosaic.save(folder / name, quality=95)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--minutes", type=float)
    arguments = parser.parse_args()
    single = centernet.grade(arguments.run)
    mosaics = write_mosaics(single.dataset)
    grades = {
        "single images": single,
        "mosaics, shrunk": centernet.grade(arguments.run, data=mosaics),
        "mosaics, --tile": centernet.grade(arguments.run, data=mosaics, tile=True),
    }
    if arguments.minutes:
        grades["trained on mosaics"] = centernet.grade(centernet.train(data=mosaics, minutes=arguments.minutes))
    rows = [[name, *(f"{grade.models[0][key]:.3f}" for key in ("map", "map_50"))] for name, grade in grades.items()]
    print(table([["", "mAP", "AP50"], *rows]))


if __name__ == "__main__":
    main()
