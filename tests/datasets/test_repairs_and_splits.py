import random

import numpy as np
import pytest
from PIL import Image, ImageOps

from centernet.datasets import repair
from centernet.datasets.dataset import Dataset
from centernet.datasets.load import load_dataset
from centernet.datasets.lookalikes import screen_lookalikes
from centernet.datasets.sizing import choose_sizing
from centernet.errors import UserError
from centernet.images import read_image
from tests.support import CAT_AND_DOG, kinds, names, objects_of, photo, sample, voc, write


def labelled(root, *files, objects=CAT_AND_DOG, seed=None):
    for file in files:
        write(photo(root / file, seed=seed).with_suffix(".xml"), voc(objects))


def test_box_repairs_are_counted(tmp_path):
    boxes = [(-3, 10, 20, 85), (40, 60, 10, 20), (5, 5, 5, 30), (10, 20, 40, 60), (200, 10, 220, 30)]
    labelled(tmp_path, "a.jpg", objects=[("cat", *box) for box in boxes])
    dataset = load_dataset(tmp_path)
    assert objects_of(dataset) == {"a.jpg": [("cat", 0, 10, 20, 80), ("cat", 10, 20, 40, 60)]}
    assert [p.file for p in dataset.problems[:5]] == ["a.xml"] * 5
    for kind, word in zip(kinds(dataset), ["clipped", "backward", "without width", "twice", "outside"], strict=False):
        assert word in kind


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn_upright", [False, True])
def test_boxes_follow_exif_rotation(tmp_path, orientation, drawn_upright):
    stored = np.zeros((80, 100, 3), np.uint8)
    stored[20:60, 10:40] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    ys, xs = np.nonzero(read_image(tmp_path / "a.png").pixels[..., 0])
    upright = ("cat", xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
    write(tmp_path / "a.xml", voc([upright], (80, 100)) if drawn_upright else voc(CAT_AND_DOG[:1]))
    assert objects_of(load_dataset(tmp_path)) == {"a.png": [upright]}


def test_boxes_follow_a_resized_image(tmp_path):
    write(photo(tmp_path / "a.jpg", (50, 40)).with_suffix(".xml"), voc(CAT_AND_DOG[:1]))
    assert objects_of(load_dataset(tmp_path)) == {"a.jpg": [("cat", 5, 10, 20, 30)]}


def test_unreadable_image_is_named(tmp_path):
    labelled(tmp_path, "a.jpg", "b.jpg")
    write(tmp_path / "b.jpg", "not a picture")
    dataset = load_dataset(tmp_path)
    assert list(objects_of(dataset)) == ["a.jpg"]
    assert dataset.problems[0][:2] == ("b.jpg", "unreadable image left out")


def test_too_many_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(repair, "MAX_OBJECTS", 1)
    labelled(tmp_path, "a.jpg")
    with pytest.raises(UserError, match="a.xml.*over the limit of 1"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("held_out", ["val", "valid", "Validation", "test"])
def test_own_split(tmp_path, held_out):
    labelled(tmp_path, "my_test_export/train/a.jpg", f"my_test_export/{held_out}/b.jpg")
    dataset = load_dataset(tmp_path)
    assert (names(dataset, "val"), dataset.split_seed) == ([f"my_test_export/{held_out}/b.jpg"], None)


@pytest.mark.parametrize("folder", ["", "train/", "test/"])
@pytest.mark.parametrize("seed", [42, 1])
def test_our_cut_follows_the_rule(tmp_path, folder, seed):
    files = sorted(f"{folder}{i}.jpg" for i in range(15))
    labelled(tmp_path, *files)
    random.Random(seed).shuffle(files)
    assert names(load_dataset(tmp_path, split_seed=seed), "val") == sorted(files[:3])


def test_copies_of_held_out_images_leave_training(tmp_path):
    labelled(
        tmp_path,
        "train/a.jpg",
        "train/b.jpg",
        "train/c.jpg",
        "train/x_jpg.rf.0a1b2c3d.jpg",
        "val/x_jpg.rf.99887766.jpg",
    )
    labelled(tmp_path, "train/twin.jpg", "val/other.jpg", seed=5)
    dataset = load_dataset(tmp_path)
    assert names(dataset, "train") == ["train/a.jpg", "train/b.jpg", "train/c.jpg"]
    assert sum("leaks" in kind for kind in kinds(dataset)) == 2


def test_flipped_and_resized_copy_leaves_training(tmp_path):
    labelled(tmp_path, "train/a.jpg", "train/b.jpg", "val/c.jpg")
    smooth = Image.open(tmp_path / "val/c.jpg").resize((10, 8)).resize((100, 80))
    smooth.save(tmp_path / "val/c.jpg")
    ImageOps.mirror(smooth).resize((200, 160)).save(tmp_path / "train/copy.jpg")
    write(tmp_path / "train/copy.xml", voc([("cat", 120, 40, 180, 120), ("dog", 20, 16, 100, 80)], (200, 160)))
    screen_lookalikes(dataset := load_dataset(tmp_path))
    assert names(dataset, "train") == ["train/a.jpg", "train/b.jpg"]


def test_validation_that_is_the_training_set_is_cut_anew(tmp_path):
    for index in range(10):
        photo(tmp_path / f"images/train/{index}.jpg")
        write(tmp_path / f"labels/train/{index}.txt", "0 .5 .5 .2 .2")
    write(tmp_path / "data.yaml", "names: [cat]\ntrain: images/train\nval: images/train")
    dataset = load_dataset(tmp_path)
    assert [len(samples) for samples in dataset.splits.values()] == [8, 2]
    assert "cut anew" in kinds(dataset)[0]


def test_thin_classes_are_reported(tmp_path):
    labelled(tmp_path, "train/a.jpg", objects=CAT_AND_DOG[:1])
    labelled(tmp_path, "val/b.jpg")
    assert [p.message for p in load_dataset(tmp_path).problems] == [
        "class with one object to learn from (cat)",
        "class only in validation, so it cannot be learned (dog)",
    ]


@pytest.mark.parametrize(
    ("image", "side", "count", "expected"),
    [
        ((500, 400), 150, 3, (320, 8, False, False, 100)),
        ((128, 96), 6, 5, (512, 8, True, False, 100)),
        ((1920, 1080), 50, 5, (640, 8, False, False, 100)),
        ((4000, 3000), 30, 5, (384, 8, False, True, 100)),
        ((640, 640), 10, 1000, (640, 4, True, False, 1500)),
    ],
)
def test_sizing_follows_the_data(image, side, count, expected):
    one = sample([(0, 0, side, side)] * count)
    one.width, one.height = image
    sizing = choose_sizing(Dataset("d", "d", "coco", ["a"], [1], {"train": [one]}))
    assert (sizing.size, sizing.stride, sizing.tiny, sizing.tiled, sizing.max_detections) == expected
