"""Making a training image: one affine warp straight to the canvas, mosaics and blends, then colour."""

import math
import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from centernet.boxes import Array, areas, centers, clip
from centernet.letterbox import PAD_GREY
from centernet.training.scarcity import scarcity

_LEAST_VISIBLE = 0.6
_PLAIN_JITTER, _STRONGEST_JITTER = 0.075, 0.4
_AIM_AT_OBJECT = 0.7
_FEW_EPOCHS, _MANY_EPOCHS = 4, 30
_FEW_SHOWN, _MANY_SHOWN = 4000, 16000
_ROTATIONS = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE


class Scene(NamedTuple):
    """`pixels` (h, w, 3) with `boxes` (N, 4) on them, `labels` (N,) and which of them are `ignored`."""

    pixels: Array
    boxes: Array
    labels: Array
    ignored: Array


@dataclass(frozen=True)
class Augmenter:
    """`strength` runs from 0, for data that is varied enough already, to 1. `crops` aims at objects in large images.

    `turn` is for objects that have no way up: images are also turned over and on their side.
    """

    canvas_wh: tuple[int, int]
    strength: float
    mirror: bool
    turn: bool
    crops: bool

    def compose(self, scenes: list[tuple[Scene, float]], rng: np.random.Generator, mix: bool) -> Scene:
        """A canvas of the first scene; each comes with its scale. Unless `mix`, it is alone and barely changed."""
        width, height = self.canvas_wh
        # Even slight jitter blurs an image, and moves its pixels off the places that they have when detecting.
        jitter = max(_PLAIN_JITTER, _STRONGEST_JITTER * math.sqrt(self.strength) * mix) if self.strength else 0.0

        def placed(index: int, width: int) -> Scene:
            quarters = int(rng.integers(4)) if mix and self.turn else 0
            # Turning comes last, because the source may be far larger than the canvas.
            size_wh = (height, width) if quarters % 2 else (width, height)
            return _turned(self._place(*scenes[index], size_wh, jitter, rng), quarters)

        def partner(width: int) -> Scene:
            return placed(int(rng.integers(len(scenes))), width)

        if mix and rng.random() < 0.5 * self.strength:
            seam = int(width * rng.uniform(0.3, 0.7))
            left, right = placed(0, seam), partner(width - seam)
            right = right._replace(boxes=right.boxes + (seam, 0, seam, 0))
            scene = _joined(np.hstack([left.pixels, right.pixels]), left, right)
        else:
            scene = placed(0, width)
        if mix and rng.random() < 0.3 * self.strength:
            other = partner(width)
            scene = _joined(cv2.addWeighted(scene.pixels, 0.5, other.pixels, 0.5, 0), scene, other)
        return scene

    def _place(
        self, scene: Scene, scale: float, size_wh: tuple[int, int], jitter: float, rng: np.random.Generator
    ) -> Scene:
        # Slight jitter leans to enlarging, to fill the canvas; strong jitter to shrinking, to keep objects whole.
        zoom = scale * math.exp(rng.uniform(-jitter, jitter) + (0.09 - 0.4 * jitter) * self.strength)
        stretch = math.exp(rng.uniform(-jitter, jitter) * 0.375)
        factors = np.array([zoom * stretch, zoom / stretch])
        slack = size_wh - factors * scene.pixels.shape[1::-1]
        shift = slack * rng.random(2)
        if self.crops and len(scene.boxes) and rng.random() < _AIM_AT_OBJECT:
            target = centers(scene.boxes[rng.integers(len(scene.boxes))]) * factors
            shift = (rng.random(2) * size_wh - target).clip(np.minimum(slack, 0), np.maximum(slack, 0))
        boxes = scene.boxes * np.tile(factors, 2) + np.tile(shift, 2)
        if self.mirror and rng.random() < 0.5:
            factors[0], shift[0] = -factors[0], size_wh[0] - shift[0]
            boxes[:, [0, 2]] = size_wh[0] - boxes[:, [2, 0]]
        # OpenCV counts from pixel centres, boxes from pixel corners.
        matrix = np.column_stack([np.diag(factors), shift + (factors - 1) / 2])
        pixels = cv2.warpAffine(scene.pixels, matrix, size_wh, borderValue=(PAD_GREY,) * 3)
        visible, centre = clip(boxes, *size_wh), centers(boxes)
        is_point = areas(boxes) == 0
        kept = np.where(is_point, ((centre >= 0) & (centre <= size_wh)).all(1), areas(visible) > 0)
        # Whether a mostly cut object counts is for the labels to teach, not for our cropping.
        ignored = scene.ignored | (areas(visible) < _LEAST_VISIBLE * areas(boxes))
        return Scene(pixels, visible[kept], scene.labels[kept], ignored[kept])


def strength_for(images: int, epoch: int) -> float:
    """Augmentation slows learning, and pays only against learning by heart: with few images, or often seen ones."""
    worn = np.interp(np.log(epoch + 1), np.log([_FEW_EPOCHS, _MANY_EPOCHS]), (0, 1))
    return max(scarcity(images), float(worn))


def eased(shown: int, first_share: float) -> float:
    """The share of that strength to use after `shown` images. A short run ends before it has learned any by heart."""
    return float(np.interp(shown, (_FEW_SHOWN, _MANY_SHOWN), (first_share, 1)))


@lru_cache(1)
def colour_transform(strength: float) -> Any:
    os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # else importing it goes online
    import albumentations as A

    amount = 0.5 + 0.5 * strength
    # Hue moves little, because colour may be what tells classes apart.
    hue = A.HueSaturationValue(round(5 * amount), round(40 * amount), 0, p=0.5 * amount)
    return A.Compose([A.RandomBrightnessContrast(0.15 * amount, 0.3 * amount, p=0.9), hue])


def _turned(scene: Scene, quarters: int) -> Scene:
    pixels, boxes = scene.pixels, scene.boxes
    for width in (pixels.shape[1::-1] * 2)[:quarters]:
        boxes = boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + (0, width, 0, width)
    return scene._replace(pixels=cv2.rotate(pixels, _ROTATIONS[quarters - 1]) if quarters else pixels, boxes=boxes)


def _joined(pixels: Array, first: Scene, second: Scene) -> Scene:
    return Scene(pixels, *(np.concatenate(pair) for pair in zip(first[1:], second[1:], strict=True)))
