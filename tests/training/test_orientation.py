import cv2
import numpy as np
import pytest

import centernet
from centernet.datasets.load import load_dataset
from centernet.datasets.sizing import choose_sizing
from centernet.training.config import TrainConfig
from centernet.training.orientation import oriented
from tests.support import write

DEGREES = {"right": 0, "down": 90, "left": 180, "up": 270}


def arrows(folder, classes, images=30):
    """Arrows that point as their class says; those of any other class point anywhere."""
    rng, rows = np.random.default_rng(0), ["image,class,xmin,ymin,xmax,ymax"]
    for index in range(images):
        pixels = cv2.resize(rng.integers(0, 120, (6, 6, 3), np.uint8), (160, 160))
        for centre in np.array([(40, 40), (120, 40), (40, 120), (120, 120)]):
            name = rng.choice(classes)
            angle = np.radians(DEGREES.get(name, rng.uniform(0, 360)))
            reach = (np.array([np.cos(angle), np.sin(angle)]) * rng.uniform(16, 32)).astype(int)
            mask = cv2.arrowedLine(np.zeros((160, 160), np.uint8), centre - reach, centre + reach, 1, 6, tipLength=0.4)
            pixels[mask > 0] = rng.integers(130, 255, 3)
            x, y, width, height = cv2.boundingRect(mask)
            rows.append(f"{index}.png,{name},{x},{y},{x + width},{y + height}")
        cv2.imwrite(folder / f"{index}.png", pixels)
    return write(folder / "labels.csv", "\n".join(rows))


def choices(data, **options):
    dataset = load_dataset(data)
    config = oriented(TrainConfig(**options), dataset, choose_sizing(dataset))
    return config.mirror, config.turn


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["left", "right"], (False, False)),
        (["up", "down"], (True, False)),
        (["any"], (True, True)),
        (["any"] * 5 + ["up"], (True, False)),
    ],
)
def test_only_changes_that_keep_every_class_are_made(tmp_path, classes, expected):
    assert choices(arrows(tmp_path, classes)) == expected


def test_too_few_objects_to_judge_are_mirrored_only(tmp_path):
    assert choices(arrows(tmp_path, ["a", "b"], images=2)) == (True, False)


def test_the_user_overrules(tmp_path):
    assert choices(arrows(tmp_path, ["left", "right"]), mirror=True) == (True, False)


def test_left_is_told_from_right_by_default(tmp_path):
    run = centernet.train(data=arrows(tmp_path, ["left", "right"], images=60), epochs=10, size=128, batch_size=8)
    assert run.metrics["best_map_50"] > 0.9


@pytest.mark.parametrize(("archive", "turn"), [("bccd.zip", True), ("raccoon.zip", False), ("vehicles.zip", False)])
def test_real_data(real, archive, turn):
    assert choices(real / archive) == (True, turn)
