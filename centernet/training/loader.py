"""Batches that depend only on the seed and the step, so that any worker, and a resumed run, makes the same ones."""

import math
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from itertools import chain, count
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from centernet.boxes import Array, areas
from centernet.datasets.dataset import Dataset
from centernet.datasets.sizing import Sizing
from centernet.images import UnreadableImage
from centernet.letterbox import CUBIC_FROM, resize
from centernet.models.targets import Objects
from centernet.parallel import core_count
from centernet.training.augment import Augmenter, Scene, colour_transform, eased, strength_for
from centernet.training.balance import drawn, showings
from centernet.training.config import TrainConfig
from centernet.training.image_cache import BUDGET_BYTES, ImageCache
from centernet.training.schedule import haste_for
from centernet.training.team import Team

_CACHE_HEADROOM = 1.2  # detail for zooming in
_LEAST_AREA_CELLS = 2.0  # smaller objects are ignored, if they are also much smaller than the rest
_SPECK_AREA = 12  # in the image's own pixels
_MOST_WORKERS, _SMALLEST_BATCH, _OPEN_IMAGES = 8, 4, 8


class Batch(NamedTuple):
    """`images` (B, H, W, 3) uint8, and the messages of images that had to be skipped."""

    images: Tensor
    objects: Objects
    skipped: list[str]


class Batches(torch.utils.data.Dataset[Batch]):
    def __init__(self, dataset: Dataset, sizing: Sizing, config: TrainConfig, device: torch.device, team: Team) -> None:
        samples, recipe = dataset.splits["train"], config.recipe
        self.samples, self.sizing, self.points, self.seed, self.team = (
            samples,
            sizing,
            dataset.points,
            config.seed,
            team,
        )
        self._config = config
        pixels = recipe.batch_size * 320**2 * (1 + haste_for(config, len(samples)))
        fitting = max(_SMALLEST_BATCH, round(pixels / math.prod(sizing.canvas_wh)))
        self.batch_size = config.batch_size or min(recipe.batch_size, fitting)
        # On the CPU, loading is a small part of a step and workers would only take its cores.
        usual_workers = 0 if device.type == "cpu" else min(core_count() // team.size - 1, _MOST_WORKERS)
        self.workers, self._pin = (
            max(usual_workers, 0) if config.workers is None else config.workers,
            device.type == "cuda",
        )
        sizes = np.array([(sample.width, sample.height) for sample in samples])
        self._scales = np.full(len(sizes), sizing.scale) if sizing.tiled else sizing.size / sizes.max(1)
        self._cache = ImageCache(samples, self._scales * _CACHE_HEADROOM, BUDGET_BYTES // max(self.workers, 1))
        # A large image is shown in as many crops as would cover it.
        self._crops = np.ceil(sizes.prod(1) * (self._scales / sizing.size) ** 2 - 1e-6).astype(int).clip(1)
        self.steps_per_epoch = math.ceil(self._crops.sum() / (self.batch_size * team.size))
        self._showings = showings(samples)
        self._order: tuple[int, Array] = -1, self._crops

    def stream(self, first_step: int, mix: Callable[[int], bool]) -> Iterator[Batch]:
        """Endless batches from `first_step` on; `mix(step)` says whether that one may have mosaics.

        It returns once the workers, if there are any, are running.
        """
        keys = ((step, mix(step)) for step in count(first_step))
        if not self.workers:
            return map(self.__getitem__, keys)
        # Workers fork from one server that has imported torch and the script, or each would do so in turn.
        context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
        context.set_forkserver_preload(["__main__", __name__])
        loader = DataLoader(
            self,
            None,
            sampler=keys,
            num_workers=self.workers,
            pin_memory=self._pin,
            worker_init_fn=_quieten_worker,
            multiprocessing_context=context,
        )
        batches = iter(loader)
        return chain([next(batches)], batches)

    def __getitem__(self, key: tuple[int, bool]) -> Batch:
        step, mix = key
        rng = np.random.default_rng([self.seed, 1, step * self.team.size + self.team.rank])
        indices = self._indices(step)
        images = self._cache.fetch(indices, 1 if self.workers else core_count())
        skipped = [str(image) for image in images if isinstance(image, UnreadableImage)]
        scenes = [self._scene(index, image) for index, image in zip(indices, images, strict=True)]
        recipe, epoch = self._config.recipe, step // self.steps_per_epoch
        strength = strength_for(len(self.samples), epoch if mix else 0) * recipe.augmentation
        strength *= eased(epoch * len(self.samples), recipe.first_augmentation)
        mirror, turn = bool(self._config.mirror), bool(self._config.turn)
        augmenter = Augmenter(self.sizing.canvas_wh, strength, mirror, turn, self.sizing.tiled)
        # Partners come from the same batch, so each image is decoded once however often it is shown.
        made = [augmenter.compose(scenes[i:] + scenes[:i], rng, mix) for i in range(len(scenes))]
        colour = colour_transform(strength)
        colour.set_random_seed(int(rng.integers(2**31)))
        pixels = np.stack([colour(image=scene.pixels)["image"] for scene in made])
        return Batch(torch.from_numpy(pixels), self._objects(made), skipped)

    def _indices(self, step: int) -> list[int]:
        epoch, within = divmod(step, self.steps_per_epoch)
        if self._order[0] != epoch:
            self._order = epoch, self._shuffled(np.random.default_rng([self.seed, 0, epoch]))
        start = (within * self.team.size + self.team.rank) * self.batch_size
        return self._order[1].take(start + np.arange(self.batch_size), mode="wrap").tolist()

    def _shuffled(self, rng: np.random.Generator) -> Array:
        order = drawn(self._showings, rng)
        if not self.sizing.tiled:
            return order
        # A few large images give all their crops before the next few, so that each is decoded once an epoch.
        groups = (order[start : start + _OPEN_IMAGES] for start in range(0, len(order), _OPEN_IMAGES))
        return np.concatenate([rng.permutation(np.repeat(group, self._crops[group])) for group in groups])

    def _scene(self, index: int, pixels: Array | UnreadableImage) -> tuple[Scene, float]:
        sample = self.samples[index]
        if isinstance(pixels, UnreadableImage):
            return Scene(np.zeros((1, 1, 3), np.uint8), sample.boxes[:0], sample.labels[:0], sample.crowd[:0]), 1.0
        if (scale := self._scales[index]) >= CUBIC_FROM:  # as when detecting; a cubic warp would be far slower
            pixels = resize(pixels, round(sample.width * scale), round(sample.height * scale))
        factors = np.array([pixels.shape[1] / sample.width, pixels.shape[0] / sample.height] * 2)
        return Scene(pixels, sample.boxes * factors, sample.labels, sample.crowd), scale / factors.max()

    def _objects(self, scenes: list[Scene]) -> Objects:
        boxes, labels, ignored = (np.concatenate(field) for field in list(zip(*scenes, strict=True))[1:])
        image = np.repeat(np.arange(len(scenes)), [len(scene.labels) for scene in scenes])
        if self.points:
            boxes = boxes + np.array([-1, -1, 1, 1]) * self.sizing.object_size / 2
        else:
            least = min(_LEAST_AREA_CELLS * self.sizing.stride**2, self.sizing.object_size**2 / 6)
            ignored = ignored | (areas(boxes) < least)
            # Specks that no grader asks for are background: left free, they come back as false alarms.
            kept = areas(boxes) >= min(_SPECK_AREA * self.sizing.scale**2, self.sizing.object_size**2 / 4)
            boxes, labels, ignored, image = boxes[kept], labels[kept], ignored[kept], image[kept]
        return Objects(*map(torch.from_numpy, (boxes.astype(np.float32), labels, image, ignored)))


def _quieten_worker(_: int) -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process decides what Ctrl-C means
