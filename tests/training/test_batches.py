from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from centernet.datasets.load import load_dataset
from centernet.datasets.sizing import Sizing, choose_sizing
from centernet.training.augment import Augmenter, Scene, eased, strength_for
from centernet.training.balance import drawn, showings
from centernet.training.config import TrainConfig
from centernet.training.image_cache import ImageCache
from centernet.training.loader import Batches
from centernet.training.schedule import haste_for, rate_share
from centernet.training.team import Team
from tests.support import sample


@pytest.mark.parametrize(("images", "epoch", "strength"), [(200, 0, 1), (10_000, 0, 0), (10_000, 99, 1)])
def test_augmentation_is_strong_for_few_or_worn_images(images, epoch, strength):
    assert strength_for(images, epoch) == strength


def test_augmentation_starts_mild_where_the_recipe_says_so():
    assert eased(0, 0.4) == 0.4 < eased(8000, 0.4) < eased(10**6, 0.4) == eased(0, 1) == 1


@pytest.mark.parametrize(
    ("options", "images", "peak"),
    [({}, 200, 1), ({}, 10_000, 2), ({"learning_rate": 1e-3}, 10_000, 1), ({"model": "large"}, 10_000, 1)],
)
def test_many_images_raise_only_the_default_rate_of_nano(options, images, peak):
    shares = [rate_share(done, haste_for(TrainConfig(**options), images)) for done in np.linspace(0, 1, 101)]
    assert max(shares) == pytest.approx(peak, rel=0.06)
    assert shares[5:] == sorted(shares[5:], reverse=True)
    assert max(shares[0], shares[-1]) < 0.05


@pytest.mark.parametrize("seed", range(20))
def test_augmented_boxes_follow_the_pixels(seed):
    pixels = np.zeros((90, 140, 3), np.uint8)
    pixels[20:70, 30:60] = 255
    scene = Scene(pixels, np.array([[30.0, 20, 60, 70]]), np.zeros(1, int), np.zeros(1, bool))
    made = Augmenter((128, 96), 1, True, False, False).compose([(scene, 0.9)], np.random.default_rng(seed), mix=False)
    ys, xs = np.nonzero(made.pixels[..., 0] > 127)
    assert np.allclose(made.boxes[0], [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=0.55)


def test_at_no_strength_an_image_is_only_mirrored():
    pixels = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    scene = Scene(pixels, np.array([[30.0, 20, 60, 70]]), np.zeros(1, int), np.zeros(1, bool))
    lefts = set()
    for seed in range(8):
        made = Augmenter((128, 96), 0, True, False, False).compose([(scene, 1)], np.random.default_rng(seed), mix=True)
        lefts.add(made.boxes[0, 0])
        assert np.array_equal(made.pixels, pixels if made.boxes[0, 0] == 30 else pixels[:, ::-1])
    assert lefts == {30, 68}


def test_turned_boxes_follow_the_pixels():
    pixels = np.zeros((90, 140, 3), np.uint8)
    pixels[20:70, 30:60] = 255
    scene = Scene(pixels, np.array([[30.0, 20, 60, 70]]), np.zeros(1, int), np.zeros(1, bool))
    shapes = set()
    for seed in range(40):
        made = Augmenter((192, 192), 0, True, True, False).compose([(scene, 1)], np.random.default_rng(seed), mix=True)
        ys, xs = np.nonzero(made.pixels[..., 0] > 127)
        assert np.allclose(made.boxes[0], [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=1)
        shapes.add(np.ptp(xs) > np.ptp(ys))
    assert shapes == {False, True}


def of_classes(labels):
    return [SimpleNamespace(labels=np.array(own, int), crowd=np.zeros(len(own), bool)) for own in labels]


def test_few_images_are_each_shown_once():
    shown = drawn(showings(of_classes([[0]] * 199 + [[1]])), np.random.default_rng(0))
    assert sorted(shown) == list(range(200)) != shown.tolist()


def test_images_of_one_class_are_each_shown_once_however_crowded():
    assert (showings(of_classes([[0]] * 4000 + [[]] * 1000 + [[0] * 9] * 1000)) == 1).all()


def test_of_many_images_those_of_rare_classes_are_shown_more_often():
    expected = showings(of_classes([[0]] * 4000 + [[]] * 1000 + [[1]] * 999 + [[2]]))
    counts = np.bincount(drawn(expected, np.random.default_rng(0)), minlength=6000)
    assert counts.sum() == 6000
    assert (abs(counts - expected) < 1).all()
    common, background, rare, stray = (part.mean() for part in np.split(counts, [4000, 5000, 5999]))
    assert 0.2 < background < common < rare / 2
    assert stray <= 4


def test_boxes_follow_the_pixels_of_an_enlarged_image(tmp_path):
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[18:30, 24:40] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    only = replace(sample([24, 18, 40, 30]), path=str(tmp_path / "a.png"), width=64, height=48)
    dataset = SimpleNamespace(splits={"train": [only]}, points=False)
    sizing = Sizing(256, (256, 192), 8, 4.0, False, 55.0, False, 100)
    images, objects, _ = Batches(dataset, sizing, TrainConfig(), torch.device("cpu"), Team())[0, False]
    for image, box in zip(images[..., 0].numpy(), objects.boxes, strict=True):
        ys, xs = np.nonzero(image > image.max() * 0.7)
        assert np.allclose(box, [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=1.5)


def test_worker_processes_make_the_same_batches(few_scenes):
    dataset = load_dataset(few_scenes)
    streams = [
        Batches(dataset, choose_sizing(dataset, 64), TrainConfig(workers=n), torch.device("cpu"), Team())
        for n in (0, 2)
    ]
    alone, shared = (batches.stream(3, lambda _: True) for batches in streams)
    images = [(next(alone).images, next(shared).images) for _ in range(4)]
    assert all(torch.equal(*pair) for pair in images)
    assert not torch.equal(images[0][1], images[2][1])


@pytest.mark.parametrize("budget", [0, 20_000, 10**9])
def test_cache_keeps_to_its_budget(few_scenes, budget):
    samples = load_dataset(few_scenes).split("train")
    cache = ImageCache(samples, np.full(len(samples), 0.5), budget)
    first, second = (cache.fetch(range(len(samples)), 2) for _ in range(2))
    assert all(a.shape == (96, 128, 3) and np.array_equal(a, b) for a, b in zip(first, second, strict=True))
    assert sum(held.nbytes for held in cache._held.values()) <= budget
