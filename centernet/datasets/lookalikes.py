"""Training images that look like held-out ones without being the same file: resized, recompressed or flipped."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from centernet.boxes import Array, centers
from centernet.datasets.dataset import Dataset, Problem, Sample
from centernet.images import UnreadableImage, read_image

MAX_IMAGES = 5000
_SIDE = 32
_ALIKE = 0.98
_SAME_PLACE_PIXELS = 0.75  # what rounding can move a centre by


def screen_lookalikes(dataset: Dataset) -> None:
    """Drop from training the copies of held-out images, and report those that merely look alike.

    Frames from a fixed camera look alike too, so a copy must also have its objects in the same places.
    This decodes every image, which is why larger datasets than `MAX_IMAGES` are passed over.
    """
    train = dataset.splits["train"]
    held_out = dataset.splits["val"] + dataset.splits.get("test", [])
    if not train or not held_out or len(train) + len(held_out) > MAX_IMAGES:
        return
    with ThreadPoolExecutor() as pool:
        ours, theirs = (np.stack(list(pool.map(_thumbnail, samples))) for samples in (train, held_out))
    views = np.stack([_view(theirs, index) for index in range(8)], 1).reshape(-1, _SIDE * _SIDE)
    likeness = ours.reshape(len(train), -1) @ views.T
    copies = {}
    for sample, row in zip(train, likeness, strict=True):
        alike = np.flatnonzero(row > _ALIKE)
        pairs = [(held_out[index // 8], index % 8) for index in alike[np.argsort(-row[alike])][:8]]
        if original := next((other for other, view in pairs if _same_objects(sample, other, view)), None):
            copies[sample] = original
        elif pairs:
            dataset.problems.append(Problem(sample.name, "training image much like a held-out one", pairs[0][0].name))
    # Scenes that never change, such as one product on a belt, would leave nothing to train on.
    drop = len(copies) <= len(train) / 2
    for sample, original in copies.items():
        kind = "training image that leaks a held-out image" + (" left out" if drop else "")
        dataset.problems.append(Problem(sample.name, kind, f"altered copy of {original.name}"))
    dataset.splits["train"] = [sample for sample in train if not (drop and sample in copies)]


def _thumbnail(sample: Sample) -> Array:
    """Grey, with zero mean and unit length, so that a dot product is a correlation."""
    try:
        pixels = read_image(sample.path, lambda width, height: 2 * _SIDE / min(width, height)).pixels
    except UnreadableImage:
        return np.zeros((_SIDE, _SIDE), np.float32)
    small = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    centred = small.astype(np.float32) - np.float32(small.mean())
    return centred / max(float(np.linalg.norm(centred)), 1.0)


def _view(thumbnails: Array, index: int) -> Array:
    """One of the eight flips and quarter turns: bit 0 mirrors x, bit 1 mirrors y, bit 2 then swaps them."""
    mirrored = thumbnails[:, :: -1 if index & 2 else 1, :: -1 if index & 1 else 1]
    return mirrored.swapaxes(1, 2) if index & 4 else mirrored


def _same_objects(sample: Sample, other: Sample, view: int) -> bool:
    if not 0 < len(sample.boxes) == len(other.boxes):
        return False
    ours, theirs = (centers(side.boxes) / (side.width, side.height) for side in (sample, other))
    theirs = np.where([view & 1, view & 2], 1 - theirs, theirs)[:, :: -1 if view & 4 else 1]
    coarsest = min(sample.width, sample.height, other.width, other.height)
    return bool((abs(np.sort(ours, 0) - np.sort(theirs, 0)) * coarsest < _SAME_PLACE_PIXELS).all())
