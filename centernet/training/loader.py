"""Batches that depend only on the seed and the step, so that any worker, and a resumed run, makes the same ones."""

import math
import signal
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from centernet.boxes import Array, areas
from centernet.datasets.dataset import Sample
from centernet.datasets.sizing import Sizing
from centernet.images import UnreadableImage
from centernet.models.targets import Objects
from centernet.parallel import core_count
from centernet.training.augment import Augmenter, Scene
from centernet.training.image_cache import BUDGET_BYTES, ImageCache

_CACHE_HEADROOM = 1.2  # detail for zooming in
_LEAST_AREA_CELLS = 2.0  # smaller objects are ignored, if they are also much smaller than the rest
_MOST_WORKERS = 8


class Batch(NamedTuple):
    """`images` (B, H, W, 3) uint8, and the messages of images that had to be skipped."""

    images: Tensor
    objects: Objects
    skipped: list[str]


class Batches(torch.utils.data.Dataset[Batch]):
    def __init__(
        self,
        samples: Sequence[Sample],
        sizing: Sizing,
        augmenter: Augmenter,
        batch_size: int,
        seed: int,
        points: bool,
        workers: int,
    ) -> None:
        self.samples, self.sizing, self.augmenter, self.points = samples, sizing, augmenter, points
        self.batch_size, self.seed, self.workers = batch_size, seed, workers
        sizes = np.array([(sample.width, sample.height) for sample in samples])
        self._scales = np.full(len(sizes), sizing.scale) if sizing.tiled else sizing.size / sizes.max(1)
        self._cache = ImageCache(samples, self._scales * _CACHE_HEADROOM, BUDGET_BYTES // max(workers, 1))
        # An epoch shows each image once; a large one, in as many crops as would cover it.
        crops = np.ceil(sizes.prod(1) * (self._scales / sizing.size) ** 2 - 1e-6).astype(int).clip(1)
        self._epoch_indices = np.repeat(np.arange(len(samples)), crops)
        self.steps_per_epoch = math.ceil(len(self._epoch_indices) / batch_size)
        self._order: tuple[int, Array] = -1, self._epoch_indices

    def stream(self, first_step: int, mix: Callable[[int], bool], pin: bool) -> Iterator[Batch]:
        """Endless batches from `first_step` on; `mix(step)` says whether that one may have mosaics."""
        keys = ((step, mix(step)) for step in count(first_step))
        if not self.workers:
            return map(self.__getitem__, keys)
        loader = DataLoader(
            self,
            None,
            sampler=keys,
            num_workers=self.workers,
            pin_memory=pin,
            worker_init_fn=_quieten_worker,
            multiprocessing_context="spawn",
        )
        return iter(loader)

    def __getitem__(self, key: tuple[int, bool]) -> Batch:
        step, mix = key
        rng = np.random.default_rng([self.seed, 1, step])
        indices = self._indices(step)
        images = self._cache.fetch(indices, 1 if self.workers else core_count())
        skipped = [str(image) for image in images if isinstance(image, UnreadableImage)]
        scenes = [self._scene(index, image) for index, image in zip(indices, images, strict=True)]
        # Partners come from the same batch, so each image is decoded once however often it is shown.
        made = [self.augmenter.compose(scenes[i:] + scenes[:i], rng, mix) for i in range(len(scenes))]
        self._colour.set_random_seed(int(rng.integers(2**31)))
        pixels = np.stack([self._colour(image=scene.pixels)["image"] for scene in made])
        return Batch(torch.from_numpy(pixels), self._objects(made), skipped)

    @cached_property
    def _colour(self) -> Any:
        return self.augmenter.colour_transform()

    def _indices(self, step: int) -> list[int]:
        epoch, within = divmod(step, self.steps_per_epoch)
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self.seed, 0, epoch]).permutation(self._epoch_indices)
        return self._order[1].take(within * self.batch_size + np.arange(self.batch_size), mode="wrap").tolist()

    def _scene(self, index: int, pixels: Array | UnreadableImage) -> tuple[Scene, float]:
        sample = self.samples[index]
        if isinstance(pixels, UnreadableImage):
            return Scene(np.zeros((1, 1, 3), np.uint8), sample.boxes[:0], sample.labels[:0], sample.crowd[:0]), 1.0
        factors = np.array([pixels.shape[1] / sample.width, pixels.shape[0] / sample.height] * 2)
        return Scene(pixels, sample.boxes * factors, sample.labels, sample.crowd), self._scales[index] / factors.max()

    def _objects(self, scenes: list[Scene]) -> Objects:
        boxes, labels, ignored = (np.concatenate(field) for field in list(zip(*scenes, strict=True))[1:])
        if self.points:
            boxes = boxes + np.array([-1, -1, 1, 1]) * self.sizing.object_size / 2
        else:
            least = min(_LEAST_AREA_CELLS * self.sizing.stride**2, self.sizing.object_size**2 / 6)
            ignored = ignored | (areas(boxes) < least)
        image = np.repeat(np.arange(len(scenes)), [len(scene.labels) for scene in scenes])
        return Objects(*map(torch.from_numpy, (boxes.astype(np.float32), labels, image, ignored)))


def default_workers(device: torch.device) -> int:
    """On the CPU, loading is a small part of a step and workers would only take its cores."""
    return 0 if device.type == "cpu" else min(core_count() - 1, _MOST_WORKERS)


def _quieten_worker(_: int) -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process decides what Ctrl-C means
